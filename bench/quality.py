"""Prints a Markdown table of the KL divergence of Ingot's quantized forms of some models, and of llama.cpp's.

The peer's files run in f32 with their own weights, which leaves out the rounding of their inputs and so favours them.
Files that are already in --models are not made again.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from programs import INGOT, output_of
from speed_table import line_of

# By each, the format to start from for a model of its size. Calibrated q4 is as small as the first.
PEER_TYPES = {"IQ4_XS": None, "Q4_K_M": "q5", "Q6_K": "q6"}


@dataclass(frozen=True)
class Form:
    label: str
    model: str  # As the program divergence takes it.
    size: int | None  # Of its file, if it has one.


@dataclass(frozen=True)
class Maker:
    options: argparse.Namespace
    original: Path

    def place(self, ending: str) -> Path:
        return Path(self.options.models) / f"{self.original.name}{ending}"

    def peer_file(self, kind: str, *, weighted: bool) -> Path:
        tools, whole, matrix = self.options.llama_tools, self.place("-BF16.gguf"), self.place(".imatrix.gguf")
        file = self.place(f"-{kind}{'-imatrix' if weighted else ''}.gguf")
        if not whole.exists():
            output_of(sys.executable, self.options.converter, self.original, "--outtype", "bf16", "--outfile", whole)
        if weighted and not matrix.exists():
            output_of(tools / "llama-imatrix", "-m", whole, "-f", self.options.imatrix_text, "-o", matrix, "-c", 512)
        if not file.exists():
            output_of(tools / "llama-quantize", *(["--imatrix", matrix] if weighted else []), whole, file, kind)
        return file

    def calibrated(self, label: str, name: str, *arguments: object) -> Form:
        folder = self.place(f"-ingot-{name}")
        if not folder.exists():
            output_of(self.options.ingot, "quantize", self.original, "--out", folder, "--device", "cpu", *arguments)
        return Form(label, str(folder), (folder / "model.safetensors").stat().st_size)

    def forms(self) -> list[Form]:
        forms = [
            Form(f"{weights}, not calibrated", f"{self.original},{weights}", None)
            for weights in ("q4", "q5", "q6", "q8")
        ]
        forms.append(self.calibrated("q4", "q4"))
        for kind, weights in PEER_TYPES.items():
            files = [self.peer_file(kind, weighted=weighted) for weighted in (False, True)]
            sizes = [file.stat().st_size for file in files]
            if weights:
                arguments = ["--weights", weights, "--size", min(sizes) / 2**20, "--calibration-tokens", 16384]
                forms.append(self.calibrated(f"the size of {kind}", kind, *arguments))
            forms += [
                Form(kind + note, f"{file},f32", size)
                for note, file, size in zip(["", " with imatrix"], files, sizes, strict=True)
            ]
        return forms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("originals", type=Path, nargs="+", metavar="FOLDER")
    add("--text", type=Path, action="append", required=True, help="to measure on; repeatable")
    add("--imatrix-text", type=Path, required=True, help="another text, for the peer's importance matrix")
    add("--models", type=Path, metavar="DIR", required=True, help="keeps the quantized files")
    add("--llama-tools", type=Path, metavar="DIR", required=True, help="has llama-quantize and llama-imatrix")
    add("--converter", type=Path, metavar="PATH", required=True, help="llama.cpp's convert_hf_to_gguf.py")
    add("--ingot", type=Path, metavar="PATH", default=INGOT, help="with the benchmark divergence beside it")
    options = parser.parse_args()
    options.models.mkdir(parents=True, exist_ok=True)

    columns = ["model", "weights", "MB", *(text.stem for text in options.text), "mean KL"]
    print(line_of(columns), line_of(["---"] * len(columns)), sep="\n")
    for original in options.originals:
        forms = Maker(options, original).forms()
        lines = output_of(
            options.ingot.with_name("divergence"),
            *options.text,
            "--",
            f"{original},f32",
            *(form.model for form in forms),
        )
        for form, result in zip(forms, map(json.loads, lines.splitlines()), strict=True):
            figures = [f"{kl:.3g}" for kl in [*result["kl"], mean(result["kl"])]]
            print(
                line_of([original.name, form.label, f"{(form.size or result['memory']) / 1e6:.1f}", *figures]),
                flush=True,
            )


if __name__ == "__main__":
    main()
