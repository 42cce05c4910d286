"""Models that read whole texts and write none."""

from collections.abc import Callable, Iterable
from typing import Any, TypedDict, TypeVar, Unpack, overload

from . import _native
from ._errors import checked
from ._files import ModelInfo, PathLike, Weights, name_of
from ._native import Device
from ._progress import Reporter, ShowProgress
from ._tensors import device_of

Loaded = TypeVar("Loaded")


class EmbedOptions(TypedDict, total=False):
    prompt_name: str | None
    """One of the model's prompts, such as "query" or "document"."""
    prompt: str | None
    dimensions: int | None
    normalize: bool | None
    truncate: bool | None
    """Cuts a text that is longer than the context, which is otherwise ContextFullError."""


class Embedder:
    """Turns texts into vectors, as sentence-transformers does."""

    def __init__(self, model: _native.Embedder, progress: ShowProgress) -> None:
        self._model = model
        self._progress = progress
        self.info = ModelInfo(**model.info())
        self.dimensions = model.dimensions()

    @overload
    def embed(self, texts: str, **options: Unpack[EmbedOptions]) -> list[float]: ...  # type: ignore[overload-overlap]
    @overload
    def embed(self, texts: Iterable[str], **options: Unpack[EmbedOptions]) -> list[list[float]]: ...
    def embed(self, texts: str | Iterable[str], **options: Any) -> Any:
        """The vector of a text, or one for each of several."""
        batch = texts_of(texts)
        with Reporter(self._progress) as report:
            vectors = self._model.embed(batch, report, **checked(options, EmbedOptions))
        return vectors[0] if isinstance(texts, str) else vectors


class Reranker:
    """Reads a query together with each document."""

    def __init__(self, model: _native.Reranker, progress: ShowProgress) -> None:
        self._model = model
        self._progress = progress
        self.info = ModelInfo(**model.info())

    def score(self, query: str, documents: Iterable[str], *, truncate: bool = False) -> list[float]:
        """One for each document; the higher, the better it answers the query."""
        batch = texts_of(documents)
        with Reporter(self._progress) as report:
            return self._model.score(query, batch, truncate, report)


def texts_of(given: str | Iterable[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else list(given)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"the text at index {index} is {text!r:.80}, which is no string")
    return texts


def load_with(load: Callable[..., Loaded], model: PathLike, progress: ShowProgress, **options: Any) -> Loaded:
    with Reporter(progress) as report:
        return load(name_of(model), report, **options)


def load_embedder(
    model: PathLike,
    *,
    weights: Weights | None = None,
    device: Device | str | None = None,
    context: int | None = None,
    revision: str | None = None,
    progress: ShowProgress = True,
) -> Embedder:
    loaded = load_with(
        _native.Embedder.load,
        model,
        progress,
        revision=revision,
        weights=weights,
        device=device_of(device),
        context=context,
    )
    return Embedder(loaded, progress)


def load_reranker(
    model: PathLike,
    *,
    weights: Weights | None = None,
    device: Device | str | None = None,
    context: int | None = None,
    revision: str | None = None,
    progress: ShowProgress = True,
) -> Reranker:
    loaded = load_with(
        _native.Reranker.load,
        model,
        progress,
        revision=revision,
        weights=weights,
        device=device_of(device),
        context=context,
    )
    return Reranker(loaded, progress)
