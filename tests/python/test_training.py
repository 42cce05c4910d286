import json
import os
import shutil
import subprocess
import sys

import pytest
from serving import DATA

import ingot

CHATS = DATA / "training" / "chats"
EXPECTED = json.loads((CHATS / "expected.json").read_text())
RECORDS = [json.loads(line) for line in (CHATS / "trained.jsonl").read_text().splitlines()]
OF_PEFT = {
    "eval": CHATS / "held_out.jsonl",
    "weights": "f32",
    "learning_rate": 0.01,
    "warmup_steps": 4,
    "device": "cpu",
}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    shutil.copytree(DATA / "models" / "qwen2", folder, dirs_exist_ok=True)
    shutil.copytree(DATA / "tokenizers" / "qwen", folder, dirs_exist_ok=True)
    for file in (folder / "config.json", folder / "generation_config.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"eos_token_id": 361}))
    return folder


def test_records_train_with_the_losses_of_peft(base, tmp_path):
    heard = []
    result = ingot.train(CHATS, iter(RECORDS), tmp_path / "out", base=base, steps=20, on_step=heard.append, **OF_PEFT)
    assert [step.loss for step in result.steps] == pytest.approx(EXPECTED["losses"], abs=1e-3)
    assert result.held_out_loss == pytest.approx(EXPECTED["held_out_loss"], abs=1e-3)
    assert heard[1:] == result.steps
    assert heard[0].held_out_loss == result.first_held_out_loss


def test_ctrl_c_saves_a_run_that_then_resumes(base, tmp_path):
    heard = []

    def interrupt(step):
        heard.append(step.step)
        if step.step == 3:
            os.kill(os.getpid(), 2)

    def stop(step):
        raise LookupError(step.step)

    options = {"base": base, "steps": 90_000, "save_every": 90_000, "resume": True, **OF_PEFT, "learning_rate": 1e-4}
    with pytest.raises(KeyboardInterrupt):
        ingot.train(CHATS, RECORDS, tmp_path / "out", on_step=interrupt, **options)
    with pytest.raises(LookupError) as stopped:
        ingot.train(CHATS, RECORDS, tmp_path / "out", on_step=stop, **options)
    assert stopped.value.args[0] == heard[-1] == 3


def test_a_run_that_is_stopped_and_cannot_be_saved_says_so(base, tmp_path):
    def stop(step):
        if step.step == 8:
            raise LookupError

    with pytest.raises(ingot.DivergedError, match="Nothing was saved") as failure:
        ingot.train(base, [{"text": "tin and lead " * 50}], tmp_path / "out", steps=99, learning_rate=5, on_step=stop)
    assert isinstance(failure.value.__context__, LookupError)


def test_activations_are_computed_again_when_they_would_not_fit(base, tmp_path):
    shutil.copytree(base, tmp_path / "deep", ignore=shutil.ignore_patterns("*.safetensors"))
    sizes = {"num_hidden_layers": 48, "intermediate_size": 2048, "layer_types": None}
    (tmp_path / "deep/config.json").write_text(json.dumps(json.loads((base / "config.json").read_text()) | sizes))
    program = """if True:
        import resource, sys
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        import ingot
        options = {"steps": 1, "batch": 32, "context": 32, "device": "cpu", "recompute": eval(sys.argv[1])}
        ingot.train("deep", [{"text": "tin and lead " * 50}], sys.argv[1], **options)"""
    kept, usual = (
        subprocess.run([sys.executable, "-c", program, own], cwd=tmp_path, capture_output=True, text=True, check=False)
        for own in ("False", "None")
    )
    assert "OutOfMemoryError" in kept.stderr
    assert usual.returncode == 0, usual.stderr


def test_a_tilde_stands_for_the_home_folder(base, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copy(CHATS / "trained.jsonl", tmp_path)
    ingot.train(CHATS, "~/trained.jsonl", "~/adapter", base=base, steps=1, eval=RECORDS)
    ingot.merge("~/adapter", "~/merged")
    ingot.quantize("~/merged", "~/small", calibration=False)
    assert ingot.load("~/small").info.parameters == ingot.load(tmp_path / "merged").info.parameters


def test_an_adapter_gives_one_reply_loaded_named_merged_and_quantized(base, tmp_path):
    ingot.train(CHATS, RECORDS, tmp_path / "adapter", base=base, steps=5, **OF_PEFT)
    ingot.merge(tmp_path / "adapter", tmp_path / "merged", weights="f32")
    saved = ingot.quantize(tmp_path / "merged", tmp_path / "small", weights="q8", calibration=False)

    def scores(model, **options):
        return [
            each.logprob
            for each in model.generate("Tin is soft", max_tokens=1, prompt_logprobs=0, **options).prompt_logprobs
        ]

    named = ingot.load(base, weights="f32", adapters={"mine": tmp_path / "adapter"})
    expected = scores(ingot.load(tmp_path / "adapter", weights="f32"))
    assert scores(named) != pytest.approx(expected, abs=0.01)
    assert scores(named, adapter="mine") == pytest.approx(expected, abs=1e-4)
    assert scores(ingot.load(tmp_path / "merged")) == pytest.approx(expected, abs=1e-4)
    assert scores(ingot.load(tmp_path / "small")) == scores(ingot.load(tmp_path / "merged", weights="q8"))
    assert saved.size == sum(file.stat().st_size for file in (tmp_path / "small").glob("*.safetensors"))


def test_a_named_adapter_applies_to_a_quantized_base_only_on_request(base, tmp_path):
    ingot.train(CHATS, RECORDS, tmp_path / "adapter", base=base, steps=1, **OF_PEFT | {"warmup_steps": 1})
    ingot.quantize(base, tmp_path / "q8", weights="q8", calibration=False)
    adapters = {"mine": tmp_path / "adapter"}
    with pytest.raises(ingot.BadFileError, match="any_base"):
        ingot.load(tmp_path / "q8", adapters=adapters)
    model = ingot.load(tmp_path / "q8", adapters=adapters, any_base=True)
    plain, tuned = (model.generate("a", max_tokens=1, seed=1, logprobs=1, adapter=name) for name in (None, "mine"))
    assert plain.logprobs != tuned.logprobs


def test_quantizing_calibrates_on_records(base, tmp_path):
    stages = set()
    texts = [{"text": line} for line in (DATA / "models" / "prose.txt").read_text().splitlines() if line]
    result = ingot.quantize(
        base, tmp_path / "q4", calibration=texts, calibration_tokens=512, progress=lambda now: stages.add(now.stage)
    )
    assert {"weigh", "round"} <= stages
    assert "sample" not in stages
    assert result.kl > 0


def test_wrong_data_names_its_record(base, tmp_path):
    with pytest.raises(ingot.BadFileError, match="data.jsonl.*line 2"):
        ingot.train(base, [{"text": "tin"}, {"txet": "lead"}], tmp_path / "out")
    with pytest.raises(TypeError, match="holds a str"):
        ingot.train(base, ["tin"], tmp_path / "out")
    with pytest.raises(TypeError, match="epochs"):
        ingot.train(base, RECORDS, tmp_path / "out", epochs=2)
    with pytest.raises(TypeError, match="steps"):
        ingot.train(base, RECORDS, tmp_path / "out", steps=1.5)
    with pytest.raises(ValueError, match="no adapter"):
        ingot.merge(base, tmp_path / "out")


def test_a_warning_is_one_of_pythons(base, tmp_path):
    long = {"prompt": "tin " * 400, "completion": "yes"}
    with pytest.warns(ingot.IngotWarning, match="1 "):
        ingot.train(
            CHATS, [*RECORDS, long], tmp_path / "out", base=base, steps=1, context=400, too_long="drop", eval=RECORDS
        )
