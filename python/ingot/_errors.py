"""What Ingot raises. Where Python has a like exception, ours is one too."""

import warnings
from typing import Any


class Error(Exception):
    """Its message names the cause, and the remedy where there is one."""


class InvalidArgumentError(Error, ValueError):
    """The call itself is wrong: a shape, an id, an option."""


class OutOfMemoryError(Error, MemoryError):
    """The device has no room."""


class CancelledError(Error):
    """The work was stopped."""


class ContextFullError(Error, ValueError):
    """A text has more tokens than the model takes."""


class UnsupportedError(Error):
    """Valid input that Ingot does not implement."""


class BadFileError(Error, OSError):
    """A file is missing, damaged or inconsistent, or cannot be written."""


class NetworkError(Error, OSError):
    """The hub is unreachable, has no such model, or denies access."""


class DeviceLostError(Error):
    """A GPU has failed."""


class DivergedError(Error):
    """A loss or a gradient of training is not finite."""


class IngotWarning(UserWarning):
    """Something to know, though the work goes on."""


# In the order of ingot::ErrorCode.
BY_CODE = (
    InvalidArgumentError,
    OutOfMemoryError,
    CancelledError,
    ContextFullError,
    UnsupportedError,
    BadFileError,
    NetworkError,
    DeviceLostError,
    DivergedError,
)


def checked(options: dict[str, Any], known: type) -> dict[str, Any]:
    """Refuses keywords that a TypedDict lacks."""
    if unknown := sorted(options.keys() - known.__annotations__):
        raise TypeError(f"there is no option {unknown[0]!r}; there are {', '.join(sorted(known.__annotations__))}")
    return options


def warn(message: str) -> None:
    warnings.warn(message, IngotWarning, stacklevel=3)
