"""Compares the logits of genai's exports with ONNX Runtime's, over a prompt and 40 steps."""

import argparse
import ctypes
from ctypes import POINTER, byref, c_float, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nnbench import generators, machine, tables
from nnbench.folders import Array
from nnbench.runtimes import CannotRun
from nnbench.runtimes.nncore import Session
from nnbench.tables import Column

STEPS = 40
# As shares of the largest logit. Rounding activations to 8 bits amplifies small differences.
FLOAT_TOLERANCE = 1e-4
QUANTIZED_TOLERANCE = 5e-2

OnToken = ctypes.CFUNCTYPE(c_int32, c_void_p, c_int32)


class Request(ctypes.Structure):
    """nnc_generator_request."""

    _fields_ = (
        ("struct_size", c_uint32),
        ("ignore_end", c_int32),
        ("prompt", POINTER(c_int32)),
        ("prompt_length", c_size_t),
        ("max_tokens", c_size_t),
        ("temperature", c_float),
        ("top_p", c_float),
        ("top_k", c_uint64),
        ("seed", c_uint64),
        ("on_token", OnToken),
        ("user", c_void_p),
    )


def sample(
    build: Path, session: Session, folder: Path, prompt: list[int]
) -> list[tuple[int, Array]]:
    """Each token with its logits. They are sampled, since random models repeat their best token."""
    library = ctypes.CDLL(str(build / "lib" / "libnncore-generate.so"))
    library.nnc_generator_error.restype = ctypes.c_char_p
    library.nnc_generator_logits.restype = POINTER(c_float)
    generator = c_void_p()
    steps = []

    def keep(_: int, token: int) -> int:
        count = c_size_t()
        scores = library.nnc_generator_logits(generator, byref(count))
        steps.append((token, np.array(scores[: count.value])))
        return 1

    ids = (c_int32 * len(prompt))(*prompt)
    request = Request(ctypes.sizeof(Request), 1, ids, len(prompt), 1 + STEPS, 1.0)
    request.on_token = OnToken(keep)
    status = library.nnc_generator_create(session.runtime, bytes(folder), None, byref(generator))
    status = status or library.nnc_generator_run(generator, byref(request))
    library.nnc_generator_destroy(generator)
    if status:
        raise CannotRun(library.nnc_generator_error().decode(errors="replace"))
    return steps


@dataclass(frozen=True)
class Result:
    name: str
    tolerance: float
    error: float = float("inf")
    refusal: str = ""

    @property
    def passes(self) -> bool:
        return self.error <= self.tolerance


COLUMNS: list[Column[Result]] = [
    Column("Model", lambda r: r.name),
    Column("Largest error", lambda r: r.refusal or f"{r.error:.1e}"),
    Column("Allowed", lambda r: f"{r.tolerance:.0e}"),
    Column("Passes", lambda r: "yes" if r.passes else "no"),
]


def compare(build: Path, session: Session, folder: Path, length: int) -> Result:
    model = folder / generators.genai_model(folder)["decoder"]["filename"]
    tolerance = QUANTIZED_TOLERANCE if b"MatMulNBits" in model.read_bytes() else FLOAT_TOLERANCE
    prompt = generators.random_prompt(folder, length)
    try:
        tokens, found = zip(*sample(build, session, folder, prompt), strict=True)
        wanted = generators.peer("logits", folder=folder, prompt=prompt, tokens=tokens)["logits"]
    except CannotRun as refusal:
        return Result(folder.name, tolerance, refusal=str(refusal))
    error = np.abs(np.array(found) - wanted).max() / np.abs(wanted).max()
    return Result(folder.name, tolerance, float(error))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", type=Path, nargs="+", metavar="DIR")
    parser.add_argument(
        "--prompt",
        type=int,
        default=500,
        metavar="N",
        help="its length (default: 500, which takes two chunks, and the cache then grows)",
    )
    machine.add_arguments(parser, timed=False)


def main(args: argparse.Namespace) -> int:
    build = machine.nncore_build(args)
    session = Session(build)
    session.start(args.settings)
    results = [compare(build, session, folder, args.prompt) for folder in args.folders]
    table = tables.markdown(COLUMNS, results)
    print(table)
    tables.save(args.output_dir, {"logits.md": table})
    return 0 if all(result.passes for result in results) else 1
