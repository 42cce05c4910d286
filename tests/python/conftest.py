"""The fixtures of the Python package's tests. Their models are those of the server's tests."""

import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path

import pytest
from scripted_model import write_scripted_model
from serving import PATIENCE, SCRIPT, write_tiny_model

import ingot


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """With no end tokens, its reply takes far longer than any test."""
    return write_tiny_model(tmp_path_factory.mktemp("models") / "tiny", max_position_embeddings=1_000_000)


@pytest.fixture(scope="session")
def tiny(tiny_folder: Path) -> ingot.Model:
    return ingot.load(tiny_folder, device="cpu")


@pytest.fixture(scope="session")
def scripted(tmp_path_factory: pytest.TempPathFactory) -> ingot.Model:
    return ingot.load(write_scripted_model(tmp_path_factory.mktemp("scripted"), "qwen_json", SCRIPT, "Rain."))


@pytest.fixture
def python(tmp_path: Path) -> Callable[..., str]:
    """Runs code, with arguments, in a process of its own, and gives what it printed."""

    def run(code: str, *arguments: str | Path) -> str:
        command = [sys.executable, "-B", "-c", "import ingot, sys\n" + textwrap.dedent(code), *map(str, arguments)]
        return subprocess.check_output(command, text=True, timeout=PATIENCE, cwd=tmp_path)

    return run
