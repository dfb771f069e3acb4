"""Times streams of inputs of random sizes beside ONNX Runtime, with every compilation counted."""

import argparse
import functools
import itertools
import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from nnbench import machine, tables
from nnbench.folders import Array, Case
from nnbench.runtimes import nncore, onnxruntime_peer
from nnbench.tables import Column

Inputs = list[Array]
FIRST_PAST = 8  # tokens before a decoder's first step
ENCODED_LENGTH = 1500  # Whisper's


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


def decoder_step(peer: onnxruntime.InferenceSession, past: int) -> Inputs:
    """One token after `past` others, for a decoder as optimum exports it."""
    given = {
        "input_ids": tokens(past, 1000)[:, -1:].copy(),
        "attention_mask": np.ones((1, past + 1), np.int64),
        "position_ids": np.array([[past]]),
        "cache_position": np.array([past]),
        "use_cache_branch": np.array([True]),
    }

    def activations(declared: Sequence[int | str]) -> Array:
        sizes = (
            size if isinstance(size, int) else ENCODED_LENGTH if "encoder" in size else past
            for size in declared[1:]
        )
        return pixels(1, *sizes)

    return [given[x.name] if x.name in given else activations(x.shape) for x in peer.get_inputs()]


RANDOM_KINDS = {"sentence": sentence, "line": text_line, "picture": picture, "phonemes": phonemes}
KINDS = [*RANDOM_KINDS, "decoder"]


def stream_of(kind: str, peer: onnxruntime.InferenceSession) -> Iterator[Inputs]:
    draw = random.Random(0)
    for position in itertools.count(FIRST_PAST):
        yield decoder_step(peer, position) if kind == "decoder" else RANDOM_KINDS[kind](draw)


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


def measure(kind: str, model: Path, count: int, build: Path, settings: Sequence[str]) -> Result:
    """One more input comes first, warms both up, and is not timed."""
    options = onnxruntime_peer.session_options(1)
    peer = onnxruntime.InferenceSession(model, options, onnxruntime_peer.PROVIDERS)
    session = nncore.Session(build)
    typical = next(stream_of(kind, peer))
    session.load(Case(model.stem, model, typical, [], 0, 0), ["run.threads=1", *settings])
    theirs = functools.partial(onnxruntime_peer.evaluate, peer)
    times, errors = [], []
    # Each of our runs follows one of the peer's, so that both find the caches equally cold.
    for inputs in itertools.islice(stream_of(kind, peer), count + 1):
        runs = [timed(session.evaluate, inputs), timed(theirs, inputs)]
        runs += [timed(session.evaluate, inputs), timed(theirs, inputs)]
        errors.append(error(runs[0][1], runs[1][1]))
        times.append([ms for ms, _ in runs[:3]])
    session.close()
    first, other, again = np.mean(times[1:], axis=0).tolist()
    name = model.parent.name if model.stem == "model" else model.stem
    return Result(name, first, again, other, max(errors))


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
        results.append(measure(kind, Path(model), args.count, build, args.settings))
    table = tables.markdown(COLUMNS, results)
    print(table)
    tables.save(args.output_dir, {"streams.md": table})
    return 0
