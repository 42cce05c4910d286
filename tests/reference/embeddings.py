"""Writes tests/data/models/embeddings.*: what sentence-transformers gives for tiny models and for four real ones.

It needs the files that families.py and tokenizer_families.py write.
"""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import torch
from family_cases import CHANGES, Config, config_of
from safetensors.torch import save_file
from seeded_models import grouped, write_model, write_weights
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import AutoTokenizer, logging

DATA = Path(__file__).parent.parent / "data"
QUERY = "How hot is molten iron?"
TEXTS = [
    "Iron melts at 1538 °C, and the smith pours it into a mould.",
    "tin",
    "?",
    "  Le café est prêt ; ÉCOLE. Das Eisen schmilzt. Железо плавится. 鉄は溶ける。ﬁre ① 🔥\n",
    "An ingot cools in the sand. " * 60,  # Longer than some models take.
]
EMBEDDERS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
]
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
DENSE = {"linear.weight": [12, 32], "linear.bias": [12]}
PROMPTS: Config = {"prompts": {"query": "the smith said: ", "document": "tin "}}


def files_of(*after: str, prompts: Config | None = None, limit: int = 150, **pooling: bool) -> dict[str, Any]:
    """As sentence-transformers has saved them up to its version 5."""
    kinds = ["Transformer", "Pooling", *after]
    modules = [
        {"idx": i, "name": str(i), "path": f"{i}_{kind}" if i else "", "type": f"sentence_transformers.models.{kind}"}
        for i, kind in enumerate(kinds)
    ]
    modes = {"pooling_mode_mean_tokens": False}
    modes |= {key if key == "include_prompt" else f"pooling_mode_{key}": value for key, value in pooling.items()}
    files: dict[str, Any] = {"modules.json": modules, "1_Pooling/config.json": {"word_embedding_dimension": 32} | modes}
    files["sentence_bert_config.json"] = {"max_seq_length": limit, "do_lower_case": False}
    files["config_sentence_transformers.json"] = {"__version__": {"sentence_transformers": "3.0.0"}} | (prompts or {})
    if "Dense" in after:
        files["2_Dense/config.json"] = {"in_features": 32, "out_features": 12, "bias": True}
        files["2_Dense/config.json"] |= {"activation_function": "torch.nn.modules.activation.Tanh"}
    return files


WITH_TEMPLATE = {"chat_template": "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}"}
CAPITALS = {"tokenizer_config.json": {"tokenizer_class": "BertTokenizer", "do_lower_case": False}}
LOWERED = {"sentence_bert_config.json": {"max_seq_length": 150, "do_lower_case": True}}
SHORTER = {"tokenizer_config.json": {"tokenizer_class": "XLMRobertaTokenizer", "model_max_length": 150}}
LAST = files_of("Normalize", prompts=PROMPTS, lasttoken=True)
LAST["tokenizer_config.json"] = {"pad_token": "<s>", "tokenizer_class": "PreTrainedTokenizerFast"} | WITH_TEMPLATE

# The family, its variant, the tokenizer, and the other files.
CASES: dict[str, tuple[str, str, str, dict[str, Any]]] = {
    "mean": ("bert", "", "bert", files_of("Normalize", mean_tokens=True)),
    "first": ("bert", "", "bert", files_of(prompts=PROMPTS, cls_token=True)),
    "several": ("bert", "", "bert", files_of(max_tokens=True, mean_sqrt_len_tokens=True, weightedmean_tokens=True)),
    "without_prompt": ("bert", "", "bert", files_of(prompts=PROMPTS, mean_tokens=True, include_prompt=False)),
    "default_prompt": (
        "bert",
        "",
        "bert",
        files_of(prompts=PROMPTS | {"default_prompt_name": "document"}, max_tokens=True),
    ),
    "dense": ("bert", "", "bert", files_of("Dense", "Normalize", mean_tokens=True)),
    "lower_case": ("bert", "", "bert", files_of(mean_tokens=True) | CAPITALS | LOWERED),
    "plain": ("bert", "", "bert", {}),
    "xlm_roberta": ("xlm-roberta", "", "xlm", files_of(mean_tokens=True)),
    "decoder": ("granitemoe", "", "tiny", LAST),
    "hybrid": ("qwen3_5_text", "", "tiny", LAST),
    "convolutions": ("lfm2", "", "tiny", LAST),
    "bert_scorer": ("bert", "scorer", "bert", {}),
    "xlm_roberta_scorer": ("xlm-roberta", "scorer", "xlm", SHORTER),
}


def embed(model: Any) -> torch.Tensor:
    """The texts, and then the query."""
    return torch.cat([torch.from_numpy(model.encode(TEXTS)), torch.from_numpy(model.encode_query([QUERY]))])


def score(name: str) -> torch.Tensor:
    return torch.from_numpy(CrossEncoder(name).predict([(QUERY, text) for text in TEXTS] + [(TEXTS[-1], TEXTS[-1])]))


def run_case(family: str, variant: str, tokenizer: str, files: dict[str, Any], folder: Path) -> torch.Tensor:
    write_model(folder, config_of(family, CHANGES[family][variant] if variant else []))
    shutil.copytree(DATA / "tokenizers" / tokenizer, folder, dirs_exist_ok=True)
    for name, contents in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(contents))
    if "2_Dense/config.json" in files:
        write_weights(folder / "2_Dense", DENSE, {})
    return score(str(folder)) if variant else embed(SentenceTransformer(str(folder)))


def main() -> None:
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    cases, tensors = {}, {}
    for name, (family, variant, tokenizer, files) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            tensors[name] = run_case(family, variant, tokenizer, files, Path(folder))
        model = f"{family}_{variant}".strip("_").replace("-", "_")
        cases[name] = {"model": model, "tokenizer": tokenizer, "files": files}
    tensors |= {name: embed(SentenceTransformer(name)) for name in EMBEDDERS} | {RERANKER: score(RERANKER)}
    ids = {name: AutoTokenizer.from_pretrained(name)(TEXTS[3]).input_ids for name in EMBEDDERS}
    summary = {"query": QUERY, "texts": TEXTS, "dense": grouped(DENSE), "ids": ids, "cases": cases}
    (DATA / "models" / "embeddings.json").write_text(json.dumps(summary, separators=(",", ":")) + "\n")
    save_file(tensors, DATA / "models" / "embeddings.safetensors")


if __name__ == "__main__":
    main()
