"""A bar chart of ratios, as SVG."""

import math
from collections.abc import Mapping
from xml.sax.saxutils import escape

COLOURS = ["#1f6fb2", "#e08a1e", "#3a9a5c", "#8a5cb8"]
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 760, 230, 50, 64, 30
BAR, GAP = 12, 8
MOST_TICKS = 10


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def ratio_chart(title: str, series: Mapping[str, Mapping[str, float]]) -> str:
    """A group of bars for each label, a bar for each series, and a dark line at 1."""
    labels = list(dict.fromkeys(label for values in series.values() for label in values))
    largest = max([1.0, *(value for values in series.values() for value in values.values())])
    tick = 0.25 * 2 ** max(0, math.ceil(math.log2(largest / 0.25 / MOST_TICKS)))
    ticks = math.ceil(largest / tick)
    scale = (WIDTH - LEFT - RIGHT) / (ticks * tick)
    group = BAR * len(series) + GAP
    plot = group * len(labels)
    height = TOP + plot + BOTTOM

    parts = [box(0, 0, WIDTH, height, "#fff"), text(12, 22, title, 'font-size="15"')]
    for index in range(ticks + 1):
        x = LEFT + index * tick * scale
        parts.append(box(x, TOP - GAP, 1, plot + GAP, "#ddd"))
        parts.append(text(x, TOP + plot + 16, f"{index * tick:g}x", 'text-anchor="middle"'))
    for row, label in enumerate(labels):
        middle = TOP + row * group + (group - GAP) / 2
        parts.append(text(LEFT - 8, middle + 4, label, 'text-anchor="end"'))
    parts.append(box(LEFT + scale, TOP - GAP, 1, plot + GAP, "#222"))
    for index, (name, values) in enumerate(series.items()):
        colour = COLOURS[index % len(COLOURS)]
        parts.append(box(LEFT + index * 110, 34, BAR, BAR, colour))
        parts.append(text(LEFT + index * 110 + BAR + 5, 44, name))
        for label, value in values.items():
            y = TOP + labels.index(label) * group + index * BAR
            parts.append(box(LEFT, y, value * scale, BAR - 1, colour))
            parts.append(text(LEFT + value * scale + 4, y + 9, f"{value:.2f}", 'font-size="10"'))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img" '
        f'font-family="sans-serif" font-size="12">\n<title>{escape(title)}</title>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
