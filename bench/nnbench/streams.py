"""Times streams of inputs of random sizes beside ONNX Runtime, with every compilation counted."""

import argparse
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from nnbench import machine, tables
from nnbench.folders import Array, Case
from nnbench.runtimes import nncore, onnxruntime_peer
from nnbench.tables import Column

Inputs = list[Array]


def pixels(*shape: int) -> Array:
    return np.random.default_rng(shape).random(shape, np.float32)


def tokens(count: int, most: int) -> Array:
    return np.random.default_rng(count).integers(1, most, (1, count))


def sentence(draw: random.Random) -> Inputs:
    ids = tokens(draw.randint(4, 128), 1000)
    return [ids, np.ones_like(ids), np.zeros_like(ids)]


def text_line(draw: random.Random) -> Inputs:
    return [pixels(1, 3, 48, draw.randint(48, 640))]


def picture(draw: random.Random) -> Inputs:
    return [pixels(1, 3, 32 * draw.randint(4, 20), 32 * draw.randint(4, 20))]


def phonemes(draw: random.Random) -> Inputs:
    count = draw.randint(10, 120)
    noiseless = np.array([0, 1, 0], np.float32)  # so that both runtimes say the same
    return [tokens(count, 100), np.array([count]), noiseless]


KINDS = {"sentence": sentence, "line": text_line, "picture": picture, "phonemes": phonemes}


@dataclass(frozen=True)
class Result:
    name: str
    nncore_ms: float
    repeated_ms: float  # each input a second time, when its shapes are no longer new
    peer_ms: float
    error: float  # the worst, as a share of the largest result


COLUMNS: list[Column[Result]] = [
    Column("Model", lambda r: r.name),
    Column("nncore, ms", lambda r: r.nncore_ms),
    Column("ONNX Runtime, ms", lambda r: r.peer_ms),
    Column("vs it", lambda r: r.peer_ms / r.nncore_ms, is_ratio=True),
    Column("Over fixed shapes", lambda r: r.nncore_ms / r.repeated_ms, is_ratio=True),
    Column("Error", lambda r: f"{r.error:.0e}"),
]


def timed(run: Callable[[Inputs], Sequence[Array]], inputs: Inputs) -> tuple[float, Array]:
    start = time.perf_counter()
    outputs = run(inputs)
    return (time.perf_counter() - start) * 1e3, outputs[0]


def error(ours: Array, theirs: Array) -> float:
    if ours.shape != theirs.shape:
        return math.inf
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


def measure(model: Path, stream: Sequence[Inputs], build: Path, settings: Sequence[str]) -> Result:
    """The first input warms both up, and is not timed."""
    options = onnxruntime_peer.session_options(1)
    peer = onnxruntime.InferenceSession(model, options, onnxruntime_peer.PROVIDERS)
    session = nncore.Session(build)
    session.load(Case(model.stem, model, stream[0], [], 0, 0), ["run.threads=1", *settings])
    runs = [session.evaluate, session.evaluate, lambda x: onnxruntime_peer.evaluate(peer, x)]
    times, errors = [], []
    for inputs in stream:
        (first, ours), (again, _), (other, theirs) = (timed(run, inputs) for run in runs)
        errors.append(error(ours, theirs))
        times.append((first, again, other))
    session.close()
    first, again, other = np.mean(times[1:], axis=0).tolist()
    return Result(model.stem, first, again, other, max(errors))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    machine.add_arguments(parser, timed=False)
    parser.add_argument("models", nargs="+", metavar="KIND=MODEL", help=", ".join(KINDS))
    parser.add_argument("--count", type=int, default=200, help="inputs to a stream (default: 200)")


def main(args: argparse.Namespace) -> int:
    build = machine.nncore_build(args)
    results = []
    for entry in args.models:
        kind, _, model = entry.partition("=")
        if kind not in KINDS:
            raise SystemExit(f"'{entry}' must start with one of {', '.join(KINDS)}, and '='")
        draw = random.Random(0)
        stream = [KINDS[kind](draw) for _ in range(args.count + 1)]
        results.append(measure(Path(model), stream, build, args.settings))
    table = tables.markdown(COLUMNS, results)
    print(table)
    tables.save(args.output_dir, {"streams.md": table})
    return 0
