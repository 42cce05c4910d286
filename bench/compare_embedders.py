"""Embeds 2,000 sentences of mixed length with Ingot, sentence-transformers and ONNX Runtime in turn.

It prints the medians in sentences a second. Ingot's time is that of a whole `ingot embed`, which loads the model and
prints the vectors. The peers are loaded and warm, sort the sentences by length, and get their fastest setting whose
vectors are close enough. Needs the Python packages sentence-transformers and onnxruntime.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median
from typing import Any

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from programs import INGOT, output_of, usable_cores
from sentence_transformers import SentenceTransformer
from speed_table import ratio_and_range

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"
BATCHES = (16, 32, 64)
LEAST_COSINE = 0.999

Embed = Callable[[list[str]], Any]


def sentences_of(count: int) -> list[str]:
    """Runs of 3 to 60 words from Python's manual, most of them short."""
    words = [word for text in topics.values() for word in text.split() if word.rstrip(".,").isalpha()]
    draw = random.Random(1)
    starts = [draw.randrange(len(words) - 60) for _ in range(count)]
    return [" ".join(words[start : start + int(draw.triangular(3, 60, 10))]) for start in starts]


def onnx_embed(session: Any, tokenizer: Any, batch: int, sentences: list[str]) -> Any:
    ids = tokenizer(sentences).input_ids
    order = np.argsort([len(each) for each in ids])
    vectors = np.zeros((len(ids), 384), dtype=np.float32)
    for rows in np.split(order, range(batch, len(order), batch)):
        tokens = np.array([ids[row] + [0] * (len(ids[rows[-1]]) - len(ids[row])) for row in rows])
        mask = (tokens != 0).astype(np.int64)
        hidden = session.run(None, {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * mask})[0]
        vectors[rows] = (hidden * mask[..., None].astype(np.float32)).sum(1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def peer_settings(threads: int) -> dict[str, dict[str, Embed]]:
    torch.set_num_threads(threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    settings: dict[str, dict[str, Embed]] = {"sentence-transformers": {}, "ONNX Runtime": {}}
    for dtype in "float32", "bfloat16":
        model = SentenceTransformer(MODEL, device="cpu", model_kwargs={"dtype": dtype})
        for batch in BATCHES:
            settings["sentence-transformers"][f"{dtype}, batches of {batch}"] = partial(model.encode, batch_size=batch)
    for file in "model.onnx", "model_quantized.onnx":
        session = onnxruntime.InferenceSession(hf_hub_download(ONNX_MODEL, f"onnx/{file}"), options)
        for batch in BATCHES:
            settings["ONNX Runtime"][f"{file}, batches of {batch}"] = partial(
                onnx_embed, session, model.tokenizer, batch
            )
    return settings


def ingot_embed(options: argparse.Namespace, sentences: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        print(*sentences, sep="\n", file=file, flush=True)
        model = [MODEL, "--device", "cpu", "--threads", options.threads, "--weights", options.weights]
        return output_of(options.ingot, "embed", *model, "--input", file.name, "--json")


def speed_of(embed: Embed, sentences: list[str]) -> float:
    start = time.perf_counter()
    embed(sentences)
    return len(sentences) / (time.perf_counter() - start)


def least_cosine(vectors: Any, exact: Any) -> float:
    return float(torch.cosine_similarity(torch.tensor(vectors).float(), torch.tensor(exact)).min())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ingot", type=Path, metavar="PATH", default=INGOT)
    parser.add_argument("--weights", default="bf16", help="Ingot's")
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    sentences = sentences_of(2000)
    sample = sentences[:500]
    exact = SentenceTransformer(MODEL, device="cpu").encode(sentences)
    engines: dict[str, Embed] = {"Ingot": partial(ingot_embed, options)}
    result = json.loads(engines["Ingot"](sentences))
    print(f"{result['tokens']} tokens; Ingot's least cosine is {least_cosine(result['embeddings'], exact):.5f}")
    for peer, settings in peer_settings(options.threads).items():
        cosines = {name: least_cosine(embed(sample), exact[:500]) for name, embed in settings.items()}
        speeds = {name: speed_of(embed, sample) for name, embed in settings.items()}
        for name in settings:
            print(f"{peer}, {name}: {speeds[name]:.0f} a second, cosine {cosines[name]:.5f}", file=sys.stderr)
        best = max((name for name in settings if cosines[name] >= LEAST_COSINE), key=speeds.__getitem__)
        engines[f"{peer}, {best}"] = settings[best]

    rounds = [{name: speed_of(embed, sentences) for name, embed in engines.items()} for _ in range(options.rounds)]
    medians = {name: median(each[name] for each in rounds) for name in engines}
    for name, speed in medians.items():
        print(f"| {name} | {speed:.0f} | {ratio_and_range([each['Ingot'] / each[name] for each in rounds])} |")


if __name__ == "__main__":
    main()
