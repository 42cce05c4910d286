"""/v1/completions as evaluation tools use it, and llama-server's own routes."""

import json
import math
import struct
from array import array

import pytest
from clients import openai_of
from openai import OpenAI
from serving import DATA, END_TOKEN

TEXT = "The café has 鉄 and rust"
GREEDY = {"model": "any", "temperature": 0}


def reference():
    """Token ids, and from transformers the greedy tokens after five of them and some rows of log-probabilities."""
    summary = json.loads((DATA / "models" / "tiny.json").read_text())
    data = (DATA / "models" / "tiny.safetensors").read_bytes()
    start = 8 + struct.unpack("<Q", data[:8])[0]
    entry = json.loads(data[8:start])["qwen2"]
    logits = array("f", data[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]])
    width = entry["shape"][1]
    rows = {}
    for row, position in enumerate(summary["positions"]):
        values = logits[row * width : (row + 1) * width]
        total = math.log(sum(map(math.exp, values)))
        rows[position] = [value - total for value in values]
    return summary["ids"], summary["cases"]["qwen2"]["greedy"], rows


@pytest.fixture(scope="module")
def exact(serve_for_module, tiny_model):
    return serve_for_module(tiny_model, "--weights", "f32", "--threads", "1")


@pytest.mark.parametrize("max_tokens", [0, 1])
def test_echo_scores_token_ids_as_transformers_does(exact, max_tokens):
    ids, _, rows = reference()
    reply = exact.ask(
        "/v1/completions", prompt=[ids, ids[:2]], echo=True, logprobs=1, max_tokens=max_tokens, temperature=0
    )
    scores, short = (choice["logprobs"] for choice in reply["choices"])
    assert {len(column) for column in scores.values()} == {len(ids) + max_tokens}
    assert (scores["token_logprobs"][0], scores["top_logprobs"][0]) == (None, None)
    assert short["token_logprobs"][:2] == scores["token_logprobs"][:2]
    for position, row in list(rows.items())[:-1]:
        assert scores["token_logprobs"][position + 1] == pytest.approx(row[ids[position + 1]], abs=1e-4)
        assert max(scores["top_logprobs"][position + 1].values()) == pytest.approx(max(row), abs=1e-4)
    assert (reply["usage"]["prompt_tokens"], reply["usage"]["completion_tokens"]) == (len(ids) + 2, 2 * max_tokens)


def test_llama_servers_route_writes_the_greedy_tokens_of_transformers(exact):
    ids, greedy, _ = reference()
    request = {"prompt": ids[:5], "n_predict": len(greedy), "ignore_eos": True, "n_probs": 2}
    reply = exact.ask("/completion", **request, return_tokens=True)
    assert (reply["tokens"], reply["stop_type"], reply["tokens_evaluated"]) == (greedy, "limit", 5)
    assert [(each["id"], len(each["top_logprobs"])) for each in reply["completion_probabilities"]] == [
        (token, 2) for token in greedy
    ]
    *pieces, last = exact.post("/completions", request | {"stream": True}).events
    assert ([piece["tokens"][0] for piece in pieces], "".join(piece["content"] for piece in pieces)) == (
        greedy,
        reply["content"],
    )
    assert (last["stop"], last["timings"]["predicted_n"]) == (True, len(greedy))
    assert [each["index"] for each in exact.ask("/completion", prompt=["a", "b"], n_predict=1)] == [0, 1]


@pytest.mark.parametrize(("model", "tokenizer"), [("qwen2", "qwen"), ("mistral", "mistral")])
def test_offsets_count_the_characters_before_each_token(serve, tmp_path, model, tokenizer):
    for file in [*(DATA / "models" / model).iterdir(), *(DATA / "tokenizers" / tokenizer).iterdir()]:
        (tmp_path / file.name).write_bytes(file.read_bytes())
    server = serve(tmp_path)
    letters = server.ask("/tokenize", content="has rust")["tokens"]
    request = {"prompt": TEXT, "logprobs": 0, "max_tokens": 6, "allowed_tokens": letters}
    choice = server.ask("/v1/completions", **request, echo=True)["choices"][0]
    offsets, tokens = choice["logprobs"]["text_offset"], choice["logprobs"]["tokens"]
    assert choice["text"].startswith(TEXT)
    assert tokens[0] == "<s>" if model == "mistral" else any(token.startswith("bytes:\\x") for token in tokens)
    for token, start, end in zip(tokens, offsets, [*offsets[1:], len(choice["text"])], strict=True):
        if start > 0 and not token.startswith("bytes:"):
            assert choice["text"][start:end] == token
    assert server.ask("/v1/completions", **request)["choices"][0]["logprobs"]["text_offset"] == offsets[-6:]


