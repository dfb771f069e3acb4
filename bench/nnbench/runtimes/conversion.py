"""Keeps models that were converted for a peer, and remembers those that would not convert."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from nnbench.catalog import WORK
from nnbench.folders import Case
from nnbench.runtimes import CannotRun

TIME_LIMIT_SECONDS = 600


def run_converter(command: Sequence[str | Path], folder: Path) -> None:
    log = folder / "log.txt"
    with log.open("a") as output:
        try:
            subprocess.run(
                command,
                cwd=folder,
                stdout=output,
                stderr=output,
                timeout=TIME_LIMIT_SECONDS,
                check=True,
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            raise CannotRun("the model does not convert") from error


def work_folder(case: Case, peer: str) -> Path:
    """A folder for this peer and this version of the model."""
    stat = case.model.stat()
    identity = f"{case.model} {stat.st_size} {stat.st_mtime_ns} {[a.shape for a in case.inputs]}"
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    folder = WORK / "converted" / peer / f"{case.name}-{digest}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def converted(case: Case, peer: str, convert: Callable[[Case, Path], None]) -> Path:
    """The folder that `convert` filled, starting from a copy of the model as model.onnx."""
    if case.model.suffix != ".onnx":
        raise CannotRun("only ONNX models are converted")
    folder = work_folder(case, peer)
    verdict = folder / "verdict.txt"  # empty, or why it failed
    if not verdict.is_file():
        print(f"Converting {case.name} for {peer} in {folder}", file=sys.stderr)
        shutil.copyfile(case.model, folder / "model.onnx")
        try:
            convert(case, folder)
            verdict.write_text("")
        except CannotRun as error:
            verdict.write_text(str(error))
        for copy in folder.glob("*.onnx"):
            copy.unlink()
    if reason := verdict.read_text():
        raise CannotRun(reason)
    return folder
