"""Writes tiny tokenizers of five families' kinds, and what `AutoTokenizer` gives for their variants."""

import json
import tempfile
from pathlib import Path

from encoder_tokenizers import bert, encoder_variants, xlm_roberta
from tokenizer_ids import DATA, LLAMA3_PATTERN, Json, byte_level, compact, edited, split, token, write_cases
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoTokenizer

Folder = dict[str, Json]

STEPS, CONFIG, MODEL = "tokenizer.json", "tokenizer_config.json", "config.json"
SIZE = 512
MARK = "▁"

TRAINING_TEXTS = [
    "The smith's ingot cools; WE'LL pour it in the tin, they've said.",
    "heat  1 to 1538.25 of 20240 kWh, kWh or kWh",
    " if x:\n    return   y/\n/",
    "café 鉄 user model assistant",
]
TEXTS = [
    "",
    *TRAINING_TEXTS,
    "▁in cafe\u0301\t깰🔥 ÿÿ~ÿa",
    "a \U00031350a \U00010d50\U00010d70 \U0001e4ebb k\u0cf3Wh",  # Letters and a mark of Unicode 15 and 16.
    "ÉCOLE İ ΑΣ 鉄鋼, un\u00adre\u200bad\x07able\u3000ﬁre ①Ａ e\u0301 " + "in" * 51 + " [MASK] [SEP]x <mask> tin\r\n",
    "<s>in</s> the <s> [INST]tin<unk><0x41>",
    "<bos>in<start_of_turn> the\n\n<b><mask>",
    "<|im_start|>in <think> <|im_end|> <|endoftext|>",
]

TEKKEN_PATTERN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
MARK_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": MARK}
DECODERS: list[Json] = [
    {"type": "Replace", "pattern": {"String": MARK}, "content": " "},
    {"type": "ByteFallback"},
    {"type": "Fuse"},
]


def train(size: int, first_tokens: list[str], spell_bytes: bool) -> Json:
    """Learns from whole texts, so that merges cross every boundary and a wrong split shows in the ids."""
    tokenizer = Tokenizer(models.BPE())
    alphabet = pre_tokenizers.ByteLevel.alphabet() if spell_bytes else []
    if spell_bytes:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    else:
        tokenizer.model = models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    trainer = trainers.BpeTrainer(
        vocab_size=size, initial_alphabet=alphabet, special_tokens=first_tokens, max_token_length=8, show_progress=False
    )
    texts = [text if spell_bytes else text.replace(" ", MARK) for text in TRAINING_TEXTS]
    tokenizer.train_from_iterator(texts, trainer)
    return dict(json.loads(tokenizer.to_str()))


def folder_of(steps: Json, special: list[str], ordinary: list[str], config: Json) -> Folder:
    ids = dict(steps["model"]["vocab"])
    tokens = [token(content, "special") for content in special] + [token(content) for content in ordinary]
    by_id = {ids.setdefault(entry["content"], len(ids)): entry for entry in tokens}
    assert len(ids) <= SIZE
    return {
        STEPS: steps | {"added_tokens": [{"id": index} | by_id[index] for index in sorted(by_id)]},
        CONFIG: {"added_tokens_decoder": {str(index): by_id[index] for index in sorted(by_id)}} | config,
    }


