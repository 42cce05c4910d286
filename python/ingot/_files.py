"""From what a user calls a model to its files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._errors import BadFileError, InvalidArgumentError
from ._progress import Reporter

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


@dataclass(frozen=True)
class Source:
    """A model, and the adapter that the user named in its place, if they did."""

    model: PathLike
    revision: str | None = None
    adapter: Path | None = None
    any_base: bool = False

    @staticmethod
    def of(name: PathLike, base: PathLike | None, revision: str | None, report: Reporter) -> "Source":
        own = find(name, report, revision=revision, weights=False)
        if not (own / "adapter_config.json").exists():
            if base is not None:
                raise InvalidArgumentError(f"`base` is for an adapter, and {name} is none")
            return Source(name, revision)
        if base is not None:
            return Source(base, adapter=own, any_base=True)
        model, its_revision = _native.base_of(own)
        if not model:
            raise BadFileError(f"{name}: the adapter does not name its model; `base` does")
        return Source(model, its_revision, own)

    def hub_name(self) -> str | None:
        return None if path_of(self.model).exists() else str(self.model)

    def files(self, report: Reporter, *, embeds: bool = False, **to_fit: Any) -> Path:
        """With options `to_fit`, weights that the device has no room for are not downloaded."""
        if to_fit and self.hub_name():
            folder = find(self.model, report, revision=self.revision, weights=False)
            if folder.is_dir() and not any(folder.glob("model.safetensors*")):
                _native.require_memory(folder, **to_fit)
        return find(self.model, report, revision=self.revision, embeds=embeds)


def find(name: PathLike, report: Reporter, **options: Any) -> Path:
    """Only a string may be a name on the hub."""
    is_path = not isinstance(name, str) or name.startswith("~")
    return _native.find_model(path_of(name).absolute() if is_path else name, report, **options)


def path_of(path: PathLike) -> Path:
    return Path(path).expanduser()
