"""ONNX Runtime's CPU provider: every optimisation, fixed shapes, bound inputs and outputs."""

import functools
from collections.abc import Sequence
from pathlib import Path

import onnxruntime

from nnbench.folders import Array, Case
from nnbench.runtimes import CannotRun, Runner

PROVIDERS = ["CPUExecutionProvider"]


def session_options(threads: int, optimized: bool = True) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options


def open_session(model: Path, optimized: bool) -> onnxruntime.InferenceSession:
    """On one thread."""
    return onnxruntime.InferenceSession(model, session_options(1, optimized), PROVIDERS)


def evaluate(session: onnxruntime.InferenceSession, inputs: Sequence[Array]) -> list[Array]:
    names = [tensor.name for tensor in session.get_inputs()]
    return list(session.run(None, dict(zip(names, inputs, strict=True))))


def symbol_sizes(case: Case) -> dict[str, int]:
    """The size of each named dimension. A name that stands for several sizes is left open."""
    plain = open_session(case.model, optimized=False)
    sizes: dict[str, set[int]] = {}
    for tensor, array in zip(plain.get_inputs(), case.inputs, strict=True):
        for dimension, size in zip(tensor.shape, array.shape, strict=False):
            if isinstance(dimension, str):
                sizes.setdefault(dimension, set()).add(size)
    return {name: found.pop() for name, found in sizes.items() if len(found) == 1}


def open_runner(case: Case, threads: int) -> Runner:
    if case.model.suffix != ".onnx":
        raise CannotRun("reads only ONNX")
    options = session_options(threads)
    for name, size in symbol_sizes(case).items():
        options.add_free_dimension_override_by_name(name, size)
    session = onnxruntime.InferenceSession(case.model, options, PROVIDERS)
    binding = session.io_binding()
    for tensor, array in zip(session.get_inputs(), case.inputs, strict=True):
        binding.bind_cpu_input(tensor.name, array)
    for tensor in session.get_outputs():
        binding.bind_output(tensor.name)  # allocated by the first run, then reused
    return Runner(
        functools.partial(session.run_with_iobinding, binding), binding.copy_outputs_to_cpu
    )
