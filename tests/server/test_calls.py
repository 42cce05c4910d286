"""Calls that are cut off, or whose arguments a strict parser would refuse."""

import json

import pytest
from clients import anthropic_of
from scripted_model import write_scripted_model
from serving import CALLS, WEATHER

USER = [{"role": "user", "content": "Weather?"}]
CHAT = {"messages": USER, "tools": [{"type": "function", "function": {"name": "weather", "parameters": WEATHER}}]}
MESSAGE = {"messages": USER, "tools": [{"name": "weather", "input_schema": WEATHER}], "enable_thinking": True}
NESTED = {"type": ["array", "object"], "items": {"$ref": "#/properties/h"}}
OPEN = {"type": "object", "properties": {"h": NESTED}}
FREE = {"messages": USER, "max_tokens": 999, "tools": [{"name": "f", "input_schema": OPEN}]}


def caller(serve, folder, arguments):
    script = f'<tool_call>\n{{"name": "f", "arguments": {arguments}}}\n</tool_call>'
    return serve(write_scripted_model(folder, "qwen_json", script, "Rain."), "--threads", "1")


def is_json(text):
    try:
        json.loads(text or "{}")  # As clients do.
    except ValueError:
        return False
    return True


@pytest.mark.parametrize("arguments", ['{"h": {"a": 1, "a": 2}}', '{"h": ' + "[" * 70 + "]" * 70 + "}"], ids=len)
def test_a_message_has_the_input_that_its_stream_has(serve, tmp_path, arguments):
    messages = anthropic_of(caller(serve, tmp_path, arguments)).messages
    with messages.stream(model="any", **FREE) as stream:
        for message in stream.get_final_message(), messages.create(model="any", **FREE):
            assert (message.stop_reason, message.content[0].input) == ("tool_use", json.loads(arguments))


def test_an_input_that_cannot_be_held_is_an_error_and_not_empty(serve, tmp_path):
    response = caller(serve, tmp_path, '{"h": ' + "[" * 520 + "]" * 520 + "}").post("/v1/messages", FREE)
    assert (response.status, "512 levels" in response.error) == (500, True)


def test_no_cut_makes_a_call_that_could_be_run(scripted):
    def events(path, request):
        return scripted.post(path, request | {"stream": True}).events

    cuts = 0
    for limit in range(scripted.ask("/v1/chat/completions", **CHAT)["usage"]["completion_tokens"]):
        chat, message = CHAT | {"max_tokens": limit}, MESSAGE | {"max_tokens": limit}
        begun = {}
        for event in events("/v1/chat/completions", chat):
            for piece in event["choices"][0]["delta"].get("tool_calls", []):
                begun[piece["index"]] = begun.get(piece["index"], "") + piece["function"]["arguments"]
        finished = [text for text in begun.values() if text in CALLS]
        cuts += len(begun) - len(finished)
        assert [text for text in begun.values() if is_json(text)] == finished

        calls = scripted.ask("/v1/chat/completions", **chat)["choices"][0]["message"].get("tool_calls", [])
        assert [call["function"]["arguments"] for call in calls] == finished
        blocks = scripted.ask("/v1/messages", **message)["content"]
        assert [block["input"] for block in blocks if block["type"] == "tool_use"] == list(map(json.loads, finished))
        stops = [event["index"] for event in events("/v1/messages", message) if event["type"] == "content_block_stop"]
        assert stops == list(range(len(blocks)))

        tools = [CHAT["tools"][0]["function"] | {"type": "function"}]
        told = events("/v1/responses", {"input": USER, "tools": tools, "max_output_tokens": limit})
        assert [event["arguments"] for event in told if event["type"].endswith("arguments.done")] == finished
        made = [item["arguments"] for item in told[-1]["response"]["output"] if item["type"] == "function_call"]
        assert made == list(begun.values())
    assert cuts > 10
