"""Prints the mean KL divergence from f32, and the bytes, of Ingot's q8 and q4 beside llama.cpp's Q8_0 and Q4_0.

Both sides score every token of the text, in the same windows. quantized_peer.py says how the peer is simulated.
"""

import argparse
import json
import subprocess
from typing import Any

import torch
from gguf import GGMLQuantizationType as Type
from parity import load_model, logits_of
from quantized_peer import simulate

PEER_TYPES = {"q8": Type.Q8_0, "q4": Type.Q4_0}
ROWS_AT_ONCE = 16  # Of logits in double, so that they stay in the processor's cache.


def ingot_json(options: argparse.Namespace, command: str, *arguments: str) -> Any:
    words = [options.ingot, command, options.model, *arguments, "--device", options.device, "--json"]
    return json.loads(subprocess.check_output(words))


def total_divergence(reference: torch.Tensor, logits: torch.Tensor) -> float:
    """KL(reference || logits) in nats, summed over the rows."""
    total = 0.0
    for expected, actual in zip(reference.split(ROWS_AT_ONCE), logits.split(ROWS_AT_ONCE), strict=True):
        log_p, log_q = expected.double().log_softmax(-1), actual.double().log_softmax(-1)
        total += float((log_p.exp() * (log_p - log_q)).sum())
    return total


def peer_figures(name: str, ids: list[int], context: int) -> dict[str, tuple[float, int]]:
    """The mean divergence and the bytes, by Ingot's name for the format."""
    original = load_model(name, torch.float32)
    peers = {weights: simulate(original, file_type) for weights, file_type in PEER_TYPES.items()}
    totals = dict.fromkeys(peers, 0.0)
    for first in range(0, len(ids), context):
        window = ids[first : first + context]
        reference = logits_of(original, window)
        for weights, (model, _) in peers.items():
            totals[weights] += total_divergence(reference, logits_of(model, window))
    return {weights: (totals[weights] / len(ids), size) for weights, (_, size) in peers.items()}


def ingot_figures(options: argparse.Namespace, weights: str) -> tuple[float, int]:
    text = ["--file", options.text, "--context", str(options.context)]
    divergence = ingot_json(options, "eval", *text, "--weights", weights, "--against", "f32")["kl"]
    return divergence, ingot_json(options, "inspect", "--weights", weights)["weight_bytes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ingot", help="the program")
    parser.add_argument("model", help="a Hugging Face name, or a folder")
    parser.add_argument("text", help="a UTF-8 file")
    parser.add_argument("--context", type=int, default=512, help="tokens in a window")
    parser.add_argument("--device", default="cpu", help="Ingot's")
    options = parser.parse_args()

    ids = ingot_json(options, "tokenize", "--file", options.text)["ids"]
    ours = {weights: ingot_figures(options, weights) for weights in PEER_TYPES}
    theirs = peer_figures(options.model, ids, options.context)
    print(f"{options.model}, {len(ids)} tokens in windows of {options.context}\n")
    print("| weights | KL | the peer's KL | ratio | bytes | the peer's bytes | ratio |\n" + "| --- " * 7 + "|")
    for weights, file_type in PEER_TYPES.items():
        (divergence, size), (peer_divergence, peer_size) = ours[weights], theirs[weights]
        quality = f"{divergence:.3g} | {peer_divergence:.3g} | {divergence / peer_divergence:.2f}"
        print(f"| {weights} against {file_type.name} | {quality} | {size:,} | {peer_size:,} | {size / peer_size:.3f} |")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    main()
