"""Draws the table that quality.py printed into docs/performance.md as an SVG chart of KL divergence against size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from chart import TEXT_COLOUR, text
from programs import BENCH

SERIES = {
    "Ingot, calibrated": "#e8710a",
    "Ingot, not calibrated": "#f2b880",
    "llama.cpp with imatrix": "#3f7fc4",
    "llama.cpp": "#9aa5b1",
}
DECADES = range(-3, 1)

# In pixels.
LEFT, TOP = 48, 60
PLOT_WIDTH, PLOT_HEIGHT, PANEL_STEP = 215, 240, 240
LEGEND_STEP = 180


@dataclass(frozen=True)
class Point:
    model: str
    label: str
    megabytes: float
    kl: float

    def series(self) -> str:
        if self.label[0].isupper():
            return "llama.cpp with imatrix" if "imatrix" in self.label else "llama.cpp"
        return "Ingot, not calibrated" if "not calibrated" in self.label else "Ingot, calibrated"


def read_points(page: str) -> list[Point]:
    table = page[page.index("| mean KL |") :].split("\n\n")[0].splitlines()[2:]
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in table]
    return [Point(row[0], row[1], float(row[2]), float(row[-1])) for row in rows]


def height_of(kl: float) -> float:
    return TOP + PLOT_HEIGHT * (DECADES[-1] - math.log10(kl)) / (len(DECADES) - 0.5)


def panel(left: int, points: list[Point]) -> Iterator[str]:
    least, most = min(point.megabytes for point in points), max(point.megabytes for point in points)

    def place_of(megabytes: float) -> float:
        return left + 8 + (PLOT_WIDTH - 60) * (megabytes - least) / (most - least)

    yield text(left, TOP - 16, points[0].model, bold=True)
    for decade in DECADES:
        yield f'<path d="M{left} {height_of(10**decade):.0f}h{PLOT_WIDTH}" stroke="{TEXT_COLOUR}" opacity=".3"/>'
    for megabytes in least, (least + most) / 2, most:
        yield text(place_of(megabytes) - 12, TOP + PLOT_HEIGHT + 12, f"{megabytes:.0f} MB")
    for series, colour in SERIES.items():
        own = sorted((place_of(p.megabytes), height_of(p.kl), p.label) for p in points if p.series() == series)
        line = " ".join(f"{x:.0f},{y:.0f}" for x, y, _ in own)
        yield f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>'
        for x, y, label in own:
            yield f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3.5" fill="{colour}"/>'
            if series == "llama.cpp":
                yield text(x + 6, y - 7, label)


def main() -> None:
    docs = BENCH.parent / "docs"
    points = read_points((docs / "performance.md").read_text())
    models = list(dict.fromkeys(point.model for point in points))
    parts = [text(0, TOP - 16, "KL"), *(text(0, height_of(10**decade), f"{10**decade:g}") for decade in DECADES)]
    for i, (series, colour) in enumerate(SERIES.items()):
        parts += [
            f'<circle cx="{LEFT + i * LEGEND_STEP + 4}" cy="12" r="4" fill="{colour}"/>',
            text(LEFT + i * LEGEND_STEP + 14, 12, series),
        ]
    for i, model in enumerate(models):
        parts += panel(LEFT + i * PANEL_STEP, [point for point in points if point.model == model])
    width, height = LEFT + len(models) * PANEL_STEP, TOP + PLOT_HEIGHT + 24
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    font = f'font-family="sans-serif" font-size="12" fill="{TEXT_COLOUR}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font} role="img">'
    (docs / "quantization.svg").write_text(
        "\n".join([opening, "<title>KL divergence against size</title>", *parts, "</svg>\n"])
    )


if __name__ == "__main__":
    main()
