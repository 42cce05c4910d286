"""Generates for the same prompts with and without drafts in turn, and prints a Markdown table.

Speeds are medians of the tokens a second after each reply's first. The last row is the total of 16 clients at once.
With llama.cpp's llama-lookup and a GGUF file of the same model, that takes its turn too, at its best length of draft.
"""

import argparse
import asyncio
import json
import re
import sys
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from programs import BENCH, INGOT, output_of, usable_cores
from server_load import Body, running_server, tokens_per_second
from speed_table import ABSENT, line_of, ratio_and_range

PEER_DRAFT_LENGTHS = 3, 8, 16
BUSY_CLIENTS = 16


def post(port: int, route: str, body: Body) -> Any:
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}{route}", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def served_speed(port: int, bodies: list[Body]) -> float:
    timings = [post(port, "/v1/chat/completions", body)["timings"] for body in bodies]
    return float(1000 * sum(own["predicted_n"] - 1 for own in timings) / sum(own["predicted_ms"] for own in timings))


def busy_speed(port: int, bodies: list[Body]) -> float:
    return asyncio.run(tokens_per_second(port, bodies))


def peer_speed(options: argparse.Namespace, prompts: list[str], length: int) -> float:
    tokens, seconds = 0, 0.0
    for prompt in prompts:
        sizes = ["-t", options.threads, "-c", 1024, "-n", options.tokens - 1, "--spec-draft-n-max", length]
        command = [options.lookup, "-m", options.gguf, *sizes, "--temp", 0, "--no-escape", "-p", prompt]
        found = re.search(r"decoded +(\d+) tokens in +([\d.]+) seconds", output_of(*command, with_errors=True))
        if not found:
            sys.exit(f"{options.lookup} gave no time")
        tokens, seconds = tokens + int(found[1]) - 1, seconds + float(found[2])
    return tokens / seconds


def print_row(name: str, measures: list[Callable[[], float]], rounds: int) -> None:
    """The first measure is with drafts."""
    speeds = [[measure() for measure in measures] for _ in range(rounds)]
    cells = [name, f"{median(row[0] for row in speeds):.1f}"]
    for i in range(1, len(measures)):
        cells += [f"{median(row[i] for row in speeds):.1f}", ratio_and_range([row[0] / row[i] for row in speeds])]
    print(line_of(cells + [ABSENT] * (6 - len(cells))), flush=True)


def compare(options: argparse.Namespace, ports: list[int]) -> None:
    columns = ["work", "with drafts", "without", "ratio (range)", "llama-lookup", "ratio (range)"]
    print(line_of(columns), line_of(["---"] * len(columns)), sep="\n")
    greedy = {"max_tokens": options.tokens, "temperature": 0}
    everything: list[Body] = []
    for work, prompts in json.loads(options.prompts.read_text()).items():
        bodies: list[Body] = [{"messages": [{"role": "user", "content": prompt}]} | greedy for prompt in prompts]
        everything += bodies
        measures: list[Callable[[], float]] = [partial(served_speed, port, bodies) for port in ports]
        if options.lookup:
            texts = [post(ports[0], "/apply-template", {"messages": body["messages"]})["prompt"] for body in bodies]
            _, length = max((peer_speed(options, texts, length), length) for length in PEER_DRAFT_LENGTHS)
            print(f"llama-lookup on {work}: drafts of {length}", file=sys.stderr)
            measures.append(partial(peer_speed, options, texts, length))
        print_row(work, measures, options.rounds)
    sampled = {"max_tokens": options.tokens // 2, "temperature": 0.8, "ignore_eos": True}
    bodies = [everything[-1 - i % len(everything)] | sampled | {"seed": i} for i in range(BUSY_CLIENTS)]
    print_row(f"{BUSY_CLIENTS} clients", [partial(busy_speed, port, bodies) for port in ports], options.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", help="a folder or a Hugging Face name")
    add("--weights", default="q8")
    add("--draft", default="lookup", help="lookup, or a smaller model")
    add("--prompts", type=Path, metavar="FILE", default=BENCH / "drafting_prompts.json", help="lists, by kind of work")
    add("--lookup", type=Path, metavar="PATH", help="the llama-lookup of llama.cpp")
    add("--gguf", type=Path, metavar="FILE", help="its model")
    add("--ingot", type=Path, metavar="PATH", default=INGOT)
    add("--tokens", type=int, default=96, help="the most in a reply")
    add("--threads", type=int, default=usable_cores())
    add("--rounds", type=int, default=5)
    options = parser.parse_args()
    if bool(options.lookup) != bool(options.gguf):
        parser.error("--lookup and --gguf go together")
    serve = [options.ingot, "serve", options.model, "--weights", options.weights, "--device", "cpu"]
    serve += ["--threads", options.threads, "--draft"]
    with running_server(*serve, options.draft) as drafting, running_server(*serve, "off") as plain:
        compare(options, [drafting, plain])


if __name__ == "__main__":
    main()
