"""Holds the manual's tables against the clients' types, which come from the specifications, and against the server."""

import re
from collections.abc import Iterable
from typing import Literal, get_args, get_origin

import anthropic.types
import anthropic.types.beta
import openai.types
import openai.types.chat
import openai.types.responses
import pytest
from serving import END_TOKEN, ROOT, WEATHER
from typing_extensions import get_type_hints, is_typeddict

USER = [{"role": "user", "content": "Why?"}]
SAMPLED = {"temperature": 1, "seed": 1}
APIS = {
    "Chat completions": ("/v1/chat/completions", {"messages": USER, "n_predict": 20}),
    "Completions": ("/v1/completions", {"prompt": "Why", "n_predict": 20}),
    "Responses": ("/v1/responses", {"input": "Why?", "max_output_tokens": 20}),
    "Messages": ("/v1/messages", {"messages": USER, "max_tokens": 20}),
}
SPECIFICATIONS = {
    "Chat completions": [openai.types.chat.completion_create_params.CompletionCreateParamsStreaming],
    "Completions": [openai.types.completion_create_params.CompletionCreateParamsStreaming],
    "Responses": [openai.types.responses.response_create_params.ResponseCreateParamsStreaming],
    "Messages": [
        anthropic.types.message_create_params.MessageCreateParamsStreaming,
        anthropic.types.MessageCountTokensParams,
        anthropic.types.beta.message_create_params.MessageCreateParamsStreaming,
    ],
}
HEADERS = {"betas", "user_profile_id", "workspace_id"}  # The client sends these beside the body.

SCHEMA = {"type": "object", "properties": {"a": {"const": 1}}, "required": ["a"]}
FORMAT = {"type": "json_schema", "schema": SCHEMA}
TOOLS = {
    "Chat completions": [{"type": "function", "function": {"name": "weather", "parameters": WEATHER}}],
    "Responses": [{"type": "function", "name": "weather", "parameters": WEATHER}],
    "Messages": [{"name": "weather", "input_schema": WEATHER}],
}
LETTERS = list(range(64, 68))

# Values where the type gives none that would show.
VALUES = {
    **dict.fromkeys(["top_p", "min_p", "temperature", "repetition_penalty", "repeat_penalty"], 0.3),
    **dict.fromkeys(["presence_penalty", "frequency_penalty"], -9),
    **dict.fromkeys(["stop", "stop_sequences"], ["a", "e", "t"]),
    **dict.fromkeys(["ignore_eos", "keep_special_tokens"], True),
    **dict.fromkeys(["allowed_tokens", "end_tokens"], LETTERS),
    **dict.fromkeys(["cache_prompt", "parallel_tool_calls", "add_generation_prompt", "continue_final_message"], False),
    **dict.fromkeys(["enable_thinking", "skip_special_tokens"], False),
    "logit_bias": {"70": 9},
    "json_schema": SCHEMA,
    "grammar": 'root ::= "ab"',
    "regex": "a+b",
    "choice": ["a", "b"],
    "reasoning_format": "none",
    "messages": [{"role": "user", "content": "How?"}],
    "chat_template_kwargs": {"enable_thinking": False},
    "modalities": ["audio"],
    "stream_options": {"include_usage": True},
    "response_format": {"type": "json_object"},
    "reasoning": {"effort": "none"},
    "include": ["message.output_text.logprobs"],
    "text": {"format": FORMAT | {"name": "a"}},
    "output_config": {"format": FORMAT},
    "output_format": FORMAT,
}
# What else a request needs for a field to show.
SETTINGS = {
    "ignore_eos": {"allowed_tokens": [END_TOKEN]},
    "keep_special_tokens": {"allowed_tokens": [362]},
    "skip_special_tokens": {"allowed_tokens": [362]},
    "enable_thinking": {"thinking": {"type": "adaptive"}},
    "end_tokens": {"allowed_tokens": LETTERS},
    **{name: {"allowed_tokens": LETTERS[:1]} for name in ("stop", "stop_sequences")},
    "stream_options": {"stream": True},
    "chat_template_kwargs": {"thinking": {"type": "adaptive"}},
    "continue_final_message": {"messages": [*USER, {"role": "assistant", "content": "So"}]},
}
# These show only with a model that reasons and calls tools.
SCRIPTED = {"tool_choice", "parallel_tool_calls", "reasoning_format"}


def treatments(section):
    page = (ROOT / "docs" / "server-api.md").read_text()
    rows = re.findall(
        r"^\| (.*?) \| (honoured|ignored|refused) \|", page.split(f"\n## {section}\n")[1].split("\n## ")[0], re.M
    )
    return {name: treatment for names, treatment in rows for name in re.findall("`(.*?)`", names)}


def fields_of(api):
    return {
        name: hint for kind in SPECIFICATIONS[api] for name, hint in get_type_hints(kind).items() if name not in HEADERS
    }


