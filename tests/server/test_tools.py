"""A scripted model calls tools and then answers, in each format of calls and through each API."""

import json

import pytest
from clients import anthropic_of, openai_of
from scripted_model import CUE, write_scripted_model

PARAMETERS = {
    "type": "object",
    "properties": {"zip": {"type": "string"}, "bars": {"type": "integer"}},
    "required": ["zip"],
}
FIRST = {"zip": "02134", "bars": 7}
SECOND = {"zip": "Köln"}
QUESTION = {"role": "user", "content": "Order tin."}
RESULT = f"shipped {CUE}"
ANSWER = "It is on its way."


def entry(arguments):
    return json.dumps({"name": "order", "arguments": arguments}, ensure_ascii=False)


def xml(arguments):
    parameters = "".join(f"<parameter={name}>\n{value}\n</parameter>\n" for name, value in arguments.items())
    return f"<tool_call>\n<function=order>\n{parameters}</function>\n</tool_call>"


SCRIPTS = {
    "qwen_json": "<think>\nTwo orders.\n</think>\n\n"
    f"<tool_call>\n{entry(FIRST)}\n</tool_call>\n<tool_call>\n{entry(SECOND)}\n</tool_call>",
    "qwen_xml": f"{xml(FIRST)}\n{xml(SECOND)}",
    "llama3": f'<|python_tag|>{{"name": "order", "parameters": {json.dumps(FIRST)}}}',
    "mistral_list": f"[TOOL_CALLS][{entry(FIRST)}, {entry(SECOND)}]",
    "mistral_args": "[THINK]Two orders.[/THINK]"
    f"[TOOL_CALLS]order[ARGS]{json.dumps(FIRST)}[TOOL_CALLS]order[ARGS]{json.dumps(SECOND)}",
    "granite3": f"<|tool_call|>[{entry(FIRST)}, {entry(SECOND)}]",
}


@pytest.fixture(scope="module", params=SCRIPTS)
def scripted(request, serve_for_module, tmp_path_factory):
    """The server, the arguments of its model's calls, and its reasoning."""
    script = SCRIPTS[request.param]
    folder = write_scripted_model(tmp_path_factory.mktemp("scripted"), request.param, script, ANSWER)
    calls = [FIRST] if request.param == "llama3" else [FIRST, SECOND]
    return serve_for_module(folder, "--threads", "1"), calls, "Two orders." if "Two" in script else None


@pytest.mark.parametrize("streams", [False, True])
def test_a_round_trip_through_chat_completions(scripted, streams):
    server, calls, reasoning = scripted
    completions = openai_of(server).chat.completions
    tools = [{"type": "function", "function": {"name": "order", "parameters": PARAMETERS}}]

    def ask(messages):
        if not streams:
            return completions.create(model="any", messages=messages, tools=tools).choices[0]
        with completions.stream(model="any", messages=messages, tools=tools) as stream:
            return stream.get_final_completion().choices[0]

    first = ask([QUESTION])
    assert first.finish_reason == "tool_calls"
    assert not first.message.content
    assert [json.loads(call.function.arguments) for call in first.message.tool_calls] == calls
    assert len({call.id for call in first.message.tool_calls}) == len(calls)
    assert [first.message.model_extra.get(name) for name in ("reasoning", "reasoning_content")] == [reasoning] * 2

    results = [{"role": "tool", "tool_call_id": call.id, "content": RESULT} for call in first.message.tool_calls]
    second = ask([QUESTION, first.message.model_dump(), *results])
    assert (second.message.content, second.finish_reason) == (ANSWER, "stop")


@pytest.mark.parametrize("streams", [False, True])
def test_a_round_trip_through_responses(scripted, streams):
    server, calls, reasoning = scripted
    responses = openai_of(server).responses
    tools = [{"type": "function", "name": "order", "parameters": PARAMETERS}, {"type": "web_search"}]

    def ask(items):
        if not streams:
            return responses.create(model="any", input=items, tools=tools)
        with responses.stream(model="any", input=items, tools=tools) as stream:
            return stream.get_final_response()

    output = ask([QUESTION]).output
    made = [item for item in output if item.type == "function_call"]
    assert [json.loads(call.arguments) for call in made] == calls
    assert [item.content[0].text for item in output if item.type == "reasoning"] == ([reasoning] if reasoning else [])

    results = [{"type": "function_call_output", "call_id": call.call_id, "output": RESULT} for call in made]
    assert ask([QUESTION, *output, *results]).output_text == ANSWER


@pytest.mark.parametrize("streams", [False, True])
def test_a_round_trip_through_messages(scripted, streams):
    server, calls, reasoning = scripted
    api = anthropic_of(server).messages
    request = {"model": "any", "max_tokens": 2000, "tools": [{"name": "order", "input_schema": PARAMETERS}]}
    request["thinking"] = {"type": "enabled", "budget_tokens": 1024} if reasoning else {"type": "disabled"}

    def ask(messages):
        if not streams:
            return api.create(messages=messages, **request)
        with api.stream(messages=messages, **request) as stream:
            return stream.get_final_message()

    first = ask([QUESTION])
    made = [block for block in first.content if block.type == "tool_use"]
    assert first.stop_reason == "tool_use"
    assert [call.input for call in made] == calls
    assert [block.thinking for block in first.content if block.type == "thinking"] == ([reasoning] if reasoning else [])

    results = [{"type": "tool_result", "tool_use_id": call.id, "content": RESULT} for call in made]
    second = ask([QUESTION, {"role": "assistant", "content": first.content}, {"role": "user", "content": results}])
    assert ([block.text for block in second.content], second.stop_reason) == ([ANSWER], "end_turn")
