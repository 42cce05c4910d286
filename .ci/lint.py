"""Checks the format and lint of the given files and folders, or of the whole checkout. `./dev lint` runs it."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import tidy
from tidy import ROOT

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ingot"
WEB_PACKAGES = ["biome=2.4.10", "typescript=5.9.3", "nodejs=22"]


def project_files() -> list[Path]:
    """The files that git tracks or would add."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def choose(files: list[Path], arguments: list[str]) -> list[Path]:
    chosen: set[Path] = set()
    for argument in arguments:
        found = {file for file in files if file.is_relative_to(Path(argument).resolve())}
        if not found:
            sys.exit(f"{argument}: not a file or folder of the project")
        chosen |= found
    return sorted(chosen)


def python_with(requirements: str) -> Path:
    script = ROOT / "tests" / "support" / "pinned_python.py"
    return Path(subprocess.check_output([sys.executable, script, ROOT / requirements], text=True).strip())


def python_tool(name: str) -> Path:
    """A program of requirements.txt, which is installed on first use."""
    return python_with(".ci/requirements.txt").with_name(name)


def web_tool(name: str) -> list[str]:
    """The command for a program of WEB_PACKAGES, which are installed on first use."""
    folder = CACHE / f"web-{hashlib.sha256(str(WEB_PACKAGES).encode()).hexdigest()[:16]}"
    if not (folder / "complete").exists():
        if not shutil.which("micromamba"):
            sys.exit(f"micromamba is not on the PATH, and is needed for {' '.join(WEB_PACKAGES)}")
        print("Installing with micromamba:", *WEB_PACKAGES, flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        options = ["--quiet", "--yes", "--override-channels", "--channel=conda-forge", f"--prefix={folder}"]
        subprocess.check_call(["micromamba", "create", *options, *WEB_PACKAGES])
        (folder / "complete").touch()
    return ["micromamba", "run", f"--prefix={folder}", name]


def passes(*command: str | Path) -> bool:
    return subprocess.call(command, cwd=ROOT) == 0


def is_bash(file: Path) -> bool:
    return not file.suffix and file.read_bytes().startswith(b"#!/usr/bin/env bash")


def main() -> int:
    files = project_files()
    configurations = [file for file in files if file.name == ".clang-tidy"]
    if sys.argv[1:]:
        files = choose(files, sys.argv[1:])

    results: dict[str, bool] = {}
    if scripts := [file for file in files if is_bash(file)]:
        results["shellcheck"] = passes("shellcheck", *scripts)
    if python := [file for file in files if file.suffix in {".py", ".pyi"}]:
        results["ruff format"] = passes(python_tool("ruff"), "format", "--diff", *python)
        results["ruff check"] = passes(python_tool("ruff"), "check", *python)
    if typed := [file for file in python if not file.name.startswith("test_")]:
        packages = python_with("tests/requirements.txt")
        results["mypy"] = passes(python_tool("mypy"), "--python-executable", packages, *typed)
    if web := [file for file in files if file.suffix in {".js", ".css", ".html"}]:
        results["biome"] = passes(*web_tool("biome"), "check", "--config-path=.ci", "--error-on-warnings", *web)
        results["tsc"] = passes(*web_tool("tsc"), "--project", ".ci")
    if cpp := [file for file in files if file.suffix in {".cpp", ".hpp"}]:
        results["clang-format"] = passes("clang-format-19", "--dry-run", "--Werror", *cpp)
        results["clang-tidy"] = tidy.passes(cpp, configurations, CACHE / "tidy")

    if not results:
        sys.exit("none of these files is C++, Python, Bash, JavaScript, CSS or HTML")
    for tool, passed in results.items():
        print(f"{tool}: {'ok' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
