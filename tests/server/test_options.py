"""The command line, with llama-server's options."""

import subprocess

import pytest
from serving import PROGRAM

USER = [{"role": "user", "content": "Why?"}]


def failure_of(*arguments):
    result = subprocess.run([PROGRAM, "serve", *map(str, arguments)], capture_output=True, text=True, timeout=60)
    return result.returncode, result.stderr.splitlines()[0]


def test_llama_servers_command_line_works_as_it_is(serve, server, tiny_model):
    words = (
        "-c 99 -np 3 -t 1 -a smith -n 7 -s 4 --temp 0.7 --top-k 9 --repeat-penalty 1.2 --jinja -ngl 99 -fa --no-webui"
    )
    words += " -b 2048 -ctk q8_0 --flash-attn on --metrics --reasoning-format deepseek -rea off --cors-origins *"
    other = serve("-m", tiny_model, *words.split())
    properties = other.get("/props", {"Origin": "https://any.example"}).json
    assert (
        properties["default_generation_settings"]["n_ctx"],
        properties["total_slots"],
        properties["model_alias"],
    ) == (99, 3, "smith")
    settings = {
        "max_tokens": 7,
        "seed": 4,
        "temperature": 0.7,
        "top_k": 9,
        "repetition_penalty": 1.2,
        "reasoning_effort": "none",
    }
    assert (
        other.ask("/chat/completions", messages=USER)["choices"]
        == server.ask("/chat/completions", messages=USER, **settings)["choices"]
    )
    assert (other.get("/").status, server.get("/").status) == (404, 200)


@pytest.mark.parametrize("context", ["0", "131072"])
def test_its_values_for_no_limit_are_taken(serve, tiny_model, context):
    server = serve(tiny_model, "--ctx-size", context, "-n", "-1", "-t", "-1", "-np", "-1", "--seed", "-1")
    assert [(model["id"], model["max_model_len"]) for model in server.get("/models").json["data"]] == [("tiny", 2500)]


def test_the_servers_grammar_holds_unless_a_request_has_one(serve, tiny_model, tmp_path):
    (tmp_path / "grammar").write_text('root ::= "tin"')
    server = serve(tiny_model, "--grammar-file", tmp_path / "grammar")
    assert [server.ask("/completion", prompt="a", **each)["content"] for each in [{}, {"regex": "zinc"}]] == [
        "tin",
        "zinc",
    ]


def test_a_request_overrides_the_servers_variables(serve, tiny_model):
    server = serve(tiny_model, "--chat-template-kwargs", '{"enable_thinking": false}')
    requests = [{}, {"reasoning_effort": "low"}, {"chat_template_kwargs": {"enable_thinking": True}}]
    assert ["</think>" in server.ask("/apply-template", messages=USER, **each)["prompt"] for each in requests] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    "words", ["--mmproj x", "--reasoning-budget 9", "--reasoning maybe", "--variables [", "-np", "--draft 16"]
)
def test_an_option_that_cannot_be_followed_is_refused_by_name(tiny_model, words):
    status, message = failure_of(tiny_model, "--port", "0", *words.split())
    assert (status, words.split()[0] in message) == (2, True), message


def test_a_port_that_is_taken_is_told_before_any_model_is_read(server):
    status, message = failure_of("./absent", "--port", server.port)
    assert (status, f"cannot listen on port {server.port}" in message) == (1, True)


def test_a_draft_model_changes_no_reply_and_drafts_are_counted(serve, tiny_model):
    request = {"prompt": [5] * 6, "max_tokens": 20, "logit_bias": {"5": 100}, "logprobs": 0}
    plain, drafting = serve(tiny_model, "--draft", "off"), serve(tiny_model, "-md", tiny_model)
    replies = [server.ask("/v1/completions", **request) for server in (plain, drafting)]
    assert replies[0]["choices"] == replies[1]["choices"]
    assert plain.metric("ingot_drafted_tokens_total") == 0
    assert drafting.metric("ingot_accepted_tokens_total") == replies[1]["timings"]["draft_n_accepted"] > 0
