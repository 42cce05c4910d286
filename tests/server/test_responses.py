"""/v1/responses, through OpenAI's client."""

import itertools

import openai
import pytest
from clients import openai_of
from scripted_model import write_scripted_model
from serving import CALLS, SCRIPT, WEATHER

TOOL = {"type": "function", "name": "weather", "description": "Today's.", "parameters": WEATHER, "strict": False}
SAMPLED = {"model": "any", "input": "Why?", "max_output_tokens": 12, "temperature": 0.9, "extra_body": {"seed": 1}}


@pytest.fixture(scope="module")
def responses(scripted):
    return openai_of(scripted).responses


def without_ids(response):
    return [item.model_dump(exclude={"id", "call_id"}) for item in response.output]


def test_a_response_has_the_text_logprobs_and_usage_of_the_chat_completion(server):
    client = openai_of(server)
    letters = {"extra_body": {"seed": 1, "allowed_tokens": list(range(64, 90))}, "top_logprobs": 2}
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
    chat = client.chat.completions.create(model="any", messages=messages, max_tokens=12, temperature=0.9, **letters)
    options = SAMPLED | letters | {"instructions": "Be brief."}
    *events, last = client.responses.create(**options, stream=True)
    expected = [each.logprob for each in chat.choices[0].logprobs.content]
    assert [each.logprob for event in events if event.type.endswith("delta") for each in event.logprobs] == expected
    for response in client.responses.create(**options), last.response:
        assert response.output_text == chat.choices[0].message.content
        assert [each.logprob for each in response.output[0].content[0].logprobs] == expected
        assert (response.usage.input_tokens, response.usage.output_tokens) == (chat.usage.prompt_tokens, 12)
        assert (response.status, response.output[0].status) == ("incomplete", "incomplete")
        assert response.incomplete_details.reason == "max_output_tokens"
    assert last.type == "response.incomplete"


def test_reasoning_text_and_calls_are_items(responses):
    response = responses.create(model="any", input="Weather?", tools=[TOOL])
    reasoning, message, *calls = response.output
    assert (reasoning.content[0].text, message.content[0].text) == ("Two towns.", "I will look.")
    assert [(call.name, call.arguments, call.status) for call in calls] == [
        ("weather", each, "completed") for each in CALLS
    ]
    assert len({call.call_id for call in calls} | {item.id for item in response.output}) == 6
    assert response.status == "completed"
    assert 0 < response.usage.output_tokens_details.reasoning_tokens < response.usage.output_tokens


def test_a_stream_has_the_whole_sequence_of_events(responses):
    events = list(responses.create(model="any", input="Weather?", tools=[TOOL], stream=True))

    def item(*names):
        return ["output_item.added", *names, "output_item.done"]

    def part(name):
        return item("content_part.added", f"{name}.delta", f"{name}.done", "content_part.done")

    call = item("function_call_arguments.delta", "function_call_arguments.done")
    expected = ["created", "in_progress", *part("reasoning_text"), *part("output_text"), *call, *call, "completed"]
    assert [kind.removeprefix("response.") for kind, _ in itertools.groupby(event.type for event in events)] == expected
    assert [event.sequence_number for event in events] == list(range(len(events)))
    for index, done in enumerate(events[-1].response.output):
        own = [event for event in events if getattr(event, "output_index", None) == index]
        assert {event.item_id for event in own[1:-1]} == {own[0].item.id} == {done.id}
        assert own[-1].item == done
        text = done.arguments if done.type == "function_call" else done.content[0].text
        assert "".join(event.delta for event in own if event.type.endswith("delta")) == text
    assert without_ids(events[-1].response) == without_ids(
        responses.create(model="any", input="Weather?", tools=[TOOL])
    )


def test_the_clients_helper_follows_a_stream_and_its_output_can_be_sent_back(responses):
    history = [{"role": "user", "content": "Weather?"}]
    with responses.stream(model="any", input=history, tools=[TOOL]) as stream:
        output = stream.get_final_response().output
    results = [{"type": "function_call_output", "call_id": call.call_id, "output": "^"} for call in output[2:]]
    assert responses.create(model="any", input=history + output + results, tools=[TOOL]).output_text == "Rain."


def test_a_call_that_is_cut_off_is_incomplete(responses):
    whole = responses.create(model="any", input="Weather?", tools=[TOOL]).usage.output_tokens
    endings = set()
    for limit in range(whole):
        response = responses.create(model="any", input="Weather?", tools=[TOOL], max_output_tokens=limit)
        assert response.status == "incomplete"
        assert all(call.arguments in CALLS for call in response.output[2:] if call.status == "completed")
        endings.add((response.output[-1].type, response.output[-1].status))
    assert {("reasoning", "incomplete"), ("message", "incomplete"), ("function_call", "incomplete")} <= endings


