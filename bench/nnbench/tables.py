"""Markdown tables, and the files that a benchmark leaves."""

import statistics
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

Row = TypeVar("Row")


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: str
    value: Callable[[Row], float | str | None]
    is_ratio: bool = False  # ratios get a geometric mean


def geometric_mean(values: Iterable[float | str | None]) -> float | None:
    """Of those that are positive numbers."""
    numbers = [value for value in values if isinstance(value, float | int) and value > 0]
    return statistics.geometric_mean(numbers) if numbers else None


def figure(value: float) -> str:
    """Three significant digits, or more to avoid an exponent."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def escape(text: str) -> str:
    """Makes text safe for one cell or one line of Markdown."""
    return " ".join("".join(f"\\{c}" if c in "\\|<[*`" else c for c in text).split())


def cell(value: float | str | None, is_ratio: bool) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return escape(value)
    return f"{value:.2f}x" if is_ratio else figure(value)


def mean_cell(column: Column[Row], rows: Sequence[Row]) -> str:
    """Says so when the mean leaves out rows that have no value."""
    if not column.is_ratio:
        return ""
    values = [value for row in rows if (value := column.value(row)) is not None]
    partial = f" ({len(values)} of {len(rows)})" if 0 < len(values) < len(rows) else ""
    return cell(geometric_mean(values), True) + partial


def markdown(columns: Sequence[Column[Row]], rows: Sequence[Row]) -> str:
    """The first column names the rows. The table is aligned, to read well as plain text too."""
    lines = [[column.title for column in columns]]
    lines += [[cell(column.value(row), column.is_ratio) for column in columns] for row in rows]
    if len(rows) > 1 and any(column.is_ratio for column in columns):
        lines.append(["Geometric mean", *(mean_cell(column, rows) for column in columns[1:])])
    first, *widths = (max(map(len, texts)) for texts in zip(*lines, strict=True))
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return "".join(
        "| " + " | ".join([name.ljust(first), *map(str.rjust, texts, widths)]) + " |\n"
        for name, *texts in lines
    )


def save(folder: Path, files: Mapping[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    print(f"Wrote {', '.join(files)} in {folder}", file=sys.stderr)
