"""Real models, through both official clients."""

import json

import pytest
from clients import anthropic_of, openai_of
from pydantic import BaseModel
from serving import DATA, REAL_MODEL, ROOT, WEATHER

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
ANSWER = "The capital of France is Paris."


class Country(BaseModel):
    capital: str
    in_europe: bool


@pytest.fixture(scope="module")
def real(serve_for_module):
    return serve_for_module(REAL_MODEL, "--weights", "f32")


def test_every_api_gives_the_answer(real):
    client = openai_of(real)
    reply = client.chat.completions.create(model="any", messages=QUESTION)
    assert (reply.model, reply.choices[0].message.content, reply.choices[0].finish_reason) == (
        REAL_MODEL,
        ANSWER,
        "stop",
    )
    with client.responses.stream(model="any", input=QUESTION) as stream:
        assert stream.get_final_response().output_text == ANSWER
    with anthropic_of(real).messages.stream(model="any", messages=QUESTION, max_tokens=99) as stream:
        assert "".join(stream.text_stream) == ANSWER
    assert client.models.retrieve(REAL_MODEL).id == REAL_MODEL


def test_the_manuals_example_runs(real, capsys):
    code = (ROOT / "docs" / "server-api.md").read_text().split("```python\n")[1].split("```")[0]
    assert code.count("http://127.0.0.1:9931") == 1
    exec(code.replace("http://127.0.0.1:9931", real.url).replace("Why does iron rust?", QUESTION[0]["content"]))
    assert capsys.readouterr().out == ANSWER + "\n"


def test_tokens_and_a_greedy_completion_are_those_of_transformers(real):
    reference = json.loads((DATA / "models" / "real.json").read_text())
    case = reference["cases"][REAL_MODEL]
    assert real.ask("/tokenize", content=reference["prompt"])["tokens"] == case["ids"]
    text = openai_of(real).completions.create(model="any", prompt=reference["prompt"]).choices[0].text
    assert text == real.ask("/detokenize", tokens=case["greedy"][:16])["content"]


def test_each_clients_helper_parses_a_reply_into_a_class(real):
    client = openai_of(real)
    chat = client.chat.completions.parse(model="any", messages=QUESTION, response_format=Country, max_tokens=99)
    response = client.responses.parse(model="any", input=QUESTION, text_format=Country, max_output_tokens=99)
    message = anthropic_of(real).messages.parse(model="any", messages=QUESTION, output_format=Country, max_tokens=99)
    assert chat.choices[0].message.parsed == response.output_parsed == message.parsed_output
    assert isinstance(message.parsed_output, Country)


def test_granite_calls_a_tool_and_answers_from_its_result(serve):
    client = openai_of(serve("ibm-granite/granite-3.1-1b-a400m-instruct", "--weights", "q8"))
    function = {"name": "get_weather", "description": "Gives the current weather in a town.", "parameters": WEATHER}
    request = {
        "model": "any",
        "tools": [{"type": "function", "function": function}],
        "temperature": 0,
        "max_tokens": 99,
    }
    messages = [{"role": "user", "content": "What is the weather in Oslo right now?"}]
    choice = client.chat.completions.create(messages=messages, **request).choices[0]
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, call.function.name) == ("tool_calls", "get_weather")
    assert json.loads(call.function.arguments) == {"town": "Oslo"}
    messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": '{"celsius": 17, "sky": "rain"}'}]
    assert "17" in client.chat.completions.create(messages=messages, **request).choices[0].message.content
