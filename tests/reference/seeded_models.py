"""Models whose weights are a function of their names, so that only the names need keeping.

tests/support/seeded_models.cpp computes the same weights.
"""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file

# By how a tensor's name ends. The recurrent layers forget slowly, so that their state matters. Queries are small, as
# are all matrices but the embeddings: with sharper attention, even PyTorch's gradients in f32 err by more than 1e-4.
MEANS = {"A_log": -3.0, "q_norm.weight": -0.75, "scale": 1.0, "layer_scalar": 1.0}
MEANS |= dict.fromkeys(["orm.weight", "orm_1.weight", "orm_2.weight"], 1.0)
ADDING_ONE = {"layernorm.weight": -1.0, "k_norm.weight": -1.0, "linear_attn.norm.weight": -0.75}


def means_of(config: dict[str, Any]) -> dict[str, float]:
    """Those that count beside MEANS. Qwen3.5 adds 1 to the weights of most norms."""
    return ADDING_ONE if config["model_type"].startswith("qwen3_5") else {}


def noise(name: str, count: int) -> torch.Tensor:
    """Bell-shaped, as real weights are, with a variance of 1/12: sums of four bytes from SplitMix64."""
    bits = (np.arange(count, dtype=np.uint64) + np.uint64(zlib.crc32(name.encode()) << 32)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    sums = sum((bits >> np.uint64(shift)) & np.uint64(0xFF) for shift in (32, 40, 48, 56))
    return (torch.from_numpy(np.float32(sums)) - 510) / 512


def write_weights(folder: Path, shapes: dict[str, list[int]], means: dict[str, float]) -> None:
    tensors = {}
    for name, shape in shapes.items():
        mean = sum(mean for end, mean in (MEANS | means).items() if name.endswith(end))
        scale = 0.5 if len(shape) > 1 and "embed" not in name else 1.0
        tensors[name] = mean + scale * noise(name, int(np.prod(shape))).reshape(shape)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})


def class_of(config: dict[str, Any]) -> Any:
    if "architectures" in config:
        return transformers.AutoModelForSequenceClassification
    if config["model_type"] in ("bert", "xlm-roberta"):
        return transformers.AutoModel
    return transformers.AutoModelForImageTextToText if "text_config" in config else transformers.AutoModelForCausalLM


def write_model(folder: Path, config: dict[str, Any], *, stacked: bool = False) -> dict[str, list[int]]:
    """Returns the tensors' shapes. Unless `stacked`, the experts are stored as the family's first files had them."""
    (folder / "config.json").write_text(json.dumps(config))
    model = class_of(config).from_config(transformers.AutoConfig.from_pretrained(folder))
    model.save_pretrained(folder / "saved", save_original_format=not stacked)
    shapes = {name: list(x.shape) for name, x in sorted(load_file(folder / "saved" / "model.safetensors").items())}
    write_weights(folder, shapes, means_of(config))
    return shapes


def grouped(shapes: dict[str, list[int]]) -> dict[str, Any]:
    """As a tree of the names' parts, in which parts with equal contents share a key: "0,1,2"."""
    if "" in shapes:
        return {"": shapes[""]}
    by_contents: dict[str, list[str]] = {}
    for part in sorted({name.partition(".")[0] for name in shapes}):
        inner = grouped({n.partition(".")[2]: s for n, s in shapes.items() if n.partition(".")[0] == part})
        by_contents.setdefault(json.dumps(inner.get("", inner)), []).append(part)
    return {",".join(parts): json.loads(contents) for contents, parts in by_contents.items()}
