"""Writes tests/data/models/batched.json: what transformers gives for several prompts, each by itself.

It also writes tests/data/models/hybrid, a random model of examples/hybrid, whose recurrence is that of transformers'
Qwen3-Next.
"""

import inspect
import json
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from parity import load_model, logits_of
from safetensors.torch import save_file
from torch.nn import functional
from transformers import RepetitionPenaltyLogitsProcessor
from transformers.models.qwen3_next import modeling_qwen3_next

DATA = Path(__file__).parent.parent / "data" / "models"
FAMILIES = "gpt2", "llama", "qwen2", "qwen3", "mistral", "gemma3"
VOCABULARY, WIDTH, HEADS, WINDOW = 437, 16, 2, 20
NEW_TOKENS = 8
REQUESTS: list[dict[str, Any]] = [
    {"presence_penalty": -3.0},
    {"frequency_penalty": -2.0, "presence_penalty": 0.5},
    {"frequency_penalty": 0.4, "repetition_penalty": 1.3, "logit_bias": {"9": 6.0, "300": 4.5}},
    {"frequency_penalty": 0.5, "allowed_tokens": [3, 31, 32, 436]},
]

Logits = Callable[[list[int]], torch.Tensor]


def save_hybrid() -> dict[str, torch.Tensor]:
    shapes = {"embedding.weight": [VOCABULARY, WIDTH], "delta.taps": [3 * WIDTH, 4]}
    for name, rows in {"in": 3 * WIDTH, "decay": HEADS, "rate": HEADS, "out": WIDTH}.items():
        shapes |= {f"delta.{name}.weight": [rows, WIDTH], f"delta.{name}.bias": [rows]}
    shapes |= {f"attention.{name}_proj.weight": [WIDTH, WIDTH] for name in "qkvo"}
    shapes |= {f"{name}.weight": [WIDTH] for name in ("delta_norm", "attention_norm", "norm")}
    weights = {name: (torch.randn(shape) * 0.5).bfloat16() for name, shape in shapes.items()}
    sizes = {"vocab_size": VOCABULARY, "hidden_size": WIDTH, "num_attention_heads": HEADS, "sliding_window": WINDOW}
    (DATA / "hybrid").mkdir(exist_ok=True)
    save_file(weights, DATA / "hybrid" / "model.safetensors")
    config = {"model_type": "hybrid", "max_position_embeddings": 600, **sizes}
    (DATA / "hybrid" / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    return {name: weight.float() for name, weight in weights.items()}


def hybrid_logits(weights: dict[str, torch.Tensor], ids: list[int]) -> torch.Tensor:
    def linear(name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights.get(f"{name}.bias"))

    def norm(name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(x, [WIDTH], weights[f"{name}.weight"], 1e-5)

    x = weights["embedding.weight"][ids]
    normed = norm("delta_norm", x)
    taps = weights["delta.taps"].unsqueeze(1)
    mixed = functional.conv1d(linear("delta.in", normed).T, taps, padding=3, groups=3 * WIDTH)[:, : len(ids)].T
    queries, keys, values = functional.silu(mixed).reshape(1, len(ids), 3, HEADS, -1).unbind(2)
    recalled, _ = inspect.unwrap(modeling_qwen3_next.torch_recurrent_gated_delta_rule)(
        queries,
        keys,
        values,
        g=functional.logsigmoid(linear("delta.decay", normed) + 3)[None],
        beta=linear("delta.rate", normed).sigmoid()[None],
        initial_state=None,
        output_final_state=False,
        use_qk_l2norm_in_kernel=True,
    )
    x = x + linear("delta.out", recalled.reshape(x.shape) * (WIDTH / HEADS) ** 0.5)  # It scales the queries.

    normed = norm("attention_norm", x)
    heads = [linear(f"attention.{name}_proj", normed).reshape(len(ids), HEADS, -1).transpose(0, 1) for name in "qkv"]
    is_seen = torch.ones(len(ids), len(ids), dtype=torch.bool).tril().triu(1 - WINDOW)
    attended = functional.scaled_dot_product_attention(heads[0], heads[1], heads[2], is_seen)
    return linear("embedding", norm("norm", x + linear("attention.o_proj", attended.transpose(0, 1).reshape(x.shape))))


def greedy(logits: Logits, prompt: list[int], request: dict[str, Any], count: int) -> list[int]:
    """Presence and frequency are as OpenAI defines them."""
    ids = list(prompt)
    for _ in range(count):
        scores = logits(ids)[-1].clone()
        if penalty := request.get("repetition_penalty"):
            processor: Any = RepetitionPenaltyLogitsProcessor(penalty)
            scores = processor(torch.tensor([ids]), scores[None])[0]
        for token, times in Counter(ids[len(prompt) :]).items():
            scores[token] -= times * request.get("frequency_penalty", 0) + request.get("presence_penalty", 0)
        for digits, bias in request.get("logit_bias", {}).items():
            scores[int(digits)] += bias
        allowed = request.get("allowed_tokens", list(range(VOCABULARY)))
        ids.append(allowed[int(scores[allowed].argmax())])
    return ids[len(prompt) :]


def logprobs(logits: Logits, ids: list[int]) -> list[float]:
    """Of each token but the first."""
    rows = logits(ids).double().log_softmax(-1)
    return [round(float(row[token]), 5) for row, token in zip(rows, ids[1:], strict=False)]


def results(logits: Logits, prompts: list[list[int]]) -> dict[str, Any]:
    replies = [greedy(logits, prompt, {}, NEW_TOKENS) for prompt in prompts]
    return {
        "tokens": replies,
        "logprobs": [
            logprobs(logits, prompt + reply)[-NEW_TOKENS:] for prompt, reply in zip(prompts, replies, strict=True)
        ],
        "prompt_logprobs": logprobs(logits, prompts[0]),
    }


def main() -> None:
    torch.manual_seed(3)
    torch.set_grad_enabled(False)
    ids = torch.randint(VOCABULARY, (140,)).tolist()
    prompts = [ids[100:106], ids[:70], ids[110:111], ids[:66] + ids[120:123], ids[:9] + ids[130:137]]
    models: dict[str, Logits] = {
        name: partial(logits_of, load_model(str(DATA / name), torch.float32)) for name in FAMILIES
    }
    models["hybrid"] = partial(hybrid_logits, save_hybrid())
    penalties = [
        {
            "request": {"tokens": prompts[0], "max_tokens": 24} | request,
            "tokens": greedy(models["llama"], prompts[0], request, 24),
        }
        for request in REQUESTS
    ]
    plain = greedy(models["llama"], prompts[0], {}, 24)
    assert all(entry["tokens"] != plain for entry in penalties), "a penalty changes nothing, and so is not tested"
    summary = {
        "prompts": prompts,
        "penalties": penalties,
        "models": {name: results(logits, prompts) for name, logits in models.items()},
    }
    (DATA / "batched.json").write_text(json.dumps(summary) + "\n")


if __name__ == "__main__":
    main()
