import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import pydantic
import pytest
from serving import DATA, WEATHER, wait_until

import ingot

ENDLESS = {"max_tokens": 900_000, "end_tokens": [], "temperature": 1}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": WEATHER}}]


class Order(pydantic.BaseModel):
    metal: Literal["tin", "lead"]
    is_urgent: bool


def is_idle(model):
    before = model._engine.read_tokens()
    time.sleep(0.05)
    return model._engine.read_tokens() == before


@pytest.mark.parametrize("device", ingot.devices(), ids=str)
def test_greedy_tokens_are_those_of_transformers(tiny_folder, device):
    reference = json.loads((DATA / "models" / "tiny.json").read_text())
    model = ingot.load(tiny_folder, device=device, weights="f32")
    reply = model.generate(reference["ids"][:5], max_tokens=24, end_tokens=[1])
    assert reply.tokens == reference["cases"]["qwen2"]["greedy"]
    assert (model.device, model.info.weights, reply.prompt_tokens) == (device, "f32", 5)
    assert model.decode(model.encode("Malmö")) == "Malmö"


def test_a_batch_gives_what_each_prompt_gives_alone_in_order(tiny):
    prompts = [f"Tin and lead {'x' * count}" for count in range(20)]
    options = {"max_tokens": 8, "temperature": 1, "seed": 3, "logprobs": 2}
    for ask in (tiny.generate, tiny.chat):
        alone = [ask(prompt, **options) for prompt in prompts]
        assert [(each.text, each.logprobs) for each in ask(prompts, **options)] == [(a.text, a.logprobs) for a in alone]
    assert len({each.text for each in alone}) > 1
    conversations = ([{"role": "user", "content": prompt}] for prompt in prompts)
    assert [each.tokens for each in tiny.chat(conversations, **options)] == [each.tokens for each in alone]
    assert tiny.chat([]) == []


def test_numpys_values_and_other_containers_serve_as_pythons_own(tiny):
    options = {"temperature": np.float32(1), "max_tokens": np.int64(9), "allowed_tokens": range(40), "top_k": None}
    reply = tiny.generate(np.array([1, 2]), seed=2**64 - 1, logit_bias={np.int32(5): -np.inf, 6: 3}, **options)
    plain = {"temperature": 1, "max_tokens": 9, "allowed_tokens": [*range(5), *range(6, 40)]}
    assert reply.tokens == tiny.generate([1, 2], seed=-1, logit_bias={6: 3}, **plain).tokens


def test_a_stream_adds_up_to_its_result(tiny):
    options = {"max_tokens": 30, "temperature": 1, "seed": 1, "logprobs": 3}
    reply = tiny.chat("Malmö", stream=True, **options)
    tokens, whole = list(reply), tiny.chat("Malmö", **options)
    assert "".join(token.text for token in tokens) == whole.text == reply.result().text
    assert [token.logprobs for token in tokens] == whole.logprobs
    assert [len(token.logprobs.top) for token in tokens] == [3] * len(whole.tokens)


def test_closing_or_dropping_a_stream_stops_the_model(tiny):
    with tiny.generate("Tin", stream=True, **ENDLESS) as reply:
        next(reply)
    assert reply.result().finish_reason == "caller"
    for _ in tiny.generate("Tin", stream=True, **ENDLESS):
        break
    wait_until(lambda: is_idle(tiny))


def test_a_stream_outlives_its_model(tiny_folder):
    assert len(list(ingot.load(tiny_folder).generate("Tin", stream=True, max_tokens=200, end_tokens=[]))) == 200


def test_a_reply_obeys_a_pydantic_model_or_a_dict(tiny):
    for seed in range(5):
        assert isinstance(
            tiny.chat("Order.", schema=Order, reasoning_effort="none", temperature=1, seed=seed).parsed, Order
        )
    assert tiny.generate("Count.", schema={"type": "integer", "minimum": 41, "maximum": 41}).parsed == 41
    with pytest.raises(ValueError, match="length"):
        _ = tiny.chat("Order.", schema=Order, max_tokens=2).parsed


def test_calls_come_as_structures_and_go_back_as_a_message(scripted):
    messages = [{"role": "user", "content": "Weather?"}]
    reply = scripted.chat(messages, tools=TOOLS)
    assert (reply.reasoning, reply.text, reply.finish_reason) == ("Two towns.", "I will look.", "tool_calls")
    assert [(call.name, call.arguments["town"]) for call in reply.tool_calls] == [
        ("weather", "Malmö"),
        ("weather", "Oslo"),
    ]
    messages += [reply.message, *({"role": "tool", "tool_call_id": c.id, "content": "^"} for c in reply.tool_calls)]
    assert scripted.chat(messages, tools=TOOLS).text == "Rain."


def test_a_stream_has_the_pieces_of_its_calls(scripted):
    pieces = [piece for token in scripted.chat("Weather?", tools=TOOLS, stream=True) for piece in token.tool_calls]
    assert [piece.name for piece in pieces if piece.id] == ["weather", "weather"]
    arguments = ["".join(piece.arguments for piece in pieces if piece.index == index) for index in (0, 1)]
    assert [json.loads(each)["town"] for each in arguments] == ["Malmö", "Oslo"]


