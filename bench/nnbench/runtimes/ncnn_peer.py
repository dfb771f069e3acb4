"""ncnn, on models converted by pnnx: its default kernels, with half precision turned off."""

from pathlib import Path

import ncnn
import numpy as np

from nnbench import environment
from nnbench.folders import Case
from nnbench.runtimes import CannotRun, Runner
from nnbench.runtimes.conversion import converted, run_converter


def convert(case: Case, folder: Path) -> None:
    # The package's program is self-contained; only its Python side needs torch.
    pnnx = next(environment.tool_folder("pnnx", "--no-deps").glob("lib/*/site-packages/pnnx/pnnx"))
    shapes = ",".join(str(list(array.shape)).replace(" ", "") for array in case.inputs)
    run_converter([pnnx, "model.onnx", f"inputshape={shapes}", "fp16=0"], folder)


def load(case: Case, folder: Path, threads: int) -> Runner:
    net = ncnn.Net()
    net.opt.num_threads = threads
    for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{option}", False)
    stem = folder / "model.ncnn"
    if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
        raise CannotRun("the converted model does not load")
    inputs = {f"in{index}": ncnn.Mat(array[0]).clone() for index, array in enumerate(case.inputs)}
    names = [f"out{index}" for index in range(len(case.outputs))]
    results: list[ncnn.Mat] = []

    def run() -> None:
        with net.create_extractor() as extractor:
            for name, values in inputs.items():
                extractor.input(name, values)
            results[:] = [extractor.extract(name)[1] for name in names]

    return Runner(run, lambda: [np.array(result) for result in results], results.clear)


def open_runner(case: Case, threads: int) -> Runner:
    if any(array.dtype != np.float32 or array.shape[:1] != (1,) for array in case.inputs):
        raise CannotRun("takes only float inputs with a batch of one")
    return load(case, converted(case, "ncnn", convert), threads)