def test_a_request_like_codexs_becomes_this_conversation(scripted):
    def message(role, kind, *texts):
        return {"type": "message", "role": role, "content": [{"type": kind, "text": text} for text in texts]}

    request = {
        "model": "gpt-5-codex",
        "instructions": "You are an agent.",
        "input": [
            message("developer", "input_text", "Sandboxed.", "Offline."),
            message("user", "input_text", "<environment_context/>"),
            message("user", "input_text", "Weather?"),
            {
                "type": "reasoning",
                "summary": [{"type": "summary_text", "text": "Hm."}],
                "content": None,
                "encrypted_content": None,
            },
            message("assistant", "output_text", "Looking.") | {"phase": "commentary"},
            {"type": "function_call", "call_id": "call_1", "name": "weather", "arguments": CALLS[0]},
            {"type": "function_call_output", "call_id": "call_1", "output": [{"type": "input_text", "text": "Wet ^"}]},
        ],
        "tools": [TOOL, {"type": "web_search"}, {"type": "custom", "name": "apply_patch"}],
        "tool_choice": "auto",
        "parallel_tool_calls": False,
        "reasoning": {"effort": "medium", "summary": "auto"},
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": "0199",
        "text": {"verbosity": "low"},
    }
    call = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": CALLS[0]}}
    chat = {
        "messages": [
            {"role": "system", "content": "You are an agent.\n\nSandboxed.\nOffline."},
            {"role": "user", "content": "<environment_context/>\n\nWeather?"},
            {"role": "assistant", "content": "Looking.", "reasoning_content": "Hm.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "call_1", "content": "Wet ^"},
        ],
        "tools": [
            {"type": "function", "function": {name: TOOL[name] for name in ("name", "description", "parameters")}}
        ],
    }
    count = scripted.ask("/v1/chat/completions/input_tokens", **chat)["input_tokens"]
    assert scripted.ask("/v1/responses/input_tokens", **request) == {
        "object": "response.input_tokens",
        "input_tokens": count,
    }
    scripted.ask("/v1/chat/completions", **chat)
    *_, last = openai_of(scripted).responses.create(**request, stream=True)
    assert last.response.output_text == "Rain."
    assert last.response.usage.input_tokens_details.cached_tokens == count - 1  # So the tokens are the same.


def test_a_function_of_a_namespace_is_called_by_both_names(serve, tmp_path):
    server = serve(write_scripted_model(tmp_path, "qwen_json", SCRIPT.replace("weather", "sky__weather"), "Rain."))
    tools = [{"type": "namespace", "name": "sky", "description": "", "tools": [TOOL]}]
    call = openai_of(server).responses.create(model="any", input="Weather?", tools=tools).output[-1]
    assert (call.namespace, call.name) == ("sky", "weather")
    named = {"type": "function", "namespace": "sky", "name": "weather"}
    for choice in named, {"type": "allowed_tools", "mode": "required", "tools": [named]}:
        request = {"input": "Weather?", "tools": [*tools, TOOL], "tool_choice": choice, "max_output_tokens": 200}
        output = server.ask("/v1/responses", **request)["output"]
        assert {item["namespace"] for item in output if item["type"] == "function_call"} == {"sky"}


@pytest.mark.parametrize("thought", ["<think>\nhm\n</think>\n\n", "<think>\n\n</think>\n\n"])
def test_the_logprobs_of_a_text_are_those_of_its_own_tokens(serve, tmp_path, thought):
    server = serve(write_scripted_model(tmp_path, "qwen_json", thought + "think so", "Rain."), "--threads", "1")
    text = server.ask("/v1/responses", input="Well?", top_logprobs=1)["output"][-1]["content"][0]
    first, *others = (each["token"] for each in text["logprobs"])
    assert first.strip()  # It may also bring the end of the gap.
    assert first.lstrip() + "".join(others) == text["text"] == "think so"


def test_allowed_tools_hide_the_others(responses):
    choice = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "weather"}]}
    alone = responses.create(model="any", input="Weather?", tools=[TOOL])
    allowed = responses.create(model="any", input="Weather?", tools=[TOOL, TOOL | {"name": "tide"}], tool_choice=choice)
    assert (allowed.usage.input_tokens, without_ids(allowed)) == (alone.usage.input_tokens, without_ids(alone))


@pytest.mark.parametrize(
    ("item", "param"),
    [
        ({"role": "user", "content": [{"type": "input_image", "image_url": "x.png"}]}, "input[0].content[0].type"),
        ({"role": "user", "content": [{"type": "input_file", "file_url": "x.pdf"}]}, "input[0].content[0].type"),
        (
            {"type": "function_call_output", "call_id": "a", "output": [{"type": "input_image"}]},
            "input[0].output[0].type",
        ),
        ({"id": "msg_1"}, "input[0].id"),
        ({"type": "web_search_call"}, "input[0].type"),
    ],
)
def test_what_is_not_text_is_refused_by_its_place(responses, item, param):
    with pytest.raises(openai.BadRequestError) as caught:
        responses.create(model="any", input=[item])
    assert caught.value.param == param
