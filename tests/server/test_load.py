"""Many clients, clients that leave or lag, and the server's end."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from clients import openai_of
from prometheus_client.parser import text_string_to_metric_families
from serving import ROOT, Response, raw_post, wait_until

ENDLESS = {"prompt": "a", "max_tokens": 900_000, "ignore_eos": True}
SHORT = {"prompt": "a", "max_tokens": 3}
# Some tens of megabytes, which no socket's buffer holds.
BULKY = {"prompt": "a", "max_tokens": 1500, "n": 16, "ignore_eos": True, "logprobs": 20, "stream": True}


def start(server, body):
    return server.connect(raw_post("/v1/completions", body))


def wait_for(server, running, waiting):
    wait_until(
        lambda: (server.metric("ingot_requests_running"), server.metric("ingot_requests_waiting")) == (running, waiting)
    )


def is_closed(server):
    try:
        server.connect().close()
    except ConnectionError:
        return True
    return False


@pytest.fixture
def narrow(serve, endless_model):
    return serve(endless_model, "--parallel", "1", "--max-queue", "1", "--threads", "1")


def test_24_clients_at_once_get_the_logprobs_that_each_gets_alone(serve, tiny_model):
    def ask(client, index):
        messages = [{"role": "user", "content": "rust " * (7 * index) + str(index)}]
        options = {"seed": index, "temperature": 1, "max_tokens": 300, "extra_body": {"ignore_eos": True}}
        chunks = client.chat.completions.create(model="any", messages=messages, logprobs=True, stream=True, **options)
        return [
            (each.token, each.logprob)
            for chunk in chunks
            if chunk.choices[0].logprobs
            for each in chunk.choices[0].logprobs.content
        ]

    def ask_with_the_others(index):
        barrier.wait()
        return ask(client, index)

    client = openai_of(serve(tiny_model, "--parallel", "1"))
    alone = [ask(client, index) for index in range(24)]
    server = serve(tiny_model)
    client, barrier = openai_of(server), Barrier(24)
    with ThreadPoolExecutor(24) as pool:
        assert list(pool.map(ask_with_the_others, range(24))) == alone
    assert server.metric("ingot_steps_total") < server.metric("ingot_generated_tokens_total") == 24 * 300


def test_a_full_queue_gives_a_503_until_a_client_leaves(narrow):
    assert "only 2 may run or wait" in narrow.post("/v1/completions", SHORT | {"n": 3}).error
    with start(narrow, ENDLESS):
        wait_for(narrow, 1, 0)
        assert narrow.post("/v1/completions", SHORT | {"n": 2}).status == 503
        with start(narrow, ENDLESS):
            wait_for(narrow, 1, 1)
            response = narrow.post("/v1/messages", {})
            assert (response.status, response.json["error"]["type"]) == (503, "overloaded_error")
            assert (narrow.get("/health").status, narrow.post("/tokenize", {"content": "a"}).status) == (200, 200)
    wait_for(narrow, 0, 0)
    wait_until(lambda: narrow.post("/v1/completions", SHORT | {"n": 2}).status == 200)


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_frees_its_place_wherever_it_is(narrow, stream):
    with start(narrow, ENDLESS | {"stream": stream}):
        wait_for(narrow, 1, 0)
        with start(narrow, ENDLESS | {"stream": stream}):
            wait_for(narrow, 1, 1)
        wait_for(narrow, 1, 0)
    wait_for(narrow, 0, 0)

    generated = narrow.metric("ingot_generated_tokens_total")
    with start(narrow, {"prompt": [5] * 900_000, "stream": stream}):
        wait_for(narrow, 1, 0)
    wait_for(narrow, 0, 0)
    assert narrow.metric("ingot_generated_tokens_total") == generated
    assert (narrow.metric("ingot_requests_abandoned_total"), narrow.metric("ingot_cache_held_bytes")) == (3, 0)


@pytest.mark.parametrize("size", [40_000, 4_000_000])
def test_a_client_that_leaves_after_pipelining_frees_its_place(narrow, size):
    with start(narrow, ENDLESS) as connection:
        wait_for(narrow, 1, 0)
        connection.sendall(raw_post("/tokenize", {"content": "a" * size}))
    wait_for(narrow, 0, 0)
    assert narrow.metric("ingot_requests_abandoned_total") == 1


def test_a_reply_with_too_much_pipelined_behind_it_is_whole_and_ends_the_connection(narrow):
    with start(narrow, ENDLESS) as blocker:
        wait_for(narrow, 1, 0)
        with start(narrow, SHORT) as connection:
            connection.sendall(raw_post("/tokenize", b" " * 2**26))  # More than the sockets' buffers hold.
            blocker.close()
            response = Response.read(connection)
            assert (response.json["usage"]["completion_tokens"], response.headers["Connection"]) == (3, "close")
            assert connection.recv(1) == b""


def test_a_stream_that_waits_gets_comments_and_no_timeout(serve, endless_model):
    server = serve(endless_model, "--parallel", "1", "--timeout", "0.5", "--threads", "1")
    with start(server, ENDLESS) as blocker:
        wait_for(server, 1, 0)
        with start(server, SHORT | {"stream": True}) as queued:
            wait_until(lambda: queued.recv(4096, socket.MSG_PEEK).count(b"\r\n:\n\n") >= 2)
            blocker.shutdown(socket.SHUT_WR)
            assert Response.read(queued).events[-1]["timings"]["predicted_n"] == 3


def test_a_client_that_reads_nothing_holds_nobody_up_and_loses_nothing(serve, tiny_model):
    server = serve(tiny_model, "--max-queue", "0", "--threads", "1")
    with start(server, BULKY) as lagging:
        wait_until(lambda: server.metric("ingot_requests_finished_total") == 16)
        assert server.metric("ingot_request_duration_seconds_count") == 0  # Its stream is not yet written.
        assert server.post("/v1/completions", SHORT).status == 200
        assert len(Response.read(lagging).events) == 16 * 1501


def test_a_client_that_reads_nothing_for_too_long_is_dropped(serve, endless_model):
    server = serve(endless_model, "--timeout", "0.5", "--threads", "1")
    with start(server, ENDLESS | {"n": 16, "stream": True}):
        wait_until(lambda: server.metric("ingot_requests_abandoned_total") == 1)
        wait_for(server, 0, 0)


@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_in_the_middle_of_a_reply_is_each_apis_error(server, stream):
    user = [{"role": "user", "content": "a"}]
    doomed = {"regex": "ab", "allowed_tokens": server.ask("/tokenize", content="a")["tokens"], "stream": stream}
    for path, body, last in [
        ("/v1/chat/completions", {"messages": user, "n": 3, "reasoning_effort": "none"}, None),
        ("/v1/messages", {"messages": user}, "error"),
        ("/v1/responses", {"input": "a", "reasoning": {"effort": "none"}}, "response.failed"),
    ]:
        response = server.post(path, body | doomed)
        assert response.status == (200 if stream else 400)
        ending = response.events[-1] if stream else response.json
        assert "masked" in ending.get("response", ending)["error"]["message"]
        assert not stream or ending.get("type") == last


def test_sigterm_lets_the_requests_that_have_begun_finish(narrow):
    late = raw_post("/tokenize", {"content": "a"})
    with start(narrow, ENDLESS) as blocker:
        wait_for(narrow, 1, 0)
        with (
            narrow.connect() as idle,
            narrow.connect(late[:-1]) as sender,
            start(narrow, SHORT | {"stream": True}) as queued,
        ):
            wait_for(narrow, 1, 1)
            narrow.process.terminate()
            wait_until(lambda: is_closed(narrow))
            assert idle.recv(1) == b""
            sender.sendall(late[-1:])
            assert Response.read(sender).headers["Connection"] == "close"
            blocker.shutdown(socket.SHUT_WR)
            assert Response.read(queued).events[-1]["timings"]["predicted_n"] == 3
    assert (narrow.log(), narrow.process.returncode) == ("", 0)


def test_a_second_signal_drops_them(narrow):
    with start(narrow, ENDLESS) as running:
        wait_for(narrow, 1, 0)
        narrow.process.send_signal(signal.SIGINT)
        wait_until(lambda: is_closed(narrow))
        assert narrow.process.poll() is None
        narrow.process.send_signal(signal.SIGINT)
        assert (running.recv(1), narrow.log(), narrow.process.returncode) == (b"", "", 0)


def test_the_metrics_count_what_was_served_and_are_those_of_the_manual(serve, tiny_model):
    server = serve(tiny_model)
    usages = [server.ask("/v1/completions", prompt="rust " * 9, max_tokens=5)["usage"] for _ in range(3)]
    server.post("/v1/completions", json.dumps([]).encode())
    assert server.metric("ingot_responses_total", route="/v1/completions", status="200") == 3
    assert server.metric("ingot_responses_total", status="400") == 1
    assert server.metric("ingot_prompt_tokens_total") == sum(usage["prompt_tokens"] for usage in usages)
    assert server.metric("ingot_cached_tokens_total") == 2 * (usages[0]["prompt_tokens"] - 1)
    assert server.metric("ingot_generated_tokens_total") == server.metric("llamacpp:tokens_predicted_total") == 15
    manual = (ROOT / "docs" / "server.md").read_text()
    for family in text_string_to_metric_families(server.get("/metrics").text):
        assert family.name.startswith("llamacpp:") or f"`{family.name.removeprefix('ingot_')}" in manual
        if family.type == "histogram":
            *buckets, total, count = (sample.value for sample in family.samples)
            assert (buckets, buckets[-1], count, total > 0) == (sorted(buckets), 3, 3, True)
