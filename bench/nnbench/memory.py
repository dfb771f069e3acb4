"""Measures nncore's memory and its time to a first result, on one thread."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial

from nnbench import catalog, contest, export, layers, machine, tables
from nnbench.chart import ratio_chart
from nnbench.folders import read_case
from nnbench.runtimes import CannotRun, nncore
from nnbench.tables import Column
from nnbench.tool import Tool, call

MIB = 1 << 20
THRIFTY = "graph.optimize=memory"
DIRECT = "op.Conv.convolution=direct"

Figures = dict[str, float]


@dataclass
class Result:
    model: str
    group: str
    figures: Figures = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)


def measure_arenas(tool: Tool, _: argparse.Namespace) -> Figures:
    case = tool.case
    thrifty = tool.figures("plan", THRIFTY)["arena_bytes"]
    return {
        "bound_mib": layers.bound_bytes(case) / MIB,
        "default_arena_mib": tool.figures("plan")["arena_bytes"] / MIB,
        "memory_arena_mib": thrifty / MIB,
        "resident_mib": tool.peak_resident_bytes(THRIFTY) / MIB,
        "file_mib": case.model.stat().st_size / MIB,
    }


def measure_times(tool: Tool, args: argparse.Namespace) -> Figures:
    entrants = {
        name: partial(nncore.open_runner, tool.case, 1, tool.build, [*tool.settings, *settings])
        for name, settings in {"default": [], "memory": [THRIFTY], "direct": [DIRECT]}.items()
    }
    outcome = contest.hold(tool.case, entrants, args.seconds)
    if outcome.failed:
        raise CannotRun("; ".join(outcome.notes))
    return {f"{name}_ms": timing.min_ms for name, timing in outcome.timings.items()}


def measure_starts(tool: Tool, args: argparse.Namespace) -> Figures:
    """The best of several new processes of each kind, in turn."""
    peer = [sys.executable, "-m", "nnbench.first_result", str(tool.case.model.parent)]
    with tempfile.TemporaryDirectory(dir=catalog.WORK) as cache:
        cold, warm = "cache.directory=none", f"cache.directory={cache}"
        call(tool.command("compile", warm))
        trials = [
            {
                "onnxruntime_start_ms": float(call(peer)),
                "cold_start_ms": tool.figures("bench", cold)["first_result_ms"],
                "warm_start_ms": tool.figures("bench", warm)["first_result_ms"],
            }
            for _ in range(max(args.starts, 1))
        ]
    return {key: min(trial[key] for trial in trials) for key in trials[0]}


PARTS: dict[str, Callable[[Tool, argparse.Namespace], Figures]] = {
    "arenas": measure_arenas,
    "times": measure_times,
    "starts": measure_starts,
}


def measure(tool: Tool, group: str, args: argparse.Namespace) -> Result:
    result = Result(tool.case.name, group)
    for part in args.only or PARTS:
        try:
            result.figures |= PARTS[part](tool, args)
        except CannotRun as error:
            result.failures.append(f"{part}: {error}")
    return result


def plain(title: str, key: str) -> Column[Result]:
    return Column(title, lambda result: result.figures.get(key))


def ratio(title: str, above: str, below: str) -> Column[Result]:
    def value(result: Result) -> float | None:
        figures = result.figures
        return figures[above] / figures[below] if above in figures and figures.get(below) else None

    return Column(title, value, is_ratio=True)


OF_BOUND = {
    "default": ratio("Of bound", "default_arena_mib", "bound_mib"),
    "optimize = memory": ratio("Of bound", "memory_arena_mib", "bound_mib"),
}
TABLES = {
    "arenas, MiB": [
        plain("Bound", "bound_mib"),
        plain("Default", "default_arena_mib"),
        OF_BOUND["default"],
        plain("optimize = memory", "memory_arena_mib"),
        OF_BOUND["optimize = memory"],
    ],
    "optimize = memory": [
        plain("Time, ms", "memory_ms"),
        plain("Direct path, ms", "direct_ms"),
        ratio("Of direct", "memory_ms", "direct_ms"),
        plain("Peak resident, MiB", "resident_mib"),
        plain("Model file, MiB", "file_mib"),
    ],
    "first result, ms": [
        plain("onnxruntime", "onnxruntime_start_ms"),
        plain("No cache", "cold_start_ms"),
        ratio("Of onnxruntime", "cold_start_ms", "onnxruntime_start_ms"),
        plain("Warm cache", "warm_start_ms"),
    ],
}


def markdown(results: Sequence[Result], setup: str) -> str:
    parts = [f"{setup}\nOne thread; lower is better.\n"]
    for group in dict.fromkeys(result.group for result in results):
        rows = [result for result in results if result.group == group]
        for title, columns in TABLES.items():
            if filled := [column for column in columns if any(map(column.value, rows))]:
                parts.append(f"### {group}: {title}\n")
                parts.append(tables.markdown([Column("Model", lambda r: r.model), *filled], rows))
    if failures := [f"{row.model}, {failure}" for row in results for failure in row.failures]:
        parts.append("".join(f"- {tables.escape(failure)}\n" for failure in failures))
    return "\n".join(parts)


def chart(results: Sequence[Result]) -> str:
    series = {
        mode: {result.model: float(value) for result in results if (value := column.value(result))}
        for mode, column in OF_BOUND.items()
    }
    return ratio_chart("Arenas over the bound for whole tensors (shorter is better)", series)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    catalog.add_arguments(parser)
    machine.add_arguments(parser)
    parser.add_argument("--only", action="append", choices=PARTS, help="measure just this part")
    parser.add_argument(
        "--starts",
        type=int,
        default=5,
        help="processes to start for each first result (default: 5)",
    )


def main(args: argparse.Namespace) -> int:
    groups = export.chosen_groups(args)
    build = machine.nncore_build(args)
    catalog.WORK.mkdir(parents=True, exist_ok=True)
    results = []
    for group, folders in groups.items():
        for case in map(read_case, folders):
            if case.model.suffix != ".onnx":
                raise SystemExit(f"{case.model}: this benchmark takes only ONNX models")
            print(case.name, file=sys.stderr)
            results.append(measure(Tool(build, case, args.settings), group, args))

    setup = machine.describe_setup(["onnxruntime"], args.settings)
    table = markdown(results, setup)
    print(table)
    data = json.dumps({"setup": setup, "results": list(map(asdict, results))}, indent=1) + "\n"
    files = {"memory.md": table, "memory.json": data, "memory.svg": chart(results)}
    tables.save(args.output_dir, files)
    return int(any(result.failures for result in results))
