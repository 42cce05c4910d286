"""Makes tensors, and runs a user's own kernels on them."""

import array
import operator
from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex

from . import _native
from ._errors import InvalidArgumentError
from ._native import Device, Tensor

Sizes = SupportsIndex | Iterable[int]
ARRAY_CODES = {"i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I", "i64": "q", "u64": "Q"}


def device_of(device: Device | str | None) -> Device:
    return Device.best() if device is None else Device(str(device))


def sizes_of(sizes: Sizes) -> list[int]:
    return [operator.index(size) for size in (sizes if isinstance(sizes, Iterable) else [sizes])]


def zeros(shape: Sizes, dtype: str = "f32", device: Device | str | None = None) -> Tensor:
    return _native.zeros(sizes_of(shape), str(dtype), device_of(device))


def from_dlpack(array: Any) -> Tensor:
    """Shares the memory of a contiguous, writable array on the CPU or on CUDA, and keeps it alive."""
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"a {type(array).__name__} has no memory to share; ingot.tensor() makes a copy")
    try:
        return _native.from_dlpack(array)
    except BufferError as error:
        error.add_note("ingot.tensor() makes a copy.")
        raise


def tensor(data: Any, dtype: str | None = None, device: Device | str | None = None) -> Tensor:
    """A copy of an array in the host's memory, a number or nested lists. Those, and float64, are f32 by default."""
    if hasattr(data, "__dlpack__"):
        copy = _native.copy_of(data, dtype in ARRAY_CODES, device_of(device))
        return copy.astype(str(dtype or copy.dtype))
    shape: list[int] = []
    values = [data]
    while values and isinstance(values[0], list | tuple | range):
        shape.append(len(values[0]))
        if not all(isinstance(row, list | tuple | range) and len(row) == shape[-1] for row in values):
            raise InvalidArgumentError("the rows of a tensor have one length")
        values = [value for row in values for value in row]
    flat = _native.copy_of(array.array(ARRAY_CODES.get(str(dtype), "f"), values), False, device_of(device))
    return flat.astype(str(dtype or "f32")).reshape(shape)


class Kernel:
    """The kernel `name` of a text in Ingot's portable dialect. The CPU needs a C++ compiler for it."""

    def __init__(
        self, source: str, name: str, device: Device | str | None = None, defines: Mapping[str, object] | None = None
    ) -> None:
        self.device = device_of(device)
        texts = {key: str(value) for key, value in (defines or {}).items()}
        self._kernel = _native.Kernel.compile(self.device, source, name, texts)

    def launch(self, items: Sizes, parameters: Any, *tensors: Tensor, group: Sizes | None = None) -> None:
        """Starts at least one thread for each item. `parameters` is its struct: bytes, or a ctypes.Structure.

        As in C, nothing checks that the tensors have the kernel's element types, or that it stays within them.
        """
        if not all(isinstance(each, Tensor) for each in tensors):
            raise TypeError("a kernel takes tensors; ingot.from_dlpack() makes one of an array")
        struct = memoryview(parameters).tobytes()
        self._kernel.launch(axes_of(items), None if group is None else axes_of(group), struct, tensors)


def axes_of(sizes: Sizes) -> list[int]:
    axes = sizes_of(sizes)
    if not 1 <= len(axes) <= 3:
        raise InvalidArgumentError(f"a launch has 1 to 3 axes, not {len(axes)}")
    return axes + [1] * (3 - len(axes))
