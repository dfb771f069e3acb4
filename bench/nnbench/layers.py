"""Counts an ONNX model's arithmetic and live bytes, from the shapes of one unoptimised run."""

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path

import onnx
import onnxruntime

from nnbench.folders import Case
from nnbench.runtimes.onnxruntime_peer import PROVIDERS, evaluate, session_options

Shapes = Sequence[Sequence[int]]

FLOAT_BYTES = 4

# From the shapes of a layer's inputs and outputs.
MULTIPLY_ADDS: dict[str, Callable[[Shapes, Shapes], int]] = {
    "Conv": lambda inputs, outputs: prod(outputs[0]) * prod(inputs[1][1:]),
    "FusedConv": lambda inputs, outputs: prod(outputs[0]) * prod(inputs[1][1:]),
    "ConvTranspose": lambda inputs, outputs: prod(inputs[0]) * prod(inputs[1][1:]),
    "Gemm": lambda inputs, outputs: prod(inputs[0]) * outputs[0][1],
    "MatMul": lambda inputs, outputs: prod(outputs[0]) * inputs[0][-1],
}
ACTIVATIONS = {"Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh"}
RESHAPES = {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Dropout"}


@dataclass(frozen=True)
class Trace:
    graph: onnx.GraphProto
    steps: list[tuple[str, str, Shapes, Shapes]]  # name, operator, input and output shapes


def input_names(graph: onnx.GraphProto) -> list[str]:
    stored = {tensor.name for tensor in graph.initializer}
    return [tensor.name for tensor in graph.input if tensor.name not in stored]


def trace(case: Case) -> Trace:
    model = onnx.load(case.model)
    for index, node in enumerate(model.graph.node):
        node.name = f"layer{index}"
    options = session_options(1, optimized=False)
    options.enable_profiling = True
    options.add_session_config_entry("session.disable_prepacking", "1")  # it hides weights' shapes
    with tempfile.TemporaryDirectory() as folder:
        options.profile_file_prefix = f"{folder}/profile"
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, PROVIDERS)
        evaluate(session, case.inputs)
        events = json.loads(Path(session.end_profiling()).read_text())

    def shapes(typed: list[dict[str, list[int]]]) -> Shapes:
        return [shape for entry in typed for shape in entry.values()]

    steps = [
        (
            event["name"].removesuffix("_kernel_time"),
            event["args"]["op_name"],
            shapes(event["args"]["input_type_shape"]),
            shapes(event["args"]["output_type_shape"]),
        )
        for event in events
        if event["name"].endswith("_kernel_time")
    ]
    return Trace(model.graph, steps)


def flops(case: Case) -> int:
    """Operations in convolutions and matrix products, done directly. 0 for other formats."""
    if case.model.suffix != ".onnx":
        return 0
    return sum(
        2 * MULTIPLY_ADDS[op](inputs, outputs)
        for _, op, inputs, outputs in trace(case).steps
        if op in MULTIPLY_ADDS
    )


def bound_bytes(case: Case) -> int:
    """The most bytes that a float network has live at once when it runs layer by layer in the
    file's order, with activations fused and reshapes free. As in arena_bytes, the network's own
    inputs and outputs do not count."""
    traced = trace(case)
    output_shapes = {name: outputs for name, _, _, outputs in traced.steps}
    inputs = input_names(traced.graph)
    size: dict[str, int] = {}
    buffer = {name: name for name in inputs}  # for each tensor that depends on an input
    first: dict[str, int] = {}
    last: dict[str, int] = {}

    for step, node in enumerate(traced.graph.node):
        read = [buffer[name] for name in node.input if name in buffer]
        if not read or node.op_type == "Shape":
            continue
        last.update(dict.fromkeys(read, step))
        is_swish = node.op_type == "Mul" and len(read) == 2 and read[0] == read[1]
        if is_swish or node.op_type in ACTIVATIONS | RESHAPES:
            buffer[node.output[0]] = read[0]
            continue
        for name, shape in zip(node.output, output_shapes.get(node.name, []), strict=False):
            buffer[name], size[name] = name, prod(shape) * FLOAT_BYTES
            first[name] = last[name] = step
    for tensor in traced.graph.output:
        size.pop(buffer.get(tensor.name, ""), None)
    return max(
        (
            sum(size[name] for name in size if first[name] <= step <= last[name])
            for step in set(first.values())
        ),
        default=0,
    )
