"""Draws the speeds in the tables of a page as an SVG chart, with a panel for each shape and test.

Rows at a depth, of several sequences, or of a forced CPU path, are left out.
"""

import argparse
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

from programs import BENCH
from speed_table import ENGINES, Row, read_rows

TESTS = ["prompt", "generation"]

# Middle tones on no background, so that one picture serves light and dark pages.
TEXT_COLOUR = "#768390"
COLOURS = dict(zip(ENGINES, ["#e8710a", "#9aa5b1", "#3f7fc4", "#8a63b8"], strict=True))

# In pixels.
PANEL_WIDTH = 360
LABEL_WIDTH = 40
LONGEST_BAR = 260
BAR_STEP = 13
BAR_HEIGHT = 11
GROUP_HEIGHT = len(ENGINES) * BAR_STEP + 8
HEADING_HEIGHT = 28
LEGEND_STEP = 100


def text(x: float, middle: float, words: str, *, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{middle + 4:.0f}"{weight}>{escape(words)}</text>'


def bar(x: float, middle: float, length: float, engine: str, label: str) -> str:
    box = f'x="{x:.0f}" y="{middle - BAR_HEIGHT / 2:.1f}" width="{length:.1f}" height="{BAR_HEIGHT}"'
    return f'<rect {box} fill="{COLOURS[engine]}"/>{text(x + length + 5, middle, label)}'


def legend() -> Iterator[str]:
    for index, engine in enumerate(ENGINES):
        yield bar(LABEL_WIDTH + index * LEGEND_STEP, HEADING_HEIGHT / 2, BAR_HEIGHT, engine, engine)


def panel(left: int, top: int, rows: list[Row]) -> Iterator[str]:
    """The bars start at zero, on a scale of the panel's own."""
    yield text(left, top + HEADING_HEIGHT / 2, f"{rows[0].shape}: {rows[0].test}, tokens a second", bold=True)
    scale = LONGEST_BAR / max(speed for row in rows for speed in row.speeds.values())
    for group, row in enumerate(rows):
        first = top + HEADING_HEIGHT + group * GROUP_HEIGHT + BAR_STEP / 2
        yield text(left, first + (len(ENGINES) - 1) * BAR_STEP / 2, row.weights)
        for engine, speed in row.speeds.items():
            label = f"{speed:.0f}" if speed >= 100 else f"{speed:.1f}"
            yield bar(left + LABEL_WIDTH, first + ENGINES.index(engine) * BAR_STEP, speed * scale, engine, label)


def chart(rows: list[Row]) -> str:
    parts = list(legend())
    top = HEADING_HEIGHT
    for shape in dict.fromkeys(row.shape for row in rows):
        panels = [[row for row in rows if (row.shape, row.test) == (shape, test)] for test in TESTS]
        for column, of_panel in enumerate(filter(None, panels)):
            parts += panel(column * PANEL_WIDTH, top, of_panel)
        top += HEADING_HEIGHT + max(map(len, panels)) * GROUP_HEIGHT
    width = len(TESTS) * PANEL_WIDTH
    size = f'width="{width}" height="{top}" viewBox="0 0 {width} {top}"'
    style = f'font-family="sans-serif" font-size="12" fill="{TEXT_COLOUR}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style} role="img">'
    return "\n".join([opening, f"<title>Tokens a second: {', '.join(ENGINES)}</title>", *parts, "</svg>\n"])


def main() -> None:
    docs = BENCH.parent / "docs"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--page", type=Path, default=docs / "performance.md")
    parser.add_argument("--out", type=Path, default=docs / "performance.svg")
    options = parser.parse_args()
    rows = [row for row in read_rows(options.page.read_text()) if row.test in TESTS]
    if not rows:
        sys.exit(f"{options.page}: no table has the columns that compare.py prints")
    options.out.write_text(chart(rows))


if __name__ == "__main__":
    main()