@pytest.mark.parametrize("echo", [False, True])
@pytest.mark.parametrize("logprobs", [None, 2])
def test_a_stream_of_several_prompts_has_the_same_choices(server, echo, logprobs):
    request = {"prompt": [TEXT, "Iron"], "n": 2, "seed": 3, "temperature": 1, "echo": echo, "logprobs": logprobs}
    choices = server.ask("/v1/completions", **request)["choices"]
    pieces = [event["choices"][0] for event in server.post("/v1/completions", request | {"stream": True}).events]
    assert [choice["text"].startswith("Iron") for choice in choices] == [False, False, echo, echo]
    for index, choice in enumerate(choices):
        own = [piece for piece in pieces if piece["index"] == index]
        assert ("".join(piece["text"] for piece in own), own[-1]["finish_reason"]) == (
            choice["text"],
            choice["finish_reason"],
        )
        for name, column in (choice["logprobs"] or {}).items():
            assert [value for piece in own for value in piece["logprobs"][name]] == column


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_client_gets_sixteen_tokens_by_default(server):
    reply = openai_of(server).completions.create(**GREEDY, prompt=TEXT, logprobs=3, best_of=1)
    assert (reply.usage.completion_tokens, reply.choices[0].finish_reason) == (16, "length")
    # By the specification, only the last chunk has a finish_reason, but the client's type for it allows no null.
    lenient = OpenAI(base_url=f"{server.url}/v1", api_key="any")
    chunks = lenient.completions.create(**GREEDY, prompt=TEXT, stream=True)
    assert "".join(chunk.choices[0].text for chunk in chunks) == reply.choices[0].text


@pytest.mark.parametrize("pieces", [[12, "Iron", 13], ["Iron", 12, " rusts"]])
def test_a_prompt_may_mix_texts_and_ids(server, pieces):
    def scored(prompt):
        return server.ask("/v1/completions", prompt=prompt, echo=True, logprobs=0, max_tokens=0)["choices"]

    parts = [server.ask("/tokenize", content=each)["tokens"] if isinstance(each, str) else [each] for each in pieces]
    assert scored(pieces) == scored([pieces]) == scored([token for part in parts for token in part])


def test_a_list_of_pairs_biases_and_bans_tokens(server):
    def first(biases):
        return server.ask("/completion", prompt="a", n_predict=1, return_tokens=True, logit_bias=biases)["tokens"]

    assert first([[70, 50]]) == [70]
    assert first([[first([])[0], False]]) != first([])


def test_tokenize_and_detokenize_undo_each_other(server):
    text = TEXT + "<|im_end|>"
    tokens = server.ask("/tokenize", content=text)["tokens"]
    assert (tokens[-1], server.ask("/detokenize", tokens=tokens)) == (END_TOKEN, {"content": text})
    assert END_TOKEN not in server.ask("/tokenize", content=text, parse_special=False)["tokens"]
    pieces = server.ask("/tokenize", content=text, with_pieces=True)["tokens"]
    assert [piece["id"] for piece in pieces] == tokens
    assert (
        b"".join(each["piece"].encode() if isinstance(each["piece"], str) else bytes(each["piece"]) for each in pieces)
        == text.encode()
    )


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/v1/completions", {}, '"prompt" is missing'),
        ("/v1/completions", {"prompt": []}, '"prompt" is empty'),
        ("/v1/completions", {"prompt": [5, 437]}, '"prompt[1]" is not a whole number from 0 to 436'),
        ("/v1/completions", {"prompt": [5, {}]}, '"prompt[1]"'),
        ("/v1/completions", {"prompt": ["a", {}]}, '"prompt[1]" is neither'),
        ("/v1/completions", {"prompt": [5] * 2501}, "2501 tokens"),
        ("/v1/completions", {"prompt": "a", "logprobs": 21}, "from 0 to 20"),
        ("/v1/completions", {"prompt": "a", "max_tokens": 2**63}, '"max_tokens"'),
        ("/detokenize", {"tokens": [-1]}, '"tokens[0]"'),
        ("/tokenize", {"prompt": "a"}, '"content" is missing'),
    ],
)
def test_a_wrong_prompt_is_refused(server, path, body, words):
    response = server.post(path, body)
    assert (response.status, words in response.error) == (400, True), response.error
