"""The engine and the families, against the same program on the CPU, which the tests hold to transformers."""

import json
import random
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from accuracy import F32_LIMIT, error_row
from safetensors.torch import save_file
from setting import PACK, Row, Setting, attempt

FAMILIES = ["granitemoe", "qwen3_5_text", "qwen3_moe", "mixtral", "qwen3_5_moe_text", "gemma4_text", "gpt_oss", "lfm2"]
FAMILIES += ["phi3", "smollm3", "ministral3"]


def shapes_of(tree: Any, scope: str = "") -> Iterator[tuple[str, list[int]]]:
    """A key may stand for several names, with commas between them."""
    if isinstance(tree, list):
        yield scope[1:], tree
        return
    for names, inner in tree.items():
        for name in names.split(","):
            yield from shapes_of(inner, f"{scope}.{name}")


def family_model(setting: Setting, name: str) -> Path:
    recorded = json.loads((PACK / "models" / "families.json").read_text())
    case = recorded["cases"][name]
    numbers = torch.Generator().manual_seed(1)
    tensors = {}
    for key, shape in shapes_of(case["tensors"]):
        mean = sum(value for end, value in (case["means"] | recorded["means"]).items() if key.endswith(end))
        tensors[key] = mean + 0.15 * torch.randn(shape, generator=numbers)
    folder = setting.scratch / f"family-{name}"
    folder.mkdir()
    save_file(tensors, folder / "model.safetensors")
    shutil.copy(PACK / "tokenizer.json", folder)
    (folder / "config.json").write_text(json.dumps(case["config"]))
    return folder


def write_requests(setting: Setting) -> Path:
    """They share prefixes, and two tokens to choose from make their replies repeat themselves."""
    numbers = random.Random(3)
    start = numbers.choices(range(2, 400), k=9 if setting.is_rehearsal else 150)
    options = {"max_tokens": 24, "allowed_tokens": [5, 6], "temperature": 0, "logprobs": 0}
    prompts = [[*start[: numbers.randrange(len(start))], 7 + i] for i in range(2 if setting.is_rehearsal else 12)]
    file = setting.scratch / "requests.jsonl"
    file.write_text("".join(json.dumps({"tokens": prompt} | options) + "\n" for prompt in prompts))
    return file


def check_family(setting: Setting, name: str, requests: Path) -> Iterator[Row]:
    batch = ["batch", family_model(setting, name), "--input", requests, "--weights", "f32"]

    def logprobs(*words: object, **where: str) -> torch.Tensor:
        lines = setting.ingot(*batch, *words, **where)
        return torch.tensor([value for line in lines for value in line["logprobs"]], dtype=torch.float64)

    expected = logprobs(device="cpu")
    error = float((logprobs() - expected).norm() / expected.norm())
    yield error_row(f"a batch of {name}, log-probabilities", error, F32_LIMIT)
    alone = logprobs("--parallel", 1, "--draft", "off", path="invariant")
    same = torch.equal(alone, logprobs("--draft", "lookup", "--step-tokens", 48, path="invariant"))
    yield Row(f"the same, alone and batched with drafts, {name}", "equal" if same else "not equal", "equal", same)


def families(setting: Setting) -> Iterator[Row]:
    requests = write_requests(setting)
    names = FAMILIES[:2] if setting.is_rehearsal else FAMILIES
    with ThreadPoolExecutor(4) as pool:
        for rows in [pool.submit(list, attempt(name, check_family(setting, name, requests))) for name in names]:
            yield from rows.result()
