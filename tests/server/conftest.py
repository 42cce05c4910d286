"""The fixtures of the server's tests. INGOT_PROGRAM names the program, if it is not that of the release build."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest
from chat_page import browser, chat, open_chat  # noqa: F401
from scripted_model import write_scripted_model
from serving import SCRIPT, Server, write_tiny_model

Serve = Callable[..., Server]


@contextmanager
def servers() -> Iterator[Serve]:
    with ExitStack() as stack:

        def start(*arguments: str | Path, **options: Any) -> Server:
            server = Server(*arguments, **options)
            stack.callback(server.stop)
            return server

        yield start


@pytest.fixture
def serve() -> Iterator[Serve]:
    """`serve(MODEL, ARGUMENT, ...)` gives a Server, with its `url`, that runs until the test ends."""
    with servers() as start:
        yield start


@pytest.fixture(scope="module")
def serve_for_module() -> Iterator[Serve]:
    with servers() as start:
        yield start


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_tiny_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session")
def endless_model(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """With "ignore_eos", its reply takes far longer than any test."""
    return write_tiny_model(tmp_path_factory.mktemp("models") / "endless", max_position_embeddings=1_000_000)


@pytest.fixture(scope="module")
def server(serve_for_module: Serve, tiny_model: Path) -> Server:
    return serve_for_module(tiny_model, "--threads", "1")


@pytest.fixture(scope="module")
def scripted(serve_for_module: Serve, tmp_path_factory: pytest.TempPathFactory) -> Server:
    model = write_scripted_model(tmp_path_factory.mktemp("scripted"), "qwen_json", SCRIPT, "Rain.")
    return serve_for_module(model, "--threads", "1")
