"""The Markdown table of speeds, as compare.py prints it and chart.py reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from statistics import median

ENGINES = ["Ingot", "llama.cpp", "ik_llama.cpp", "OpenVINO"]
COLUMNS = ["shape", "weights", "test", *ENGINES, "ratio (range)"]
ABSENT = "-"


def line_of(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


HEADER = f"{line_of(COLUMNS)}\n{line_of(['---'] * len(COLUMNS))}"


def ratio_and_range(ratios: list[float]) -> str:
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


@dataclass(frozen=True)
class Row:
    shape: str
    weights: str
    test: str
    speeds: dict[str, float]  # Tokens a second, by engine.
    ratio: str

    def __str__(self) -> str:
        speeds = [f"{self.speeds[engine]:.1f}" if engine in self.speeds else ABSENT for engine in ENGINES]
        return line_of([self.shape, self.weights, self.test, *speeds, self.ratio])


def read_rows(page: str) -> Iterator[Row]:
    """Those of every table on the page that has the header."""
    for table in page.split(HEADER + "\n")[1:]:
        for line in takewhile(lambda line: line.startswith("|"), table.splitlines()):
            shape, weights, test, *figures, ratio = (cell.strip() for cell in line.strip("| ").split("|"))
            speeds = {engine: float(text) for engine, text in zip(ENGINES, figures, strict=True) if text != ABSENT}
            yield Row(shape, weights, test, speeds, ratio)
