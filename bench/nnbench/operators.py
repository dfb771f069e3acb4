"""Times each operator alone, beside ONNX Runtime."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from nnbench import contest, machine, tables
from nnbench.folders import Case
from nnbench.operator_cases import FAMILIES, Operator
from nnbench.runtimes import Runner, nncore, onnxruntime_peer, peers
from nnbench.tables import Column

PEER = "onnxruntime"
OPSET = 21
IR_VERSION = 10

Row = tuple[str, contest.Outcome]


def build_case(operator: Operator, path: Path) -> Case:
    """Writes the model. Its expected outputs are ONNX Runtime's."""
    random = np.random.default_rng(0)
    names, inputs, constants, arrays = [], [], [], []
    for index, operand in enumerate(operator.inputs):
        names.append(f"x{index}" if operand else "")
        if operand is None:
            continue
        array = operand.make(random)
        if operand.constant:
            constants.append(numpy_helper.from_array(array, names[-1]))
        else:
            element = helper.np_dtype_to_tensor_dtype(array.dtype)
            inputs.append(helper.make_tensor_value_info(names[-1], element, array.shape))
            arrays.append(array)
    results = [f"y{index}" for index in range(operator.outputs)]
    node = helper.make_node(operator.name.split()[0], names, results)
    node.attribute.extend(helper.make_attribute(*pair) for pair in operator.attributes.items())
    outputs = [helper.make_empty_tensor_value_info(name) for name in results]
    graph = helper.make_graph([node], operator.name, inputs, outputs, constants)
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    onnx.save(onnx.shape_inference.infer_shapes(model), path)

    expected = onnxruntime_peer.evaluate(onnxruntime_peer.open_session(path, False), arrays)
    largest = float(np.abs(expected[0]).max()) if expected[0].dtype.kind == "f" else 0
    return Case(operator.name, path, arrays, expected, 0, 1e-4 * largest + operator.atol)


def columns() -> list[Column[Row]]:
    return [
        Column("Operator", lambda row: row[0]),
        Column("nncore", lambda row: row[1].min_ms("nncore")),
        Column(PEER, lambda row: row[1].min_ms(PEER)),
        Column(f"vs {PEER}", lambda row: row[1].ratio(PEER, "nncore"), True),
    ]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    machine.add_arguments(parser)
    parser.set_defaults(seconds=0.2)
    parser.add_argument("words", nargs="*", help="only the cases whose names have one of these")
    parser.add_argument("--threads", type=int, default=1, help="how many threads (default: 1)")


def main(args: argparse.Namespace) -> int:
    operators = [
        operator
        for family in FAMILIES
        for operator in family()
        if not args.words or any(word in operator.name for word in args.words)
    ]
    if not operators:
        raise SystemExit(f"no case's name has any of: {', '.join(args.words)}")
    build = machine.nncore_build(args)
    rows: list[Row] = []
    for operator in operators:
        print(operator.name, file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            case = build_case(operator, Path(folder) / "model.onnx")
            entrants: dict[str, Callable[[], Runner]] = {
                "nncore": partial(nncore.open_runner, case, args.threads, build, args.settings),
                PEER: partial(peers.load, PEER, case, args.threads),
            }
            rows.append((operator.name, contest.hold(case, entrants, args.seconds)))

    setup = machine.describe_setup([PEER], args.settings)
    notes = [f"- {tables.escape(f'{name}, {note}')}\n" for name, row in rows for note in row.notes]
    heading = f"{setup}\nMinimum milliseconds; above 1x, nncore is faster.\n"
    report = "\n".join([heading, tables.markdown(columns(), rows), "".join(notes)])
    print(report)
    tables.save(args.output_dir, {"operators.md": report})
    return int(any(outcome.failed for _, outcome in rows))
