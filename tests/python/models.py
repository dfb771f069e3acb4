"""Small models in ONNX's text form, and what else the tests share."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx.parser
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]


def model(graph: str, header: str = "") -> bytes:
    text = f'<ir_version: 9, opset_import: ["" : 20]{header}> {graph}'
    return bytes(onnx.parser.parse_model(text).SerializeToString())


def floats(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


SUM_AND_PRODUCT = model("""
    pair (float[batch, 3] a, float[batch, 3] b) => (float[batch, 3] sum, float[batch, 3] product) {
        sum = Add(a, b)
        product = Mul(a, b)
    }""")

RUNNING_TOTAL = model("""
    total (float[n] x, float[1] so_far) => (float[1] y, float[1] next) {
        part = ReduceSum(x)
        next = Add(so_far, part)
        y = Neg(next)
    }""")

# It takes as long as `trips` says.
LOOP = model("""
    loop (int64 trips, float[65536] x) => (float[65536] y) {
        y = Loop(trips, , x) <body = step (int64 i, bool go, float[65536] v)
                                       => (bool on, float[65536] w) {
            on = Identity(go)
            w = Tanh(v)
        }>
    }""")


def loop_inputs(trips: int) -> dict[str, object]:
    return {"trips": np.array(trips), "x": floats(65536)}


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def save(self, name: str, contents: bytes | str) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def python(
        self, *arguments: str | Path, status: int = 0, typed: str | None = None, **variables: str
    ) -> str:
        """Returns the standard output, or for another status than 0 the standard error."""
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=os.environ | {"ORT_DISABLE_TELEMETRY": "1"} | variables,
            input=typed,
            capture_output=True,
            text=True,
            timeout=300,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout
