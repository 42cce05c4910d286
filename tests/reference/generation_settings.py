"""Writes tests/data/models/settings.json: what transformers generates under each setting of generation_config.json."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, GenerationConfig, PreTrainedTokenizerFast

Json = dict[str, Any]

DATA = Path(__file__).parent.parent / "data"
NEW_TOKENS = 24

model: Any = AutoModelForCausalLM.from_pretrained(DATA / "models" / "llama", dtype=torch.float32)
tokenizer_class: Any = PreTrainedTokenizerFast
tokenizer = tokenizer_class(tokenizer_file=str(DATA / "tokenizers" / "tiny" / "tokenizer.json"))


def generate(prompt: list[int], settings: Json) -> list[int]:
    config_class: Any = GenerationConfig
    config = config_class(**({"max_new_tokens": NEW_TOKENS, "eos_token_id": 1} | settings))
    torch.manual_seed(0)
    tokens = model.generate(torch.tensor([prompt]), generation_config=config, tokenizer=tokenizer)
    return list(tokens[0, len(prompt) :].tolist())


def case(prompt: list[int], setting: Json, beside: Json | None = None) -> Json:
    """The test would pass without the setting unless it changes the tokens."""
    settings = setting | (beside or {})
    tokens = generate(prompt, settings)
    assert tokens != generate(prompt, beside or {}), f"{setting} changes nothing"
    return {"prompt": prompt, "settings": settings, "tokens": tokens}


def cases() -> list[Json]:
    prompt = list(range(5, 35))
    usual = generate(prompt, {})
    echo = usual[:6] + prompt
    ends_early = {"eos_token_id": [1, usual[3]]}
    sampling = {"do_sample": True}
    word = tokenizer.encode("he smith")
    spelling = {"sequence_bias": [[[prompt[-1], word[0]], 99.0]]}
    spelling["sequence_bias"] += [[word[index : index + 2], 99.0] for index in range(len(word) - 1)]
    return [
        case(prompt, {"suppress_tokens": [usual[1], usual[3], 9999]}),
        case(prompt, {"begin_suppress_tokens": [usual[0], usual[2]]}),
        case(prompt, {"bad_words_ids": [usual[2:4], [usual[5]], [1]]}),
        case(prompt, {"sequence_bias": [[[usual[1]], -2.0], [[usual[0], 77], 30.0]]}),
        case(prompt, {"sequence_bias": [[[usual[1]], 1.5]]}, {"repetition_penalty": 1.5}),
        case(prompt, {"no_repeat_ngram_size": 1}),
        case(prompt, {"no_repeat_ngram_size": 2}),
        case(echo, {"encoder_no_repeat_ngram_size": 1}),
        case(usual + prompt * 2, {"encoder_no_repeat_ngram_size": 2}, {"encoder_repetition_penalty": 3.0}),
        case(prompt, {"encoder_repetition_penalty": 3.0}),
        case(prompt, {"min_new_tokens": 4}, ends_early),
        case(prompt, {"min_length": len(prompt) + 4}, ends_early),
        case(prompt, {"min_new_tokens": 3}, ends_early | {"min_length": 99}),
        case([0], {"forced_bos_token_id": 77}),
        case([0], {"begin_suppress_tokens": generate([0, 77], {})[:1]}, {"forced_bos_token_id": 77}),
        case(prompt, {"forced_eos_token_id": 77}),
        case(prompt, {"exponential_decay_length_penalty": [5, 1.6]}),
        case(prompt, {"max_time": 0.0}),
        case(prompt, {"stop_strings": ["absent", "e sm"]}, spelling),
        case(prompt, {"stop_strings": tokenizer.decode(prompt[-1:]) + "h"}, spelling),
        # These leave one token to sample from.
        case(prompt, {"top_h": 0.001}, sampling),
        case(prompt, {"typical_p": 0.000001}, sampling),
        case(prompt, {"epsilon_cutoff": 0.99}, sampling),
    ]


if __name__ == "__main__":
    lines = ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in cases())
    (DATA / "models" / "settings.json").write_text(f'{{"new_tokens":{NEW_TOKENS},"cases":[\n{lines}\n]}}\n')
