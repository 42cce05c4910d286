"""Shows how far a long call has come."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn, Self

from tqdm import tqdm

QUIET_SECONDS = 2
LOG_SECONDS = 10
STAGES_IN_BYTES = {"download", "load", "data", "merge"}


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    """0 if it is unknown."""


ShowProgress = bool | Callable[[Progress], object]
"""True draws a bar on standard error for each stage that is slow."""


class Reporter:
    """Takes the progress of one call to the user's function, or to a bar."""

    def __init__(self, progress: ShowProgress) -> None:
        self._progress = progress
        self._stage = ""
        self._bar: tqdm[NoReturn] | None = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if callable(self._progress):
            self._progress(Progress(stage, done, total))
        elif self._progress:
            if self._bar is None or stage != self._stage:
                self.__exit__()
                self._stage = stage
                self._bar = tqdm(
                    desc=stage,
                    initial=done,
                    unit="B" if stage in STAGES_IN_BYTES else "",
                    unit_scale=total >= 10_000,
                    miniters=0,
                    mininterval=0.1 if sys.stderr.isatty() or "ipykernel" in sys.modules else LOG_SECONDS,
                    delay=QUIET_SECONDS,
                    leave=False,
                )
            self._bar.total = total or None
            self._bar.update(done - self._bar.n)

    def note(self, text: str) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(text, refresh=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
