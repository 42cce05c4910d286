"""Runs Python in a cached environment that has the packages of a requirements file, which are installed on first use.

usage: pinned_python.py REQUIREMENTS [ARGUMENTS]; without ARGUMENTS it prints that Python's path.
"""

import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ingot"


def python_with(requirements: Path) -> Path:
    folder = CACHE / f"venv-{hashlib.sha256(sys.version.encode() + requirements.read_bytes()).hexdigest()[:16]}"
    python = folder / "bin" / "python"
    CACHE.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests start side by side.
        if not (folder / "complete").exists():
            print(f"Installing with pip: {requirements}", file=sys.stderr, flush=True)
            subprocess.check_call([sys.executable, "-m", "venv", "--clear", folder])
            subprocess.check_call([python, "-m", "pip", "install", "--quiet", "--requirement", requirements])
            (folder / "complete").touch()
    return python


if __name__ == "__main__":
    found = python_with(Path(sys.argv[1]))
    if sys.argv[2:]:
        os.execv(found, [str(found), *sys.argv[2:]])
    print(found)
