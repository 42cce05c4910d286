"""Writes tests/data/training/adapter_targets.json: the layers of the tiny Llama that peft adapts under some configs."""

import json
from pathlib import Path
from typing import Any

import torch
from parity import load_model
from peft import LoraConfig, get_peft_model

DATA = Path(__file__).resolve().parents[1] / "data"
ALL = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]

# Each has the key that leaves out the first of the other layers.
CASES: list[tuple[str, dict[str, Any]]] = [
    ("target_modules", {"target_modules": ["q_proj", "mlp.up_proj", "proj"]}),
    ("target_modules", {"target_modules": r".*\.1\.self_attn\.[qv]_proj|down_proj"}),
    ("exclude_modules", {"target_modules": ALL, "exclude_modules": ["0.mlp.up_proj", "k_proj"]}),
    ("exclude_modules", {"target_modules": ALL, "exclude_modules": r".*mlp.*"}),
    ("layers_to_transform", {"target_modules": ALL, "layers_to_transform": 0}),
    ("layers_to_transform", {"target_modules": ALL, "layers_to_transform": [1], "layers_pattern": ["h", "layers"]}),
    ("layers_to_transform", {"target_modules": [*ALL, "model.layers.0.mlp.up_proj"], "layers_to_transform": [1]}),
]


def main() -> None:
    lines = []
    for key, config in CASES:
        model = get_peft_model(load_model(str(DATA / "models" / "llama"), torch.float32), LoraConfig(**config))
        lines.append(json.dumps({"key": key, "config": config, "modules": model.base_model.targeted_module_names}))
    (DATA / "training" / "adapter_targets.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
