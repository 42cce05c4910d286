"""Checks that each relative link in the project's Markdown files leads to a file, and to a heading if it names one."""

import functools
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from pages import ROOT, read_page

LINK = re.compile(r"""\]\(([^)\s]+)|^\s*\[[^]]+\]:\s*(\S+)|\b(?:href|src)="([^"]+)""")


def markdown_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.suffix == ".md":
            yield path
        elif path.is_dir() and not path.name.startswith(".") and path != ROOT / "build":
            yield from [] if (path / "CMakeCache.txt").exists() else markdown_files(path)


@functools.cache
def anchors(file: Path) -> set[str]:
    """As GitHub makes them."""
    counts: Counter[str] = Counter()
    for line in read_page(file).prose.values():
        if heading := re.match(r"#{1,6} +(.*)", line):
            text = re.sub(r"\]\([^)]*\)", "", heading[1].strip().lower())
            counts[re.sub(r"[^\w -]", "", text).replace(" ", "-")] += 1
    return {f"{name}-{index}" if index else name for name, count in counts.items() for index in range(count)}


def broken_links(file: Path) -> Iterator[str]:
    page = read_page(file)
    for number, line in page.prose.items():
        for link in map("".join, LINK.findall(re.sub(r"`[^`]*`", "", line))):
            if re.match(r"[a-z]+:", link):
                continue
            path, _, anchor = unquote(link).partition("#")
            target = (file.parent / path).resolve() if path else file
            if not target.is_relative_to(ROOT) or not target.exists():
                yield f"{page.name}:{number}: {link}: no such file in the project"
            elif anchor and target.suffix == ".md" and anchor not in anchors(target):
                yield f"{page.name}:{number}: {link}: no such heading"


if __name__ == "__main__":
    sys.exit("\n".join(fault for file in markdown_files(ROOT) for fault in broken_links(file)) or 0)
