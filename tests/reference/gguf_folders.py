"""Trains each tiny GGUF model, in full and with LoRA and a merge, and loads the folders with transformers.

usage: gguf_folders.py INGOT
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from parity import centred_error, logits_of
from safetensors.torch import load_file

MODELS = Path(__file__).parents[1] / "data" / "gguf" / "models"
IDS = [5, 9, 17, 6, 30, 11, 8, 21]


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def error_of(ingot: str, folder: Path) -> float:
    """Loads it by the class that its config names, and fails if a tensor is missing or left over."""
    name = transformers.AutoConfig.from_pretrained(folder).architectures[0]
    model, faults = getattr(transformers, name).from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    if any(faults.values()):
        raise ValueError(faults)
    logits = folder / "logits"
    run(ingot, "eval", folder, "--device=cpu", "--weights=f32", "--ids", ",".join(map(str, IDS)), "--logits", logits)
    return centred_error(load_file(logits)["logits"], logits_of(model.eval(), IDS))


def main() -> None:
    ingot = sys.argv[1]
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    for file in sorted(MODELS.glob("*.gguf")):
        if file.stem in ("bert", "reranker") or ("-of-" in file.stem and "-00001-" not in file.stem):
            continue
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            (scratch / "text").write_text("tin and lead " * 20)
            train = [ingot, "train", file, "--device=cpu", "--data", scratch / "text", "--steps=1", "--context=8"]
            run(*train, "--weights=f32", "--out", scratch / "full")
            run(*train, "--lora=2", "--out", scratch / "adapter")
            run(ingot, "merge", scratch / "adapter", "--weights=f32", "--out", scratch / "merged")
            error = max(error_of(ingot, scratch / kind) for kind in ("full", "merged"))
        print(f"{file.stem}: Ingot differs by {error:.1e}")
        if not error < 1e-4:
            sys.exit("the folder does not load as it was trained")


if __name__ == "__main__":
    main()
