"""Splits a Markdown page into prose and fenced blocks."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Block:
    page: str
    line: int  # Of the opening fence.
    kind: str  # What follows that fence.
    lines: list[str] = field(default_factory=list)


@dataclass
class Page:
    name: str
    prose: dict[int, str] = field(default_factory=dict)  # By line number.
    blocks: list[Block] = field(default_factory=list)

    def code(self, kind: str) -> str:
        """All blocks of that kind, in order."""
        return "\n".join(line for block in self.blocks if block.kind == kind for line in block.lines)


def read_page(file: Path) -> Page:
    page = Page(file.resolve().relative_to(ROOT).as_posix())
    fence = ""
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if fence and line.strip() == fence:
            fence = ""
        elif fence:
            page.blocks[-1].lines.append(line)
        elif opening := re.fullmatch(r"\s*(`{3,}|~{3,})([^`]*)", line):
            fence = opening[1]
            page.blocks.append(Block(page.name, number, opening[2].strip()))
        else:
            page.prose[number] = line
    if fence:
        sys.exit(f"{page.name}:{page.blocks[-1].line}: this block is never closed")
    return page
