"""Writes test-data folders and has nncore-run check them."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx


def write_folder(
    folder: Path,
    model: Any,
    data_sets: Sequence[tuple[Sequence[Any], Sequence[Any]]],
    rtol: float,
    atol: float,
) -> None:
    """Values that are not tensors are left out: nncore refuses the models that have them."""
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps({"rtol": rtol, "atol": atol}))
    for number, data_set in enumerate(data_sets):
        files = folder / f"test_data_set_{number}"
        files.mkdir()
        for role, values in zip(("input", "output"), data_set, strict=True):
            for index, value in enumerate(values):
                if isinstance(value, np.ndarray | np.generic):
                    value = onnx.numpy_helper.from_array(np.asarray(value))
                if isinstance(value, onnx.TensorProto):
                    onnx.save_tensor(value, files / f"{role}_{index}.pb")


def check_folders(tool: Path, parent: Path, target: str) -> dict[str, tuple[str, str]]:
    """Gives each folder's verdict, which is PASS, FAIL or SKIP, and the reason for it."""
    names = sorted(folder.name for folder in parent.iterdir())
    command = [str(tool.resolve()), "check", "--target", target, *names]
    report = subprocess.run(command, cwd=parent, capture_output=True, text=True, check=False)
    verdicts = dict.fromkeys(names, ("FAIL", f"no verdict; exit status {report.returncode}"))
    for line in report.stdout.splitlines()[:-1]:
        name, _, reason = line[len("PASS ") :].partition(": ")
        verdicts[name] = (line[: len("PASS")], reason)
    return verdicts
