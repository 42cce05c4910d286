"""OpenVINO GenAI's side of compare.py, which runs this with a Python that has openvino-genai and optimum-intel."""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import openvino
import openvino_genai


def export(options: argparse.Namespace) -> None:
    """A folder without weights gets random ones."""
    import torch
    import transformers
    from optimum.exporters.openvino import main_export
    from optimum.intel import OVConfig

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.model
        if not any(folder.glob("*.safetensors")):
            config = transformers.AutoConfig.from_pretrained(folder)
            transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(scratch)
            folder = scratch
        # With no OVConfig, a model of a billion weights or more is rounded to int8.
        task = "text-generation-with-past"
        main_export(str(folder), options.out, task=task, library_name="transformers", ov_config=OVConfig())


def compress(options: argparse.Namespace) -> None:
    import nncf

    modes = nncf.CompressWeightsMode
    settings = {"mode": modes.INT8_ASYM} if options.weights == "q8" else {"mode": modes.INT4_SYM, "group_size": 64}
    shutil.copytree(options.model, options.out, ignore=shutil.ignore_patterns("openvino_model.*"), dirs_exist_ok=True)
    model = nncf.compress_weights(openvino.Core().read_model(options.model / "openvino_model.xml"), **settings)
    openvino.save_model(model, options.out / "openvino_model.xml")


def new_prompts(count: int, tokens: int) -> Any:
    """No two share a prefix that a cache could keep."""
    return np.random.default_rng().integers(100, 10_000, (count, 1, tokens))


def greedy(tokens: int) -> Any:
    return openvino_genai.GenerationConfig(max_new_tokens=tokens + 1, ignore_eos=True)


def one_sequence(options: argparse.Namespace, properties: dict[str, object]) -> dict[str, float]:
    """By its own clock, after a run that does not count."""
    pipeline = openvino_genai.LLMPipeline(options.model, "CPU", ATTENTION_BACKEND=options.attention, **properties)

    def metrics(prompt: int, tokens: int) -> list[Any]:
        prompts = new_prompts(options.repeat + (0 if options.depth else 1), prompt)
        runs = [pipeline.generate(openvino.Tensor(own), greedy(tokens)).perf_metrics for own in prompts]
        return runs[-options.repeat :]

    speeds = {}
    if options.prompt:
        speeds["prompt"] = median(1000 * options.prompt / run.get_ttft().mean for run in metrics(options.prompt, 0))
    if options.generate:
        runs = metrics(options.depth + 1, options.generate)
        speeds["generation"] = median(1000 / run.get_tpot().mean for run in runs)
    return speeds


def many_sequences(options: argparse.Namespace, properties: dict[str, object]) -> dict[str, float]:
    """Of a second round, as for Ingot. The first step of each reads every prompt, and is not timed."""
    scheduler = openvino_genai.SchedulerConfig()
    scheduler.enable_prefix_caching = False
    scheduler.max_num_batched_tokens = options.parallel * options.depth
    scheduler.cache_size = 2
    pipeline = openvino_genai.ContinuousBatchingPipeline(options.model, scheduler, "CPU", properties)
    for _ in range(2):
        prompts = enumerate(new_prompts(options.parallel, options.depth))
        handles = [pipeline.add_request(i, openvino.Tensor(own), greedy(options.generate)) for i, own in prompts]
        pipeline.step()
        start = time.perf_counter()
        steps = 0
        while pipeline.has_non_finished_requests():
            pipeline.step()
            steps += 1
        seconds = time.perf_counter() - start
    if steps != options.generate:
        raise RuntimeError(f"OpenVINO took {steps} steps for {options.generate} tokens")
    return {"generation": len(handles) * options.generate / seconds}


def measure(options: argparse.Namespace) -> None:
    properties = {"INFERENCE_NUM_THREADS": options.threads, "DYNAMIC_QUANTIZATION_GROUP_SIZE": options.groups}
    print(json.dumps((many_sequences if options.parallel else one_sequence)(options, properties)))


def main() -> None:
    actions = {action.__name__: action for action in (export, compress, measure)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("model", type=Path)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--weights", choices=["q8", "q4"])
    parser.add_argument("--attention", choices=["PA", "SDPA"], default="PA")
    parser.add_argument("--groups", type=int, help="the size of those in which it rounds a product's input; 0 for none")
    for name in "prompt", "generate", "depth", "repeat", "threads", "parallel":
        parser.add_argument(f"--{name}", type=int)
    options = parser.parse_args()
    actions[options.action](options)


if __name__ == "__main__":
    main()
