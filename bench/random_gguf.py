"""A Llama or a Qwen3.5 of any shape with random bf16 weights, in the file format of llama.cpp."""

from pathlib import Path
from typing import Any

import gguf
import numpy as np


def describe(writer: Any, config: dict[str, Any], head_size: int) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_BF16)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(int(head_size * config.get("partial_rotary_factor", 1)))
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def describe_delta_net(writer: Any, config: dict[str, Any]) -> None:
    writer.add_rope_dimension_sections([11, 11, 10, 0])
    writer.add_full_attention_interval(config["full_attention_interval"])
    writer.add_ssm_conv_kernel(config["linear_conv_kernel_dim"])
    writer.add_ssm_state_size(config["linear_key_head_dim"])
    writer.add_ssm_group_count(config["linear_num_key_heads"])
    writer.add_ssm_time_step_rank(config["linear_num_value_heads"])
    writer.add_ssm_inner_size(config["linear_num_value_heads"] * config["linear_value_head_dim"])


def mixer_shapes(config: dict[str, Any], head_size: int, layer: int) -> dict[str, tuple[int, ...]]:
    """Of a layer's attention, or of the Gated DeltaNet in its place, with the norm that follows."""
    width = config["hidden_size"]
    queries, keys = (head_size * config[heads] for heads in ("num_attention_heads", "num_key_value_heads"))
    shapes: dict[str, tuple[int, ...]] = {"attn_q": (queries, width), "attn_output": (width, queries)}
    shapes |= {"attn_k": (keys, width), "attn_v": (keys, width)}
    if config["model_type"] == "llama":
        return shapes | {"ffn_norm": (width,)}
    shapes |= {"attn_q": (2 * queries, width), "attn_q_norm": (head_size,), "attn_k_norm": (head_size,)}
    if (layer + 1) % config["full_attention_interval"]:
        heads, size = config["linear_num_value_heads"], config["linear_value_head_dim"]
        channels = 2 * config["linear_num_key_heads"] * config["linear_key_head_dim"] + heads * size
        shapes = {"attn_qkv": (channels, width), "attn_gate": (heads * size, width), "ssm_out": (width, heads * size)}
        shapes |= {"ssm_alpha": (heads, width), "ssm_beta": (heads, width), "ssm_norm": (size,)}
        shapes |= {"ssm_conv1d": (channels, config["linear_conv_kernel_dim"]), "ssm_a": (heads,), "ssm_dt": (heads,)}
    return shapes | {"post_attention_norm": (width,)}


def write_random_gguf(config: dict[str, Any], path: Path) -> None:
    width, hidden = config["hidden_size"], config["intermediate_size"]
    head_size = config.get("head_dim", width // config["num_attention_heads"])
    writer = gguf.GGUFWriter(path, {"llama": "llama", "qwen3_5_text": "qwen35"}[config["model_type"]])
    describe(writer, config, head_size)
    if config["model_type"] != "llama":
        describe_delta_net(writer, config)
    random = np.random.default_rng(0)

    def add(name: str, shape: tuple[int, ...]) -> None:
        kind = name.rpartition(".")[2]
        name += {"ssm_a": "", "ssm_dt": ".bias"}.get(kind, ".weight")
        values = (random.random(shape, dtype=np.float32) - 0.5) * np.float32(2 / shape[-1] ** 0.5)
        if len(shape) == 1:
            writer.add_tensor(name, np.full(shape, -1 if kind == "ssm_a" else 1, dtype=np.float32))
        elif kind == "ssm_conv1d":
            writer.add_tensor(name, values)
        else:
            upper_halves = (values.view(np.uint32) >> 16).astype(np.uint16)
            writer.add_tensor(name, upper_halves, raw_dtype=gguf.GGMLQuantizationType.BF16)

    add("token_embd", (config["vocab_size"], width))
    mlp = {"ffn_gate": (hidden, width), "ffn_up": (hidden, width), "ffn_down": (width, hidden)}
    for layer in range(config["num_hidden_layers"]):
        for name, shape in ({"attn_norm": (width,)} | mixer_shapes(config, head_size, layer) | mlp).items():
            add(f"blk.{layer}.{name}", shape)
    add("output_norm", (width,))
    if not config["tie_word_embeddings"]:
        add("output", (config["vocab_size"], width))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
