"""Models that reading.c loads by name, for what a file says as a whole."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from shorthand import SAME, pool, subgraph, window
from tflite_model import Model, options


def signature(key: str, graph: int, names: list[tuple[str, int]]) -> Any:
    aliases = [schema.TensorMapT() for _ in names]
    for alias, (name, index) in zip(aliases, names, strict=True):
        alias.name, alias.tensorIndex = name, index
    made = schema.SignatureDefT()
    made.signatureKey, made.subgraphIndex = key, graph
    made.inputs, made.outputs = aliases[:1], aliases[1:]
    return made


def signatures() -> Model:
    """A network for images of any size, and as a second signature a negation."""
    m = Model()
    x = m.input([1, 1, 1, 3], "uint8", (0.5, 128, 0))
    m.graph.tensors[x].shapeSignature = [-1, -1, -1, 3]
    y = m.op(
        "CONV_2D",
        [m.op("DEQUANTIZE", [x]), m.values([4, 3, 3, 3]), m.values([4])],
        window("Conv2D", SAME, 2, 2),
    )
    gate = m.op("LOGISTIC", [m.op("MEAN", [y, [1, 2]], options("Reducer", keepDims=True))])
    y = m.op("PAD", [m.op("MUL", [y, gate], options("Mul")), [[0, 0], [0, 0], [0, 0], [0, 4]]])
    y = m.op(
        "CONCATENATION",
        [y, m.op("PRELU", [y, m.values([1, 1, 8])])],
        options("Concatenation", axis=3),
    )
    m.graph.outputs = [m.op("MAX_POOL_2D", [y], pool(SAME, 2, 2))]
    m.run()
    other = subgraph(m, [([2], "float32")], lambda v: [m.op("NEG", [v])])
    m.file.signatureDefs = [
        signature("serving_default", 0, [("image", x), ("features", m.graph.outputs[0])]),
        signature("negate", other, [("x", 0), ("y", 1)]),
    ]
    return m


def unsupported() -> Model:
    m = Model()
    x = m.op("Mystery", [m.op("SKIP_GRAM", [m.input([2])])], b"options")
    computed, matrix = m.input([2], "int32"), m.values([2, 2])
    spectrum = m.op("RFFT2D", [matrix, [2, 2]], dtype="complex64")
    m.graph.outputs = [
        m.op("TRANSPOSE", [m.op("RELU", [x]), computed]),
        m.op("STRIDED_SLICE", [x, [0, 0], [1, 1], computed], options("StridedSlice")),
        m.op("REVERSE_V2", [x, computed]),
        m.op("ARG_MAX", [x, computed], options("ArgMax")),
        m.op("MIRROR_PAD", [x, computed], options("MirrorPad", mode=1)),
        m.op("SPACE_TO_BATCH_ND", [x, computed, computed]),
        m.op("TransformLandmarks", [x, x]),
        m.op("FlexErf", [x]),
        m.op("MUL", [spectrum, spectrum], options("Mul")),
        m.op("FULLY_CONNECTED", [x, matrix, None], options("FullyConnected", weightsFormat=1)),
        m.op("LSTM", [x], options("LSTM", kernelType=1)),
        m.op("CAST", [x], dtype="complex64"),
    ]
    m.file.operatorCodes[m.code_of("TransformLandmarks")].version = 1
    return m


def assigned_in_branch() -> Model:
    m = Model()

    def handle() -> int:
        return m.op("VAR_HANDLE", [], options("VarHandle", sharedName="kept"), "resource")

    branch = subgraph(m, [([2], "float32")], lambda v: m.add("ASSIGN_VARIABLE", [handle(), v], []))
    both = options("If", thenSubgraphIndex=branch, elseSubgraphIndex=branch)
    m.add("IF", [m.input([1], "bool"), m.input([2])], [], both)
    m.graph.outputs = [m.op("READ_VARIABLE", [handle()])]
    return m


def open_state() -> Model:
    """A running sum for batches of any size, and a history that grows, times a fixed variable."""
    m = Model()
    x = m.input([1, 1])
    m.graph.tensors[x].shapeSignature = [-1, 1]

    def handle(name: str) -> int:
        return m.op("VAR_HANDLE", [], options("VarHandle", sharedName=name), "resource")

    def start() -> list[int]:
        m.add("ASSIGN_VARIABLE", [handle("history"), np.zeros([0])], [])
        return m.add("ASSIGN_VARIABLE", [handle("gain"), [10.0]], [])

    m.add("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=subgraph(m, [], start)))
    total = m.op("RNN", [x, [[1.0]], [[1.0]], [0.0], m.variable([1, 1])], options("RNN"))
    parts = [m.op("READ_VARIABLE", [handle("history")]), m.op("RESHAPE", [total, [-1]])]
    history = m.op("CONCATENATION", parts, options("Concatenation"))
    m.add("ASSIGN_VARIABLE", [handle("history"), history], [])
    gain = m.op("READ_VARIABLE", [handle("gain")])
    m.graph.outputs = [m.op("MUL", [history, gain], options("Mul"))]
    return m


def endless_call() -> Model:
    m = Model()
    m.graph.outputs = [m.op("CALL", [m.input([2])], options("Call", subgraph=0))]
    return m
