"""Puts the same load on `ingot serve` and llama-server in turn, and prints Markdown tables of medians.

The first has the speed of streaming clients, with that of `ingot batch` and that under a JSON Schema. The second has
the longest gap between a client's tokens while another's long prompt is read, as a multiple of its median gap before.
"""

import argparse
import asyncio
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median

from programs import INGOT, usable_cores
from server_load import Body, Stream, read_stream, running_server, tokens_per_second
from speed_table import line_of, ratio_and_range

METALS = ("iron", "tin", "lead", "zinc", "gold", "silver", "copper", "bronze", "brass", "steel")
SAMPLING = {"temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0}
ITEM = {
    "name": {"type": "string", "maxLength": 40},
    "melts_at": {"type": "integer", "minimum": 0, "maximum": 4000},
    "kind": {"enum": ["element", "alloy"]},
    "story": {"type": "string"},
}
SCHEMA = {"type": "array", "minItems": 50, "items": {"type": "object", "properties": ITEM, "required": list(ITEM)}}
Measure = Callable[[], float]


def question(seed: int, words: int, tokens: int) -> Body:
    """Each metal is a token, and two questions share next to nothing."""
    metals = " ".join(random.Random(seed).choices(METALS, k=words))
    messages = [{"role": "user", "content": f"{metals}\nTell the history of each of these metals."}]
    return {"messages": messages, "max_tokens": tokens, "seed": seed} | SAMPLING


def served_speed(command: list[object], bodies: list[Body], warm_up: list[Body], extra: Body) -> float:
    with running_server(*command) as port:
        asyncio.run(tokens_per_second(port, [body | extra for body in warm_up]))
        return asyncio.run(tokens_per_second(port, [body | extra for body in bodies]))


def batch_speed(command: list[object], bodies: list[Body], warm_up: list[Body]) -> float:
    with subprocess.Popen(
        [str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as batch:
        assert batch.stdin and batch.stdout
        for lines in warm_up, bodies:
            start = time.perf_counter()
            batch.stdin.write("".join(json.dumps(line | {"end_tokens": []}) + "\n" for line in lines).encode())
            batch.stdin.flush()
            tokens = sum(len(json.loads(batch.stdout.readline())["tokens"]) for _ in lines)
        return tokens / (time.perf_counter() - start)


async def longest_gap(port: int, clients: int, words: int) -> tuple[float, float]:
    """With the seconds that the long prompt took."""
    streams = [Stream() for _ in range(clients)]
    endless = {"ignore_eos": True, "logprobs": True}  # So that a token with no text has a chunk too.
    bodies = [question(seed, 16, 3000) | endless for seed in range(clients)]
    tasks = [asyncio.create_task(read_stream(port, *pair)) for pair in zip(bodies, streams, strict=True)]
    while min(len(stream.times) for stream in streams) < 48 and not any(task.done() for task in tasks):
        await asyncio.sleep(0.1)
    start = time.perf_counter()
    usage = (await read_stream(port, question(-1, words, 1), Stream())).usage
    seconds = time.perf_counter() - start
    await asyncio.sleep(0.5)
    if any(task.done() for task in tasks):
        sys.exit("a reply ended before the long prompt had been read")
    for task in tasks:
        task.cancel()
    print(f"a prompt of {usage['prompt_tokens']} tokens took {seconds:.1f} s", file=sys.stderr)
    ratios = []
    for stream in streams:
        usual = median(after - before for before, after in pairwise(stream.times) if after < start)
        ratios.append(max(after - before for before, after in pairwise(stream.times) if after >= start) / usual)
    return max(ratios), seconds


def print_speeds(measures: dict[str, Measure], rounds: int) -> None:
    speeds = [[measure() for measure in measures.values()] for _ in range(rounds)]
    print(line_of(["", "tokens a second", "`ingot serve` over this (range)"]), line_of(["---"] * 3), sep="\n")
    for i, name in enumerate(measures):
        ratio = ratio_and_range([row[0] / row[i] for row in speeds]) if i else ""
        print(line_of([name, f"{median(row[i] for row in speeds):.1f}", ratio]), flush=True)


def print_gaps(servers: dict[str, list[object]], clients: list[int], words: int, rounds: int) -> None:
    def measure(command: list[object], count: int) -> tuple[float, float]:
        with running_server(*command) as port:
            return asyncio.run(longest_gap(port, count, words))

    print("", line_of(["", "other clients", "longest gap (range)", "seconds"]), line_of(["---"] * 4), sep="\n")
    for count in clients:
        results = [[measure(command, count) for command in servers.values()] for _ in range(rounds)]
        for i, name in enumerate(servers):
            gaps, seconds = zip(*(row[i] for row in results), strict=True)
            print(line_of([name, str(count), ratio_and_range(list(gaps)), f"{median(seconds):.1f}"]), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", help="a folder or a Hugging Face name")
    add("--weights", default="q4")
    add("--ingot", type=Path, metavar="PATH", default=INGOT)
    add("--peer", metavar="COMMAND", help="llama-server with its model and any settings, as one argument")
    add("--clients", type=int, default=16)
    add("--words", type=int, default=32, help="in each client's question")
    add("--generate", type=int, default=128)
    add("--long-words", type=int, default=4056, help="in the long prompt, which has 40 tokens more for SmolLM2")
    add("--threads", type=int, default=usable_cores())
    add("--rounds", type=int, default=5)
    add("--only", choices=["speeds", "gaps"])
    options = parser.parse_args()

    settings = [options.model, "--weights", options.weights, "--device", "cpu", "--threads", options.threads]
    settings += ["--parallel", options.clients]
    servers = {"`ingot serve`": [options.ingot, "serve", *settings]}
    if options.peer:
        servers["llama-server"] = [*options.peer.split(), "-t", options.threads, "-np", options.clients]
    bodies = [question(seed, options.words, options.generate) for seed in range(options.clients)]
    warm_up = [question(-seed - 100, 4, 4) for seed in range(options.clients)]

    def served(name: str, extra: Body) -> Measure:
        return lambda: served_speed(servers[name], bodies, warm_up, extra | {"ignore_eos": True})

    measures = {name: served(name, {}) for name in servers}
    measures["`ingot batch`"] = lambda: batch_speed(
        [options.ingot, "batch", *settings, "--input", "-"], bodies, warm_up
    )
    measures["`ingot serve` with a schema"] = served("`ingot serve`", {"json_schema": SCHEMA})
    if options.only != "gaps":
        print_speeds(measures, options.rounds)
    if options.only != "speeds":
        print_gaps(servers, [1, options.clients - 1], options.long_words, options.rounds)


if __name__ == "__main__":
    main()
