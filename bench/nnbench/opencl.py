"""Checks, tunes and times models on an OpenCL device, and compares our GEMM with CLBlast's."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from nnbench import catalog, contest, export, layers, machine, opencl_gemm, tables
from nnbench.folders import Case, read_case
from nnbench.runtimes import CannotRun, nncore
from nnbench.runtimes.opencl_device import Device
from nnbench.tables import Column
from nnbench.tool import Tool, call

WHOLLY_ON_OPENCL = ["graph.target=opencl", "graph.fallback=off"]
SECTIONS = ("models", "gemm")
# A model's own tolerance is for fp32. Halves may be off by this share of its largest output.
HALF_TOLERANCE = 0.05


@dataclass(frozen=True)
class Result:
    model: str
    flops: int
    outcome: contest.Outcome
    rebuilt: int | None  # programs that a second start built from source

    def gflops(self) -> float | None:
        best = min(filter(None, map(self.outcome.min_ms, ("tuned", "untuned"))), default=None)
        return self.flops / best / 1e6 if best and self.flops else None


COLUMNS: list[Column[Result]] = [
    Column("Model", lambda result: result.model),
    Column("Check", lambda result: "FAILED" if result.outcome.failed else "passed"),
    Column("Untuned, ms", lambda result: result.outcome.min_ms("untuned")),
    Column("Tuned, ms", lambda result: result.outcome.min_ms("tuned")),
    Column("Gain", lambda result: result.outcome.ratio("untuned", "tuned"), True),
    Column("GFLOP/s", Result.gflops),
    Column("Rebuilt", lambda result: None if result.rebuilt is None else str(result.rebuilt)),
]


def tuning_settings(args: argparse.Namespace) -> list[str]:
    if args.tune == "off":
        return []
    args.output_dir.mkdir(parents=True, exist_ok=True)
    file = args.output_dir.resolve() / "opencl-tuning.csv"
    options = ["tune=on", f"tune_mode={args.tune}", f"tuning_file={file}"]
    return [f"plugin.opencl.{option}" for option in options]


def measure(case: Case, build: Path, args: argparse.Namespace) -> Result:
    plain = [*WHOLLY_ON_OPENCL, *args.settings]
    tuned = [*tuning_settings(args), *plain]
    # The first process shows the tuner's progress, and the second what is still built from source.
    command = [*Tool(build, case, tuned).command("bench"), "--repeat", "1"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
    second = subprocess.run([*command, "--verbose"], capture_output=True, text=True, check=False)
    rebuilt = None if second.returncode else second.stderr.count("from source")

    choices = {"untuned": plain} | ({} if args.tune == "off" else {"tuned": tuned})
    entrants = {
        name: partial(nncore.open_runner, case, 1, build, settings)
        for name, settings in choices.items()
    }
    if any(setting.endswith("precision=fp16") for setting in args.settings):
        largest = max(float(abs(output).max()) for output in case.outputs)
        case = replace(case, atol=HALF_TOLERANCE * largest)
    outcome = contest.hold(case, entrants, args.seconds)
    return Result(case.name, layers.flops(case), outcome, rebuilt)


def describe_device(build: Path, settings: Sequence[str]) -> str:
    options = [word for setting in settings for word in ("--set", setting)]
    listing = call([str(build / "bin" / "nncore-run"), "plugins", *options])
    lines = [line.split(maxsplit=2) for line in listing.splitlines()]
    found = [words[2] for words in lines if words[:2] == ["target", "opencl:"]]
    if not found or "not available" in found[0]:
        raise CannotRun(found[0] if found else "backend_opencl is not loaded")
    with closing(nncore.Session(build)) as session:
        session.start(settings)
        with closing(Device(session)) as device:
            return f"{found[0]}; fp32 peak {device.peak_gflops():.0f} GFLOP/s."


def notes(outcomes: dict[str, contest.Outcome]) -> str:
    lines = [f"{name}, {note}" for name, outcome in outcomes.items() for note in outcome.notes]
    return "".join(f"- {tables.escape(line)}\n" for line in lines)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    catalog.add_arguments(parser)
    machine.add_arguments(parser)
    parser.add_argument(
        "--tune",
        choices=("off", "rapid", "normal", "exhaustive"),
        default="normal",
        help="results are kept in opencl-tuning.csv, beside the reports (default: normal)",
    )
    parser.add_argument("--only", choices=SECTIONS, help="one of the two tables")


def main(args: argparse.Namespace) -> int:
    sections = [args.only] if args.only else SECTIONS
    build = machine.nncore_build(args)
    try:
        parts = [tables.escape(describe_device(build, args.settings)) + "\n"]
    except CannotRun as error:
        raise SystemExit(f"OpenCL: {error}") from error

    models, products = [], []
    for folders in export.chosen_groups(args).values() if "models" in sections else []:
        for case in map(read_case, folders):
            print(case.name, file=sys.stderr)
            models.append(measure(case, build, args))
    settings = [*tuning_settings(args), *WHOLLY_ON_OPENCL, *args.settings]
    for product in dict.fromkeys(opencl_gemm.resnet50_products()) if "gemm" in sections else []:
        print(product.name, file=sys.stderr)
        products.append(opencl_gemm.measure(product, build, settings, args.seconds / 3))

    outcomes = {result.model: result.outcome for result in models}
    outcomes |= {result.product.name: result.outcome for result in products}
    if models:
        parts += ["### Models\n", tables.markdown(COLUMNS, models)]
    if products:
        parts += ["### GEMM, in GFLOP/s\n", tables.markdown(opencl_gemm.COLUMNS, products)]
    report = "\n".join([*parts, notes(outcomes)])
    print(report)
    figures = {"models": [asdict(r) for r in models], "gemm": [asdict(r) for r in products]}
    files = {"opencl.md": report, "opencl.json": json.dumps(figures, indent=1) + "\n"}
    tables.save(args.output_dir, files)
    return int(any(outcome.failed for outcome in outcomes.values()))
