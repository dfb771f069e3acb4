"""Writes ../cases: a model for each family of operators, with the outputs that LiteRT gives.

Needs ai-edge-litert. Each model joins the shapes and elements of all its results into one output.
With --apart DIR it writes a folder for each case instead, which tells a failing one by name.
"""

import argparse
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema
from arithmetic_cases import elementwise, layers, reductions
from detection_cases import detection
from landmark_cases import landmarks
from movement_cases import indexing, shapes
from quantized_cases import compressed_weights, quantized
from sequence_cases import control, recurrent
from shorthand import scalar
from tflite_model import Model, options
from whole_models import assigned_in_branch, endless_call, open_state, signatures, unsupported

FAMILIES = [
    layers,
    elementwise,
    reductions,
    shapes,
    indexing,
    recurrent,
    control,
    detection,
    compressed_weights,
    quantized,
]


def joined(m: Model, results: list[int]) -> int:
    shapes = [m.op("SHAPE", [x], options("Shape", outType=2), "int32") for x in results]
    sizes = m.op("CAST", [m.op("CONCATENATION", shapes, options("Concatenation"), "int32")])
    # Stored values are compared to within a step, so sizes are spread wider than that.
    parts = [m.op("MUL", [sizes, scalar(4.0)], options("Mul"))]
    for x in results:
        is_float = m.graph.tensors[x].type == schema.TensorType.FLOAT32
        parts.append(m.op("RESHAPE", [x if is_float else m.op("CAST", [x]), [-1]]))
    return m.op("CONCATENATION", parts, options("Concatenation"))


def write(folder: Path, m: Model, outputs: list[int], steps: bool) -> None:
    m.graph.outputs = outputs
    m.write(folder, m.run(), 1e-4, 1 if steps else 1e-5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--apart", type=Path, metavar="DIR")
    args = parser.parse_args()
    cases = Path(__file__).parent.parent / "cases"
    cases.mkdir(exist_ok=True)
    for build in [signatures, unsupported, assigned_in_branch, open_state, endless_call]:
        (cases / f"{build.__name__}.tflite").write_bytes(build().serialize())
    m, expected = landmarks()
    m.write(cases / "landmarks", expected, 1e-4, 1e-5)
    for family in FAMILIES:
        m = Model()
        results = list(family(m))
        m.run_before(2 if family in (recurrent, control) else 0)
        if not args.apart:
            write(cases / family.__name__, m, [joined(m, results)], family is quantized)
        for result in results if args.apart else []:
            write(args.apart / f"{family.__name__}_{result}", m, [result], family is quantized)


if __name__ == "__main__":
    main()
