"""Writes tests/data/tokenizers: a tiny tokenizer, and the reference ids of its variants and of real models."""

import copy
import json
import tempfile
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoTokenizer

Json = dict[str, Any]

DATA = Path(__file__).parent.parent / "data" / "tokenizers"
REAL_MODELS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]

TEXTS = [
    "",
    "The smith's ingot cools; WE'LL pour it, they've said.",
    "heat  1 to 1538.25 or  ½ of ٣٤ in 20240",
    "a-b--c -d-",
    " if x:\r\n\treturn   y\n\n\n4  ",
    "café cafe\u0301 ﬁre q\u0307\u0323 鉄 слиток 🔥👩\u200d🏭",
    "<s>a <m> b<m>c<m>\u3000d <m><m>x</s> <padding>",
    "tin tinny satin é<m> in\x04\x06got i\x04n",
    # What depends on the Unicode version: U+180E is no space, then letters, digits and marks of Unicode 10 to 17.
    "a \u180e b \U00031350's \U0001e4f0's 1\U00011de0! \u32ff a\u0345\u1df9 가\u11a7",
]
REAL_TEXTS = [*TEXTS, "<|im_start|>user\nHi<|im_end|> <|endoftext|>"]

LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)


def train() -> Json:
    """Learns from whole texts, so that merges cross every boundary and a wrong split shows in the ids."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=430, initial_alphabet=alphabet, special_tokens=["<s>", "</s>"], max_token_length=6
    )
    tokenizer.train_from_iterator([text.replace("\x04", "").replace("\x06", "") for text in TEXTS], trainer)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return dict(json.loads(tokenizer.to_str()))


def byte_level(use_regex: bool = False, add_prefix_space: bool = False) -> Json:
    return {"type": "ByteLevel", "add_prefix_space": add_prefix_space, "trim_offsets": True, "use_regex": use_regex}


def pre_tokenizer(*steps: Json) -> Json:
    return {"/pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}


def split(pattern: str, behavior: str = "Isolated", invert: bool = False, kind: str = "Regex") -> Json:
    step = {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": invert}
    return pre_tokenizer(step, byte_level())


def template(*pieces: str) -> Json:
    single = [{"Sequence" if piece == "A" else "SpecialToken": {"id": piece, "type_id": 0}} for piece in pieces]
    special = {name: {"id": name, "ids": [index], "tokens": [name]} for index, name in enumerate(["<s>", "</s>"])}
    return {"type": "TemplateProcessing", "single": single, "pair": single, "special_tokens": special}


def token(content: str, *flags: str) -> Json:
    return {"content": content} | {f: f in flags for f in ["single_word", "lstrip", "rstrip", "normalized", "special"]}


def added(base: Json, *tokens: Json) -> Json:
    vocabulary = dict(base["model"]["vocab"])
    numbered = [{"id": vocabulary.setdefault(entry["content"], len(vocabulary))} | entry for entry in tokens]
    return {"/added_tokens": base["added_tokens"] + numbered}


def edits_by_behaviour(base: Json) -> dict[str, Json]:
    """Edits to tokenizer.json: a JSON pointer and its new value, or None to remove it."""
    vocabulary = base["model"]["vocab"]
    missing_bytes: Json = {"/model/vocab/Ą": None, "/model/vocab/Ć": None}
    return {
        "Gpt2Pattern": {},
        "Llama3Pattern": split(LLAMA3_PATTERN),
        "QwenPattern": split(LLAMA3_PATTERN.replace("{1,3}", "")),
        "NoPattern": pre_tokenizer(byte_level()),
        "PrefixSpace": {"/pre_tokenizer/add_prefix_space": True},
        "SingleDigits": pre_tokenizer({"type": "Digits", "individual_digits": True}, byte_level(use_regex=True)),
        "RunsOfDigits": pre_tokenizer({"type": "Digits", "individual_digits": False}, byte_level(False, True)),
        "Punctuation": pre_tokenizer({"type": "Punctuation"}, byte_level()),
        "PunctuationRemoved": pre_tokenizer({"type": "Punctuation", "behavior": "Removed"}, byte_level()),
        "StepsAfterByteLevel": pre_tokenizer(
            {"type": "Punctuation", "behavior": "Contiguous"},
            byte_level(use_regex=True),
            {"type": "Digits", "individual_digits": False},
            {"type": "Split", "pattern": {"Regex": "[0-9][0-9][0-9]"}, "behavior": "Isolated", "invert": False},
        ),
        "SplitAtLiteral": split(".", "Removed", kind="String"),
        "SplitAtEmptyMatches": split(r"-*", "MergedWithNext"),
        "SplitAtLineEndsAndEscapes": split(r"^\S|\u9244|[^\S\n]$", "Removed"),
        **{
            f"Split{behavior}": split(r"[-\s]", behavior)
            for behavior in ["Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext"]
        },
        "SplitRemovedInverted": split(r"\p{L}+", "Removed", invert=True),
        "SplitMergedInverted": split(r"[in]", "MergedWithNext", invert=True),
        **{form.title(): {"/normalizer": {"type": form}} for form in ["NFC", "NFD", "NFKC", "NFKD"]},
        "NormalizersInSequence": {
            "/normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKD"}, {"type": "NFC"}]}
        }
        | split(LLAMA3_PATTERN),
        "MergesAsStrings": {"/model/merges": [" ".join(pair) for pair in base["model"]["merges"][:40]]},
        "IgnoredMerges": {"/model/ignore_merges": True, "/model/vocab/Ġingot": len(vocabulary)},
        "MissingBytesDropped": missing_bytes | pre_tokenizer(byte_level()),
        "MissingBytesUnknown": missing_bytes | {"/model/unk_token": "</s>"},
        "MissingBytesFused": missing_bytes | {"/model/unk_token": "</s>", "/model/fuse_unk": True},
        "TokensAroundText": {"/post_processor": template("<s>", "A", "</s>", "</s>")},
        "PostProcessorsInSequence": {
            "/post_processor": {"type": "Sequence", "processors": [byte_level(), template("<s>", "A")]}
        },
        "LeftmostLongestAddedToken": added(base, token("<m>"), token("<m><m>"), token("b<m"), token("<m>c<m>z")),
        "AddedTokenStripsLeft": added(base, token("<m>", "lstrip")),
        "AddedTokenStripsRight": added(base, token("<m>", "rstrip")),
        "AddedTokenAsSingleWord": added(base, token("<m>", "single_word"), token("tin", "single_word")),
        "AddedTokenNormalized": added(base, token("ﬁre", "normalized"), token("cafe"), token("ire q", "normalized"))
        | {"/normalizer": {"type": "NFKC"}},
    }


def side_files_by_behaviour(base: Json) -> dict[str, dict[str, Json]]:
    next_id = len(base["model"]["vocab"])
    config = "tokenizer_config.json"
    return {
        "ConfigAddsAndChangesTokens": {
            config: {
                "added_tokens_decoder": {"1": token("</s>", "rstrip", "special"), str(next_id): token("<padding>")}
            }
        },
        "ConfigNamesSpecialTokens": {
            config: {"pad_token": "<padding>", "image_token": "cools", "additional_special_tokens": ["<m>", "<s>"]}
        },
        "ConfigSplitsSpecialTokens": {config: {"split_special_tokens": True}},
        "ConfigAddsPrefixSpace": {
            config: {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True, "pad_token": "<padding>"}
            | dict.fromkeys(["bos_token", "eos_token", "unk_token"], "<s>")
        },
        "ConfigSettingsThatTransformersDiscards": {
            config: {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<s>", "eos_token": "<m>"}
            | dict.fromkeys(["add_prefix_space", "add_bos_token", "add_eos_token"], True)
        },
        "OlderFilesAddTokens": {
            "added_tokens.json": {"<padding>": next_id},
            "special_tokens_map.json": {"mask_token": token("<m>", "lstrip")},
        },
    }


def edited(base: Json, edits: Json) -> Json:
    result = copy.deepcopy(base)
    for pointer, value in edits.items():
        *parents, key = pointer.split("/")[1:]
        parent = result
        for name in parents:
            parent = parent[int(name) if isinstance(parent, list) else name]
        if value is None:
            del parent[key]
        else:
            parent[key] = value
    return result


def variant(name: str, base: Json, edits: Json, side_files: dict[str, Json]) -> Json:
    generic = {"tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast"}}
    files = {"tokenizer.json": edited(base, edits)} | side_files
    with tempfile.TemporaryDirectory() as folder:
        for file in files | generic:
            (Path(folder) / file).write_text(json.dumps(generic.get(file, {}) | files.get(file, {})))
        tokenizer = AutoTokenizer.from_pretrained(folder)
    ids = [tokenizer(text).input_ids for text in TEXTS]
    decoded = tokenizer.decode([id for text in ids for id in text], skip_special_tokens=True)
    return {"name": name, "edits": edits, "files": side_files, "ids": ids, "decoded": decoded}


def real(name: str) -> Json:
    """From `tokenizers`, since `transformers` 5 drops the Digits step that SmolLM2 was trained with."""
    tokenizer = Tokenizer.from_pretrained(name)
    ids = [tokenizer.encode(text).ids for text in REAL_TEXTS]
    return {"name": name, "size": tokenizer.get_vocab_size(), "ids": ids}


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def write_cases(file: str, texts: list[str], cases: list[Json]) -> None:
    lines = ",\n".join(compact(case) for case in cases)
    (DATA / file).write_text(f'{{"texts":{compact(texts)},\n"cases":[\n{lines}\n]}}\n', encoding="utf-8")


def main() -> None:
    base = train()
    (DATA / "tiny").mkdir(parents=True, exist_ok=True)
    (DATA / "tiny" / "tokenizer.json").write_text(compact(base) + "\n", encoding="utf-8")

    variants = [variant(name, base, edits, {}) for name, edits in edits_by_behaviour(base).items()]
    variants += [variant(name, base, {}, files) for name, files in side_files_by_behaviour(base).items()]
    first_with_ids: dict[str, str] = {}
    for case in variants:
        twin = first_with_ids.setdefault(compact(case["ids"]), case["name"])
        assert twin == case["name"], f"the texts cannot tell {case['name']} from {twin}"

    punctuation = pre_tokenizers.Punctuation("removed")
    characters = (chr(code) for code in range(0x20000) if not 0xD800 <= code < 0xE000)
    marks = "".join(character for character in characters if not punctuation.pre_tokenize_str(character))
    (DATA / "punctuation.txt").write_text(marks, encoding="utf-8")

    write_cases("variants.json", TEXTS, variants)
    write_cases("real.json", REAL_TEXTS, [real(name) for name in REAL_MODELS])


if __name__ == "__main__":
    main()
