"""Writes tests/data/gguf: python gguf_files.py LLAMA_CPP_SOURCE LLAMA_TOKENIZE

- models/*.gguf are what llama.cpp's converter makes of a tiny model of each architecture, and logits.safetensors has
  what transformers computes for the originals.
- types.gguf has random blocks of each type, and types.safetensors what the gguf package reads in them.
- tokenizers/*.gguf are vocabularies of each kind, and ids.json has what llama-tokenize makes of some texts.
"""

import base64
import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from family_cases import DECODER, DIVISORS, FAMILIES, FULL, SLIDING, YARN, Config
from safetensors.torch import load_file, save_file
from seeded_models import class_of, write_model

SOURCE, TOKENIZE = Path(sys.argv[1]), sys.argv[2]
sys.path[:0] = [str(SOURCE), str(SOURCE / "gguf-py")]
gguf = importlib.import_module("gguf")
conversion = importlib.import_module("conversion")

DATA = Path(__file__).parent.parent / "data"
OUT = DATA / "gguf"
IDS = torch.arange(50) * 7 % 27 + 5  # Past the windows.
TINY: Config = {"vocab_size": 32, "hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 4, "head_dim": 8}
LLAMA3: Config = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LLAMA3 |= {"original_max_position_embeddings": 40, "rope_theta": 300.0}
MULTIPLIERS: Config = {"embedding_multiplier": 3.0, "attention_multiplier": 0.2, "residual_multiplier": 0.4}
MULTIPLIERS |= {"logits_scaling": 2.5, "head_dim": 4}
GEMMA4: Config = {"vocab_size_per_layer_input": 32, "hidden_size_per_layer_input": 6}
GEMMA3_ROPE = {FULL: {"rope_type": "linear", "factor": 8.0, "rope_theta": 900.0}, SLIDING: {"rope_theta": 50.0}}
MINISTRAL_ROPE = YARN | {"original_max_position_embeddings": 16, "mscale": 1.0, "mscale_all_dim": 1.0}
MINISTRAL_ROPE |= {"llama_4_scaling_beta": 0.3, "rope_theta": 500.0}

# By the name of the file: the model type and its changes. A name with "fused" has joined matrices.
MODELS: dict[str, tuple[str, Config]] = {
    "llama": ("llama", {"rope_parameters": LLAMA3, "attention_bias": True, "mlp_bias": True}),
    "llama_fused": ("llama", {"tie_word_embeddings": True}),
    "mixtral": ("mixtral", {}),
    "ministral3": ("ministral3", {"rope_parameters": MINISTRAL_ROPE}),
    "smollm3": ("smollm3", {}),
    "granite": ("granite", MULTIPLIERS),
    "granitemoe": ("granitemoe", MULTIPLIERS),
    "qwen2": ("qwen2", {"rope_parameters": YARN}),
    "qwen3": ("qwen3", {}),
    "qwen3_moe": ("qwen3_moe", {"norm_topk_prob": True}),
    "qwen3_5": ("qwen3_5_text", {"num_hidden_layers": 2, "full_attention_interval": 2, "head_dim": 16}),
    "qwen3_5_moe_fused": ("qwen3_5_moe_text", {"head_dim": 16}),
    "gemma3": (
        "gemma3_text",
        {"num_hidden_layers": 6, "sliding_window": 20, "query_pre_attn_scalar": 8, "rope_parameters": GEMMA3_ROPE},
    ),
    "gemma4": (
        "gemma4_text",
        GEMMA4 | {"num_kv_shared_layers": 2, "use_double_wide_mlp": True, "final_logit_softcapping": 2.0},
    ),
    "gemma4_moe": (
        "gemma4_text",
        GEMMA4
        | {
            "num_hidden_layers": 2,
            "layer_types": [SLIDING, FULL],
            "hidden_size_per_layer_input": 0,
            "attention_k_eq_v": True,
            "num_global_key_value_heads": 1,
            "enable_moe_block": True,
            "num_experts": 5,
            "top_k_experts": 2,
            "moe_intermediate_size": 12,
        },
    ),
    "gpt_oss": ("gpt_oss", {}),
    "lfm2": ("lfm2", {"head_dim": 4}),
    "phi3": (
        "phi3",
        {
            "head_dim": 8,
            "hidden_size": 32,
            "sliding_window": 30,
            "original_max_position_embeddings": 64,
            "rope_parameters": DIVISORS | {"rope_type": "longrope", "rope_theta": 1e4},
        },
    ),
    "gpt2": ("gpt2", {"n_ctx": 64, "max_position_embeddings": 64}),
    "bert": ("bert", {"max_position_embeddings": 64}),
    "reranker": (
        "xlm-roberta",
        {
            "max_position_embeddings": 66,
            "architectures": ["XLMRobertaForSequenceClassification"],
            "id2label": {"0": "score"},
        },
    ),
}


def write_vocabulary(model: Any) -> None:
    """A token for each letter, in place of the converter's search for a tokenizer that it knows."""
    writer = model.gguf_writer
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<unk>", "<s>", "</s>", "<|im_end|>", "<pad>", "▁", *"abcdefghijklmnopqrstuvwxyz"])
    writer.add_token_types([2, 3, 3, 3, 3] + [1] * 27)
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)
    writer.add_chat_template("{% for m in messages %}{{ bos_token + m.content }}<|im_end|>{% endfor %}")


