"""Several adapters over one model."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import DATA, PROGRAM

ADAPTER = DATA / "training" / "chats"
QUESTION = {"messages": [{"role": "user", "content": "Is tin soft?"}], "max_tokens": 8, "temperature": 0}


@pytest.fixture(scope="module")
def adapted(serve_for_module, tiny_model):
    return serve_for_module(tiny_model, "--weights", "f32", "--adapter", ADAPTER, "--adapter", f"again={ADAPTER}")


def logprobs(server, model):
    reply = server.ask("/v1/chat/completions", model=model, logprobs=True, **QUESTION)
    return [token["logprob"] for token in reply["choices"][0]["logprobs"]["content"]]


def test_each_name_gives_the_reply_of_its_own_server(adapted, serve, tiny_model):
    base = logprobs(serve(tiny_model, "--weights", "f32"), "any")
    tuned = logprobs(serve(ADAPTER, "--base", tiny_model, "--weights", "f32"), "any")
    assert base != pytest.approx(tuned, abs=1e-2)
    expected = {"chats": tuned, "tiny": base, "again": tuned, None: base}
    with ThreadPoolExecutor(4) as pool:
        for name, found in zip(expected, pool.map(lambda name: logprobs(adapted, name), expected), strict=True):
            assert found == pytest.approx(expected[name], abs=1e-4)


def test_every_api_chooses_by_the_name(adapted):
    assert [model["id"] for model in adapted.get("/v1/models").json["data"]] == ["tiny", "again", "chats"]
    for path, body in {
        "/v1/chat/completions": QUESTION,
        "/v1/messages": QUESTION,
        "/v1/completions": {"prompt": ["a", "b"], "max_tokens": 1},
        "/v1/responses": {"input": "a", "max_output_tokens": 16},
    }.items():
        assert adapted.ask(path, model="chats", **body)["model"] == "chats"
        assert adapted.post(path, body | {"model": "chat"}).status == 404
    replies = [
        adapted.ask("/v1/completions", model=name, prompt="a", temperature=0, logprobs=0, max_tokens=1)
        for name in ("tiny", "chats")
    ]
    assert replies[0]["choices"][0]["logprobs"] != replies[1]["choices"][0]["logprobs"]


def test_what_is_no_adapter_or_has_a_taken_name_is_refused(tiny_model, tmp_path):
    twin = shutil.copytree(ADAPTER, tmp_path / "tiny")
    for adapter, cause in (
        (twin, "taken"),
        (tiny_model, "no adapter"),
        (DATA / "training" / "gpt2_lora", "belongs to no"),
    ):
        command = [PROGRAM, "serve", tiny_model, "--port", "0", "--adapter", adapter]
        assert cause in subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stderr