def test_other_threads_run_and_share_the_model_while_one_waits(tiny):
    reply = tiny.generate("Tin", stream=True, **ENDLESS)
    with ThreadPoolExecutor(5) as pool:
        waiting = pool.submit(reply.result)
        texts = list(pool.map(lambda _: tiny.generate("Lead", max_tokens=9, temperature=0).text, range(8)))
        reply.close()
    assert waiting.result().finish_reason == "caller"
    assert texts == [tiny.generate("Lead", max_tokens=9, temperature=0).text] * 8


@pytest.mark.parametrize("prompt", ["Tin", ["Tin"] * 40])
def test_ctrl_c_stops_the_replies_and_leaves_the_model_usable(tiny, prompt):
    threading.Timer(0.2, os.kill, (os.getpid(), 2)).start()
    with pytest.raises(KeyboardInterrupt):
        tiny.generate(prompt, **ENDLESS)
    wait_until(lambda: is_idle(tiny))
    assert len(tiny.generate("Tin", max_tokens=3, end_tokens=[]).tokens) == 3


def test_progress_goes_to_a_function_or_to_a_bar(tiny_folder, capfd, monkeypatch):
    heard = []
    ingot.load(tiny_folder, progress=heard.append).generate(["a", "b", "c"], max_tokens=2)
    assert heard[0].stage == "load"
    assert heard[-1] == ingot.Progress("batch", 3, 3)
    monkeypatch.setattr(ingot._progress, "QUIET_SECONDS", 0)
    ingot.load(tiny_folder, progress=False)
    assert capfd.readouterr() == ("", "")
    ingot.load(tiny_folder)
    assert "load:" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda model: model.chat("a", max_new_tokens=3), TypeError, "max_new_tokens.*max_tokens"),
        (lambda model: model.generate("a", tools=TOOLS), TypeError, "tools"),
        (lambda model: model.chat("a", temperature="hot"), ingot.InvalidArgumentError, "temperature"),
        (lambda model: model.chat("a", schema="{}"), TypeError, "Pydantic"),
        (lambda model: model.chat("a", top_p=7), ValueError, "top_p"),
        (lambda model: model.chat({"role": "user", "content": "a"}), TypeError, "list"),
        (lambda model: model.chat([{"content": "a"}]), ValueError, "role"),
        (lambda model: model.chat(["a", "b"], stream=True), ValueError, "batch"),
        (lambda model: model.chat("a", adapter="none"), ValueError, "none"),
        (lambda model: model.generate([[1], [10**6]]), ValueError, "index 1 of the batch"),
        (lambda model: model.generate("\ud800"), ValueError, "surrogate"),
    ],
)
def test_a_wrong_call_names_its_cause(tiny, call, kind, words):
    with pytest.raises(kind, match=words):
        call(tiny)


def test_a_wrong_model_names_its_cause(tiny_folder, tmp_path, monkeypatch):
    with pytest.raises(ingot.BadFileError, match="no such folder"):
        ingot.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="q3.*f32, bf16, q8"):
        ingot.load(tiny_folder, weights="q3")
    with pytest.raises(TypeError, match="context"):
        ingot.load(tiny_folder, context="long")
    with pytest.raises(ValueError, match="cpu:0"):
        ingot.load(tiny_folder, device="abacus")
    with pytest.raises(ingot.ContextFullError, match="16"):
        ingot.load(tiny_folder, context=16).generate([1] * 17)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ingot.NetworkError, match="nobody/nothing"):
        ingot.load("nobody/nothing")


def test_a_folder_may_have_a_name_that_is_not_utf8(tiny_folder, tmp_path):
    link = tmp_path / os.fsdecode(b"sm\xf6l")
    with pytest.raises(ingot.BadFileError, match="no such folder"):
        ingot.load(link)
    link.symlink_to(tiny_folder)
    assert ingot.load(link).info.model_type == "qwen2"


def test_the_child_of_a_fork_gets_an_error_and_can_exit(python, tiny_folder):
    code = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        model = ingot.load(sys.argv[1], progress=False)
        reply = model.generate("Tin", stream=True)
        next(reply)
        if os.fork() == 0:
            try:
                model.generate("Tin")
            except ingot.UnsupportedError as error:
                print(error)
        else:
            print(os.wait()[1])
    """
    message, status = python(code, tiny_folder).splitlines()
    assert "spawn" in message
    assert status == "0"


def test_python_exits_while_its_daemon_threads_generate_and_train(python, tiny_folder):
    code = f"""
        import threading, time
        model = ingot.load(sys.argv[1], progress=False)
        reply = model.generate("Tin", stream=True, **{ENDLESS})
        threading.Thread(target=lambda: model.generate("Lead", **{ENDLESS}), daemon=True).start()
        data = [dict(text="tin and lead " * 50)]
        threading.Thread(target=lambda: ingot.train(sys.argv[1], data, "out", steps=90_000), daemon=True).start()
        time.sleep(0.5)
        print("done")
    """
    assert python(code, tiny_folder) == "done\n"
