"""A Llama of any shape with random bf16 weights, in the file format of llama.cpp."""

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
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def write_random_gguf(config: dict[str, Any], path: Path) -> None:
    width, hidden = config["hidden_size"], config["intermediate_size"]
    head_size = config.get("head_dim", width // config["num_attention_heads"])
    queries, keys = (head_size * config[heads] for heads in ("num_attention_heads", "num_key_value_heads"))
    writer = gguf.GGUFWriter(path, "llama")
    describe(writer, config, head_size)
    random = np.random.default_rng(0)

    def add_matrix(name: str, rows: int, columns: int) -> None:
        values = (random.random((rows, columns), dtype=np.float32) - 0.5) * np.float32(2 / columns**0.5)
        upper_halves = (values.view(np.uint32) >> 16).astype(np.uint16)
        writer.add_tensor(f"{name}.weight", upper_halves, raw_dtype=gguf.GGMLQuantizationType.BF16)

    def add_norm(name: str) -> None:
        writer.add_tensor(f"{name}.weight", np.ones(width, dtype=np.float32))

    add_matrix("token_embd", config["vocab_size"], width)
    for layer in range(config["num_hidden_layers"]):
        add_norm(f"blk.{layer}.attn_norm")
        for name, rows in {"attn_q": queries, "attn_k": keys, "attn_v": keys}.items():
            add_matrix(f"blk.{layer}.{name}", rows, width)
        add_matrix(f"blk.{layer}.attn_output", width, queries)
        add_norm(f"blk.{layer}.ffn_norm")
        add_matrix(f"blk.{layer}.ffn_gate", hidden, width)
        add_matrix(f"blk.{layer}.ffn_up", hidden, width)
        add_matrix(f"blk.{layer}.ffn_down", width, hidden)
    add_norm("output_norm")
    if not config["tie_word_embeddings"]:
        add_matrix("output", config["vocab_size"], width)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
