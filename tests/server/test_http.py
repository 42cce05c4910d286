"""HTTP itself, and the limits on connections."""

import json
import socket

import pytest
from serving import Response, events_in, raw_post, wait_until

BODY = json.dumps({"prompt": "Iron", "max_tokens": 3}).encode()
HEAD = b"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\n"
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"


def rest_of(connection):
    return connection.makefile("rb").read().decode()


@pytest.fixture(scope="module")
def strict(serve_for_module, tiny_model):
    return serve_for_module(tiny_model, "--max-body", "0.01", "--timeout", "0.5")


def test_one_connection_serves_whole_streamed_and_refused_requests(server):
    with server.connect() as connection:
        for body, status in [(BODY, 200), ({"prompt": "a", "stream": True}, 200), (b"{", 400), (BODY, 200)]:
            connection.sendall(raw_post("/v1/completions", body))
            assert Response.read(connection).status == status


def test_pipelined_requests_are_answered_in_order(server):
    requests = [raw_post("/v1/completions", BODY), b"\r\n", HEALTH.replace(b"GET", b"HEAD"), HEALTH]
    with server.connect(
        b"".join(requests) + raw_post("/tokenize", {"content": ""}, "Connection: close\r\n")
    ) as connection:
        bodies = [response.split("\r\n\r\n")[1] for response in rest_of(connection).split("HTTP/1.1 200")[1:]]
    assert (json.loads(bodies[0])["object"], bodies[1:]) == (
        "text_completion",
        ["", '{"status":"ok"}', '{"tokens":[]}'],
    )


def test_a_chunked_body_may_arrive_a_byte_at_a_time(server):
    with server.connect() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in CHUNKED + b"5;a=b\r\n%s\r\n%x\r\n%s\r\n0\r\nA: b\r\n\r\n" % (BODY[:5], len(BODY) - 5, BODY[5:]):
            connection.sendall(bytes([byte]))
        assert Response.read(connection).json["usage"]["completion_tokens"] == 3


def test_a_client_that_waits_for_leave_to_send_gets_it_or_the_refusal(strict):
    with strict.connect(HEAD + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(BODY)) as connection:
        assert connection.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(BODY)
        assert Response.read(connection).status == 200
    with strict.connect(HEAD + b"Expect: 100-continue\r\nContent-Length: 99999\r\n\r\n") as connection:
        assert rest_of(connection).startswith("HTTP/1.1 413")


def test_a_stream_to_a_client_of_http_1_0_has_no_chunks(server):
    request = raw_post("/completion", {"prompt": "a", "n_predict": 4, "stream": True}).replace(b"1.1", b"1.0")
    with server.connect(request) as connection:
        body = rest_of(connection).split("\r\n\r\n", 1)[1]
    assert (body.startswith("data: "), len(events_in(body))) == (True, 5)


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"\x16\x03\x01\x02\x00\r\n\r\n", 400),
        (b"GET /health HTTP/1.1\r\n\r\n", 400),
        (HEAD + b"Host: other.example\r\n\r\n", 400),
        (HEAD + b"Content-Length: -1\r\n\r\n", 400),
        (HEAD + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (HEAD + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
        (HEAD + b"Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n", 400),
        (HEAD + b"Transfer-Encoding: gzip\r\n\r\n" + HEALTH, 400),
        (HEAD + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(HEALTH) + HEALTH, 415),
        (CHUNKED + b"xyz\r\n\r\n", 400),
        (CHUNKED + b"0\r\nA: " + b"a" * 70000 + b"\r\n\r\n", 431),
        (HEAD + b"A: " + b"a" * 33000 + b"\r\n\r\n", 431),
        (HEAD + b"A: a\r\n" * 9000 + b"\r\n", 431),
        (b"GET /" + b"a" * 70000, 431),
        (HEAD + b"Content-Length: 10486\r\n\r\n", 413),
        (HEAD + b"Content-Length: 999999999999999\r\n\r\n" + b"a" * 99, 413),
        (CHUNKED + b"1000\r\n%s\r\n" % (b"a" * 4096) * 3, 413),
        (HEAD, 408),
        (HEAD + b"Content-Length: 9\r\n\r\n{", 408),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_a_wrong_request_gets_one_answer_and_ends_its_connection(strict, request_bytes, status):
    with strict.connect(request_bytes) as connection:
        response = Response.read(connection)
        assert (response.status, response.headers["Connection"], bool(response.error)) == (status, "close", True)
        assert connection.recv(1) == b""


def test_an_idle_connection_is_closed(strict):
    with strict.connect() as connection:
        assert connection.recv(1) == b""


def test_the_bodies_that_are_arriving_have_a_limit_together(serve, tiny_model):
    server = serve(tiny_model, "--max-body", "0.01")
    padded = BODY.ljust(10485)
    senders = [server.connect(raw_post("/v1/completions", padded)[:-1]) for _ in range(16)]
    wait_until(lambda: server.post("/v1/completions", padded).status == 503)
    for sender in senders:
        sender.close()
    wait_until(lambda: server.post("/v1/completions", padded).status == 200)


def test_connections_past_the_limit_get_a_503(serve, tiny_model):
    server = serve(tiny_model, "--max-connections", "2")
    with server.connect(), server.connect():
        response = server.post("/v1/completions", BODY)
        assert (response.status, response.headers["Retry-After"], "2 connections" in response.error) == (503, "1", True)
    wait_until(lambda: server.get("/health").status == 200)


def test_a_wrong_path_or_method_is_told(server):
    assert server.post("/v1/embeddings", {}).status == 404
    response = server.get("/v1/chat/completions")
    assert (response.status, response.headers["Allow"]) == (405, "POST")
