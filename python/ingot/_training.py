"""Makes new models of old ones: training, merging and quantizing."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from . import _native
from ._errors import InvalidArgumentError, checked
from ._files import PathLike, Weights, name_of, path_of
from ._json import plain
from ._native import Device
from ._progress import Reporter, ShowProgress
from ._tensors import device_of

Data = PathLike | Iterable[Mapping[str, Any]]
"""A file, or records like its lines: with "messages", with a "prompt" and a "completion", or with a "text"."""


class TrainingOptions(TypedDict, total=False):
    """As for `ingot train`."""

    lora: int | None
    lora_alpha: float | None
    weights: Weights | None
    steps: int | None
    batch: int | None
    accumulate: int | None
    context: int | None
    too_long: Literal["refuse", "drop", "cut"] | None
    learning_rate: float | None
    warmup_steps: int | None
    weight_decay: float | None
    max_gradient_norm: float | None
    dropout: bool | None
    seed: int | None
    save_every: int | None
    resume: bool | None
    recompute: bool | None


@dataclass(frozen=True)
class TrainingStep:
    """Step 0 stands for the start, and has a held-out loss alone."""

    step: int
    steps: int
    tokens: int
    loss: float
    learning_rate: float
    held_out_loss: float | None


@dataclass(frozen=True)
class TrainingResult:
    steps: list[TrainingStep]
    first_held_out_loss: float | None

    @property
    def held_out_loss(self) -> float | None:
        return self.steps[-1].held_out_loss


@dataclass(frozen=True)
class QuantizeResult:
    size: int
    """Of the weights' file, in bytes."""
    bits_per_weight: float
    kl: float | None
    """The mean KL divergence from the original, on text that calibration did not see."""


@contextmanager
def file_of(data: Data | None, name: str) -> Iterator[PathLike | None]:
    """Record N is line N, so that an error's line finds it."""
    if data is None or isinstance(data, str | os.PathLike):
        yield None if data is None else path_of(data)
        return
    with tempfile.TemporaryDirectory(prefix="ingot-") as folder:
        path = Path(folder) / f"{name}.jsonl"
        with path.open("w", encoding="ascii") as file:
            for record in data:
                if not isinstance(record, Mapping):
                    raise TypeError(f"`{name}` is a file or a list of dicts, but it holds a {type(record).__name__}")
                print(json.dumps(record, default=plain), file=file)
        yield path


def train(
    model: PathLike,
    data: Data,
    out: PathLike,
    *,
    eval: Data | None = None,
    device: Device | str | None = None,
    base: PathLike | None = None,
    revision: str | None = None,
    on_step: Callable[[TrainingStep], object] | None = None,
    progress: ShowProgress = True,
    **options: Unpack[TrainingOptions],
) -> TrainingResult:
    """Trains a model, or with `lora` an adapter of that rank, and saves it in `out`. An adapter trains further.

    Ctrl-C, or an exception of `on_step`, saves the run first; `resume=True` goes on with it.
    """
    settings = checked(dict(options), TrainingOptions) | {"out": path_of(out), "device": device_of(device)}
    if options.get("lora_alpha") is not None and options.get("lora") is None:
        raise InvalidArgumentError("`lora_alpha` needs `lora`")
    with Reporter(progress) as report, file_of(data, "data") as trained, file_of(eval, "eval") as held_out:

        def hear(*fields: Any) -> None:
            step = TrainingStep(*fields)
            if step.step > 0:
                report.note(f"loss {step.loss:.4f}")
            if on_step:
                on_step(step)

        settings |= {"base": base and name_of(base), "revision": revision}
        steps, first_loss = _native.train(name_of(model), report, hear, data=trained, eval=held_out, **settings)
    return TrainingResult([TrainingStep(*fields) for fields in steps], first_loss)


def merge(
    adapter: PathLike,
    out: PathLike,
    *,
    weights: Literal["f32", "bf16"] | None = None,
    base: PathLike | None = None,
    progress: ShowProgress = True,
) -> None:
    """Adds an adapter to its model's weights, and saves a folder that Ingot and transformers load."""
    with Reporter(progress) as report:
        _native.merge(name_of(adapter), path_of(out), report, weights=weights, base=base and name_of(base))


def quantize(
    model: PathLike,
    out: PathLike,
    *,
    weights: Literal["q4", "q5", "q6", "q8"] = "q4",
    calibration: Data | bool = True,
    calibration_tokens: int | None = None,
    size: int | None = None,
    seed: int = 0,
    device: Device | str | None = None,
    revision: str | None = None,
    progress: ShowProgress = True,
) -> QuantizeResult:
    """Saves a model with fewer bits a weight, in at most `size` bytes.

    It calibrates on text that the model writes, on the data that `calibration` gives, or with False not at all.
    """
    data = None if isinstance(calibration, bool) else calibration
    with Reporter(progress) as report, file_of(data, "calibration") as text:
        fields = _native.quantize(
            name_of(model),
            path_of(out),
            report,
            revision=revision,
            weights=weights,
            calibrates=calibration is not False,
            calibration=text,
            calibration_tokens=calibration_tokens,
            size=size,
            seed=seed,
            device=device_of(device),
        )
    return QuantizeResult(*fields)
