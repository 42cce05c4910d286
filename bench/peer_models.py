"""The peers' model files, each made when first needed and then kept."""

import hashlib
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from engines import OpenVino, Peer, has_weights
from programs import output_of
from random_gguf import write_random_gguf

PEER_FORMATS = {"bf16": "BF16", "q8": "Q8_0", "q4": "Q4_0"}


def stem_of(shape: Path) -> str:
    return f"{shape.name}-{hashlib.sha256((shape / 'config.json').read_bytes()).hexdigest()[:8]}"


@dataclass(frozen=True)
class PeerModels:
    folder: Path
    maker: Peer  # The llama-quantize beside its llama-bench makes the GGUF files of all peers.
    converter: Path | None  # The convert_hf_to_gguf.py of llama.cpp, for a folder with real weights.

    def model_for(self, peer: Peer, shape: Path, weights: str) -> Path:
        if isinstance(peer, OpenVino):
            return self.exported(peer, shape, weights)
        return shape if shape.is_file() else self.file(shape, weights)

    def exported(self, peer: OpenVino, shape: Path, weights: str) -> Path:
        folder = self.folder / f"{stem_of(shape)}-{weights}-openvino"
        if folder.exists():
            return folder
        unfinished = folder.with_name(f"{folder.name}.partial")
        if weights == "bf16":
            peer.run("export", shape, "--out", unfinished)
        else:
            peer.run("compress", self.exported(peer, shape, "bf16"), "--weights", weights, "--out", unfinished)
        os.sync()
        return unfinished.rename(folder)

    def file(self, shape: Path, weights: str) -> Path:
        stem = f"{stem_of(shape)}-{PEER_FORMATS[weights]}"
        file = self.folder / (f"{stem}.gguf" if weights == "bf16" else f"{stem}-{self.maker.name}.gguf")
        if file.exists():
            return file

        self.folder.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_suffix(".partial")
        if weights == "bf16" and has_weights(shape):
            output_of(sys.executable, self.converter, shape, "--outtype", "bf16", "--outfile", unfinished)
        elif weights == "bf16":
            write_random_gguf(json.loads((shape / "config.json").read_text()), unfinished)
        else:
            quantizer = self.maker.program.with_name("llama-quantize")
            output_of(quantizer, self.file(shape, "bf16"), unfinished, PEER_FORMATS[weights])
        os.sync()  # Or the writing would go on during a measurement.
        return unfinished.rename(file)
