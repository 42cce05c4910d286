"""Writes tests/data/models: tiny random models saved by transformers, and what it computes with them."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
from parity import centred_error, greedy_tokens, load_model, logits_of
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig

DATA = Path(__file__).parent.parent / "data" / "models"
VOCABULARY = 437  # A few more than the tiny tokenizer has.
LENGTH = 530  # Past the first run of a prompt, and several blocks of keys.
POSITIONS = [0, 1, 77, 128, 511, 529]
SHARED: dict[str, Any] = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 1}
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}

# A case is a saved model and changes to its config.json, in which None removes a key.
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "llama": ("llama", {}),
    "llama_sharded_f16_untied": ("llama_sharded", {}),
    "llama_plain_rope": ("llama", {"rope_parameters": None, "rope_theta": 500.0}),
    "llama_linear_rope": ("llama", {"rope_parameters": None, "rope_scaling": {"type": "linear", "factor": 4}}),
    "llama_older_rope_keys": (
        "llama",
        {"rope_parameters": None, "rope_theta": 300, "rope_scaling": {"rope_type": "llama3", **LLAMA3}},
    ),
    "llama_geglu": ("llama", {"hidden_act": "gelu", "rms_norm_eps": 0.01}),
    "llama_tied_with_stored_head": ("llama_sharded", {"tie_word_embeddings": True}),
    "gpt2": ("gpt2", {}),
    "gpt2_scaled_by_layer": ("gpt2", {"scale_attn_by_inverse_layer_idx": True, "activation_function": "gelu"}),
    "gpt2_unscaled": ("gpt2", {"scale_attn_weights": False, "layer_norm_epsilon": 0.01}),
}


def save_random(name: str, config: Any, dtype: torch.dtype, shard_size: str = "1GB") -> None:
    """Biases and norm weights are random too, so that dropping one shows."""
    model = AutoModelForCausalLM.from_config(config)
    for key, parameter in model.named_parameters():
        is_norm_weight = parameter.dim() == 1 and key.endswith("weight")
        parameter.normal_(1.0 if is_norm_weight else 0.0, 0.25)
    model.to(dtype).save_pretrained(DATA / name, max_shard_size=shard_size)


def save_models() -> None:
    llama = {"hidden_size": 24, "intermediate_size": 37, "num_hidden_layers": 2, "max_position_embeddings": 600}
    with_everything = LlamaConfig(
        **SHARED,
        **llama,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=10,
        attention_bias=True,
        mlp_bias=True,
        tie_word_embeddings=True,
        rope_parameters={"rope_type": "llama3", "rope_theta": 300.0, **LLAMA3},
    )
    save_random("llama", with_everything, torch.bfloat16)
    save_random("llama_sharded", LlamaConfig(**SHARED, **llama, num_attention_heads=3), torch.float16, "30KB")
    save_random("gpt2", GPT2Config(**SHARED, n_embd=15, n_head=3, n_layer=2, n_positions=600), torch.float32)


def run_case(model_name: str, changes: dict[str, Any], ids: list[int]) -> tuple[dict[str, Any], torch.Tensor]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(DATA / model_name, folder, dirs_exist_ok=True)
        path = Path(folder) / "config.json"
        config = json.loads(path.read_text()) | changes
        path.write_text(json.dumps({key: value for key, value in config.items() if value is not None}))
        model = load_model(folder, torch.float32)
        logits = logits_of(model, ids)
        rounded = logits_of(load_model(folder, torch.bfloat16), ids)
    loss = torch.nn.functional.cross_entropy(logits[:-1].double(), torch.tensor(ids[1:]))
    case = {
        "model": model_name,
        "changes": changes,
        "bf16_error": centred_error(rounded[POSITIONS], logits[POSITIONS]),
        "perplexity": loss.exp().item(),
        "greedy": greedy_tokens(model, ids[:5], 24),
    }
    return case, logits[POSITIONS]


def main() -> None:
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    save_models()
    ids = torch.randint(VOCABULARY, (LENGTH,)).tolist()
    results = {name: run_case(*case, ids) for name, case in CASES.items()}
    summary = {"ids": ids, "positions": POSITIONS, "cases": {name: case for name, (case, _) in results.items()}}
    (DATA / "tiny.json").write_text(json.dumps(summary) + "\n")
    save_file({name: logits for name, (_, logits) in results.items()}, DATA / "tiny.safetensors")


if __name__ == "__main__":
    main()
