"""Trains an MLP and GPT-2 124M with Ingot and PyTorch in turn, and prints a Markdown table of times and peak memory.

With --lora, it trains an adapter of that model instead.
Needs the Python packages torch, transformers and peft, Debian's dataset-fashion-mnist, and a build of the ci preset.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from programs import BENCH, usable_cores
from speed_table import line_of, ratio_and_range

Command = list[object]
WARM_UP = 4  # Epochs or steps in a process. PyTorch's heap takes a few to stop growing.
COUNT = WARM_UP + 5
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 30), "MALLOC_TRIM_THRESHOLD_": str(1 << 33)}
ALLOCATORS = {"": {}, ", malloc keeps freed memory": KEEP_FREED_MEMORY}


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    megabytes: float


def measure(command: Command, environment: dict[str, str]) -> Run:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(words, stdout=output, env=os.environ | environment)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode != 0:
            sys.exit(f"{' '.join(words)} failed")
        output.seek(0)
        times = [float(text) for text in re.findall(r", (\S+) s$", output.read(), re.MULTILINE)]
    return Run(median(times[WARM_UP:]), usage.ru_maxrss * 1024 / 1e6)


def compare(name: str, ours: Command, theirs: Command, rounds: int) -> str:
    """A trial round picks PyTorch's fastest setting. Its memory is that of the leanest."""
    settings = {
        mode + allocator: ([*theirs, *flags], environment)
        for mode, flags in {"eager": [], "compiled": ["--compile"]}.items()
        for allocator, environment in ALLOCATORS.items()
    }
    trial = {label: measure(*setting) for label, setting in settings.items()}
    print(name, trial, file=sys.stderr)
    best = min(trial, key=trial.__getitem__)
    pairs = [(measure(ours, {}), measure(*settings[best])) for _ in range(rounds)]
    seconds = [f"{median(pair[side].seconds for pair in pairs):.3f}" for side in (0, 1)]
    ratio = ratio_and_range([peer.seconds / own.seconds for own, peer in pairs])
    memory = [max(own.megabytes for own, _ in pairs), min(run.megabytes for run in trial.values())]
    return line_of([name, *seconds, ratio, *(f"{megabytes:.0f}" for megabytes in memory), best])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=BENCH.parent / "build" / "ci" / "bin", metavar="DIR")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"), metavar="DIR")
    parser.add_argument("--work", choices=["mlp", "f32", "bf16"], action="append", help="repeatable (default: all)")
    parser.add_argument("--lora", type=Path, metavar="FOLDER", help="a model with its weights")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    columns = ["work", "Ingot, s", "PyTorch, s", "ratio (range)", "Ingot, MB", "PyTorch, MB", "its best setting"]
    print(f"{line_of(columns)}\n{line_of(['---'] * len(columns))}", flush=True)
    torch: Command = [sys.executable, BENCH / "torch_training.py", "--threads", usable_cores()]
    if options.lora:
        given: Command = [options.lora, "lora", COUNT]
        print(compare("a step of LoRA", [options.programs / "training_step", *given], [*torch, *given], options.rounds))
        return
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "config.json").write_text('{"model_type": "gpt2"}')  # The defaults are those of the 124M model.
        for work in options.work or ["mlp", "f32", "bf16"]:
            if work == "mlp":
                name, folder = "an epoch of the MLP", options.data
                ours: Command = [options.programs / "fashion_mnist", "--device", "cpu", "--data", folder]
                ours += ["--epochs", COUNT, "--out", Path(scratch, "mlp")]
            else:
                name, folder = f"a step of GPT-2 in {work}", scratch
                ours = [options.programs / "training_step", folder, work, COUNT]
            print(compare(name, ours, [*torch, folder, work, COUNT], options.rounds), flush=True)


if __name__ == "__main__":
    main()