def starting_with(start: str, index: int) -> Json:
    single = [{"SpecialToken": {"id": start, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    pair = [*single, single[0], {"Sequence": {"id": "B", "type_id": 1}}]
    special = {start: {"id": start, "ids": [index], "tokens": [start]}}
    return {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": special}


def metaspace(scheme: str, splits: bool = False) -> Json:
    return {"type": "Metaspace", "replacement": MARK, "prepend_scheme": scheme, "split": splits}


def qwen() -> Folder:
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    ordinary = ["<tool_call>", "</tool_call>", "<think>", "</think>"]
    steps = train(SIZE - len(special + ordinary), [], spell_bytes=True) | {
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": split(LLAMA3_PATTERN.replace("{1,3}", ""))["/pre_tokenizer"],
        "post_processor": byte_level(),
        "decoder": byte_level(),
    }
    roles = {"bos_token": None, "eos_token": "<|im_end|>", "pad_token": "<|endoftext|>", "unk_token": None}
    config = {"tokenizer_class": "Qwen2Tokenizer", "add_bos_token": False, "add_prefix_space": False}
    return folder_of(steps, special, ordinary, config | roles)


def mistral() -> Folder:
    special = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[TOOL_CALLS]"]
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    steps = train(SIZE, special + BYTE_TOKENS, spell_bytes=False) | {
        "pre_tokenizer": metaspace("first"),
        "post_processor": starting_with("<s>", 1),
        "decoder": {"type": "Sequence", "decoders": [*DECODERS, strip]},
    }
    roles = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": None, "unk_token": "<unk>"}
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True, "add_prefix_space": True, "legacy": False}
    return folder_of(steps, special, [], config | roles)


def gemma() -> Folder:
    special = ["<pad>", "<eos>", "<bos>", "<unk>", "<start_of_turn>", "<end_of_turn>"]
    ordinary = ["<mask>", "\n", "\n\n", MARK * 2, "<b>"]
    steps = train(SIZE, special + ordinary + BYTE_TOKENS, spell_bytes=False) | {
        "normalizer": MARK_SPACES,
        "pre_tokenizer": split(" ", "MergedWithPrevious", kind="String")["/pre_tokenizer"]["pretokenizers"][0],
        "post_processor": starting_with("<bos>", 2),
        "decoder": {"type": "Sequence", "decoders": DECODERS},
    }
    roles = {f"{role}_token": f"<{role}>" for role in ["bos", "eos", "pad", "unk"]}
    return folder_of(steps, special, ordinary, {"tokenizer_class": "GemmaTokenizer", "add_bos_token": True} | roles)


def variants() -> dict[str, tuple[str, Json]]:
    """Each has its folder and its edits, whose JSON pointers start with the name of a file."""

    def steps(edits: Json) -> Json:
        return {f"/{STEPS}{pointer}": value for pointer, value in edits.items()}

    def config(**settings: object) -> Json:
        return {f"/{CONFIG}/{key}": value for key, value in settings.items()}

    def model(name: str) -> Json:
        return {f"/{MODEL}": {"model_type": name}}

    end_id = next(entry["id"] for entry in qwen()[STEPS]["added_tokens"] if entry["content"] == "<|im_end|>")
    generic = {f"/{CONFIG}": {"tokenizer_class": "PreTrainedTokenizerFast"}}
    prepend = {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": MARK}, MARK_SPACES]}
    older = steps({"/normalizer": prepend, "/pre_tokenizer": None})
    no_fallback = steps({"/model/byte_fallback": False})
    lacking_byte = steps({"/model/vocab/<0xBF>": None})
    after_split = [split(r"\d")["/pre_tokenizer"]["pretokenizers"][0], metaspace("first")]
    tekken = steps(split(TEKKEN_PATTERN) | {"/normalizer": None, "/model/ignore_merges": True})
    return {
        "Qwen": ("qwen", model("qwen3")),
        "QwenClassReplacesTheSteps": ("qwen", tekken),
        "QwenClassAddsAPrefixSpace": ("qwen", config(add_prefix_space=True)),
        "QwenClassClearsFlags": ("qwen", {f"/{CONFIG}/added_tokens_decoder/{end_id}/lstrip": True}),
        "QwenClassMakesANamedTokenSpecial": ("qwen", config(pad_token="<think>")),
        "Qwen2TypeOverrulesTheClass": ("qwen", tekken | model("qwen2") | config(tokenizer_class="LlamaTokenizerFast")),
        "LlamaClassOnAByteLevelFile": ("qwen", tekken | model("llama") | config(tokenizer_class="LlamaTokenizerFast")),
        "Qwen3_5": ("qwen", model("qwen3_5") | config(tokenizer_class="Qwen3_5Tokenizer")),
        "Tekken": ("qwen", tekken | generic | model("mistral")),
        "LettersOfEachCase": ("qwen", generic | steps(split(r"\p{Lu}\p{Ll}|[\p{Lm}\p{Lo}]|\p{M}", "Removed"))),
        "Mistral": ("mistral", model("mistral")),
        "MistralTypeKeepsPrependAndReplace": ("mistral", older | model("mistral")),
        "NormalizedSpecialTokens": ("mistral", older | generic | steps({"/added_tokens/1/normalized": True})),
        **{
            f"Metaspace{scheme.title()}{'Split' * splits}": (
                "mistral",
                generic | steps({"/pre_tokenizer": metaspace(scheme, splits), "/decoder": metaspace(scheme, splits)}),
            )
            for scheme in ["always", "first", "never"]
            for splits in [False, True]
        },
        "MetaspaceOfOlderFiles": (
            "mistral",
            generic | steps({"/pre_tokenizer": {"type": "Metaspace", "replacement": MARK, "add_prefix_space": True}}),
        ),
        "MetaspaceFirstAfterASplit": (
            "mistral",
            generic | steps({"/pre_tokenizer": {"type": "Sequence", "pretokenizers": after_split}}),
        ),
        "UnknownCharactersFused": ("mistral", generic | no_fallback),
        "UnknownCharactersApart": ("mistral", generic | no_fallback | steps({"/model/fuse_unk": False})),
        "FallbackLacksAByte": ("mistral", generic | lacking_byte),
        "LlamaClassReplacesTheSteps": ("mistral", older | no_fallback | model("llama")),
        "LlamaClassLegacy": ("mistral", older | config(legacy=True, add_prefix_space=None)),
        "LlamaClassWithoutPrefixSpace": ("mistral", config(add_prefix_space=False)),
        "LlamaClassDropsWhatItCannotSpell": ("mistral", lacking_byte),
        "LlamaClassTakesAddedTokensFromItsConfig": ("mistral", config(added_tokens_decoder={}, unk_token=None)),
        "LlamaClassWithoutATemplate": ("mistral", steps({"/post_processor": None})),
        "Gemma": ("gemma", model("gemma3_text")),
        "GemmaFileAlone": ("gemma", generic),
        "GemmaTypeGivesTheClass": ("gemma", older | lacking_byte | model("gemma3_text") | config(tokenizer_class=None)),
    } | encoder_variants()


def write_folder(path: Path, folder: Folder) -> None:
    path.mkdir(exist_ok=True)
    for name, contents in folder.items():
        (path / name).write_text(compact(contents) + "\n", encoding="utf-8")


def reference(name: str, family: str, folder: Folder, edits: Json) -> Json:
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(scratch), edited(folder, edits))
        tokenizer = AutoTokenizer.from_pretrained(scratch)
    ids = [tokenizer(text).input_ids for text in TEXTS]
    case = {"name": name, "folder": family, "edits": edits, "ids": ids}
    decoded = [tokenizer.decode(text, skip_special_tokens=True) for text in ids]
    if name == "NormalizedSpecialTokens":  # `tokenizers` fails to skip a token that the normalizer changes.
        decoded = [tokenizer.decode([id for id in text if id != 1], skip_special_tokens=True) for text in ids]
    return case | {"decoded": decoded, "decoded_with_special": tokenizer.decode(ids[-3])}


def main() -> None:
    folders = {"qwen": qwen(), "mistral": mistral(), "gemma": gemma(), "bert": bert(), "xlm": xlm_roberta()}
    for family, folder in folders.items():
        write_folder(DATA / family, folder)
    cases = [reference(name, family, folders[family], edits) for name, (family, edits) in variants().items()]
    ids = {case["name"]: case["ids"] for case in cases}
    for names in [["Qwen", "Tekken"], [name for name in ids if name.startswith(("MetaspaceA", "MetaspaceN"))]]:
        assert len({compact(ids[name]) for name in names}) == len(names), f"the texts cannot tell {names} apart"
    write_cases("families.json", TEXTS, cases)


if __name__ == "__main__":
    main()
