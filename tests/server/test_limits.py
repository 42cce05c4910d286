"""Bodies that are malformed, at a limit or past one."""

import json

import pytest
from serving import END_TOKEN

USER = {"role": "user", "content": "a"}


def test_a_client_that_sends_too_much_still_reads_the_refusal_in_its_apis_shape(server):
    response = server.post("/v1/messages", b" " * (16 * 2**20 + 1))
    assert (response.status, response.json["error"]["type"]) == (413, "request_too_large")
    assert server.post("/v1/completions", b'{"prompt": "a"}'.ljust(16 * 2**20)).status == 200


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "not valid JSON"),
        (b"[]", "not a JSON object"),
        (b'{"prompt": "\xff"}', "UTF-8 at byte 13"),
        (b'{"prompt": "\\ud800"}', "surrogate"),
        (b'{"prompt": "a"}\0{', "zero byte"),
        (b'{"prompt": "a", "seed": 1e999}', "overflow"),
        (b'{"prompt": "a", "prompt": "b"}', '"prompt" twice'),
        (b'{"user": ' + b"[" * 64 + b"]" * 64 + b"}", "more than 64 levels"),
        (b"[" * 10**6, "more than 64 levels"),
        (b'{"user": [' + b"0," * 10**6 + b"0]}", "more than 1000000 values"),
        ({"user": dict.fromkeys(map(str, range(100_000)))}, "more than 100000 keys"),
        ({"prompt": "a", "n": 129}, "from 1 to 128"),
        ({"prompt": ["a"] * 65, "n": 2}, "more than 128 replies"),
        ({"prompt": "a", "stop": ["a"] * 65}, "more than 64 strings"),
        ({"prompt": "a", "stop": "a" * 1025}, "more than 1024 bytes"),
        ({"prompt": "a", "logit_bias": [[5, 1]] * 16385}, "more than 16384 tokens"),
        ({"prompt": [5] * 2000, "n": 48, "echo": True, "logprobs": 20}, "more than 2000000 log-probabilities"),
        ({"prompt": "rust " * 3 * 10**6}, "2500"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_that_is_malformed_or_past_a_limit_is_refused(server, body, words):
    response = server.post("/v1/completions", body)
    assert (response.status, words in response.error) == (400, True), response.error


def test_a_body_at_the_limits_is_taken(server):
    deep = json.loads("[" * 63 + "]" * 63)
    assert server.ask("/v1/completions", prompt="a", user=deep, stop=["a" * 1024] * 64, n=128, max_tokens=1)
    assert server.ask("/v1/completions", prompt="a", user=dict.fromkeys(map(str, range(99_998)), 0))


def test_too_many_choices_variables_or_tokens_are_refused(server):
    padded = {"messages": [{"role": "user", "content": "a", "name": "a" * 2**20}], "max_tokens": 1, "n": 17}
    assert '"n" is too many' in server.post("/v1/chat/completions", padded).error
    variables = dict.fromkeys(map(str, range(257)), 1)
    assert "more than 256" in server.post("/v1/responses", {"input": "a", "chat_template_kwargs": variables}).error
    assert "more than 1000000" in server.post("/tokenize", {"content": "<|im_end|>" * 1_000_001}).error


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/chat/completions", {"messages": [USER], "n": 128, "top_logprobs": 20, "max_tokens": 373}),
        ("/v1/chat/completions", {"messages": [USER], "n": 128, "top_logprobs": 20}),
        ("/v1/completions", {"prompt": ["a"] * 64, "n": 2, "logprobs": 20, "max_tokens": 373}),
        ("/completion", {"prompt": "a", "n_cmpl": 128, "n_probs": 20}),
    ],
)
def test_too_many_logprobs_of_replies_are_refused(server, path, body):
    assert "more than 1000000 log-probabilities; ask for fewer, or for at most 372" in server.post(path, body).error


def test_a_reply_with_logprobs_needs_no_limit_of_its_own_in_any_context(serve, endless_model):
    server = serve(endless_model, "--threads", "1")
    request = {"input": "a", "top_logprobs": 20, "allowed_tokens": [END_TOKEN]}
    assert server.ask("/v1/responses", **request)["status"] == "completed"
    assert server.ask("/v1/responses", **request, max_output_tokens=47_619)["status"] == "completed"
    assert "at most 47619" in server.post("/v1/responses", request | {"max_output_tokens": 47_620}).error


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("/v1/chat/completions", "messages"),
        ("/apply-template", "messages"),
        ("/v1/messages", "messages"),
        ("/v1/messages/count_tokens", "messages"),
        ("/v1/responses", "input"),
    ],
)
def test_too_many_messages_are_refused(server, path, field):
    assert f'"{field}" has more than 4096 items' in server.post(path, {field: [USER] * 4097}).error


def test_calls_and_results_within_one_message_count_too(server):
    def error(path, message):
        return server.post(path, {"messages": [USER, message]}).error

    calls = [{"id": "a", "function": {"name": "f", "arguments": "{}"}}] * 4097
    uses = [{"type": "tool_use", "id": "a", "name": "f", "input": {}}] * 4097
    results = [{"type": "tool_result", "tool_use_id": "a"}] * 4096
    assert "more than 4096 calls" in error("/v1/chat/completions", {"role": "assistant", "tool_calls": calls})
    assert "more than 4096 calls" in error("/v1/messages", {"role": "assistant", "content": uses})
    assert "more than 4096 messages" in error("/v1/messages", {"role": "user", "content": results})
    assert server.ask("/apply-template", messages=[USER] * 4096)["prompt"].count("user") == 4096
