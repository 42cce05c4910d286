"""Prints the generation speed of a saved quantized model over that of its original, quantized at the start.

A machine's speed drifts by more between two processes than the formats differ, so the models take short turns in one.
A second copy of the original shows what noise is left. Needs the Python package.
"""

import argparse
import time
from statistics import quantiles

import ingot

TOKENS = 24


def seconds_of(model: ingot.Model) -> float:
    start = time.perf_counter()
    model.generate([1], max_tokens=TOKENS, end_tokens=[], temperature=0)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("original")
    parser.add_argument("saved", help="what `ingot quantize --weights q4` made of it")
    parser.add_argument("--rounds", type=int, default=42)
    options = parser.parse_args()
    models = {
        "plain": ingot.load(options.original, weights="q4", device="cpu", draft="off"),
        "saved": ingot.load(options.saved, device="cpu", draft="off"),
        "second copy": ingot.load(options.original, weights="q4", device="cpu", draft="off"),
    }
    names = list(models)
    rounds = []
    for _ in range(1 + options.rounds):
        rounds.append({name: seconds_of(models[name]) for name in names})
        names.append(names.pop(0))
    for name in ("saved", "second copy"):
        low, middle, high = quantiles(times["plain"] / times[name] for times in rounds[1:])
        print(f"{name}: {middle:.2f} (quartiles {low:.2f} and {high:.2f})")


if __name__ == "__main__":
    main()
