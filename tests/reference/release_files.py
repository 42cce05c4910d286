"""Writes the files that a release saves into FOLDER/saved. It is run once, when that release is made.

usage: release_files.py INGOT FOLDER
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from parity import load_model, logits_of
from peft import PeftModel
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, LlamaConfig

VARIANT = Path(__file__).resolve().parents[2] / "examples" / "variant"
TEMPLATE = "{% for message in messages %}{{ message.content }}|{% endfor %}{{ '>' if add_generation_prompt }}"


def save_model() -> None:
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    settings: dict[str, Any] = {"tie_word_embeddings": True, "bos_token_id": None, "eos_token_id": None}
    config = LlamaConfig(vocab_size=256, max_position_embeddings=64, initializer_range=0.3, **sizes, **settings)
    AutoModelForCausalLM.from_config(config).save_pretrained("model")
    shutil.copy(VARIANT / "model" / "tokenizer.json", "model")
    Path("model/chat_template.jinja").write_text(TEMPLATE)
    shutil.copy(VARIANT / "rhyme.txt", "text.txt")


def save_run(ingot: Path, name: str, options: list[str]) -> None:
    """Three steps, and beside them the losses of a copy that went on for three more."""
    command = [str(ingot), "train", "model", "--data", "text.txt", "--batch", "2", "--context", "8", *options]
    command += ["--learning-rate", "0.03", "--device", "cpu", "--json", "--resume"]
    subprocess.check_output([*command, "--out", name, "--steps", "3"])
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(name, copy, dirs_exist_ok=True)
        losses = json.loads(subprocess.check_output([*command, "--out", copy, "--steps", "6"]))["losses"]
    Path(f"{name}.txt").write_text("".join(f"{loss:.6f}\n" for loss in losses))


def main() -> None:
    ingot, saved = Path(sys.argv[1]).resolve(), Path(sys.argv[2]) / "saved"
    saved.mkdir()
    os.chdir(saved)
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    save_model()
    save_run(ingot, "run-1", [])
    save_run(ingot, "lora-run-1", ["--lora", "2"])
    adapter = Path("lora-run-1/adapter_config.json")
    adapter.write_text(adapter.read_text().replace(str(Path("model").resolve()), "model"))
    adapted = PeftModel.from_pretrained(load_model("model", torch.float32), "lora-run-1")
    logits = {"run-1": logits_of(load_model("run-1", torch.float32), [65]), "lora-run-1": logits_of(adapted, [65])}
    save_file(logits, "logits.safetensors")


if __name__ == "__main__":
    main()
