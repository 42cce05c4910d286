"""The benchmark, in bf16. Ingot and the peers take turns, and each figure is the median of the rounds."""

import json
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from statistics import median
from typing import NamedTuple

import torch
from peer import Generator, Llama, Reader
from random_model import random_model
from setting import Row, Setting, attempt

ROUNDS = 5
REPEATS = 5  # Timed runs in a round, on both sides, after one that is not timed.
LEAST_BANDWIDTH_SHARE = 0.7
SEQUENCES = 32
LEAST_BATCH_GAIN = 20


class Speeds(NamedTuple):
    """In tokens a second."""

    prompt: float
    generation: float


def rate(amount: int, work: Callable[[], object]) -> float:
    """`work` returns only once the device has finished."""

    def once() -> float:
        start = time.perf_counter()
        work()
        return amount / (time.perf_counter() - start)

    once()
    return median(once() for _ in range(REPEATS))


def bandwidth(size: int, device: str) -> float:
    """Bytes a second: the better of reading, and of copying with both sides counted."""
    source = torch.rand(size // 4, device=device)
    copy = torch.empty_like(source)
    passes = 20  # To one wait of the host.

    def repeated(work: Callable[[], object]) -> None:
        for _ in range(passes):
            work()
        copy[0].item()

    reading = rate(passes * size, partial(repeated, source.sum))
    return max(reading, rate(2 * passes * size, partial(repeated, partial(copy.copy_, source))))


def ingot_speeds(setting: Setting) -> Speeds:
    sizes = ["--prompt", setting.prompt, "--generate", 0, "--sample", setting.generate, "--repeat", REPEATS]
    result = setting.ingot("bench", random_model(setting), *sizes, "--no-ceilings")
    return Speeds(result["prompt_tokens_per_second"], result["sampled_tokens_per_second"])


def prepare_peer(setting: Setting, *, compiled: bool) -> Callable[[], Speeds]:
    """Each test has a model of its own, so that generation attends to no more cache than it fills."""
    load = partial(Llama, random_model(setting), torch.bfloat16, setting.peer_device, compiled=compiled)
    reader, generator = Reader(load(setting.prompt), setting.prompt), Generator(load(setting.generate))
    prompt = torch.randint(setting.config["vocab_size"], (setting.prompt,))
    return lambda: Speeds(
        rate(setting.prompt, partial(reader.read, prompt)),
        rate(setting.generate, partial(generator.generate, 0, 0, setting.generate)),
    )


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise TimeoutError(f"it took over {seconds:.0f} s")

    signal.signal(signal.SIGALRM, expire)
    signal.alarm(max(1, int(seconds)))
    try:
        yield
    finally:
        signal.alarm(0)


def judged(setting: Setting, name: str, figure: str, target: str, met: bool) -> Row:
    return Row(name, figure, target, None if setting.is_rehearsal else met)


def compare(setting: Setting, peer: str, *, compiled: bool) -> Iterator[Row]:
    with time_limit(setting.deadline - time.monotonic()):
        peer_speeds = prepare_peer(setting, compiled=compiled)
    ours, theirs = zip(*[(ingot_speeds(setting), peer_speeds()) for _ in range(ROUNDS)], strict=True)
    for test, tokens in ("generation", setting.generate), ("prompt", setting.prompt):
        own, other = ([getattr(speeds, test) for speeds in side] for side in (ours, theirs))
        ratios = [a / b for a, b in zip(own, other, strict=True)]
        ratio = median(ratios)
        speeds = f"{median(own):.0f} against {median(other):.0f} tokens/s"
        figure = f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}): {speeds}"
        target, met = ("over 1", ratio > 1) if test == "generation" else ("1 or more", ratio >= 1)
        yield judged(setting, f"{test} of {tokens} tokens, against {peer}", figure, target, met)


def bandwidth_share(setting: Setting) -> Iterator[Row]:
    """The head is tied, so a token reads every weight once. What it reads of the cache is not counted."""
    speeds = ingot_speeds(setting)
    yield Row("Ingot alone", f"prompt {speeds.prompt:.0f}, generation {speeds.generation:.0f} tokens/s")
    size = setting.ingot("inspect", random_model(setting))["weight_bytes"]
    used, most = size * speeds.generation, bandwidth(size, setting.peer_device)
    figure = f"{used / most:.1%}: {used / 1e9:.1f} of {most / 1e9:.1f} GB/s"
    target, met = f"{LEAST_BANDWIDTH_SHARE:.0%} or more", used / most >= LEAST_BANDWIDTH_SHARE
    yield judged(setting, "generation, as a share of the measured bandwidth", figure, target, met)


def many_sequences(setting: Setting) -> Iterator[Row]:
    """The target is for bf16. The figures for q4 show what the quantized kernels do."""
    many = 2 if setting.is_rehearsal else SEQUENCES
    for weights in "bf16", "q4":
        bench = ["bench", random_model(setting), "--weights", weights, "--generate", setting.generate, "--no-ceilings"]
        one, all_of_them = (
            setting.ingot(*bench, "--prompt", prompt, "--parallel", count, "--repeat", REPEATS)
            for prompt, count in ((setting.prompt, 1), (0, many))
        )
        alone, together = (result["generated_tokens_per_second"] for result in (one, all_of_them))
        name = f"{many} sequences over one, {weights}"
        figure = f"{together / alone:.1f}: {together:.0f} against {alone:.0f} tokens/s"
        if weights == "bf16":
            yield judged(setting, name, figure, f"{LEAST_BATCH_GAIN} or more", together >= LEAST_BATCH_GAIN * alone)
        else:
            yield Row(name, f"{figure}; the prompt {one['prompt_tokens_per_second']:.0f}")


def profile(setting: Setting) -> Iterator[Row]:
    """Where to start if a target is missed. A trace slows short kernels most."""
    file = setting.scratch / "trace.json"
    for test, prompt, sample in ("prompt", setting.prompt, 0), ("generation", 0, setting.generate):
        sizes = ["--prompt", prompt, "--generate", 0, "--sample", sample, "--repeat", 1]
        setting.ingot("bench", random_model(setting), *sizes, "--no-ceilings", "--trace", file)
        times: defaultdict[str, float] = defaultdict(float)
        for event in json.loads(file.read_text())["traceEvents"]:
            if event.get("cat") == "kernel":
                times[event["name"]] += event["dur"]
        longest = sorted(times, key=times.__getitem__, reverse=True)[:8]
        shares = ", ".join(f"{name} {times[name] / sum(times.values()):.0%}" for name in longest)
        yield Row(f"kernels of a traced {test}", shares)


def benchmark(setting: Setting) -> Iterator[Row]:
    """What is likeliest to break or to take long comes last."""
    peer = "PyTorch on the CPU" if setting.is_rehearsal else "PyTorch with CUDA graphs"
    yield from attempt("the share of bandwidth", bandwidth_share(setting))
    yield from attempt("many sequences", many_sequences(setting))
    yield from attempt(peer, compare(setting, peer, compiled=False))
    yield from attempt("the trace", profile(setting))
    peer += " and torch.compile"
    yield from attempt(peer, compare(setting, peer, compiled=True))
