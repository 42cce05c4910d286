"""Writes tests/data/models: tiny random models saved by transformers, and what it computes with them."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
from parity import centred_error, greedy_tokens, load_model, logits_of
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM, GPT2Config, LlamaConfig

DATA = Path(__file__).parent.parent / "data" / "models"
VOCABULARY = 437  # A few more than the tiny tokenizer has.
LENGTH = 530  # Past the first run of a prompt, and several blocks of keys.
POSITIONS = [0, 1, 77, 128, 511, 529]
LONG_LENGTH = 2400  # Past the ring of a layer with a window, on every device.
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
    "qwen2": ("qwen2", {}),
    "qwen2_window": ("qwen2", {"layer_types": None, "use_sliding_window": True, "sliding_window": 50}),
    "qwen3": ("qwen3", {}),
    "mistral": ("mistral", {}),
    "mistral_layer_types": ("mistral", {"layer_types": ["full_attention", "sliding_attention"]}),
    "gemma3": ("gemma3", {}),
    "gemma3_older_keys": (
        "gemma3",
        {
            "layer_types": None,
            "sliding_window_pattern": 3,
            "rope_parameters": None,
            "rope_theta": 700.0,
            "rope_local_base_freq": 30.0,
            "rope_scaling": {"rope_type": "linear", "factor": 2.0},
        },
    ),
    "gemma3_loud_with_vision": ("gemma3_vision", {}),
}


def save_random(name: str, config: Any, dtype: torch.dtype, shard_size: str = "1GB") -> None:
    """Biases and norm weights are random too, so that dropping one shows."""
    model = AutoModelForCausalLM.from_config(config)
    for key, parameter in model.named_parameters():
        is_norm_weight = parameter.dim() == 1 and key.endswith("weight")
        parameter.normal_(1.0 if is_norm_weight and not name.startswith("gemma") else 0.0, 0.25)  # Gemma adds the 1.
        if name == "gemma3_vision" and "language_model.layers" in key and "layernorm" in key:
            parameter.add_(1).mul_(1e5)  # The real ones have activations that f16 cannot hold.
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


def save_descendants() -> None:
    sizes = {"hidden_size": 16, "intermediate_size": 21, "num_attention_heads": 4, "num_key_value_heads": 2}
    shared = SHARED | sizes | {"num_hidden_layers": 2, "max_position_embeddings": 2500, "pad_token_id": None}
    ropes = {
        "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 900.0},
        "sliding_attention": {"rope_type": "default", "rope_theta": 50.0},
    }
    gemma: dict[str, Any] = {"head_dim": 8, "sliding_window": 20, "query_pre_attn_scalar": 11, "rope_parameters": ropes}
    gemma |= {"num_hidden_layers": 3, "layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
    families: list[tuple[str, str, dict[str, Any]]] = [
        ("qwen2", "qwen2", {"tie_word_embeddings": True, "max_window_layers": 1}),
        ("qwen3", "qwen3", {"tie_word_embeddings": True, "head_dim": 6}),
        ("mistral", "mistral", {"head_dim": 8, "sliding_window": 40}),
        ("gemma3", "gemma3_text", gemma),
    ]
    for name, model_type, settings in families:
        save_random(name, AutoConfig.for_model(model_type, **shared | settings), torch.bfloat16)
    vision = {"hidden_size": 2, "intermediate_size": 2, "num_hidden_layers": 1, "num_attention_heads": 1}
    vision |= {"image_size": 2, "patch_size": 1}
    both = AutoConfig.for_model("gemma3", text_config=shared | gemma, vision_config=vision, mm_tokens_per_image=1)
    save_random("gemma3_vision", both, torch.bfloat16)


def quantized_error(model_name: str, bits: int, ids: list[int]) -> float:
    """With each row of a matrix rounded to even steps of so many bits, and each input of a product to those of 8."""

    def rounded(x: torch.Tensor, bits: int) -> torch.Tensor:
        step = x.abs().amax(-1, keepdim=True) / (2 ** (bits - 1) - 1)
        return (x / step).round() * step

    model = load_model(str(DATA / model_name), torch.float32)
    exact = logits_of(model, ids)
    for module in model.modules():
        if isinstance(module, torch.nn.Linear | torch.nn.Embedding):
            module.weight.copy_(rounded(module.weight, bits))
        if isinstance(module, torch.nn.Linear):
            module.register_forward_pre_hook(lambda _, inputs: rounded(inputs[0], 8))
    return centred_error(logits_of(model, ids), exact)


def long_logits(model_name: str, ids: list[int]) -> torch.Tensor:
    """After the same ids again and again."""
    repeated = [ids[i % len(ids)] for i in range(LONG_LENGTH)]
    return logits_of(load_model(str(DATA / model_name), torch.float32), repeated)[-1].clone()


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
    save_descendants()
    results = {name: run_case(*case, ids) for name, case in CASES.items()}
    summary = {"ids": ids, "positions": POSITIONS, "cases": {name: case for name, (case, _) in results.items()}}
    for name in "qwen2", "qwen3", "mistral", "gemma3_loud_with_vision":
        results[name][0].update({f"q{bits}_error": quantized_error(CASES[name][0], bits, ids) for bits in (8, 4)})
    (DATA / "tiny.json").write_text(json.dumps(summary) + "\n")
    long = {f"long/{name}": long_logits(name, ids) for name in ("mistral", "gemma3")}
    save_file({name: logits for name, (_, logits) in results.items()} | long, DATA / "tiny.safetensors")


if __name__ == "__main__":
    main()
