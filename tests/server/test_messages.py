"""/v1/messages, through Anthropic's client."""

import itertools
import json

import anthropic
import pytest
from anthropic.types import ErrorResponse
from clients import anthropic_of
from serving import CALLS, WEATHER

USER = [{"role": "user", "content": "Weather?"}]
TOOL = {"name": "weather", "description": "Today's.", "input_schema": WEATHER}
CALLING = {"model": "any", "max_tokens": 2000, "messages": USER, "tools": [TOOL], "thinking": {"type": "adaptive"}}
LETTERS = {"seed": 1, "temperature": 0.9, "allowed_tokens": list(range(64, 90))}
SAMPLED = {"model": "any", "max_tokens": 20, "messages": USER, "extra_body": LETTERS}


@pytest.fixture(params=["whole", "streamed"])
def ask(request):
    def send(server, **options):
        messages = anthropic_of(server).messages
        if request.param == "whole":
            return messages.create(**options)
        with messages.stream(**options) as stream:
            return stream.get_final_message()

    return send


def test_a_message_has_the_text_and_usage_of_the_chat_completion(server, ask):
    system = [
        {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": "Or not."},
    ]
    turns = [{"role": "system", "content": "Be brief.\nOr not."}, *USER]
    chat = server.ask("/v1/chat/completions", messages=turns, max_tokens=20, reasoning_effort="none", **LETTERS)
    message = ask(server, **SAMPLED, system=system)
    assert [block.text for block in message.content] == [chat["choices"][0]["message"]["content"]]
    assert (message.stop_reason, message.stop_sequence) == ("max_tokens", None)
    count = anthropic_of(server).messages.count_tokens(model="any", messages=USER, system=system).input_tokens
    assert count == chat["usage"]["prompt_tokens"]
    assert (message.usage.input_tokens, message.usage.cache_read_input_tokens, message.usage.output_tokens) == (
        1,
        count - 1,
        20,
    )


def test_each_ending_has_its_reason(server, scripted, serve, tiny_model, ask):
    text = ask(server, **SAMPLED).content[0].text
    stopped = ask(server, **SAMPLED, stop_sequences=["#", text[5:8]])
    assert (stopped.content[0].text, stopped.stop_reason, stopped.stop_sequence) == (
        text[:5],
        "stop_sequence",
        text[5:8],
    )
    assert ask(scripted, **CALLING | {"messages": [{"role": "user", "content": "^"}]}).stop_reason == "end_turn"
    short = serve(tiny_model, "--context", "50")
    assert ask(short, **SAMPLED | {"max_tokens": 60}).stop_reason == "model_context_window_exceeded"


def test_a_last_message_of_the_assistants_is_continued(server):
    prompt = server.ask("/apply-template", messages=USER)["prompt"] + "It is"
    expected = server.ask("/v1/completions", prompt=prompt, max_tokens=20, **LETTERS)["choices"][0]["text"]
    message = anthropic_of(server).messages.create(
        **SAMPLED | {"messages": [*USER, {"role": "assistant", "content": "It is"}]}
    )
    assert message.content[0].text == expected


def test_thinking_text_and_calls_are_blocks_that_can_be_sent_back(scripted, ask):
    message = ask(scripted, **CALLING)
    thinking, text, *calls = message.content
    assert (thinking.thinking, bool(thinking.signature), text.text) == ("Two towns.", True, "I will look.")
    assert [(call.name, call.input) for call in calls] == [("weather", json.loads(each)) for each in CALLS]
    assert (message.stop_reason, len({call.id for call in calls})) == ("tool_use", 2)
    assert 0 < message.usage.output_tokens_details.thinking_tokens < message.usage.output_tokens

    results = [{"type": "tool_result", "tool_use_id": call.id, "content": "^"} for call in calls]
    turns = [*USER, {"role": "assistant", "content": message.content}, {"role": "user", "content": results}]
    assert [block.text for block in ask(scripted, **CALLING | {"messages": turns}).content] == ["Rain."]


def test_thinking_can_be_omitted_and_calls_limited_to_one(scripted, ask):
    options = {
        "thinking": {"type": "adaptive", "display": "omitted"},
        "tool_choice": {"type": "auto", "disable_parallel_tool_use": True},
    }
    content = ask(scripted, **CALLING | options).content
    assert ([block.type for block in content], content[0].thinking) == (["thinking", "text", "tool_use"], "")


@pytest.mark.parametrize("choice", [{"type": "any"}, {"type": "tool", "name": "tide"}])
def test_a_call_can_be_required_of_a_model_that_would_make_none(server, ask, choice):
    tide = {
        "name": "tide",
        "input_schema": {"type": "object", "properties": {"high": {"type": "boolean"}}, "required": ["high"]},
    }
    message = ask(
        server,
        model="any",
        max_tokens=500,
        messages=USER,
        tools=[tide],
        tool_choice=choice | {"disable_parallel_tool_use": True},
    )
    assert [(block.name, type(block.input["high"])) for block in message.content] == [("tide", bool)]


def test_a_stream_has_the_whole_sequence_of_events(scripted):
    response = scripted.post("/v1/messages", CALLING | {"stream": True})
    events = response.events
    assert [line[7:] for line in response.text.split("\n") if line.startswith("event: ")] == [
        event["type"] for event in events
    ]

    def block(index, *deltas):
        return [(name, index) for name in ("content_block_start", *deltas, "content_block_stop")]

    kinds = [(event.get("delta", {}).get("type", event["type"]), event.get("index")) for event in events]
    assert [kind for kind, _ in itertools.groupby(kinds)] == [
        ("message_start", None),
        *block(0, "thinking_delta", "signature_delta"),
        *block(1, "text_delta"),
        *block(2, "input_json_delta"),
        *block(3, "input_json_delta"),
        ("message_delta", None),
        ("message_stop", None),
    ]
    assert (
        events[0]["message"]["usage"]["input_tokens"]
        == scripted.ask("/v1/messages/count_tokens", **CALLING)["input_tokens"]
    )


def test_a_request_like_claude_codes_is_answered_and_cached_despite_its_billing_line(scripted):
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {
            "url": {"type": "string", "format": "uri"},
            "query": {"type": "string", "minLength": 2},
            "offset": {"type": "integer", "minimum": 0, "maximum": 9007199254740991},
            "limit": {"type": "integer", "exclusiveMinimum": 0, "maximum": 9007199254740991},
            "timeout": {"type": "number", "minimum": 0, "maximum": 600000, "default": 30000},
            "answers": {
                "type": "object",
                "propertyNames": {"type": "string"},
                "additionalProperties": {"type": "string"},
            },
            "options": {"type": "array", "minItems": 2, "maxItems": 4, "items": {"enum": ["a", "b"]}},
        },
        "required": ["url"],
        "additionalProperties": False,
    }

    def send(stamp):
        return anthropic_of(scripted).beta.messages.create(
            model="claude-opus-5",
            max_tokens=32000,
            timeout=60,
            betas=["interleaved-thinking-2025-05-14"],
            system=[
                {"type": "text", "text": f"x-anthropic-billing-header: cc_version=2; cch={stamp};"},
                {"type": "text", "text": "You are an agent.", "cache_control": {"type": "ephemeral"}},
            ],
            messages=[
                {
                    "role": "user",
                    "content": [{"type": "text", "text": "<system-reminder/>"}, {"type": "text", "text": "Hi"}],
                }
            ],
            tools=[
                TOOL,
                {"name": "Fetch", "input_schema": schema},
                {"type": "web_search_20250305", "name": "web_search"},
            ],
            metadata={"user_id": "a"},
            thinking={"type": "enabled", "budget_tokens": 31999},
            output_config={"effort": "high"},
            context_management={"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        )

    assert send("aaaaa").stop_reason == "tool_use"
    assert send("bbbbb").usage.input_tokens == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ([{"type": "image", "source": {"type": "url", "url": "x.png"}}], '"messages[0].content[0].type" is "image"'),
        ([{"type": "document", "source": {}}], '"document"'),
        ([{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "image"}]}], "content[0].content[0].type"),
        ([{"type": "tool_use", "id": "a", "name": "f", "input": {}}], "a message of the assistant's"),
        ("rust " * 2000, "prompt is too long"),
    ],
    ids=range(5),
)
def test_a_refusal_has_the_apis_own_shape(server, content, words):
    with pytest.raises(anthropic.BadRequestError) as caught:
        anthropic_of(server).messages.create(**SAMPLED | {"messages": [{"role": "user", "content": content}]})
    error = ErrorResponse.model_validate(caught.value.body).error
    assert (error.type, words in error.message) == ("invalid_request_error", True)