def convert(name: str, model_type: str, changes: Config) -> torch.Tensor:
    config = FAMILIES.get(model_type, DECODER) | TINY | changes | {"model_type": model_type}
    if model_type in ("gpt2", "bert", "xlm-roberta"):
        config = {key: value for key, value in config.items() if key not in ("head_dim", "num_key_value_heads")}
    if model_type == "gpt2":
        del config["intermediate_size"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_model(folder, config)
        weights = {key: x.bfloat16().float() for key, x in load_file(folder / "model.safetensors").items()}
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
        original = class_of(config).from_pretrained(folder, experts_implementation="eager").eval()
        result = original(IDS[None])
        saved = json.loads((folder / "saved" / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(saved))
        (folder / "tokenizer.json").write_text(json.dumps({"model": {"vocab": [""] * 32}, "added_tokens": []}))
        kind = conversion.get_model_class(saved["architectures"][0])
        for base in kind.__mro__[:-1]:
            base.set_vocab = write_vocabulary
        options: dict[str, int] = {"fuse_qkv": True, "fuse_gate_up_exps": True} if "fused" in name else {}
        if name == "qwen3":
            options = {"split_max_tensors": 12}
        if name.startswith("qwen3_5"):
            kind.no_mtp = True
        kind(
            folder,
            gguf.LlamaFileType.MOSTLY_BF16,
            OUT / "models" / f"{name}.gguf",
            eager=True,
            model_name=name,
            **options,
        ).write()
    outputs = result.logits if "logits" in result else result.last_hidden_state
    return torch.as_tensor(outputs).flatten(0, -2)[-2:].detach().contiguous()


def finish(writer: Any) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_types() -> None:
    writer = gguf.GGUFWriter(OUT / "types.gguf", "llama")
    for key in ("block_count", "context_length", "embedding_length", "attention.head_count"):
        writer.add_uint32(f"llama.{key}", 1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tensor("token_embd.weight", np.zeros((1, 1), np.float32))
    random = np.random.default_rng(1)
    expected = {}
    names = "F32 F16 BF16 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4"
    for name in names.split():
        kind = gguf.GGMLQuantizationType[name]
        weights, size = gguf.GGML_QUANT_SIZES[kind]
        blocks = random.integers(0, 256, (4000, size), np.uint8)
        with np.errstate(all="ignore"):
            sizes = np.abs(gguf.dequantize(blocks, kind)).max(1)
        rows = blocks[(sizes > 1e-6) & (sizes < 1e4)][: 2 * (512 if weights == 256 else 96) // weights].reshape(2, -1)
        writer.add_tensor(name, rows, raw_dtype=kind)
        expected[name] = torch.from_numpy(gguf.dequantize(rows, kind).astype(np.float32))
    finish(writer)
    save_file(expected, OUT / "types.safetensors")


TEXTS = [
    "Hello, world! It's 1234567 o'clock; WE'LL see.",
    "  two  spaces   three\n\n\ttabs \r\n and a/b/\n",
    "CamelCaseWord naïve Ünïcode 日本語 🙂 é the the in on",
    "a  1 22  333 aaaaaaa     the end ",
]
SPLITTINGS = ["gpt-2", "smollm", "llama-bpe", "qwen2", "qwen35", "gpt-4o", "tekken"]


def write_tokenizer(name: str, source: str, kind: str) -> list[list[int]]:
    file = json.loads((DATA / "tokenizers" / source / "tokenizer.json").read_text())
    model = file["model"]
    pieces = (
        model["vocab"]
        if kind == "t5"
        else [(token, -id_ // 4) for token, id_ in sorted(model["vocab"].items(), key=lambda x: x[1])]
    )
    tokens, scores = [token for token, _ in pieces], [float(score) for _, score in pieces]
    added = {token["content"]: token["special"] for token in file["added_tokens"]}
    tokens += [token for token in added if token not in tokens]
    types = [(3 if added[token] else 4) if token in added else 6 if token.startswith("<0x") else 1 for token in tokens]
    if kind == "bert":
        tokens = [token if token in added else token[2:] if token.startswith("##") else "▁" + token for token in tokens]
    path = OUT / "tokenizers" / f"{name}.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model(kind)
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    if kind in ("llama", "t5"):
        writer.add_token_scores(scores + [0.0] * (len(tokens) - len(scores)))
    if kind in ("gpt2", "gemma4"):
        writer.add_tokenizer_pre(name)
        writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in model["merges"]])
    roles = {
        "bos": ["<s>", "<bos>", "[CLS]", "<|im_start|>"],
        "eos": ["</s>", "<eos>", "<|im_end|>"],
        "unknown": ["<unk>", "[UNK]"],
        "seperator": ["[SEP]"],
    }
    for role, spellings in roles.items():
        for token in set(spellings) & set(tokens):
            writer.add_uint32(f"tokenizer.ggml.{role}_token_id", tokens.index(token))
    if kind == "t5":
        writer.add_add_bos_token(True)
        writer.add_add_space_prefix(True)
        writer.add_remove_extra_whitespaces(True)
        steps = file["normalizer"].get("normalizers", [file["normalizer"]])
        table = next(step["precompiled_charsmap"] for step in steps if step["type"] == "Precompiled")
        writer.add_precompiled_charsmap(base64.b64decode(table))
    finish(writer)
    command = [TOKENIZE, "-m", str(path), "--stdin", "--ids", "--no-escape", "--log-disable"]
    texts = TEXTS if kind != "t5" else [" ".join(text.split()) for text in TEXTS]
    return [
        json.loads(subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout)
        for text in texts
    ]


def main() -> None:
    transformers.logging.set_verbosity_error()
    for folder in ("models", "tokenizers"):
        (OUT / folder).mkdir(parents=True, exist_ok=True)
    write_types()
    kinds = dict.fromkeys(SPLITTINGS, ("qwen", "gpt2"))
    kinds |= {
        "sentencepiece": ("mistral", "llama"),
        "gemma4": ("gemma", "gemma4"),
        "bert": ("bert", "bert"),
        "unigram": ("xlm", "t5"),
    }
    ids = {name: write_tokenizer(name, *kind) for name, kind in kinds.items()}
    (OUT / "ids.json").write_text(json.dumps({"texts": TEXTS, "ids": ids}, separators=(",", ":")) + "\n")
    outputs = {name: convert(name, *model) for name, model in MODELS.items()}
    save_file(outputs | {"ids": IDS.int()}, OUT / "logits.safetensors")


if __name__ == "__main__":
    main()