def example_of(hint):
    if is_typeddict(hint):
        required = get_type_hints(hint, include_extras=True)
        return {
            name: example_of(each) for name, each in get_type_hints(hint).items() if "Required" in str(required[name])
        }
    if get_origin(hint) is Literal:
        return get_args(hint)[0]
    if get_origin(hint) is dict:
        return {"a": "b"}
    if get_origin(hint) in {list, Iterable}:
        return [example_of(get_args(hint)[0])]
    if get_args(hint):
        return example_of(get_args(hint)[0])
    return {bool: True, str: "x"}.get(hint, 2)


def outcome(response):
    """Without what differs between any two replies, and without the settings that a response repeats."""
    fresh = {"id", "item_id", "call_id", "created", "created_at", "timings"}
    repeated = {
        "instructions",
        "max_output_tokens",
        "parallel_tool_calls",
        "temperature",
        "tool_choice",
        "tools",
        "top_p",
    }

    def kept(value):
        if isinstance(value, dict):
            dropped = fresh | repeated | {"reasoning", "text"} if value.get("object") == "response" else fresh
            return {name: kept(each) for name, each in value.items() if name not in dropped}
        return [kept(each) for each in value] if isinstance(value, list) else value

    assert response.status == 200, response.text
    return kept(response.events or response.json)


@pytest.mark.parametrize("api", APIS)
def test_the_manual_has_every_field_of_the_specification(api):
    assert len(fields_of(api)) > 15
    assert fields_of(api).keys() - treatments(api).keys() - treatments("Every API").keys() == set()


@pytest.mark.parametrize(
    ("api", "field", "treatment"),
    [(api, *row) for api in APIS for row in (treatments("Every API") | treatments(api)).items()],
)
def test_a_field_is_treated_as_the_manual_says(server, scripted, api, field, treatment):
    path, request = APIS[api]
    request = request | SAMPLED | SETTINGS.get(field, {})
    if api != "Messages":
        request.pop("thinking", None)
    values = VALUES | {"tools": TOOLS.get(api), "tool_choice": {"type": "none"} if api == "Messages" else "none"}
    value = values[field] if field in values else example_of(fields_of(api).get(field))
    if field in SCRIPTED and api in TOOLS:
        server = scripted
        request |= {"tools": TOOLS[api], list(APIS[api][1])[1]: 200} | (
            {"thinking": {"type": "adaptive"}} if api == "Messages" else {}
        )

    server.post(path, request)  # So that both of the next find the prompt cached.
    without, response = server.post(path, request), server.post(path, request | {field: value})
    if treatment == "refused" or field == "add_generation_prompt":  # No reply can follow a prompt that has none.
        assert (response.status, f'"{field}"' in response.error) == (400, True)
    elif (api, field) != ("Completions", "reasoning_format"):  # A completion is never split.
        assert (outcome(response) == outcome(without)) == (treatment == "ignored")


@pytest.mark.parametrize("api", APIS)
def test_an_unknown_field_is_refused_unless_it_is_null_or_is_let_pass(server, serve, tiny_model, api):
    path, request = APIS[api]
    assert '"max_token" is unknown' in server.post(path, request | {"max_token": 5}).error
    for value in False, 0, "", [], {}:
        assert '"think" is unknown' in server.post(path, request | {"think": value}).error
    assert server.post(path, request | {"think": None}).status == 200
    assert server.post(path, request | {"max_token": 5}, {"anthropic-beta": "new"}).status == 200
    assert serve(tiny_model, "--ignore-unknown-fields").post(path, request | {"max_token": 5}).status == 200


@pytest.mark.parametrize("api", APIS)
def test_a_value_of_the_wrong_type_is_refused_by_name(server, api):
    path, request = APIS[api]
    for field, treatment in (treatments("Every API") | treatments(api)).items():
        if treatment == "honoured":
            response = server.post(path, request | {field: [[[0.5]]]})
            assert (field, response.status) == (field, 400)
            assert field in response.error


@pytest.mark.parametrize("api", APIS)
def test_a_refused_field_may_have_the_value_that_changes_nothing(server, api):
    path, request = APIS[api]
    usual = dict.fromkeys(["typical_p", "tfs_z", "length_penalty"], 1.0) | {"spaces_between_special_tokens": True}
    usual |= {"mirostat": 0, "min_tokens": 0, "stop_token_ids": []}
    usual |= {"post_sampling_probs": False, "t_max_predict_ms": -1}
    if api.lower().endswith("completions"):
        usual |= {"parse_tool_calls": api != "Completions", "add_special_tokens": api == "Completions"}
    assert server.post(path, request | usual).status == 200
    legacy = server.post(path, request | {"reasoning_format": "deepseek-legacy"})
    assert '"deepseek-legacy", which is not supported' in legacy.error
