"""Starts `ingot serve`, and talks to it without a client library."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
PROGRAM = os.environ.get("INGOT_PROGRAM", str(ROOT / "build" / "release" / "bin" / "ingot"))
REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
END_TOKEN = 363  # The tiny model's <|im_end|>.
PATIENCE = 120  # Seconds, after which something is stuck.

# What the fixture `scripted` writes, unless its prompt has a "^".
WEATHER = {"type": "object", "properties": {"town": {"type": "string"}}, "required": ["town"]}
CALLS = ['{"town": "Malmö"}', '{"town": "Oslo"}']
SCRIPT = "<think>\nTwo towns.\n</think>\n\nI will look." + "".join(
    f'\n<tool_call>\n{{"name": "weather", "arguments": {arguments}}}\n</tool_call>' for arguments in CALLS
)


def write_tiny_model(folder: Path, **config: Any) -> Path:
    """A Qwen2 with random weights, a context of 2,500 tokens and a template for tools and reasoning."""
    shutil.copytree(DATA / "models" / "qwen2", folder)
    shutil.copytree(DATA / "tokenizers" / "qwen", folder, dirs_exist_ok=True)
    shutil.copy(DATA / "chat" / "call_formats" / "qwen_json.jinja", folder / "chat_template.jinja")
    (folder / "generation_config.json").unlink()
    config |= {"eos_token_id": END_TOKEN}
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | config))
    return folder


def environment_with(variables: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.endswith("_API_KEY")} | variables


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def events_in(text: str) -> list[Any]:
    """The data of each server-sent event but "[DONE]"."""
    return [json.loads(line[6:]) for line in text.split("\n") if line.startswith("data: ") and line != "data: [DONE]"]


def raw_post(path: str, body: Any, headers: str = "") -> bytes:
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data)}\r\n{headers}\r\n".encode() + data


@dataclass
class Response:
    status: int
    headers: Message
    text: str

    @staticmethod
    def read(connection: socket.socket, method: str = "POST") -> "Response":
        with http.client.HTTPResponse(connection, method=method) as response:
            response.begin()
            return Response(response.status, response.headers, response.read().decode())

    @property
    def json(self) -> Any:
        return json.loads(self.text)

    @property
    def events(self) -> list[Any]:
        return events_in(self.text)

    @property
    def error(self) -> str:
        return str(self.json["error"]["message"])


class Endpoint:
    """A port of this machine that speaks HTTP."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def connect(self, sending: bytes = b"") -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)
        connection.sendall(sending)
        return connection

    def request(self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None) -> Response:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, data, headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path: str, headers: dict[str, str] | None = None) -> Response:
        return self.request("GET", path, headers=headers)

    def post(self, path: str, body: Any, headers: dict[str, str] | None = None) -> Response:
        return self.request("POST", path, body, headers)

    def ask(self, path: str, **body: Any) -> Any:
        """The JSON of a request that must succeed."""
        response = self.post(path, body)
        assert response.status == 200, response.text
        return response.json

    def metric(self, name: str, **labels: str) -> float:
        samples = [
            each for family in text_string_to_metric_families(self.get("/metrics").text) for each in family.samples
        ]
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


class Server(Endpoint):
    def __init__(self, *arguments: str | Path, environment: dict[str, str] | None = None) -> None:
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        command = [PROGRAM, "serve", *map(str, arguments), "--port", "0", "--json"]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=self.errors, text=True, env=environment_with(environment or {})
        )
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line, self.log()
        url = urlsplit(json.loads(line)["url"])
        self.address = url.hostname
        super().__init__(url.port or 0)

    def log(self) -> str:
        """All that it has printed since its address, once it has ended."""
        output, _ = self.process.communicate(timeout=PATIENCE)
        self.errors.seek(0)
        return output + self.errors.read()

    def stop(self) -> None:
        """It must end well, unless a test has killed it. So a sanitizer's report fails the test."""
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) in {0, -signal.SIGKILL}, self.log()
        finally:
            self.process.kill()
