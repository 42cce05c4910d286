"""What the stages share: the sizes, the packed program, and the form of a result."""

import importlib.util
import json
import os
import subprocess
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PACK = Path(__file__).resolve().parent
PATHS = ["portable", "tuned"]


@dataclass(frozen=True)
class Row:
    name: str
    figure: str
    target: str = ""
    met: bool | None = None  # None if there is nothing to judge.


def attempt(name: str, rows: Iterator[Row]) -> Iterator[Row]:
    """A part that breaks leaves the others to run, since time on a GPU is scarce."""
    try:
        yield from rows
    except Exception as error:
        traceback.print_exc(limit=-2)
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        yield Row(name, reason[:300], "runs to its end", met=False)


def last_line(output: str | bytes | None) -> str:
    text = output.decode(errors="replace") if isinstance(output, bytes) else output or ""
    return text.strip().rpartition("\n")[2]


def wheel_library_folders() -> list[str]:
    """Where PyTorch's cuBLASLt and NVRTC are, so that both sides use one version and no toolkit is needed."""
    package = importlib.util.find_spec("nvidia")
    roots = package.submodule_search_locations or [] if package else []
    return [str(folder) for root in roots for folder in sorted(Path(root).glob("*/lib"))]


@dataclass
class Setting:
    device: str
    is_rehearsal: bool
    config: dict[str, Any]  # Of the model that is timed.
    prompt: int
    generate: int
    scratch: Path
    deadline: float = 0  # Of the current stage, on time.monotonic.
    warnings: set[str] = field(default_factory=set)

    @property
    def peer_device(self) -> str:
        return "cpu" if self.is_rehearsal else self.device

    def ingot(self, *words: object, path: str = "tuned", device: str | None = None) -> Any:
        """The JSON of a command, also of one that fails after printing it; of `batch`, a list of its lines."""
        libraries = [os.environ.get("LD_LIBRARY_PATH", ""), *wheel_library_folders()]
        variables = {
            "INGOT_GPU_PATH": path,
            "INGOT_CACHE": str(self.scratch / "cache"),
            "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
        }
        command = [str(word) for word in (PACK / "ingot", *words, "--device", device or self.device, "--json")]
        try:
            seconds = self.deadline - time.monotonic()
            result = subprocess.run(
                command, env=os.environ | variables, capture_output=True, text=True, timeout=seconds
            )
        except subprocess.TimeoutExpired as late:
            raise TimeoutError(f"ingot {words[0]} ran past the stage's time, after {last_line(late.stderr)}") from None
        self.warnings.update(line for line in result.stderr.splitlines() if line.startswith("ingot: warning: "))
        if not result.stdout:
            raise RuntimeError(f"ingot {words[0]} ended with {result.returncode}, after {last_line(result.stderr)}")
        if words[0] == "batch":
            return [json.loads(line) for line in result.stdout.splitlines()]
        return json.loads(result.stdout)
