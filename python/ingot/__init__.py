"""Runs and trains language models on whichever processor a machine has. Start with `load`."""

from ._embedding import Embedder, Reranker, load_embedder, load_reranker
from ._errors import (
    BadFileError,
    CancelledError,
    ContextFullError,
    DeviceLostError,
    DivergedError,
    Error,
    IngotWarning,
    InvalidArgumentError,
    NetworkError,
    OutOfMemoryError,
    UnsupportedError,
)
from ._files import ModelInfo
from ._model import Model, Reply, load
from ._native import Device, Tensor, cpu_threads, devices, set_cpu_threads
from ._native import version as __version__
from ._progress import Progress
from ._results import Generation, ScoredToken, Token, ToolCall, ToolCallPiece
from ._tensors import Kernel, from_dlpack, tensor, zeros
from ._training import QuantizeResult, TrainingResult, TrainingStep, merge, quantize, train

__all__ = [
    "BadFileError",
    "CancelledError",
    "ContextFullError",
    "Device",
    "DeviceLostError",
    "DivergedError",
    "Embedder",
    "Error",
    "Generation",
    "IngotWarning",
    "InvalidArgumentError",
    "Kernel",
    "Model",
    "ModelInfo",
    "NetworkError",
    "OutOfMemoryError",
    "Progress",
    "QuantizeResult",
    "Reply",
    "Reranker",
    "ScoredToken",
    "Tensor",
    "Token",
    "ToolCall",
    "ToolCallPiece",
    "TrainingResult",
    "TrainingStep",
    "UnsupportedError",
    "__version__",
    "cpu_threads",
    "devices",
    "from_dlpack",
    "load",
    "load_embedder",
    "load_reranker",
    "merge",
    "quantize",
    "set_cpu_threads",
    "tensor",
    "train",
    "zeros",
]
