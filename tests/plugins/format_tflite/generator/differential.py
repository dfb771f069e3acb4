"""Compares nncore with LiteRT on seeded random models of every supported operator.

A case is named OPERATOR_SEED. Its folder is kept if it fails, for `nncore-run check`.

LiteRT has three sets of kernels, which differ in their rounding, at infinities and in what they
accept. The expected values are those of the first set that runs the model, and a value that differs
from them may equal XNNPACK's instead. A model that LiteRT refuses proves nothing, but each
operator must have some that it runs. A model with state runs several times, and must agree with one
set throughout.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from draw import CASES, Draw, Tolerance
from tflite_model import KERNELS, Array

for family in ["arithmetic", "layers", "movement", "sequences"]:
    import_module(f"random_{family}")

CONVERTERS = Path(__file__).parents[4] / "plugins/format_tflite/operators/converters.c"
# LiteRT has no kernels for these. make_cases.py covers them.
WITHOUT_KERNEL = {
    "CALL",
    "Landmarks2TransformMatrix",
    "TransformLandmarks",
    "TransformTensorBilinear",
}
# Over axes of size one, the optimized kernel forgets to change the scale.
LIKE_REFERENCE = {"REDUCE_PROD"}
TARGETS = ["cpu", "reference"]
# A model, and the outputs that LiteRT gives.
Result = tuple[Draw, list[Array]]


def draw(name: str, seed: int) -> Draw:
    d = Draw(name, seed)
    d.graph.outputs = CASES[name](d)
    return d


def tolerance(d: Draw, expected: list[Array]) -> Tolerance:
    """Stored values may be a step apart; plain integers may not."""
    if d.tolerance:
        return d.tolerance
    if any(d.graph.tensors[index].quantization for index in d.graph.outputs):
        return (0, 1)
    by_type = {"float16": (2e-3, 2e-3), "float32": (1e-4, 1e-4), "float64": (1e-9, 1e-9)}
    return max(by_type.get(array.dtype.name, (0, 0)) for array in expected)


def run_litert(name: str, seed: int, kernels: Any) -> Result | None:
    d = draw(name, seed)
    try:
        return d, d.run(kernels)
    except (RuntimeError, ValueError):
        return None


def silence() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


class LiteRT:
    """Runs in a process of its own, since it refuses some models by aborting."""

    def __init__(self) -> None:
        self.worker = ProcessPoolExecutor(1, initializer=silence)

    def results(self, name: str, seed: int) -> Iterator[Result]:
        found = False
        for kernels in KERNELS:
            if kernels == KERNELS[-1] and found and name not in LIKE_REFERENCE:
                return
            try:
                if result := self.worker.submit(run_litert, name, seed, kernels).result():
                    found = True
                    yield result
            except BrokenProcessPool:
                self.worker.shutdown()
                self.worker = ProcessPoolExecutor(1, initializer=silence)


def agrees(actual: Array, alternatives: Sequence[Array], allowed: Tolerance) -> bool:
    matched = np.zeros(actual.shape, bool)
    comparable = [x for x in alternatives if (x.shape, x.dtype) == (actual.shape, actual.dtype)]
    for expected in comparable:
        pair = actual.astype(np.longdouble), expected.astype(np.longdouble)
        matched |= np.isclose(*pair, *allowed, equal_nan=True)
        # Some kernels clamp to the largest float when they have no activation.
        matched |= np.isinf(pair[0]) & (pair[1] == np.sign(pair[0]) * np.finfo("float32").max)
    return bool(comparable) and matched.all()


def passes(program: str, target: str, folder: Path, result: Result) -> bool:
    d, expected = result
    d.write(folder, expected, *tolerance(d, expected))
    return not check(program, target, [folder])


def agrees_with_any(program: str, target: str, folder: Path, results: list[Result]) -> bool:
    if results[0][0].earlier_feeds:
        return any(passes(program, target, folder, result) for result in results)
    inputs = sorted(folder.glob("*/input_*.npy"), key=lambda path: int(path.stem[6:]))
    command = [program, folder / "model.tflite", "--target", target, "--output-dir", folder]
    command += [word for path in inputs for word in ("--input", path)]
    if subprocess.run(command, capture_output=True).returncode:
        return False
    allowed = tolerance(*results[0])
    return all(
        agrees(np.load(folder / f"output_{index}.npy"), alternatives, allowed)
        for index, alternatives in enumerate(zip(*(arrays for _, arrays in results), strict=True))
    )


def check(program: str, target: str, folders: list[Path]) -> dict[Path, str]:
    """The message for each folder that does not pass."""
    command = [program, "check", "--threads", "1", "--target", target, *folders]
    done = subprocess.run(command, capture_output=True, text=True)
    passed = re.search(r"^(\d+) passed", done.stdout, re.MULTILINE)
    messages = dict(re.findall(r"^(?:FAIL|SKIP) (.+?): (.*)", done.stdout, re.MULTILINE))
    if not passed or int(passed[1]) + len(messages) != len(folders):
        sys.exit(f"{program} broke off on {target}:\n{done.stdout[-500:]}{done.stderr[-2000:]}")
    return {Path(folder): message for folder, message in messages.items()}


def compare(args: argparse.Namespace, litert: LiteRT, name: str) -> Counter[str]:
    """Returns the counts of cases that were compared, and that failed."""
    seeds, failed = {}, set()
    for seed in range(args.first_seed, args.first_seed + args.seeds):
        with suppress(StopIteration):
            d, expected = next(litert.results(name, seed))
            folder = args.folder / f"{name}_{seed}"
            d.write(folder, expected, *tolerance(d, expected))
            seeds[folder] = seed
    for target in TARGETS if seeds else []:
        for folder, message in check(args.program, target, list(seeds)).items():
            results = list(litert.results(name, seeds[folder]))
            if not agrees_with_any(args.program, target, folder, results):
                print(f"FAIL {folder} on {target}: {message}", flush=True)
                failed.add(folder)
    for folder in seeds.keys() - failed:
        shutil.rmtree(folder)
    return Counter(compared=len(seeds), failed=len(failed))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="nncore-run")
    parser.add_argument("folder", type=Path, help="where the cases are written")
    parser.add_argument("operators", nargs="*", help="by default, all that the reader supports")
    parser.add_argument("--seeds", type=int, default=60, help="cases for each operator")
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    supported = set(re.findall(r'{"(\w+)", convert_', CONVERTERS.read_text()))
    litert, total = LiteRT(), Counter()
    for name in args.operators or sorted(supported - WITHOUT_KERNEL):
        counts = compare(args, litert, name) if name in CASES else Counter()
        if not counts["compared"]:
            print(f"FAIL {name}: there is no case that LiteRT runs")
            counts["failed"] += 1
        total += counts
    litert.worker.shutdown()
    print(f"{total['compared']} cases compared with LiteRT, {total['failed']} failed")
    return 1 if total["failed"] or not total["compared"] else 0


if __name__ == "__main__":
    sys.exit(main())
