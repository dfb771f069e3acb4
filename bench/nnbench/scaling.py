"""Times loading, finalizing and one run of long chains and wide fans of tiny nodes."""

import argparse
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from nnbench import machine, tables
from nnbench.tables import Column
from nnbench.tool import call

SIZES = (1_000, 10_000, 100_000)
UNARY = ("Tanh", "Asinh")  # the CPU backends tune the first, and leave the second to the reference


def layer(index: int, source: str) -> onnx.NodeProto:
    """Every other node has weights of its own, so that no pass merges any."""
    if index % 2 == 0:
        return helper.make_node("Mul", [source, f"w{index}"], [f"t{index}"])
    return helper.make_node(UNARY[index // 2 % 2], [source], [f"t{index}"])


def chain(count: int) -> list[onnx.NodeProto]:
    return [layer(i, f"t{i - 1}" if i else "x") for i in range(count)]


def fan(count: int) -> list[onnx.NodeProto]:
    """Branches of two nodes, which all read one tensor and are all live at the end."""
    branches = [layer(i, f"t{i - 1}" if i % 2 else "stem") for i in range(count)]
    ends = [node.output[0] for node in branches[1::2]]
    stem = helper.make_node("Abs", ["x"], ["stem"])
    join = helper.make_node("Concat", ends, ["joined"], axis=0)
    return [stem, *branches, join, helper.make_node("Neg", ["joined"], ["y"])]


SHAPES: dict[str, Callable[[int], list[onnx.NodeProto]]] = {"chain": chain, "fan": fan}


def write_model(nodes: list[onnx.NodeProto], path: Path) -> None:
    weights = [
        numpy_helper.from_array(np.full(4, 1 + i / len(nodes), np.float32), node.input[1])
        for i, node in enumerate(nodes)
        if node.op_type == "Mul"
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [4])
    y = helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "scaling", [x], [y], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


@dataclass(frozen=True)
class Result:
    shape: str
    nodes: int
    first_result_ms: float
    peak_rss_bytes: float


COLUMNS: list[Column[Result]] = [
    Column("Graph", lambda r: f"{r.shape} of {r.nodes:,}"),
    Column("First result, ms", lambda r: r.first_result_ms),
    Column("A node, us", lambda r: r.first_result_ms * 1e3 / r.nodes),
    Column("Peak resident, MiB", lambda r: r.peak_rss_bytes / (1 << 20)),
]


def measure(command: list[str], shape: str, count: int) -> Result:
    """The best of two new processes."""
    with tempfile.NamedTemporaryFile(suffix=".onnx") as model:
        write_model(SHAPES[shape](count), Path(model.name))
        trials = [json.loads(call([*command, model.name])) for _ in range(2)]
    best = min(trials, key=lambda trial: trial["first_result_ms"])
    return Result(shape, count, best["first_result_ms"], best["peak_rss_bytes"])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    machine.add_arguments(parser)


def main(args: argparse.Namespace) -> int:
    command = [str(machine.nncore_build(args) / "bin" / "nncore-run"), "bench", "--json"]
    command += ["--threads", "1", "--repeat", "1"]
    for setting in args.settings:
        command += ["--set", setting]
    results = [measure(command, shape, count) for shape in SHAPES for count in SIZES]
    table = f"{machine.describe_setup([], args.settings)}\n\n{tables.markdown(COLUMNS, results)}"
    print(table)
    tables.save(args.output_dir, {"scaling.md": table})
    return 0
