"""Prints a Markdown table of the seconds from the start of `ingot run` to its end after one token, for each format."""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

from programs import INGOT, output_of, usable_cores
from speed_table import line_of, ratio_and_range


def first_token_seconds(options: argparse.Namespace, model: list[object]) -> float:
    start = time.perf_counter()
    output_of(
        options.ingot,
        "run",
        *model,
        "Hello",
        "--raw",
        "--max-tokens",
        1,
        "--device",
        "cpu",
        "--threads",
        options.threads,
    )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder with weights, or a Hugging Face name")
    parser.add_argument("--ingot", type=Path, metavar="PATH", default=INGOT)
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--saved", type=Path, metavar="DIR", help="the model in q4, if it is saved already")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        if not options.saved:
            output_of(options.ingot, "quantize", options.model, "--calibration", "none", "--out", scratch)
        models: dict[str, list[object]] = {
            weights: [options.model, "--weights", weights] for weights in ("bf16", "q8", "q4")
        }
        models["saved q4"] = [options.saved or scratch]
        # The first round brings the files into the page cache.
        rounds = [
            {name: first_token_seconds(options, model) for name, model in models.items()}
            for _ in range(options.rounds + 1)
        ][1:]

    print("| weights | seconds | ratio to q4 (range) |\n| --- | --- | --- |")
    for name in models:
        ratios = [times[name] / times["q4"] for times in rounds]
        print(line_of([name, f"{median(times[name] for times in rounds):.3f}", ratio_and_range(ratios)]))


if __name__ == "__main__":
    main()
