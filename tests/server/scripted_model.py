"""Writes a real Qwen2 model whose weights make it recite a script, so that no test needs a hook in the server.

Each piece of a script is a token of its own, and the head maps it to the next one. The one attention head looks for CUE
in the prompt, and so chooses which of two scripts to start.
"""

import json
import re
import struct
from array import array
from pathlib import Path

TEMPLATES = Path(__file__).resolve().parent.parent / "data" / "chat" / "call_formats"
CUE = "^"
END = "<|im_end|>"
SPECIAL = ["<|im_start|>", END, "[TOOL_CALLS]", "[ARGS]", "[THINK]", "[/THINK]", "<|python_tag|>", "<|tool_call|>"]
HEAD_SIZE = 16
SLOWEST = HEAD_SIZE // 2 - 1  # The element of a head that RoPE hardly turns.
START, SEES_CUE, HAS_CUE, FIRST_PIECE = range(4)  # Elements of the hidden state.

Tensors = dict[str, tuple[list[int], dict[int, float]]]  # A shape, and the elements that are not zero.


def byte_spellings() -> list[str]:
    """As byte-level tokenizers write each byte."""
    shown = {*range(33, 127), *range(161, 173), *range(174, 256)}
    others = iter(range(256, 512))
    return [chr(byte if byte in shown else next(others)) for byte in range(256)]


def pieces_of(script: str, used: set[bytes]) -> list[bytes]:
    """Short pieces that differ from all that are used. A special token is a piece the first time that it occurs."""
    pieces: list[bytes] = []
    piece = b""
    for part in re.split("(" + "|".join(map(re.escape, SPECIAL)) + ")", script):
        if part in SPECIAL and part.encode() not in used and piece not in used:
            pieces += [piece, part.encode()] if piece else [part.encode()]
            used.update(pieces)
            piece = b""
            continue
        for byte in part.encode():
            piece += bytes([byte])
            if len(piece) > 1 and piece not in used:
                pieces.append(piece)
                used.add(piece)
                piece = b""
    if piece:
        pieces[-1] += piece
        used.add(pieces[-1])
    return pieces


def weights_for(scripts: list[list[int]], ids: dict[bytes, int], width: int) -> Tensors:
    places = {token: FIRST_PIECE + i for i, token in enumerate(scripts[0] + scripts[1])}
    embedding = {token * width + places.get(token, START): 1.0 for token in ids.values()}
    embedding[ids[CUE.encode()] * width + SEES_CUE] = 1.0
    head = {scripts[0][0] * width + START: 50.0, scripts[1][0] * width + START: 25.0}
    head[scripts[1][0] * width + HAS_CUE] = 40.0
    for script in scripts:
        for token, following in zip(script, [*script[1:], ids[END.encode()]], strict=True):
            head[following * width + places[token]] = 50.0
    ones = ([width], dict.fromkeys(range(width), 1.0))
    layer: Tensors = {
        "input_layernorm.weight": ones,
        "post_attention_layernorm.weight": ones,
        "self_attn.q_proj.weight": ([HEAD_SIZE, width], {}),
        "self_attn.q_proj.bias": ([HEAD_SIZE], {SLOWEST: 10.0}),
        "self_attn.k_proj.weight": ([HEAD_SIZE, width], {SLOWEST * width + SEES_CUE: 2.0}),
        "self_attn.k_proj.bias": ([HEAD_SIZE], {}),
        "self_attn.v_proj.weight": ([HEAD_SIZE, width], {SEES_CUE: (2 / width) ** 0.5}),
        "self_attn.v_proj.bias": ([HEAD_SIZE], {}),
        "self_attn.o_proj.weight": ([width, HEAD_SIZE], {HAS_CUE * HEAD_SIZE: 1.0}),
        "mlp.gate_proj.weight": ([HEAD_SIZE, width], {}),
        "mlp.up_proj.weight": ([HEAD_SIZE, width], {}),
        "mlp.down_proj.weight": ([width, HEAD_SIZE], {}),
    }
    return {f"model.layers.0.{name}": tensor for name, tensor in layer.items()} | {
        "model.embed_tokens.weight": ([len(ids), width], embedding),
        "model.norm.weight": ones,
        "lm_head.weight": ([len(ids), width], head),
    }


def write_safetensors(tensors: Tensors, path: Path) -> None:
    header = {}
    data = b""
    for name, (shape, elements) in tensors.items():
        values = array("f", [0.0]) * (shape[0] * (shape[1] if shape[1:] else 1))
        for index, value in elements.items():
            values[index] = value
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + 4 * len(values)]}
        data += values.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def write_scripted_model(folder: Path, call_format: str, script: str, after_cue: str) -> Path:
    """It replies with `script`, or with `after_cue` if the prompt has CUE. `call_format` names one of TEMPLATES."""
    used: set[bytes] = set()
    scripts = [pieces_of(text, used) for text in (script, after_cue)]
    special = [token.encode() for token in SPECIAL]
    ordinary = list(dict.fromkeys([bytes([byte]) for byte in range(256)] + sorted(used - set(special))))
    ids = {token: index for index, token in enumerate(ordinary + special)}
    width = (FIRST_PIECE + len(scripts[0]) + len(scripts[1]) + 63) // 64 * 64

    spellings = byte_spellings()
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    vocabulary = {"".join(spellings[byte] for byte in token): ids[token] for token in ordinary}
    files = {
        "tokenizer.json": {
            "added_tokens": [{"id": ids[token.encode()], "content": token, "special": True} for token in SPECIAL],
            "pre_tokenizer": byte_level,
            "decoder": byte_level,
            "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
        },
        "config.json": {
            "model_type": "qwen2",
            "vocab_size": len(ids),
            "hidden_size": width,
            "intermediate_size": HEAD_SIZE,
            "head_dim": HEAD_SIZE,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "num_key_value_heads": 1,
            "max_position_embeddings": 8192,
            "rope_theta": 1e12,
            "eos_token_id": ids[END.encode()],
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in files.items():
        (folder / name).write_text(json.dumps(contents))
    (folder / "chat_template.jinja").write_text((TEMPLATES / f"{call_format}.jinja").read_text())
    tokens = [[ids[piece] for piece in pieces] for pieces in scripts]
    write_safetensors(weights_for(tokens, ids, width), folder / "model.safetensors")
    return folder
