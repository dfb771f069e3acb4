"""Reads and writes the test-data folders that `nncore-run check` runs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

DATA_SET = "test_data_set_0"


@dataclass(frozen=True)
class Case:
    """A model, with inputs and the outputs expected of them, in the model's order."""

    name: str
    model: Path
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    rtol: float
    atol: float

    def excess(self, outputs: Sequence[Array]) -> float:
        """The largest error as a multiple of the tolerance: 1 or less agrees."""
        if [found.size for found in outputs] != [wanted.size for wanted in self.outputs]:
            return float("inf")
        worst = 0.0
        for found, wanted in zip(outputs, self.outputs, strict=True):
            exact = wanted.astype(np.float64).ravel()
            error = np.abs(found.astype(np.float64).ravel() - exact)
            allowed = np.maximum(self.atol + self.rtol * np.abs(exact), np.finfo(np.float32).tiny)
            worst = max(worst, float(np.nan_to_num(error / allowed, nan=np.inf).max(initial=0)))
        return worst


def is_complete(folder: Path) -> bool:
    """The tolerance is written last, so a folder that has one is whole."""
    return (folder / "data.json").is_file()


def tensor_files(folder: Path, kind: str) -> list[Path]:
    """The files of the first data set's "input" or "output" tensors, in order."""
    files = (folder / DATA_SET).glob(f"{kind}_*.npy")
    return sorted(files, key=lambda file: int(file.stem.rpartition("_")[2]))


def read_case(folder: Path) -> Case:
    tolerance = json.loads((folder / "data.json").read_text())
    onnx = folder / "model.onnx"
    return Case(
        name=folder.name,
        model=onnx if onnx.is_file() else folder / "model.tflite",
        inputs=[np.load(file) for file in tensor_files(folder, "input")],
        outputs=[np.load(file) for file in tensor_files(folder, "output")],
        rtol=tolerance["rtol"],
        atol=tolerance["atol"],
    )


def write_case(case: Case) -> None:
    """Writes the tensors and the tolerance beside the model."""
    folder = case.model.parent
    (folder / DATA_SET).mkdir(exist_ok=True)
    for kind, arrays in (("input", case.inputs), ("output", case.outputs)):
        for index, array in enumerate(arrays):
            np.save(folder / DATA_SET / f"{kind}_{index}.npy", array)
    (folder / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}) + "\n")
