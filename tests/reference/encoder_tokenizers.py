"""Tiny tokenizers of the BERT and XLM-RoBERTa kinds, and their variants, for tokenizer_families.py."""

import io
import json
import tempfile
from collections import Counter
from pathlib import Path

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tokenizer_ids import Json
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

WORDS = (
    "The smith's ingot cools; WE'LL pour it in the tin, they've said. 1538.25 kWh café 鉄 école ÉCOLE fire 1A ας if x"
)
REPLACEMENTS = {"ﬁ": "fi", "①": "1", "Ａ": "A", "e\u0301": "é", "\u200b": " ", "\x07": "", "\t": " ", "\n": " "}


def pieces_of(words: list[str]) -> Counter[str]:
    """Every character, and some of the longer parts."""
    parts = [word[i:j] for word in words for i in range(len(word)) for j in range(i + 1, len(word) + 1)]
    return Counter(part for index, part in enumerate(parts) if len(part) == 1 or index % 3 == 0)


def folder_of(tokenizer: Tokenizer, special: list[str], config: Json) -> dict[str, Json]:
    tokenizer.add_special_tokens(special)
    return {"tokenizer.json": json.loads(tokenizer.to_str()), "tokenizer_config.json": config}


def bert() -> dict[str, Json]:
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces = sorted(pieces_of((WORDS + " " + WORDS.lower()).split()))
    vocabulary = special + pieces + ["##" + piece for piece in pieces if len(piece) < 4]
    tokenizer = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(vocabulary)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.WordPiece()
    return folder_of(tokenizer, special, {"tokenizer_class": "BertTokenizer"})


def character_map() -> bytes:
    """As SentencePiece compiles it."""

    def spelled(text: str) -> str:
        return " ".join(f"{ord(character):X}" for character in text)

    written = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder) / "rules.tsv"
        rules.write_text("".join(f"{spelled(old)}\t{spelled(new)}\n" for old, new in REPLACEMENTS.items()))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([WORDS]),
            model_writer=written,
            model_type="char",
            normalization_rule_tsv=rules,
            minloglevel=2,
        )
    return bytes(sentencepiece_model_pb2.ModelProto.FromString(written.getvalue()).normalizer_spec.precompiled_charsmap)


def xlm_roberta() -> dict[str, Json]:
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    counts = pieces_of(["▁" + word for word in WORDS.split()])
    scored = [(piece, -9 + count / 4 - (7 * i % 11) / 2) for i, (piece, count) in enumerate(sorted(counts.items()))]
    tokenizer = Tokenizer(models.Unigram([(piece, 0.0) for piece in special] + scored + [("<mask>", 0.0)], unk_id=3))
    tokenizer.normalizer = normalizers.Precompiled(character_map())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.decoder = decoders.Metaspace()
    return folder_of(tokenizer, [*special, "<mask>"], {"tokenizer_class": "XLMRobertaTokenizer"})


def encoder_variants() -> dict[str, tuple[str, Json]]:
    config, steps = "/tokenizer_config.json", "/tokenizer.json"
    generic: Json = {config: {"tokenizer_class": "PreTrainedTokenizerFast"}}
    lower_case = {"type": "Sequence", "normalizers": [{"type": "NFKC"}, {"type": "Lowercase"}]}
    return {
        "Bert": ("bert", {}),
        "BertCased": ("bert", {f"{config}/do_lower_case": False}),
        "BertKeepsAccents": ("bert", {f"{config}/strip_accents": False}),
        "BertJoinsChineseCharacters": ("bert", {f"{config}/tokenize_chinese_chars": False}),
        "BertFileAlone": ("bert", generic),
        "BertUncleaned": ("bert", generic | {f"{steps}/normalizer/clean_text": False}),
        "WordPieceOfShortWords": ("bert", generic | {f"{steps}/model/max_input_chars_per_word": 4}),
        "WordPieceDecodedWithoutCleanup": ("bert", generic | {f"{steps}/decoder/cleanup": False}),
        "XlmRoberta": ("xlm", {}),
        "XlmRobertaWithoutPrefixSpace": ("xlm", {f"{config}/add_prefix_space": False}),
        "XlmRobertaFileAlone": ("xlm", generic),
        "UnigramInLowerCase": ("xlm", generic | {f"{steps}/normalizer": lower_case}),
    }
