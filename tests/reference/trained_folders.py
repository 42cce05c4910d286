"""Trains a model in full and with LoRA, and compares Ingot's logits of each result with those of transformers and peft.

The adapter is also merged, and that folder loaded with transformers.

usage: trained_folders.py INGOT MODEL TEXT
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from parity import centred_error, load_model, logits_of
from peft import AutoPeftModelForCausalLM
from safetensors.torch import load_file
from transformers import AutoTokenizer


def main() -> None:
    ingot, model, text = sys.argv[1:]
    torch.set_grad_enabled(False)
    for kind, options in {"full": [], "LoRA": ["--lora", "8", "--learning-rate", "3e-3"]}.items():
        with tempfile.TemporaryDirectory() as scratch:
            out, logits = f"{scratch}/out", f"{scratch}/logits.safetensors"
            train = ["train", model, "--data", text, "--out", out, "--steps", "8", "--context", "64"]
            subprocess.run([ingot, *train, *options], check=True)
            ids = AutoTokenizer.from_pretrained(out)(Path(text).read_text()[:300]).input_ids
            evaluate = ["eval", out, "--weights", "f32", "--ids", ",".join(map(str, ids)), "--logits", logits]
            subprocess.run([ingot, *evaluate], check=True)
            if options:
                trained = AutoPeftModelForCausalLM.from_pretrained(out, dtype=torch.float32).eval()
            else:
                trained = load_model(out, torch.float32)
            expected = logits_of(trained, ids)
            error = centred_error(load_file(logits)["logits"], expected)
            if options:
                subprocess.run([ingot, "merge", out, "--weights", "f32", "--out", f"{scratch}/merged"], check=True)
                merged = load_model(f"{scratch}/merged", torch.float32)
                error = max(error, centred_error(logits_of(merged, ids), expected))
            change = centred_error(logits_of(load_model(model, torch.float32), ids), expected)
        print(f"{kind}: training moved the logits by {change:.1e}; Ingot differs by {error:.1e}")
        if not error < 1e-4 < change / 10:
            sys.exit(f"{kind}: the result does not load as it was trained")


if __name__ == "__main__":
    main()
