"""Writes the code in Markdown pages as source files. tests/README.md lists the kinds of block."""

import argparse
import re
import sys
from collections import defaultdict
from pathlib import Path

from pages import Block, Page, read_page

NOT_COMPILED = {"cmake", "console", "json", "nginx", "sh", "text"}
NATIVE_KERNELS = {"cuda": "native.cu", "metal": "native.metal", "opencl": "native.cl"}

# For each kind of C++ block: its file, and a macro that the build defines if it has the headers.
HOST_CODE = {
    "cpp": ("pages.cpp", ""),
    "cpp conformance": ("pages.cpp", ""),
    "cpp declarations": ("pages.cpp", ""),
    "cpp cuda": ("pages.cpp", "DOCS_HAVE_CUDA"),
    "cpp opencl": ("pages.cpp", "DOCS_HAVE_OPENCL"),
    "cpp metal": ("metal.cpp", ""),
}

INCLUDE = re.compile(r"\s*#\s*include\b")
LOOKS_LIKE_CPP = re.compile(r"\s*#include\b|.*\b(ingot::|INGOT_\w*KERNEL\()|.*\);\s*(//.*)?$")


def located(block: Block, lines: list[str]) -> str:
    return "\n".join([f'#line {block.line + 1} "{block.page}"', *lines, ""])


def guarded(text: str, macro: str) -> str:
    return f"#ifdef {macro}\n{text}#endif\n" if macro else text


def includes(block: Block) -> str:
    return located(block, [line if INCLUDE.match(line) else "" for line in block.lines])


def scoped(block: Block) -> str:
    """A block sees the prelude and its page's declarations, unless it is a whole program."""
    code = located(block, ["" if INCLUDE.match(line) else line for line in block.lines])
    page = re.sub(r"\W", "_", block.page)
    if block.kind == "cpp conformance":
        return f"namespace ingot::conformance {{\n{code}}}\n"
    if re.search(r"^int main\(", code, re.M):
        return f"namespace {page}_{block.line} {{\n{code}}}\n"
    if block.kind != "cpp declarations":
        code = f"void line_{block.line}() {{\n{code}}}\n"
    return f"namespace prelude::{page} {{\n{code}}}\n"


def refuse_unfenced_code(page: Page) -> None:
    for number, line in page.prose.items():
        is_indented = line.startswith(("    ", "\t")) and line.strip() and not page.prose.get(number - 1, "").strip()
        if is_indented or re.search(r"<pre\b|^[\s>*+\d.-]+(```|~~~)", line):
            sys.exit(f"{page.name}:{number}: code belongs in a fenced block, whose fence starts its line")


def sources(blocks: list[Block]) -> dict[str, str]:
    heads: dict[str, str] = defaultdict(lambda: '#include "docs/prelude.hpp"\n')
    bodies: dict[str, str] = defaultdict(str)
    for block in blocks:
        if block.kind in HOST_CODE:
            file, macro = HOST_CODE[block.kind]
            heads[file] += guarded(includes(block), macro)
            bodies[file] += guarded(scoped(block), macro)
        elif block.kind in NATIVE_KERNELS:
            bodies[NATIVE_KERNELS[block.kind]] += located(block, block.lines)
        elif block.kind == "c" and (named := re.match(r"// (\w+\.(?:h|kernel))\b", "".join(block.lines[:1]))):
            bodies[named[1]] += located(block, block.lines)
        elif block.kind == "python":  # The tests run these, with any kernel that one holds.
            continue
        elif block.kind not in NOT_COMPILED or any(LOOKS_LIKE_CPP.match(line) for line in block.lines):
            sys.exit(f'{block.page}:{block.line}: nothing compiles this "{block.kind}" block; see tests/README.md')
    return {file: heads.get(file, "") + body for file, body in bodies.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=Path, nargs="+", required=True)
    parser.add_argument("--outputs", type=Path, nargs="+", required=True, help="the files that the build compiles")
    arguments = parser.parse_args()

    pages = [read_page(file) for file in arguments.pages]
    for page in pages:
        refuse_unfenced_code(page)
    texts = sources([block for page in pages for block in page.blocks])
    outputs = {file.name: file for file in arguments.outputs}
    if unmatched := texts.keys() ^ outputs.keys():
        sys.exit(f"the pages and tests/docs/CMakeLists.txt differ in these files: {', '.join(sorted(unmatched))}")
    for name, file in outputs.items():
        if not file.exists() or file.read_text(encoding="utf-8") != texts[name]:  # Most edits are to prose.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(texts[name], encoding="utf-8")


if __name__ == "__main__":
    main()
