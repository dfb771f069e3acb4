"""Models whole inferences on Arm cores, beside LiteRT. Nothing here is measured."""

import argparse
import importlib.metadata
import json
import subprocess
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nnbench import arm_counts, arm_cycles, catalog, export, machine, tables
from nnbench.arm_counts import Block
from nnbench.arm_cycles import CORES
from nnbench.folders import Case, read_case, tensor_files
from nnbench.runtimes import PEERS
from nnbench.tables import Column

LISTED_KERNELS = 8


@dataclass(frozen=True)
class Row:
    """Cycles by kernel."""

    model: str
    ours: Counter[str]
    theirs: Counter[str] | None


def cycles_by_kernel(core: str, blocks: Sequence[Block]) -> Counter[str]:
    text = arm_cycles.disassemble(word for block in blocks for word in block.words)
    each = CORES[core].cycles([[text[word] for word in block.words] for block in blocks])
    cycles: Counter[str] = Counter()
    for block, own in zip(blocks, each, strict=True):
        cycles[block.place] += round(block.count * own)
    return cycles


def model_nncore(core: str, settings: Sequence[str], case: Case) -> Counter[str]:
    words: list[str | Path] = [*settings, *tensor_files(case.model.parent, "input")]
    return cycles_by_kernel(core, arm_counts.count_nncore(CORES[core], case.model, words))


def model_litert(core: str, cases: Sequence[Case]) -> dict[Path, Counter[str]]:
    """Its figures are kept, since they take longest and change only with its version."""
    version = importlib.metadata.version(PEERS["litert"])
    store = arm_counts.FOLDER / f"litert-{version}-{core}.json"
    known = json.loads(store.read_text()) if store.exists() else {}
    models = [case.model for case in cases if case.model.suffix == ".tflite"]
    if missing := [model for model in models if str(model) not in known]:
        runs = arm_counts.count_litert(CORES[core], missing, version)
        for model, blocks in zip(missing, runs, strict=True):
            known[str(model)] = cycles_by_kernel(core, blocks)
        store.write_text(json.dumps(known))
    return {model: Counter(known[str(model)]) for model in models}


def kernel_list(cycles: Counter[str]) -> str:
    return ", ".join(
        f"{name} {tables.figure(own / 1e3)}" for name, own in cycles.most_common(LISTED_KERNELS)
    )


def report(title: str, rows: Sequence[Row]) -> str:
    columns: list[Column[Row]] = [
        Column("Model", lambda row: row.model),
        Column("nncore", lambda row: row.ours.total() / 1e3),
        Column("LiteRT", lambda row: row.theirs.total() / 1e3 if row.theirs else None),
        Column(
            "vs it", lambda row: row.theirs.total() / row.ours.total() if row.theirs else None, True
        ),
    ]
    kernels = [
        f"- {row.model}, {name}: {kernel_list(cycles)}\n"
        for row in rows
        for name, cycles in (("nncore", row.ours), ("LiteRT", row.theirs))
        if cycles
    ]
    return f"### {title}\n\n{tables.markdown(columns, rows)}\n{''.join(kernels)}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    catalog.add_arguments(parser, default="tflite")
    machine.add_arguments(parser, timed=False)
    parser.add_argument(
        "--cores", nargs="+", choices=CORES, default=list(CORES), help="(default: all)"
    )


def main(args: argparse.Namespace) -> int:
    if args.build_dir is None:
        scripts = catalog.ROOT / "scripts"
        subprocess.run([scripts / "install-packages", "build", "aarch64", "model"], check=True)
        subprocess.run([scripts / "build", "aarch64", "nncore-product"], check=True)
    arm_counts.build_tools((args.build_dir or catalog.ROOT / "build-aarch64").resolve())
    cases = [read_case(f) for folders in export.chosen_groups(args).values() for f in folders]
    parts = ["Modelled, not measured: thousands of cycles on one core, with no cache misses.\n"]
    with ThreadPoolExecutor(machine.core_count()) as pool:
        for core in args.cores:
            theirs = pool.submit(model_litert, core, cases)
            ours = pool.map(partial(model_nncore, core, args.settings), cases)
            groups: dict[str, list[Row]] = {"float": [], "8-bit": []}
            for case, cycles in zip(cases, ours, strict=True):
                kind = "8-bit" if "int8" in case.name or "dynrange" in case.name else "float"
                groups[kind].append(Row(case.name, cycles, theirs.result().get(case.model)))
            parts += [report(f"{core}, {kind}", rows) for kind, rows in groups.items() if rows]
    print("\n".join(parts))
    tables.save(args.output_dir, {"arm.md": "\n".join(parts)})
    return 0
