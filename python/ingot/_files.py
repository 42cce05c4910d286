"""From what a user calls a model to its files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

PathLike = str | os.PathLike[str]
Weights = Literal["f32", "bf16", "q8", "q6", "q5", "q4", "stored"]


@dataclass(frozen=True)
class ModelInfo:
    model_type: str
    parameters: int
    vocabulary: int
    context: int
    weights: Weights
    weight_bytes: int


def name_of(model: PathLike) -> PathLike:
    """Only a string may be a name on the hub."""
    return model if isinstance(model, str) and not model.startswith("~") else path_of(model).absolute()


def path_of(path: PathLike) -> Path:
    return Path(path).expanduser()
