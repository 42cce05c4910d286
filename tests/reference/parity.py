"""Running a model in transformers, and comparing logits."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM


def load_model(name: str, dtype: torch.dtype) -> Any:
    return AutoModelForCausalLM.from_pretrained(name, dtype=dtype).eval()


def logits_of(model: Any, ids: list[int]) -> torch.Tensor:
    return model(torch.tensor([ids])).logits[0].float()


def greedy_tokens(model: Any, prompt: list[int], count: int) -> list[int]:
    ids = model.generate(torch.tensor([prompt]), max_new_tokens=count, do_sample=False)
    return list(ids[0, len(prompt) :].tolist())


def centred_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    """The relative L2 error of logits [positions, tokens], each position centred on its mean."""
    actual, expected = (x.double() - x.double().mean(-1, keepdim=True) for x in (actual, expected))
    return float((actual - expected).norm() / expected.norm())


def median_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    """The same at the median position, which sets aside tokens whose experts tie."""
    return float(torch.tensor([centred_error(*pair) for pair in zip(actual, expected, strict=True)]).median())
