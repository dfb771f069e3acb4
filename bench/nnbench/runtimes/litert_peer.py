"""LiteRT with XNNPACK. ONNX models go through onnx2tf, and keep its channels-last layout."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from nnbench import environment
from nnbench.folders import Array, Case
from nnbench.runtimes import Runner
from nnbench.runtimes.conversion import converted, run_converter

# Pictures on which onnx2tf compares layouts. It would download them if the file were absent.
SAMPLE_FILE = "calibration_image_sample_data_20x128x128x3_float32.npy"


def convert(case: Case, folder: Path) -> None:
    onnx2tf = environment.tool_folder("onnx2tf") / "bin" / "onnx2tf"
    np.save(folder / SAMPLE_FILE, np.random.default_rng(0).random((20, 128, 128, 3), np.float32))
    run_converter([onnx2tf, "-i", "model.onnx", "-o", ".", "--not_use_onnxsim", "-n"], folder)


def with_axis_moved(array: Array, shape: Array | tuple[int, ...], source: int, to: int) -> Array:
    """The array with its channels moved, if that is what gives it `shape`."""
    if array.ndim < 3 or array.shape == tuple(shape):
        return array
    moved = np.moveaxis(array, source, to)
    return np.ascontiguousarray(moved) if moved.shape == tuple(shape) else array


def open_runner(case: Case, threads: int) -> Runner:
    model = case.model
    if model.suffix != ".tflite":
        model = converted(case, "litert", convert) / "model_float32.tflite"
    interpreter = Interpreter(str(model), num_threads=threads)
    interpreter.allocate_tensors()
    for tensor, array in zip(interpreter.get_input_details(), case.inputs, strict=True):
        interpreter.set_tensor(tensor["index"], with_axis_moved(array, tensor["shape"], 1, -1))

    def outputs() -> list[Array]:
        pairs = zip(interpreter.get_output_details(), case.outputs, strict=True)
        return [
            with_axis_moved(interpreter.get_tensor(tensor["index"]), wanted.shape, -1, 1)
            for tensor, wanted in pairs
        ]

    return Runner(interpreter.invoke, outputs)
