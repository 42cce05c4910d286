"""Writes tests/data/models/real.*: what transformers computes with real models, for a sample of the vocabulary.

Given the path of the `ingot` program, it writes nothing, and compares the two on every logit of a longer text.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from parity import centred_error, greedy_tokens, load_model, logits_of, median_error
from safetensors.torch import load_file, save_file
from transformers import PreTrainedTokenizerFast

ROOT = Path(__file__).parent.parent.parent
DATA = ROOT / "tests" / "data" / "models"
MODELS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "ibm-granite/granite-3.1-1b-a400m-instruct"]
PROMPT = "Iron melts at 1538 °C. To cast an ingot, the smith first heats the mould, and then"
TOKEN_STEP = 101


def encode(name: str, text: str) -> list[int]:
    """By tokenizer.json as it stands; AutoTokenizer would rebuild parts of it."""
    return list(PreTrainedTokenizerFast.from_pretrained(name)(text).input_ids)


def write_references() -> None:
    cases, tensors = {}, {}
    for name in MODELS:
        ids = encode(name, PROMPT)
        model = load_model(name, torch.float32)
        tensors[name] = logits_of(model, ids)[:, ::TOKEN_STEP].contiguous()
        rounded = logits_of(load_model(name, torch.bfloat16), ids)[:, ::TOKEN_STEP]
        error = centred_error(rounded, tensors[name])
        cases[name] = {"ids": ids, "bf16_error": error, "greedy": greedy_tokens(model, ids, 64)}
    (DATA / "real.json").write_text(json.dumps({"prompt": PROMPT, "token_step": TOKEN_STEP, "cases": cases}) + "\n")
    save_file(tensors, DATA / "real.safetensors")


def ingot_logits(ingot: str, name: str, ids: list[int], weights: str) -> torch.Tensor:
    with tempfile.TemporaryDirectory() as folder:
        out = f"{folder}/logits.safetensors"
        command = [ingot, "eval", name, "--ids", ",".join(map(str, ids)), "--weights", weights, "--logits", out]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return load_file(out)["logits"].clone()


def compare(ingot: str) -> None:
    for name in MODELS:
        ids = encode(name, (ROOT / "LICENSE").read_text() + (DATA / "prose.txt").read_text())[:1000]
        expected = logits_of(load_model(name, torch.float32), ids)
        theirs = centred_error(logits_of(load_model(name, torch.bfloat16), ids), expected)
        print(f"{name}, {len(ids)} tokens: transformers in bf16 {theirs:.1e}")
        for weights in "f32", "bf16":
            ours = ingot_logits(ingot, name, ids, weights)
            print(f"  {weights} {centred_error(ours, expected):.1e}, at the median {median_error(ours, expected):.1e}")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    if len(sys.argv) > 1:
        compare(sys.argv[1])
    else:
        write_references()
