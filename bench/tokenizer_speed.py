"""Checks ids and decoded text against `AutoTokenizer` on a megabyte, and prints a Markdown table of processor times."""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from tokenizers import Tokenizer
from transformers import AutoTokenizer

ROOT = Path(__file__).parent.parent
MEGABYTE = 1_000_000
PROSE = [
    "The smith's ingot cools; WE'LL pour 1538.25 kg, they've said.",
    "Der Schmied gießt das glühende Eisen. Le forgeron a coule\u0301 l'étain.",
    "Кузнец отливает слиток. Ο σιδεράς χύνει το μέταλλο.",
    "铁匠把铁水倒进模具。 鍛冶屋は鉄を溶かします。 대장장이가 쇠를 녹인다.",
    "يصب الحداد ٣٤ سبيكة. लोहार लोहा पिघलाता है। ช่างตีเหล็กหลอมโลหะ",
    "🔥 👩\u200d🏭 🇫🇷 ⚒\ufe0f ½ ﬁ \t \r\n <s> </s> [INST] <|im_end|> <bos> <start_of_turn>",
]


def mixed_text() -> str:
    """Lines of this project's code, shuffled prose, and characters from anywhere in the first two planes."""
    generator = random.Random(1)
    code = [line for file in sorted(ROOT.glob("src/**/*.cpp")) for line in file.read_text("utf-8").splitlines()]
    characters = [chr(point) for point in range(0x20000) if not 0xD800 <= point < 0xE000]
    lines = []
    for _ in range(MEGABYTE // 100):
        lines += generator.choices(code, k=2)
        lines.append(" ".join(generator.choices(generator.choice(PROSE).split(" "), k=6)))
        lines.append(" ".join(generator.choices(characters, k=2)))
    return first_megabyte("\n".join(lines))


def first_megabyte(text: str) -> str:
    return text.encode()[:MEGABYTE].decode(errors="ignore")


def texts() -> dict[str, str]:
    mixed = mixed_text()
    letters = "".join(character for character in mixed.lower() if "a" <= character <= "z")
    return {"mixed": mixed, "letters": first_megabyte(letters * 10), "repeated": "a" * MEGABYTE}


def ask(ingot: subprocess.Popen[str], file: Path) -> Any:
    assert ingot.stdin and ingot.stdout
    print(file, file=ingot.stdin, flush=True)
    return json.loads(ingot.stdout.readline())


def measure(options: argparse.Namespace, folder: Path, files: dict[Path, str]) -> str:
    start = time.process_time()
    Tokenizer.from_file(str(folder / "tokenizer.json"))
    peer_load = time.process_time() - start
    peer = AutoTokenizer.from_pretrained(folder).backend_tokenizer

    ours: dict[str, list[float]] = {file.name: [] for file in files}
    theirs = []
    with subprocess.Popen([options.program, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as ingot:
        for index in range(options.rounds):
            for file, text in files.items():
                result = ask(ingot, file)
                ours[file.name].append(result["seconds"])
                if index > 0 and file.name != "mixed":
                    continue
                start = time.process_time()
                encoding = peer.encode_batch_fast([text])[0]
                if file.name == "mixed":
                    theirs.append(time.process_time() - start)
                if index == 0 and result["ids"] != encoding.ids:
                    raise SystemExit(f"{folder}: other ids for the text '{file.name}'")
                if index == 0 and result["decoded"] != peer.decode(encoding.ids, skip_special_tokens=False):
                    raise SystemExit(f"{folder}: another decoding of the text '{file.name}'")

    def ratio(above: list[float]) -> str:
        return f"{median(a / b for a, b in zip(above, ours['mixed'], strict=True)):.1f}"

    seconds = [result["load_seconds"], peer_load, median(ours["mixed"]), median(theirs)]
    times = [f"{1000 * value:.0f}" for value in seconds]
    return " | ".join([folder.name, *times, ratio(theirs), ratio(ours["letters"]), ratio(ours["repeated"])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each with a tokenizer.json")
    parser.add_argument("--program", type=Path, default=ROOT / "build/ci/bin/tokenizer_run")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"

    print("| | load, ms | `tokenizers` | mixed, ms | `tokenizers` | speed-up | letters / mixed | repeated / mixed |")
    print("| --- " * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        files = {Path(scratch) / name: text for name, text in texts().items()}
        for file, text in files.items():
            file.write_bytes(text.encode())
        for folder in options.folders:
            print(f"| {measure(options, folder, files)} |", flush=True)


if __name__ == "__main__":
    main()
