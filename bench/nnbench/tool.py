"""Calls nncore-run, for what only a new process can show."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import onnx

from nnbench.folders import Case, tensor_files
from nnbench.layers import input_names
from nnbench.runtimes import CannotRun


@dataclass(frozen=True)
class Tool:
    """nncore-run on one model and its inputs, on one thread."""

    build: Path
    case: Case
    settings: Sequence[str]

    @cached_property
    def shapes(self) -> list[str]:
        names = input_names(onnx.load(self.case.model).graph)
        pairs = zip(names, self.case.inputs, strict=True)
        return [f"{name}={'x'.join(map(str, array.shape))}" for name, array in pairs if array.ndim]

    def command(self, verb: str, *settings: str) -> list[str]:
        words = [str(self.build / "bin" / "nncore-run"), verb, str(self.case.model)]
        words += ["--threads", "1"]
        if verb == "bench":
            for file in tensor_files(self.case.model.parent, "input"):
                words += ["--input", str(file)]
        else:
            for shape in self.shapes:
                words += ["--shape", shape]
        for setting in (*self.settings, *settings):
            words += ["--set", setting]
        return words

    def figures(self, verb: str, *settings: str) -> dict[str, float]:
        """The JSON of `plan`, or of `bench` with one timed run."""
        repeat = ["--repeat", "1"] if verb == "bench" else []
        return dict(json.loads(call([*self.command(verb, *settings), *repeat, "--json"])))

    def peak_resident_bytes(self, *settings: str) -> int:
        """Of a process that loads the model and runs it, as /usr/bin/time reports it."""
        with tempfile.NamedTemporaryFile("r") as report:
            meter = ["/usr/bin/time", "--format=%M", f"--output={report.name}"]
            call([*meter, *self.command("bench", *settings), "--repeat", "1"])
            return int(report.read()) * 1024


def call(command: Sequence[str]) -> str:
    """Returns what the command printed."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise CannotRun(done.stderr.strip() or f"exit status {done.returncode}")
    return done.stdout
