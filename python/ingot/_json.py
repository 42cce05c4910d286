"""Writes a call's arguments as JSON."""

from collections.abc import Iterable, Mapping
from typing import Any


def plain(value: Any) -> Any:
    """For the `default` of json.dumps: NumPy's and PyTorch's values, and containers other than dict and list."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"{value!r:.80} cannot be written as JSON")
