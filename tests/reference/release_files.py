"""Adds the runs of one format version to tests/compatibility/saved, with an INGOT that writes that version.

usage: release_files.py INGOT VERSION

What is already there stays as it is.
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
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, LlamaConfig

VARIANT = Path(__file__).resolve().parents[2] / "examples" / "variant"
SAVED = Path(__file__).resolve().parents[1] / "compatibility" / "saved"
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
    command = [str(ingot), "train", "model", "--batch", "2", *options]
    command += ["--learning-rate", "0.03", "--device", "cpu", "--json", "--resume"]
    subprocess.check_output([*command, "--out", name, "--steps", "3"])
    with safe_open(f"{name}/checkpoint.safetensors", "pt") as checkpoint:
        if not name.endswith("-" + checkpoint.metadata()["ingot_checkpoint"]):
            sys.exit(f"{ingot} has written another version into {name}")
    with tempfile.TemporaryDirectory() as copy:
        shutil.copytree(name, copy, dirs_exist_ok=True)
        losses = json.loads(subprocess.check_output([*command, "--out", copy, "--steps", "6"]))["losses"]
    Path(f"{name}.txt").write_text("".join(f"{loss:.6f}\n" for loss in losses))


def save_logits(name: str) -> None:
    adapter = Path(name) / "adapter_config.json"
    if adapter.exists():
        adapter.write_text(adapter.read_text().replace(str(Path("model").resolve()), "model"))
        model = PeftModel.from_pretrained(load_model("model", torch.float32), name)
    else:
        model = load_model(name, torch.float32)
    earlier = load_file("logits.safetensors") if Path("logits.safetensors").exists() else {}
    save_file({**earlier, name: logits_of(model, [65])}, "logits.safetensors")


def main() -> None:
    ingot, version = Path(sys.argv[1]).resolve(), sys.argv[2]
    os.chdir(SAVED)
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    if not Path("model").exists():
        save_model()
    text = ["--data", "text.txt", "--context", "8"]
    runs = {f"run-{version}": text, f"lora-run-{version}": [*text, "--lora", "2"]}
    if version == "1":  # Its writer dropped blank lines.
        verses = Path("text.txt").read_text().splitlines(keepends=True)[:14]
        Path("paragraphs.txt").write_text("\n\n".join(verses))
        runs["paragraphs-run-1"] = ["--data", "paragraphs.txt"]
    for name, options in runs.items():
        if not Path(name).exists():
            save_run(ingot, name, options)
            save_logits(name)


if __name__ == "__main__":
    main()
