"""Loads a model in each format in turn, and prints a Markdown table of the times and their ratios to that of bf16."""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import median

from programs import INGOT, output_of, usable_cores
from speed_table import line_of, ratio_and_range


def link_weights(options: argparse.Namespace, folder: Path) -> None:
    """Without the tokenizer, which takes the same time in every format and so would flatter the ratios."""
    source = Path(options.model)
    if not source.is_dir():
        source = Path(json.loads(output_of(options.ingot, "pull", options.model, "--json"))["folder"])
    for file in [source / "config.json", *source.glob("*.safetensors*")]:
        (folder / file.name).symlink_to(file.resolve())


def load_seconds(options: argparse.Namespace, folder: Path, weights: str) -> float:
    model = [folder, "--weights", weights, "--device", "cpu", "--threads", options.threads]
    no_tests = ["--prompt", 0, "--generate", 0, "--no-ceilings"]
    return float(json.loads(output_of(options.ingot, "bench", *model, *no_tests, "--json"))["load_seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder with weights, or a Hugging Face name")
    parser.add_argument("--ingot", type=Path, metavar="PATH", default=INGOT)
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    times: dict[str, list[float]] = {"bf16": [], "q8": [], "q4": []}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        link_weights(options, folder)
        load_seconds(options, folder, "bf16")  # Brings the files into the page cache.
        for _ in range(options.rounds):
            for weights, seconds in times.items():
                seconds.append(load_seconds(options, folder, weights))

    print("| weights | load, seconds | ratio to bf16 (range) |\n| --- | --- | --- |")
    for weights, seconds in times.items():
        ratios = [own / bf16 for own, bf16 in zip(seconds, times["bf16"], strict=True)]
        print(line_of([weights, f"{median(seconds):.3f}", ratio_and_range(ratios)]))


if __name__ == "__main__":
    main()
