"""A load generator for any server with OpenAI's chat API, and the start and end of such a server."""

import asyncio
import json
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

Body = dict[str, Any]


@dataclass
class Stream:
    """One reply, as its client saw it."""

    times: list[float] = field(default_factory=list)  # Of its chunks that have a token.
    usage: dict[str, int] = field(default_factory=dict)


async def read_stream(port: int, body: Body, stream: Stream) -> Stream:
    """Both servers send an event within one chunk of HTTP, so the lines between the chunks can be passed over."""
    data = json.dumps(body | {"stream": True, "stream_options": {"include_usage": True}}).encode()
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nContent-Type: application/json\r\n"
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(f"{head}Content-Length: {len(data)}\r\nConnection: close\r\n\r\n".encode() + data)
        if b" 200 " not in await reader.readline():
            sys.exit(f"the server refused a request: {await reader.read()!r}")
        async for line in reader:
            if line.startswith(b"data: [DONE]"):
                return stream
            if line.startswith(b"data: "):
                event = json.loads(line[6:])
                stream.usage = event.get("usage") or stream.usage
                if any(choice["delta"].get("content") or choice.get("logprobs") for choice in event["choices"]):
                    stream.times.append(time.perf_counter())
        sys.exit("a stream was cut off")
    finally:
        writer.close()


async def tokens_per_second(port: int, bodies: list[Body]) -> float:
    """Of clients that start together, from then until the last has its reply."""
    start = time.perf_counter()
    streams = await asyncio.gather(*(read_stream(port, body, Stream()) for body in bodies))
    return sum(stream.usage["completion_tokens"] for stream in streams) / (time.perf_counter() - start)


@contextmanager
def running_server(*command: object) -> Iterator[int]:
    """Gives its port, once it can serve."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [str(word) for word in (*command, "--port", port)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_healthy(port):
                if server.poll() is not None:
                    sys.exit(f"{' '.join(words)} ended with status {server.returncode}")
                time.sleep(0.2)
            yield port
        finally:
            server.kill()


def is_healthy(port: int) -> bool:
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
            return True
    except OSError:
        return False
