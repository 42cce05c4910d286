"""Runs Ingot, llama.cpp, ik_llama.cpp and OpenVINO GenAI in turn on random or real weights, and prints a table.

Speeds are medians in tokens a second. The ratio is Ingot's speed over that of the fastest peer, round by round.
Needs the Python packages gguf and numpy, and room for the peers' models (10 GB).
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median

from engines import IkLlamaCpp, Ingot, LlamaCpp, OpenVino, Peer, Speeds, Work, has_weights
from peer_models import PEER_FORMATS, PeerModels
from programs import BENCH, INGOT, usable_cores
from speed_table import HEADER, Row, ratio_and_range

Settings = dict[str, str]  # A peer's, by test.


@dataclass(frozen=True)
class Cell:
    shape: str
    weights: str
    test: str
    rounds: dict[str, list[float]]  # Speeds, by engine.
    settings: dict[str, str]  # By peer.

    def row(self) -> Row:
        speeds = {engine: median(values) for engine, values in self.rounds.items()}
        fastest_peer = max(self.settings, key=speeds.__getitem__)
        ratios = [ours / theirs for ours, theirs in zip(self.rounds["Ingot"], self.rounds[fastest_peer], strict=True)]
        return Row(self.shape, self.weights, self.test, speeds, ratio_and_range(ratios))


def best_settings(peer: Peer, model: Path, work: Work) -> Settings:
    """From a trial round, whose speeds count for nothing else."""
    trial = {setting: peer.speeds(model, setting, work) for setting in peer.settings_for(work)}
    best = {test: max((speeds[test], setting) for setting, speeds in trial.items())[1] for test in work.tests()}
    choices = ", ".join(f"{test} at {setting}" for test, setting in best.items())
    print(f"{peer.name} on {model.name}: {choices}", file=sys.stderr)
    return best


def peer_speeds(peer: Peer, model: Path, settings: Settings, work: Work) -> Speeds:
    """In one process, unless the two tests are best at different settings."""
    if len(distinct := set(settings.values())) == 1:
        return peer.speeds(model, distinct.pop(), work)
    prompt = peer.speeds(model, settings["prompt"], replace(work, generate=0))
    return prompt | peer.speeds(model, settings["generation"], replace(work, prompt=0))


@dataclass(frozen=True)
class Comparison:
    ingot: Ingot
    peers: list[Peer]
    models: PeerModels
    work: Work
    rounds: int

    def cells(self, shape: Path, weights: str) -> Iterator[Cell]:
        models = {peer: self.models.model_for(peer, shape, weights) for peer in self.peers}
        settings = {peer.name: best_settings(peer, models[peer], self.work) for peer in self.peers}
        rounds: dict[str, list[Speeds]] = {engine: [] for engine in ["Ingot", *settings]}
        for _ in range(self.rounds):
            rounds["Ingot"].append(self.ingot.speeds(shape, weights, self.work))
            for peer in self.peers:
                rounds[peer.name].append(peer_speeds(peer, models[peer], settings[peer.name], self.work))
        for test in self.work.tests():
            of_test = {engine: [speeds[test] for speeds in all_speeds] for engine, all_speeds in rounds.items()}
            yield Cell(
                shape.name, weights, self.label(test), of_test, {name: settings[name][test] for name in settings}
            )

    def label(self, test: str) -> str:
        depth = f" after {self.work.depth}" if self.work.depth else ""
        if self.work.parallel:
            test = f"{self.work.parallel} sequences"
        return test + depth + (f", {self.ingot.cpu_path}" if self.ingot.cpu_path else "")


def shape_folder(name: str) -> Path:
    for folder in Path(name), BENCH / "shapes" / name:
        if (folder / "config.json").is_file():
            return folder.resolve()
    raise argparse.ArgumentTypeError(f"{name} is neither in bench/shapes nor a folder with a config.json")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--llama", type=Path, metavar="PATH", help="the llama-bench of llama.cpp")
    add("--ik", type=Path, metavar="PATH", help="the llama-bench of ik_llama.cpp")
    add("--openvino", type=Path, metavar="PATH", help="a Python that has openvino-genai and optimum-intel")
    add("--ingot", type=Path, metavar="PATH", default=INGOT)
    add("--shape", type=shape_folder, action="append", help="a name in bench/shapes, or a model's folder; repeatable")
    add("--gguf", type=Path, action="append", help="a file that every engine runs, in place of the shapes; repeatable")
    add("--converter", type=Path, metavar="PATH", help="llama.cpp's convert_hf_to_gguf.py, for a folder with weights")
    add("--weights", choices=PEER_FORMATS, action="append", help="repeatable (default: all)")
    add("--prompt", type=int, default=512, help="tokens; 0 skips the test")
    add("--generate", type=int, default=128, help="tokens; 0 skips the test")
    add("--depth", type=int, default=0, help="compare generation alone, with this many tokens in the cache")
    add("--parallel", type=int, default=0, help="compare the total of this many sequences, by default 128 deep")
    add("--cpu-path", help="holds Ingot to these kernels, such as avx2; for a peer that was built likewise")
    add("--threads", type=int, default=usable_cores())
    add("--rounds", type=int, default=5)
    add("--repeat", type=int, default=1, help="timed runs in each process, of which the median counts")
    add("--models", type=Path, metavar="DIR", help="keep the peers' models here for later runs")
    add("--log", type=Path, metavar="FILE", default=BENCH.parent / "build" / "compare.jsonl", help="gains every cell")
    options = parser.parse_args()
    if options.parallel and not options.depth:
        options.depth = 128
    if options.depth:
        options.prompt = 0
    if not (options.llama or options.ik or options.openvino):
        parser.error("give --llama, --ik or --openvino")
    if options.gguf and options.openvino:
        parser.error("OpenVINO takes no part with --gguf")
    if (options.llama or options.ik) and any(map(has_weights, options.shape or [])) and not options.converter:
        parser.error("a folder with weights needs --converter")
    if not (options.prompt or options.generate) or min(options.rounds, options.repeat) < 1:
        parser.error("there is nothing to measure")
    return options


def main() -> None:
    options = parse_options()
    kinds = (LlamaCpp, options.llama), (IkLlamaCpp, options.ik), (OpenVino, options.openvino)
    peers: list[Peer] = [kind(path) for kind, path in kinds if path]
    work = Work(options.prompt, options.generate, options.depth, options.repeat, options.threads, options.parallel)
    options.log.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, options.log.open("a") as log:
        models = PeerModels(options.models or Path(scratch), peers[0], options.converter)
        comparison = Comparison(Ingot(options.ingot, options.cpu_path), peers, models, work, options.rounds)
        print(HEADER, flush=True)
        shapes = options.shape or sorted((BENCH / "shapes").iterdir(), reverse=True)
        cases = [(shape, weights) for shape in shapes for weights in options.weights or PEER_FORMATS]
        for shape, weights in [(file, "stored") for file in options.gguf] if options.gguf else cases:
            for cell in comparison.cells(shape, weights):
                print(cell.row(), flush=True)
                print(json.dumps(asdict(cell) | asdict(work)), file=log, flush=True)


if __name__ == "__main__":
    main()
