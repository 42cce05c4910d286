"""Writes tests/data/models/quantized.json: the KL divergence and the bytes of Q8_0 and Q4_0, on a short text."""

import json

import torch
from quantized_quality import peer_figures
from real_models import DATA, MODELS, encode

TOKENS = 384


def case_of(name: str) -> dict[str, object]:
    ids = encode(name, (DATA / "prose.txt").read_text())[:TOKENS]
    figures = peer_figures(name, ids, TOKENS)
    return {"ids": ids} | {weights: {"kl": kl, "bytes": size} for weights, (kl, size) in figures.items()}


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    (DATA / "quantized.json").write_text(json.dumps({name: case_of(name) for name in MODELS}) + "\n")
