"""Ingot and its peers: how each is asked for the same work, and how its answer is read."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from programs import BENCH, output_of

Speeds = dict[str, float]  # Tokens a second, by test.


@dataclass(frozen=True)
class Work:
    """What one process does. A test of no tokens is skipped, and a depth goes with generation alone."""

    prompt: int
    generate: int
    depth: int
    repeat: int
    threads: int
    parallel: int = 0  # Sequences that generate at once, through an engine for many; 0 for the tests of one.

    def tests(self) -> list[str]:
        return [test for test, tokens in (("prompt", self.prompt), ("generation", self.generate)) if tokens]


def has_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors"))


@dataclass(frozen=True)
class Ingot:
    program: Path
    cpu_path: str | None

    def speeds(self, shape: Path, weights: str, work: Work) -> Speeds:
        model = [shape, "--weights", weights, "--device", "cpu", "--threads", work.threads]
        model += [] if shape.is_file() or has_weights(shape) else ["--random-weights"]
        sizes = ["--prompt", work.prompt, "--generate", work.generate, "--depth", work.depth, "--repeat", work.repeat]
        if work.parallel:
            sizes += ["--parallel", work.parallel]
        environment = {"INGOT_CPU_PATH": self.cpu_path} if self.cpu_path else {}
        output = output_of(self.program, "bench", *model, *sizes, "--no-ceilings", "--json", environment=environment)
        keys = {"prompt": "prompt_tokens_per_second", "generation": "generated_tokens_per_second"}
        return {test: json.loads(output)[keys[test]] for test in work.tests()}


class Peer(ABC):
    name: str
    settings: tuple[str, ...]  # Of which the best counts.
    batched_settings: tuple[str, ...]  # The same for many sequences.

    def __init__(self, program: Path) -> None:
        self.program = program

    @abstractmethod
    def speeds(self, model: Path, setting: str, work: Work) -> Speeds: ...

    def settings_for(self, work: Work) -> tuple[str, ...]:
        return self.batched_settings if work.parallel else self.settings


class OpenVino(Peer):
    """Its program is a Python."""

    name = "OpenVINO"
    batched_settings = ("--groups 32", "--groups 64", "--groups 0")
    settings = (*batched_settings, "--groups 32 --attention SDPA")

    def run(self, *words: object) -> str:
        return output_of(self.program, "-B", BENCH / "openvino_peer.py", *words)

    def speeds(self, model: Path, setting: str, work: Work) -> Speeds:
        sizes = [f"--{name}={value}" for name, value in asdict(work).items()]
        return dict(json.loads(self.run("measure", model, *sizes, *setting.split())))


class GgufPeer(Peer):
    """Its program is a llama-bench."""

    @abstractmethod
    def arguments(self, work: Work) -> list[object]: ...

    def batched_speed(self, model: Path, setting: str, work: Work) -> float:
        """By the llama-batched-bench beside its llama-bench, whose table has a row for each run."""
        context = work.parallel * (work.depth + work.generate)
        sizes = ["-c", context, "-npp", work.depth, "-ntg", work.generate]
        runs = ["-npl", ",".join([str(work.parallel)] * work.repeat)]
        program = self.program.with_name("llama-batched-bench")
        output = output_of(program, "-m", model, "-t", work.threads, *sizes, *runs, *setting.split(), with_errors=True)
        rows = [line.split("|") for line in output.splitlines() if re.match(r"\| *\d", line)]
        return median(float(row[8]) for row in rows)

    def speeds(self, model: Path, setting: str, work: Work) -> Speeds:
        if work.parallel:
            return {"generation": self.batched_speed(model, setting, work)}
        common = ["-m", model, "-t", work.threads, "-o", "json"]
        output = output_of(self.program, *common, *self.arguments(work), *setting.split())
        # Messages of the library may stand between the objects, so the whole is not always JSON.
        results = [json.loads(text) for text in re.findall(r'\{[^{}]*"samples_ts"[^{}]*\}', output)]
        samples = {"generation" if result["n_gen"] else "prompt": result["samples_ts"] for result in results}
        return {test: median(samples[test][-work.repeat :]) for test in work.tests()}


class LlamaCpp(GgufPeer):
    name = "llama.cpp"
    settings = ("-fa 0", "-fa 1")
    batched_settings = ("-fa off", "-fa on")

    def arguments(self, work: Work) -> list[object]:
        return ["-p", work.prompt, "-n", work.generate, "-d", work.depth, "-r", work.repeat]


class IkLlamaCpp(GgufPeer):
    name = "ik_llama.cpp"
    settings = ("-rtr 1", "-rtr 1 -thp 1", "-rtr 1 -thp 1 -fa 0")
    batched_settings = ("-rtr", "-rtr -thp", "-rtr -thp -fa off")

    def arguments(self, work: Work) -> list[object]:
        if work.depth:
            return ["-p", 0, "-n", 0, "-gp", f"{work.depth},{work.generate}", "-r", work.repeat]
        # It warms up on one token, the others on a whole prompt, so it gets a first run that does not count.
        return ["-p", work.prompt, "-n", work.generate, "-r", work.repeat + (1 if work.prompt else 0)]
