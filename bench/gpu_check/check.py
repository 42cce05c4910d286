#!/usr/bin/env python3
"""Checks Ingot on an NVIDIA GPU: the conformance suite, parity with PyTorch, the engine, and speed beside the targets.

Runs from the folder that `./dev gpu-check` packs, and needs the Python packages torch and safetensors.
The status is 1 if a check fails or a target is missed.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import accuracy
import speed
import torch
from setting import PACK, PATHS, Row, Setting, attempt

import engine

Stage = Callable[[Setting], Iterator[Row]]

REHEARSED_SIZES = {
    "num_hidden_layers": 2,
    "hidden_size": 128,
    "intermediate_size": 128,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "vocab_size": 440,
}


def selftest_rows(path: str, run: Future[Any]) -> Iterator[Row]:
    result = run.result()
    counts = f"{result['passed']} passed, {len(result['failed'])} failed, {len(result['skipped'])} skipped"
    yield Row(f"selftest on {result['name']} ({result['driver']}), {path}", counts, "no failure", not result["failed"])
    for check in result["failed"][:3]:  # After a kernel's fault, every later check fails.
        yield Row(check["name"], check["failures"][0][:300], "passes", met=False)


def selftest(setting: Setting) -> Iterator[Row]:
    words = ["selftest", "--verbose", *(["--quick"] if setting.is_rehearsal else [])]  # A crash then names its check.
    with ThreadPoolExecutor() as pool:
        runs = {path: pool.submit(setting.ingot, *words, path=path) for path in PATHS}
        for path, run in runs.items():
            yield from attempt(f"selftest, {path}", selftest_rows(path, run))


def warnings(setting: Setting) -> Iterator[Row]:
    """Ingot only warns when a tuned kernel or a graph gives way. The tiny tokenizer is too small on purpose."""
    for line in sorted(setting.warnings):
        if "tokenizer.json" not in line:
            yield Row("warnings", line, "none", met=False)


# Each with the second, from the start, by which it must end. What one leaves over goes to the next.
STAGES: list[tuple[Stage, int]] = [
    (selftest, 140),
    (accuracy.tiny_models, 190),
    (engine.families, 260),
    (accuracy.timed_shape, 350),
    (speed.benchmark, 560),
    (warnings, 560),
]


def line_of(row: Row) -> str:
    verdict = {True: "met", False: "MISSED", None: ""}[row.met]
    return f"| {row.name} | {row.figure} | {row.target} | {verdict} |"


def run_stages(setting: Setting) -> list[Row]:
    start = time.monotonic()
    rows = []
    for stage, end in STAGES:
        setting.deadline = start + end * (10 if setting.is_rehearsal else 1)  # An emulated device is slow.
        for row in attempt(stage.__name__, stage(setting)):
            print(f"{time.monotonic() - start:4.0f} s", line_of(row), flush=True)
            rows.append(row)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cuda:0", help="one of `ingot devices` (default: cuda:0)")
    shapes = sorted(folder.name for folder in (PACK / "shapes").iterdir())
    parser.add_argument("--shape", choices=shapes, default="llama-3.2-1b", help="the targets are for the default")
    parser.add_argument("--rehearse", action="store_true", help="tiny sizes, PyTorch on the CPU, and no speed judged")
    options = parser.parse_args()
    if not options.rehearse and not (options.device.startswith("cuda:") and torch.cuda.is_available()):
        sys.exit(f"PyTorch {torch.__version__} cannot use {options.device}; --rehearse runs without an NVIDIA GPU")

    config = json.loads((PACK / "shapes" / options.shape / "config.json").read_text())
    if options.rehearse:
        config, prompt, generate = config | REHEARSED_SIZES, 40, 4
    else:
        prompt, generate = 2048, 128
        torch.cuda.set_device(options.device)
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as scratch:
        rows = run_stages(Setting(options.device, options.rehearse, config, prompt, generate, Path(scratch)))

    subject = "A rehearsal" if options.rehearse else options.shape
    print(f"\n{subject} on {options.device}, beside PyTorch {torch.__version__} for CUDA {torch.version.cuda}\n")
    print("| check | figure | target | |", "| --- | --- | --- | --- |", *map(line_of, rows), sep="\n")
    return 1 if any(row.met is False for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
