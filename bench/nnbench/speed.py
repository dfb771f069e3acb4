"""Times nncore and other runtimes on the same models."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from nnbench import catalog, contest, export, layers, machine, tables
from nnbench.chart import ratio_chart
from nnbench.folders import Case, read_case
from nnbench.runtimes import PEERS, Runner, nncore
from nnbench.runtimes.peers import open_peer
from nnbench.tables import Column

# The headline ratio is against the faster of these, or of all peers if neither was timed.
LEADERS = ("onnxruntime", "openvino")


@dataclass(frozen=True)
class Result:
    model: str
    group: str
    threads: int
    flops: int
    peak_gflops: float
    outcome: contest.Outcome

    def speedup(self, peer: str) -> float | None:
        return self.outcome.ratio(peer, "nncore")

    def speedup_over_best(self) -> float | None:
        peers = [name for name in self.outcome.timings if name in PEERS]
        rivals = [name for name in peers if name in LEADERS] or peers
        return min(filter(None, map(self.speedup, rivals)), default=None)

    def share_of_peak(self) -> float | None:
        milliseconds = self.outcome.min_ms("nncore")
        if not milliseconds or not self.flops:
            return None
        return self.flops / (milliseconds * 1e6) / self.peak_gflops

    def times(self, name: str) -> str | None:
        timing = self.outcome.timings.get(name)
        if timing is None:
            return None
        return f"{tables.figure(timing.min_ms)} ({tables.figure(timing.median_ms)})"


def columns(peers: Sequence[str]) -> list[Column[Result]]:
    def percent(result: Result) -> str | None:
        share = result.share_of_peak()
        return None if share is None else f"{share:.0%}"

    return [
        Column("Model", lambda result: result.model),
        *(Column(name, partial(Result.times, name=name)) for name in ["nncore", *peers]),
        *(Column(f"vs {peer}", partial(Result.speedup, peer=peer), True) for peer in peers),
        Column("vs best", Result.speedup_over_best, True),
        Column("Of peak", percent),
    ]


def thread_label(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def markdown(results: Sequence[Result], peers: Sequence[str], setup: str) -> str:
    parts = [f"{setup}\nMilliseconds as minimum (median); above 1x, nncore is faster.\n"]
    for group, threads in dict.fromkeys((result.group, result.threads) for result in results):
        rows = [result for result in results if (result.group, result.threads) == (group, threads)]
        peak = f"FMA peak {rows[0].peak_gflops:.0f} GFLOP/s"
        parts.append(f"### {group}, {thread_label(threads)} ({peak})\n")
        parts.append(tables.markdown(columns(peers), rows))
        if notes := [f"{row.model}, {note}" for row in rows for note in row.outcome.notes]:
            parts.append("".join(f"- {tables.escape(note)}\n" for note in notes))
    return "\n".join(parts)


def chart(results: Sequence[Result]) -> str:
    series: dict[str, dict[str, float]] = {}
    for result in results:
        if ratio := result.speedup_over_best():
            series.setdefault(thread_label(result.threads), {})[result.model] = ratio
    return ratio_chart("nncore's speed over the faster peer's (longer is better)", series)


def as_json(results: Sequence[Result], setup: str) -> str:
    rows = [
        asdict(result)
        | {"speedup_over_best": result.speedup_over_best(), "share_of_peak": result.share_of_peak()}
        for result in results
    ]
    return json.dumps({"setup": setup, "results": rows}, indent=1) + "\n"


def entrants(
    case: Case, threads: int, build: Path, args: argparse.Namespace
) -> dict[str, Callable[[], Runner]]:
    ours = partial(nncore.open_runner, case, threads, build, args.settings)
    return {"nncore": ours} | {peer: partial(open_peer, peer, case, threads) for peer in args.peers}


def peer_list(text: str) -> list[str]:
    peers = {"all": list(PEERS), "none": []}.get(text, text.split(","))
    if not set(peers) <= set(PEERS):
        raise argparse.ArgumentTypeError(f"choose all, none, or some of {','.join(PEERS)}")
    return peers


def thread_list(text: str) -> list[int]:
    counts = [machine.core_count() if item == "all" else item for item in text.split(",")]
    if not all(str(count).isdecimal() and int(count) > 0 for count in counts):
        raise argparse.ArgumentTypeError("give positive numbers or all, with commas between")
    return sorted({int(count) for count in counts})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    catalog.add_arguments(parser)
    machine.add_arguments(parser)
    parser.add_argument(
        "--peers",
        type=peer_list,
        default=",".join(LEADERS),
        help=f"all, none, or some of {','.join(PEERS)} (default: {','.join(LEADERS)})",
    )
    parser.add_argument(
        "--threads", type=thread_list, default="1,all", help="thread counts (default: 1,all)"
    )


def main(args: argparse.Namespace) -> int:
    groups = export.chosen_groups(args)
    build = machine.nncore_build(args)
    peaks = {threads: machine.peak_gflops(threads) for threads in args.threads}
    results = []
    for group, folders in groups.items():
        for case in map(read_case, folders):
            flops = layers.flops(case)
            for threads, peak in peaks.items():
                outcome = contest.hold(case, entrants(case, threads, build, args), args.seconds)
                result = Result(case.name, group, threads, flops, peak, outcome)
                times = ", ".join(f"{name} {result.times(name)}" for name in outcome.timings)
                print(f"{case.name}, {thread_label(threads)}: {times}", file=sys.stderr)
                results.append(result)
    # Measured again, since a machine that is briefly busy would inflate every share of it.
    peaks = {threads: max(peak, machine.peak_gflops(threads)) for threads, peak in peaks.items()}
    results = [replace(result, peak_gflops=peaks[result.threads]) for result in results]

    setup = machine.describe_setup(args.peers, args.settings)
    table = markdown(results, args.peers, setup)
    print(table)
    files = {"speed.md": table, "speed.json": as_json(results, setup), "speed.svg": chart(results)}
    tables.save(args.output_dir, files)
    return int(any(result.outcome.failed for result in results))
