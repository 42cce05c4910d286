"""Writes tests/data/models/sampling.json: the probabilities that transformers samples from, under several settings."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

DATA = Path(__file__).parent.parent / "data" / "models"
LOGITS = [0.3, 2.0, -1.0, 1.2, -0.2, 1.9, -3.0, 0.8, 0.8, -0.6]
HISTORY = [1, 4, 1]
STEPS = {
    "repetition_penalty": transformers.RepetitionPenaltyLogitsProcessor,
    "temperature": transformers.TemperatureLogitsWarper,
    "top_h": transformers.TopHLogitsWarper,
    "top_k": transformers.TopKLogitsWarper,
    "top_p": transformers.TopPLogitsWarper,
    "min_p": transformers.MinPLogitsWarper,
    "typical_p": transformers.TypicalLogitsWarper,
    "epsilon_cutoff": transformers.EpsilonLogitsWarper,
    "eta_cutoff": transformers.EtaLogitsWarper,
}
SETTINGS: list[dict[str, Any]] = [
    {},
    {"temperature": 0.5},
    {"top_k": 3},
    {"top_k": 4},
    {"top_k": 50},
    {"top_p": 0.6},
    {"top_p": 0.0},
    {"min_p": 0.15},
    {"min_p": 0.15, "temperature": 2.0},
    {"repetition_penalty": 2.5},
    {"top_k": 3, "top_p": 0.75},
    {"repetition_penalty": 1.3, "temperature": 1.5, "top_k": 8, "top_p": 0.9, "min_p": 0.3},
    {"top_h": 0.55},
    {"typical_p": 0.3},
    {"epsilon_cutoff": 0.06},
    {"eta_cutoff": 0.1},
    {"temperature": 1.5, "top_h": 0.9, "top_k": 5, "typical_p": 0.8, "epsilon_cutoff": 0.17},
]


def probabilities(settings: dict[str, Any]) -> list[float]:
    scores = torch.tensor([LOGITS])
    for name, step in STEPS.items():
        if name in settings:
            scores = step(settings[name])(torch.tensor([HISTORY]), scores)
    return [round(p, 6) for p in scores.softmax(-1)[0].tolist()]


if __name__ == "__main__":
    cases = [{"settings": settings, "probabilities": probabilities(settings)} for settings in SETTINGS]
    (DATA / "sampling.json").write_text(json.dumps({"logits": LOGITS, "history": HISTORY, "cases": cases}) + "\n")
