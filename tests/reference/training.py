"""Writes tests/data/training: PyTorch's gradients and losses for the tiny models, and adapters that peft saved."""

import json
import math
from pathlib import Path
from typing import Any

import torch
from parity import load_model
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file

MODELS = Path(__file__).parent.parent / "data" / "models"
DATA = MODELS.parent / "training"
STEPS = 20
ADAPTERS: dict[str, tuple[str, dict[str, Any]]] = {
    "llama_lora": ("llama", {"target_modules": "all-linear", "lora_alpha": 4}),
    "llama_rslora": ("llama", {"target_modules": ["q_proj", "v_proj"], "lora_alpha": 3, "use_rslora": True}),
    "gpt2_lora": ("gpt2", {"target_modules": ["c_attn", "c_fc", "c_proj"], "lora_alpha": 4, "fan_in_fan_out": True}),
    "gemma3_lora": ("gemma3_vision", {"target_modules": ["q_proj", "v_proj"], "lora_alpha": 4}),  # The images' too.
}


def fresh(name: str) -> Any:
    """In evaluation mode, which has no dropout."""
    return load_model(str(MODELS / name), torch.float32)


def loss_of(model: Any, inputs: torch.Tensor, labels: torch.Tensor) -> Any:
    return torch.nn.functional.cross_entropy(model(inputs).logits.flatten(0, 1), labels.flatten())


def gradients_of(model: Any, case: str, batch: tuple[torch.Tensor, torch.Tensor]) -> dict[str, torch.Tensor]:
    loss = loss_of(model, *batch)
    loss.backward()
    trained = {name.replace(".default", ""): p.grad for name, p in model.named_parameters() if p.requires_grad}
    return {f"{case}/{name}": value for name, value in (trained | {"loss": loss.detach()}).items()}


def share_of_rate(done: int) -> float:
    """Four steps of warm-up, then a cosine down to a tenth."""
    return (done + 1) / 4 if done < 4 else 0.1 + 0.9 * (1 + math.cos(math.pi * (done - 4) / (STEPS - 4))) / 2


def losses_of(name: str, kind: str, batch: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
    model = fresh(name)
    if kind == "adamw":
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, weight_decay=0.1)
    else:
        optimizer = torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.9, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_rate)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = loss_of(model, *(part[:, :16] for part in batch))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    return torch.tensor(losses)


def adapted(case: str) -> Any:
    name, settings = ADAPTERS[case]
    model = get_peft_model(fresh(name), LoraConfig(r=2, task_type="CAUSAL_LM", **settings)).eval()
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data.normal_(0, 0.2)
    model.save_pretrained(DATA / case)
    (DATA / case / "README.md").unlink()
    path = DATA / case / "adapter_config.json"
    config = json.loads(path.read_text())
    config |= {"base_model_name_or_path": name, "target_modules": sorted(config["target_modules"])}
    path.write_text(json.dumps(config, indent=2) + "\n")
    return model


def main() -> None:
    torch.manual_seed(1)
    inputs, labels = torch.randint(437, (2, 2, 100))
    labels[0, 3] = labels[1, 90:] = -100
    results = {"inputs": inputs.int(), "labels": labels.int()}
    for name in "gpt2", "llama":
        results |= gradients_of(fresh(name), name, (inputs, labels))
        results |= {f"{kind}/{name}": losses_of(name, kind, (inputs, labels)) for kind in ("adamw", "sgd")}
    for name in "qwen2", "qwen3", "mistral", "gemma3":
        with torch.random.fork_rng():
            results |= gradients_of(fresh(name), name, (inputs, labels))
    for case in "llama_lora", "llama_rslora", "gpt2_lora":
        model = adapted(case)
        results[f"logits/{case}"] = model(inputs[:1]).logits[0, -1].detach().clone()
        results |= gradients_of(model, case, (inputs, labels))
    results["logits/gemma3_lora"] = adapted("gemma3_lora")(inputs[:1]).logits[0, -1].detach().clone()
    save_file(results, DATA / "expected.safetensors")


if __name__ == "__main__":
    main()
