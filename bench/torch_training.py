"""PyTorch's side of compare_training.py: the work of examples/fashion_mnist.cpp, or that of training_step.cpp."""

import argparse
import gzip
import time
from pathlib import Path
from typing import Any

import torch
from torch import nn


def read_idx(path: Path, header: int) -> torch.Tensor:
    return torch.frombuffer(bytearray(gzip.decompress(path.read_bytes())[header:]), dtype=torch.uint8)


def take_step(optimizer: Any, loss: Any) -> float:
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return float(loss.item())


def train_mlp(folder: Path, epochs: int, compiled: bool) -> None:
    images = read_idx(folder / "train-images-idx3-ubyte.gz", 16).view(-1, 784) / 255
    labels = read_idx(folder / "train-labels-idx1-ubyte.gz", 8).long()
    model = nn.Sequential(nn.Linear(784, 256), nn.GELU(), nn.Linear(256, 128), nn.GELU(), nn.Linear(128, 10))
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3, fused=True)

    def loss_of(chosen: torch.Tensor) -> Any:
        return nn.functional.cross_entropy(model(images.index_select(0, chosen)), labels[chosen])

    forward = torch.compile(loss_of, disable=not compiled)
    for epoch in range(1, epochs + 1):
        start = time.perf_counter()
        losses = [take_step(optimizer, forward(chosen)) for chosen in torch.randperm(len(labels)).split(128)[:-1]]
        print(f"epoch {epoch}: loss {sum(losses) / len(losses)}, {time.perf_counter() - start} s")


def load_language_model(folder: Path, work: str) -> Any:
    from transformers import AutoConfig, AutoModelForCausalLM  # Here, so that it costs the MLP no memory.

    if work != "lora":
        return AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder))
    from peft import LoraConfig, get_peft_model

    base = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16)
    return get_peft_model(base, LoraConfig(r=8, lora_alpha=16, target_modules="all-linear"))


def train_language_model(folder: Path, work: str, steps: int, compiled: bool) -> None:
    model = load_language_model(folder, work).eval()  # This mode has no dropout.
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], 1e-4, fused=True)

    def loss_of(tokens: torch.Tensor) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=work != "f32"):
            logits = model(tokens[:, :-1], use_cache=False).logits
            return nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())

    forward = torch.compile(loss_of, disable=not compiled)
    for step in range(1, steps + 1):
        tokens = torch.randint(model.config.vocab_size, (4, 129 if work == "lora" else 65))
        start = time.perf_counter()
        loss = take_step(optimizer, forward(tokens))
        print(f"step {step}: loss {loss}, {time.perf_counter() - start} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", choices=["mlp", "f32", "bf16", "lora"])
    parser.add_argument("count", type=int)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--compile", action="store_true")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    if options.work == "mlp":
        train_mlp(options.folder, options.count, options.compile)
    else:
        train_language_model(options.folder, options.work, options.count, options.compile)


if __name__ == "__main__":
    main()
