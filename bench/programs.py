"""Running the programs that the scripts measure."""

import os
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parent
INGOT = BENCH.parent / "build" / "release" / "bin" / "ingot"


def output_of(*command: object, environment: dict[str, str] | None = None, with_errors: bool = False) -> str:
    """Ends the script if the program fails. Some print their results to standard error."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(
            words, capture_output=True, text=True, errors="replace", check=False, env=os.environ | (environment or {})
        )
    except OSError as error:
        sys.exit(f"{words[0]}: {error.strerror}")
    if result.returncode != 0:
        sys.exit(f"{' '.join(words)} failed with status {result.returncode}:\n{result.stderr}")
    return result.stdout + (result.stderr if with_errors else "")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
