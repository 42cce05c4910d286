"""Runs Ingot and OpenVINO GenAI in turn on many sequences of a real model, and prints a Markdown table.

Speeds are medians of the total tokens a second, with the prompts left out. Needs the Python package openvino-genai, and
folders that `optimum-cli export openvino` wrote for the same model.
"""

import argparse
import json
import multiprocessing
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import openvino
import openvino_genai
from engines import Work
from programs import INGOT, output_of, usable_cores
from speed_table import line_of, ratio_and_range

# Of which the best counts: the sizes of the groups in which it rounds a product's input, with 0 for no rounding.
GROUP_SIZES = 0, 32, 64


def ingot_speed(program: Path, model: str, weights: str, work: Work) -> float:
    device = ["--weights", weights, "--device", "cpu", "--threads", work.threads]
    sizes = ["--prompt", 0, "--generate", work.generate, "--depth", work.depth, "--parallel", work.parallel]
    output = output_of(program, "bench", model, *device, *sizes, "--repeat", 1, "--no-ceilings", "--json")
    return float(json.loads(output)["generated_tokens_per_second"])


def time_openvino(folder: Path, group_size: int, work: Work) -> float:
    """Of a second round, as for Ingot. The first step of each reads every prompt, and is not timed."""
    scheduler = openvino_genai.SchedulerConfig()
    scheduler.enable_prefix_caching = False
    scheduler.max_num_batched_tokens = work.parallel * work.depth
    scheduler.cache_size = 2
    properties = {"INFERENCE_NUM_THREADS": work.threads, "DYNAMIC_QUANTIZATION_GROUP_SIZE": group_size}
    pipeline = openvino_genai.ContinuousBatchingPipeline(folder, scheduler, "CPU", properties)
    greedy = openvino_genai.GenerationConfig(max_new_tokens=work.generate + 1, ignore_eos=True)
    for round_number in range(2):
        prompts = np.random.default_rng(round_number).integers(100, 10_000, (work.parallel, 1, work.depth))
        handles = [pipeline.add_request(i, openvino.Tensor(prompt), greedy) for i, prompt in enumerate(prompts)]
        pipeline.step()
        start = time.perf_counter()
        steps = 0
        while pipeline.has_non_finished_requests():
            pipeline.step()
            steps += 1
        seconds = time.perf_counter() - start
    if steps != work.generate:
        raise RuntimeError(f"OpenVINO took {steps} steps for {work.generate} tokens")
    return len(handles) * work.generate / seconds


def openvino_speed(folder: Path, group_size: int, work: Work) -> float:
    """In a process of its own, so that its threads are gone while Ingot runs."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(time_openvino, (folder, group_size, work))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", help="a folder or a Hugging Face name")
    add("--q8", type=Path, metavar="DIR", help="the model with int8 weights")
    add("--q4", type=Path, metavar="DIR", help="the model with int4 weights")
    add("--ingot", type=Path, metavar="PATH", default=INGOT)
    add("--parallel", type=int, default=16)
    add("--generate", type=int, default=128)
    add("--depth", type=int, default=128)
    add("--threads", type=int, default=usable_cores())
    add("--rounds", type=int, default=5)
    options = parser.parse_args()
    work = Work(0, options.generate, options.depth, 1, options.threads, options.parallel)

    print(line_of(["weights", "Ingot", "OpenVINO GenAI", "ratio (range)"]), line_of(["---"] * 4), sep="\n")
    for weights, folder in ("q8", options.q8), ("q4", options.q4):
        if folder is None:
            continue
        _, group_size = max((openvino_speed(folder, size, work), size) for size in GROUP_SIZES)
        print(f"OpenVINO on {folder}: groups of {group_size}", file=sys.stderr)
        pairs = [
            (ingot_speed(options.ingot, options.model, weights, work), openvino_speed(folder, group_size, work))
            for _ in range(options.rounds)
        ]
        medians = [f"{median(speeds):.1f}" for speeds in zip(*pairs, strict=True)]
        print(line_of([weights, *medians, ratio_and_range([ours / theirs for ours, theirs in pairs])]), flush=True)


if __name__ == "__main__":
    main()
