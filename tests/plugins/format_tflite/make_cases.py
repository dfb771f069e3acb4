"""Writes cases/: a model for each family of operators, with the outputs that LiteRT gives.

Needs ai-edge-litert. Each model joins the shapes and elements of all its results into one output.
With --apart DIR it writes a folder for each case instead, which tells a failing one by name.
"""

import argparse
import json
import shutil
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from tflite_model import Array, Encoding, Model, Operand, options

Results = Iterator[int]
SAME, VALID = 0, 1
RELU, RELU6, TANH = 1, 3, 4


def scalar(value: float) -> Array:
    return np.array(value)


def window(kind: str, padding: int, down: int, across: int, **fields: Any) -> Any:
    return options(kind, padding=padding, strideH=down, strideW=across, **fields)


def pool(padding: int, size: int, stride: int) -> Any:
    return window("Pool2D", padding, stride, stride, filterHeight=size, filterWidth=size)


def images(m: Model, shape: tuple[int, ...] = (1, 3, 4, 2)) -> list[int]:
    """One image twice: as an input, and as a layer's result, which nncore keeps channels first."""
    x = m.input(shape)
    return [x, m.op("MAX_POOL_2D", [x], pool(VALID, 1, 1))]


def layers(m: Model) -> Results:
    x, bias = m.input((2, 5, 6, 4)), m.values([4])
    for padding, stride, dilation in [(SAME, 2, 1), (VALID, 2, 1), (SAME, 1, 2)]:
        how = {"dilationHFactor": dilation, "fusedActivationFunction": RELU6}
        yield m.op(
            "CONV_2D",
            [x, m.values([4, 3, 2, 4]), bias],
            window("Conv2D", padding, stride, 3, **how),
        )
        depthwise = window("DepthwiseConv2D", padding, stride, 3, depthMultiplier=2, **how)
        yield m.op("DEPTHWISE_CONV_2D", [x, m.values([1, 3, 2, 8]), m.values([8])], depthwise)
    half = m.op("DEQUANTIZE", [m.values([4, 2, 2, 2]).astype("float16")])
    yield m.op("CONV_2D", [x, half, bias], window("Conv2D", VALID, 2, 2))
    for name in ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"]:
        yield m.op(name, [x], pool(SAME, 3, 2))
    small = m.op("MAX_POOL_2D", [x], pool(VALID, 2, 2))
    for padding, kernel, size in [
        (SAME, 3, [4, 6]),
        (SAME, 4, [3, 5]),
        (VALID, 3, [5, 8]),
        (SAME, 1, [4, 6]),
    ]:
        shape = m.index_of([2, *size, 1])
        for given in (shape, m.op("ABS", [shape], dtype="int32")):
            inputs: list[Operand] = [given, m.values([1, kernel, kernel, 4]), small, [0.5]]
            yield m.op("TRANSPOSE_CONV", inputs, window("TransposeConv", padding, 2, 2))
    for kind, (corners, centres) in product(
        ["Bilinear", "NearestNeighbor"], [(0, 0), (1, 0), (0, 1)]
    ):
        name = "RESIZE_BILINEAR" if kind == "Bilinear" else "RESIZE_NEAREST_NEIGHBOR"
        yield m.op(
            name,
            [small, [3, 5]],
            options(f"Resize{kind}", alignCorners=corners, halfPixelCenters=centres),
        )
    wide = m.op("DEPTH_TO_SPACE", [small], options("DepthToSpace", blockSize=2))
    yield from (wide, m.op("SPACE_TO_DEPTH", [wide], options("SpaceToDepth", blockSize=2)))
    yield m.op(
        "LOCAL_RESPONSE_NORMALIZATION",
        [small],
        options("LocalResponseNormalization", radius=1, bias=1, alpha=0.3, beta=0.6),
    )
    yield m.op(
        "FULLY_CONNECTED",
        [small, m.values([4, 24]), bias],
        options("FullyConnected", fusedActivationFunction=RELU),
    )
    yield m.op(
        "FULLY_CONNECTED",
        [small, m.values([3, 4]), None],
        options("FullyConnected", keepNumDims=True),
    )
    for left, right in product([False, True], repeat=2):
        depth = 3 if left else 4
        factor = m.values([2, 2, depth] if right else [2, depth, 2])
        yield m.op("BATCH_MATMUL", [small, factor], options("BatchMatMul", adjX=left, adjY=right))
    volume = m.op("EXPAND_DIMS", [small, [0]])
    yield m.op(
        "CONV_3D",
        [volume, m.values([2, 1, 2, 4, 4]), bias],
        window("Conv3D", SAME, 1, 2, strideD=1),
    )


def elementwise(m: Model) -> Results:
    plain, x = images(m, (1, 2, 2, 3))
    positive = m.op("EXP", [x])
    names = "ABS NEG FLOOR CEIL ROUND SIGN SIN COS TANH LOGISTIC ELU HARD_SWISH SQUARE ZEROS_LIKE"
    large = m.op("MUL", [x, scalar(8.0)], options("Mul"))
    for name in [*names.split(), "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"]:
        yield m.op(name, [large])
    yield from (m.op(name, [positive]) for name in ["LOG", "SQRT", "RSQRT"])
    yield m.op("LEAKY_RELU", [x], options("LeakyRelu", alpha=0.3))
    yield from (m.op("GELU", [large], options("Gelu", approximate=flag)) for flag in [False, True])
    yield m.op("FAKE_QUANT", [x], options("FakeQuant", min=-0.4, max=0.7, numBits=4))
    row = m.input([3])
    others: list[Operand] = [plain, row, m.values([2, 1]), m.values([2, 1, 1, 1, 3])]
    for other, name in zip(others, ["ADD", "SUB", "MUL", "DIV"], strict=True):
        yield m.op(name, [other, x], options(name.title(), fusedActivationFunction=RELU))
    for name in ["MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD", "PRELU"]:
        yield m.op(name, [large, row])
    yield from (m.op("POW", [positive, row]), m.op("ATAN2", [x, m.values([1, 2, 2, 3])]))
    yield m.op("ADD_N", [x, plain, positive])
    whole = m.op("CAST", [large], dtype="int32")
    yield from (
        m.op(name, [whole, [3, -2, 5]], dtype="int32")
        for name in ["FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR"]
    )
    names = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL"
    flags = [m.op(name, [whole, [1, -3, 4]], dtype="bool") for name in names.split()]
    yield from (*flags, m.op("LOGICAL_NOT", [flags[2]], dtype="bool"))
    yield from (m.op(name, flags[1:3], dtype="bool") for name in ["LOGICAL_AND", "LOGICAL_OR"])
    yield m.op("SELECT_V2", [flags[2], x, row])
    yield m.op("SELECT", [np.array([True, False, False]), m.values([3, 3]), m.input([3, 3])])


def reductions(m: Model) -> Results:
    for x in images(m):
        for axes, keep in product([[1, 2], [-1], [1], [0, 2, 2]], [False, True]):
            yield m.op("MEAN", [x, axes], options("Reducer", keepDims=keep))
        for name in ["SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]:
            yield m.op(name, [x, scalar(2)], options("Reducer"))
        flags = m.op("LESS", [x, scalar(0.0)], dtype="bool")
        yield from (
            m.op(name, [flags, [3]], options("Reducer"), "bool")
            for name in ["REDUCE_ANY", "REDUCE_ALL"]
        )
        yield m.op("ARG_MAX", [x, [3]], options("ArgMax", outputType=4), "int64")
        yield m.op("ARG_MIN", [x, [-3]], options("ArgMin", outputType=2), "int32")
        yield from (m.op("SOFTMAX", [x], options("Softmax", beta=1.5)), m.op("LOG_SOFTMAX", [x]))
        yield m.op("L2_NORMALIZATION", [x], options("L2Norm"))
    yield m.op("CUMSUM", [x, scalar(2)], options("Cumsum", exclusive=True, reverse=True))
    yield from m.many("TOPK_V2", [m.input([2, 6]), scalar(3)], ["float32", "int32"])
    for lengths in [[1, 8], [4, 4]]:
        spectrum = m.op("RFFT2D", [m.input([2, min(lengths[0], 3), 6]), lengths], dtype="complex64")
        spectrum = m.op("RESHAPE", [spectrum, [2, -1]], dtype="complex64")
        yield from (m.op(name, [spectrum]) for name in ["REAL", "IMAG", "COMPLEX_ABS"])


def shapes(m: Model) -> Results:
    pads = [[0, 0], [1, 2], [2, 0], [0, 1]]
    for x in images(m, (1, 2, 3, 2)):
        yield from (
            m.op("RESHAPE", [x, [3, -1]]),
            m.op("RESHAPE", [x], options("Reshape", newShape=[-1, 2])),
        )
        yield from (m.op("SQUEEZE", [x], options("Squeeze")), m.op("EXPAND_DIMS", [x, scalar(-1)]))
        yield from (
            m.op("TRANSPOSE", [x, order]) for order in [[0, 3, 1, 2], [0, 2, 3, 1], [3, 2, 1, 0]]
        )
        yield from (
            m.op("CONCATENATION", [x, m.values([1, 2, 3, 2])], options("Concatenation", axis=axis))
            for axis in [1, -1]
        )
        yield m.op("PACK", [x, x], options("Pack", valuesCount=2, axis=2))
        yield from (
            m.op("PAD", [x, pads]),
            m.op("PADV2", [x, m.op("ABS", [pads], dtype="int32"), [7.0]]),
        )
        yield m.op(
            "MIRROR_PAD", [x, [[0, 0], [1, 0], [0, 2], [0, 0]]], options("MirrorPad", mode=0)
        )
        yield m.op(
            "MIRROR_PAD", [x, [[0, 0], [2, 1], [0, 0], [0, 2]]], options("MirrorPad", mode=1)
        )
        yield from (
            m.op("SHAPE", [x], options("Shape", outType=2), "int32"),
            m.op("RANK", [x], dtype="int32"),
        )
        yield m.op("REVERSE_V2", [x, [2]])
    yield from (m.op("TILE", [x, [2, 1, 1, 2]]), m.op("BROADCAST_TO", [x, [2, 2, 3, 2]]))
    yield from (
        m.op("FILL", [[2, 3], scalar(1.5)]),
        m.op("BROADCAST_ARGS", [[3, 1], [2, 1, 4]], dtype="int32"),
    )
    yield m.op("RANGE", [scalar(7), scalar(0), scalar(-2)], dtype="int32")
    for source, block, edges in [
        (x, [2, 3], [[1, 1], [2, 1]]),
        (m.input([2, 5, 2]), [3], [[1, 0]]),
    ]:
        batched = m.op("SPACE_TO_BATCH_ND", [source, block, edges])
        yield from (batched, m.op("BATCH_TO_SPACE_ND", [batched, block, edges]))


def indexing(m: Model) -> Results:
    slices: list[tuple[list[int], list[int], list[int], dict[str, int]]] = [
        ([0, 1, -1, 0], [1, 9, 0, 2], [1, 1, -2, 1], {}),
        ([0, 1, 1, 0], [1, 1, 1, 1], [1, -1, 2, 1], {"beginMask": 2, "endMask": 14}),
        ([0, -1, 1, 0], [1, 0, 3, 2], [1, 1, 1, 1], {"shrinkAxisMask": 3}),
        ([0, 1], [0, 2], [1, 1], {"ellipsisMask": 1}),
        (
            [0, 0, 0, 1],
            [1, 0, 0, 2],
            [1, 1, 1, 1],
            {"ellipsisMask": 2, "newAxisMask": 4, "shrinkAxisMask": 8},
        ),
        ([0, 1, 1, 0], [1, 2, 2, 1], [1, 1, 1, 1], {"offset": 1}),
    ]
    for x in images(m):
        for begin, end, steps, masks in slices:
            yield m.op("STRIDED_SLICE", [x, begin, end, steps], options("StridedSlice", **masks))
        yield m.op("SLICE", [x, [0, 1, 1, 1], [1, -1, 2, 1]])
        yield from m.many("SPLIT", [scalar(-1), x], ["float32"] * 2, options("Split", numSplits=2))
        yield from m.many(
            "SPLIT_V", [x, [1, -1], scalar(2)], ["float32"] * 2, options("SplitV", numSplits=2)
        )
    yield from m.many("UNPACK", [x], ["float32"] * 3, options("Unpack", num=3, axis=1))
    table = m.input([3, 4])
    yield m.op("GATHER", [x, [[3], [0]]], options("Gather", axis=2))
    yield m.op("GATHER", [table, [[3, 0], [1, 1], [2, 0]]], options("Gather", axis=1, batchDims=1))
    yield from (
        m.op("GATHER_ND", [table, [[2, 1], [0, 3]]]),
        m.op("EMBEDDING_LOOKUP", [[2, 0], table]),
    )
    yield m.op("SCATTER_ND", [[[1], [0], [1]], table, [2, 4]])
    yield from (
        m.op("SEGMENT_SUM", [table, [0, 0, 1]]),
        m.op("UNSORTED_SEGMENT_SUM", [table, [2, 0, 2], scalar(3)]),
    )
    yield m.op(
        "SPARSE_TO_DENSE",
        [[[0, 1], [1, 2]], [2, 3], [5.0, 6.0], scalar(1.0)],
        options("SparseToDense"),
    )
    yield m.op("DYNAMIC_UPDATE_SLICE", [table, m.values([2, 2]), [5, 1]])
    yield m.op("REVERSE_SEQUENCE", [table, [4, 1, 3]], options("ReverseSequence", seqDim=1))
    for axis in [-1, 0, 1]:
        yield m.op(
            "ONE_HOT",
            [[[0, 2], [-1, 1]], scalar(3), scalar(2.0), scalar(0.5)],
            options("OneHot", axis=axis),
        )
    yield m.op("WHERE", [m.op("LESS", [table, scalar(0.0)], dtype="bool")], dtype="int64")


def lstm_weights(m: Model, variant: str = "") -> list[Operand]:
    """For 4 inputs and 3 cells, which a projection takes to 2 outputs."""
    coupled, full = variant == "coupled", variant == "full"

    def gates(*shape: int) -> list[Operand]:
        return [None if coupled and gate == 0 else m.values(shape) for gate in range(4)]

    peepholes = gates(3)[:3] if variant else [None] * 3
    projection: list[Operand] = [m.values([2, 3]), m.values([2])] if full else [None] * 2
    return [*gates(3, 4), *gates(3, 2 if full else 3), *peepholes, *gates(3), *projection]


def recurrent(m: Model) -> Results:
    x, row = m.input([2, 2, 4]), m.input([2, 4])
    tanh = {"fusedActivationFunction": TANH}

    def states(*sizes: int) -> list[Operand]:
        return [m.variable([2, size]) for size in sizes]

    for variant, time_major in [("", False), ("coupled", True), ("full", False)]:
        full = variant == "full"
        how = options(
            "UnidirectionalSequenceLSTM", cellClip=0.4, projClip=0.7, timeMajor=time_major, **tanh
        )
        norms = [m.values([3]) for _ in range(4 * full)]
        yield m.op(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            [x, *lstm_weights(m, variant), *states(3 - full, 3), *norms],
            how,
        )
    yield m.op("LSTM", [row, *lstm_weights(m), *states(3, 3)], options("LSTM", **tanh))
    both = [x, *lstm_weights(m), *lstm_weights(m), *states(3, 3, 3, 3), *[None] * 9]
    yield m.op(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        both,
        options("BidirectionalSequenceLSTM", mergeOutputs=True, **tanh),
    )
    cell: list[Operand] = [m.values([3, 4]), m.values([3, 3]), m.values([3])]
    yield m.op("RNN", [row, *cell, *states(3)], options("RNN", **tanh))
    yield m.op(
        "UNIDIRECTIONAL_SEQUENCE_RNN", [x, *cell, *states(3)], options("SequenceRNN", **tanh)
    )
    both = [x, *cell, *states(3), *cell, *states(3), None, None, None]
    yield from m.many(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        both,
        ["float32"] * 2,
        options("BidirectionalSequenceRNN", **tanh),
    )
    yield m.op(
        "SVDF",
        [row, m.values([6, 4]), m.values([6, 5]), m.values([3]), *states(30)],
        options("SVDF", rank=2),
    )


def subgraph(m: Model, inputs: list[tuple[list[int], str]], build: Callable[..., list[int]]) -> int:
    main, m.graph = m.graph, m.add_graph()
    m.graph.outputs = build(*(m.input(*described) for described in inputs))
    m.graph = main
    return len(m.file.subgraphs) - 1


def control(m: Model) -> Results:
    x, vector, count = m.input([3]), ([3], "float32"), ([1], "int32")
    then, otherwise = (
        subgraph(m, [vector], lambda v, name=name: [m.op(name, [v])]) for name in ["EXP", "NEG"]
    )
    for name in ["LESS", "GREATER"]:
        condition = m.op(
            name, [m.op("SUM", [x, [0]], options("Reducer")), scalar(0.0)], dtype="bool"
        )
        yield m.op(
            "IF", [condition, x], options("If", thenSubgraphIndex=then, elseSubgraphIndex=otherwise)
        )
    test = subgraph(m, [count, vector], lambda i, _: [m.op("LESS", [i, [3]], dtype="bool")])
    body = subgraph(
        m,
        [count, vector],
        lambda i, v: [m.op("ADD", [i, [1]], options("Add"), "int32"), m.op("COS", [v])],
    )
    for start in [0, 5]:
        yield from m.many(
            "WHILE",
            [[start], x],
            ["int32", "float32"],
            options("While", condSubgraphIndex=test, bodySubgraphIndex=body),
        )

    def handle() -> int:
        return m.op(
            "VAR_HANDLE", [], options("VarHandle", container="", sharedName="sum"), "resource"
        )

    start_up = subgraph(m, [], lambda: m.add("ASSIGN_VARIABLE", [handle(), [1.0, 2.0, 3.0]], []))
    m.add("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=start_up))
    state = handle()
    m.add(
        "ASSIGN_VARIABLE",
        [state, m.op("ADD", [m.op("READ_VARIABLE", [state]), x], options("Add"))],
        [],
    )
    yield m.op("READ_VARIABLE", [state])


def detection(m: Model) -> Results:
    encodings, scores = m.input([1, 20, 4]), m.input([1, 20, 4])
    anchors = m.values([20, 4]) * 0.2 + 0.5
    for regular, threshold in product([False, True], [0.0, 0.9]):
        how = {
            "max_detections": 6,
            "max_classes_per_detection": 1,
            "detections_per_class": 3,
            "num_classes": 3,
            "use_regular_nms": regular,
            "nms_score_threshold": threshold,
            "nms_iou_threshold": 0.4,
            "y_scale": 10.0,
            "x_scale": 8.0,
            "h_scale": 5.0,
            "w_scale": 4.0,
        }
        *found, count = m.many(
            "TFLite_Detection_PostProcess",
            [encodings, scores, anchors],
            ["float32"] * 4,
            bytes(flexbuffers.Dumps(how)),
        )
        # LiteRT leaves the entries that it does not use unset.
        used = m.op(
            "RANGE",
            [
                scalar(0),
                m.op("CAST", [m.op("SQUEEZE", [count], options("Squeeze"))], dtype="int32"),
                scalar(1),
            ],
            dtype="int32",
        )
        yield from (m.op("GATHER", [x, used], options("Gather", axis=1)) for x in found)
    inputs: list[Operand] = [m.input([12, 4]), m.input([12]), scalar(8), scalar(0.2), scalar(0.1)]
    yield from m.many("NON_MAX_SUPPRESSION_V4", inputs, ["int32"] * 2)
    yield from m.many(
        "NON_MAX_SUPPRESSION_V5", [*inputs, scalar(0.0)], ["int32", "float32", "int32"]
    )


def sparse_matrix(m: Model) -> int:
    """4 x 6, of which three blocks of 2 x 2 are stored."""
    index = m.constant(m.values([12]))
    tensor = m.graph.tensors[index]
    tensor.shape, tensor.sparsity = [4, 6], schema.SparsityParametersT()
    levels = [schema.DimensionMetadataT() for _ in range(4)]
    for level in levels:
        level.denseSize = 2
    columns = levels[1]
    columns.format, columns.arraySegmentsType, columns.arrayIndicesType = 1, 1, 3
    columns.arraySegments, columns.arrayIndices = schema.Int32VectorT(), schema.Uint8VectorT()
    columns.arraySegments.values, columns.arrayIndices.values = [0, 2, 3], [0, 2, 1]
    tensor.sparsity.traversalOrder, tensor.sparsity.blockMap = [0, 1, 2, 3], [0, 1]
    tensor.sparsity.dimMetadata = levels
    return index


def compressed_weights(m: Model) -> Results:
    x, bias = m.input([2, 3, 3, 6]), m.values([4])
    yield m.op("DENSIFY", [sparse_matrix(m)])
    scales = np.array([0.01, 0.02, 0.005, 0.03])
    for q, asymmetric in [((0.01, 0, 0), False), ((scales, 0, 0), True)]:
        weights = m.constant(m.values([4, 6], "int8"), q)
        yield m.op(
            "FULLY_CONNECTED",
            [x, weights, bias],
            options("FullyConnected", asymmetricQuantizeInputs=asymmetric),
        )
        yield m.op("EMBEDDING_LOOKUP", [[3, 1], weights])
        yield m.op(
            "CONV_2D",
            [x, m.constant(m.values([4, 2, 2, 6], "int8"), q), bias],
            window("Conv2D", SAME, 2, 1),
        )
    packed = m.constant(m.values([12], "int8"), (0.1, 0, 0))
    m.graph.tensors[packed].shape, m.graph.tensors[packed].type = [4, 6], schema.TensorType.INT4
    yield m.op("DEQUANTIZE", [packed])


def quantized(m: Model) -> Results:
    for dtype, middle in [("int8", 0), ("uint8", 128)]:
        signed = dtype == "int8"
        source: Encoding = (0.01, middle + 5, 0)
        coarse: Encoding = (0.03, middle - 9, 0)
        x = m.input([1, 3, 4, 4], dtype, source)

        def layer(
            name: str,
            inputs: list[Operand],
            how: Any = None,
            q: Encoding = coarse,
            dtype: str = dtype,
        ) -> int:
            return m.op(name, inputs, how, dtype, q)

        scales = np.array([0.004, 0.008, 0.002, 0.005]) if signed else np.array([0.004])
        bias = m.constant(m.values([4], "int32") * 50, (scales * 0.01, 0, 0))
        filters = [
            m.constant(m.values([n, 3, 3, 4], dtype), (scales, 0 if signed else 120, axis))
            for n, axis in [(4, 0), (1, 3)]
        ]
        padded = layer("PAD", [x, [[0, 0], [1, 1], [0, 2], [0, 0]]], q=source)
        y = layer(
            "CONV_2D",
            [padded, filters[0], bias],
            window("Conv2D", VALID, 1, 1, fusedActivationFunction=RELU),
        )
        yield from (
            padded,
            y,
            layer(
                "DEPTHWISE_CONV_2D",
                [x, filters[1], bias],
                window("DepthwiseConv2D", SAME, 2, 1, depthMultiplier=1),
            ),
        )
        yield layer(
            "TRANSPOSE_CONV",
            [[1, 6, 4, 4], filters[0], x, bias],
            window("TransposeConv", SAME, 2, 1),
        )
        yield layer(
            "FULLY_CONNECTED",
            [x, m.constant(m.values([3, 4], dtype), (0.01, middle, 0)), None],
            options("FullyConnected"),
        )
        other = m.input([4], dtype, (0.02, middle - 30, 0))
        yield from (
            layer(name, [x, other], options(name.title())) for name in ["ADD", "SUB", "MUL"]
        )
        yield from (
            layer("PRELU", [x, other]),
            layer("HARD_SWISH", [x]),
            layer("RELU6", [x]),
            layer("QUANTIZE", [x]),
        )
        yield from (
            layer(name, [x], pool(SAME, 2, 2), source)
            for name in ["AVERAGE_POOL_2D", "MAX_POOL_2D"]
        )
        yield layer("MEAN", [x, [1, 2]], options("Reducer"), (0.004, middle, 0))
        yield layer(
            "RESIZE_BILINEAR", [x, [4, 5]], options("ResizeBilinear", halfPixelCenters=True), source
        )
        yield layer(
            "RESIZE_NEAREST_NEIGHBOR", [x, [4, 5]], options("ResizeNearestNeighbor"), source
        )
        probability: Encoding = (1 / 256, middle - 128, 0)
        yield from (
            layer("SOFTMAX", [x], options("Softmax", beta=2), probability),
            layer("LOGISTIC", [x], q=probability),
        )
        yield from (
            layer("TANH", [x], q=(1 / 128, middle, 0)),
            layer("L2_NORMALIZATION", [x], options("L2Norm"), (1 / 128, middle, 0)),
        )
        yield layer("CONCATENATION", [y if signed else x, y], options("Concatenation", axis=2))
        yield layer("QUANTIZE", [m.op("DEQUANTIZE", [x])])
        if signed:
            yield from (
                layer("BATCH_MATMUL", [x, x], options("BatchMatMul", adjY=True)),
                layer("SQUARED_DIFFERENCE", [x, other]),
            )
    wide = m.op("QUANTIZE", [m.input([2, 4])], dtype="int16", q=(1e-4, 0, 0))
    yield m.op(
        "FULLY_CONNECTED",
        [wide, m.constant(m.values([3, 4], "int8"), (0.01, 0, 0)), None],
        options("FullyConnected"),
        "int16",
        (0.01, 0, 0),
    )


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
    expected = m.run()
    shutil.rmtree(folder, ignore_errors=True)
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    (folder / "model.tflite").write_bytes(m.serialize())
    (folder / "data.json").write_text(
        json.dumps({"rtol": 1e-4, "atol": 1 if steps else 1e-5}) + "\n"
    )
    for role, arrays in [("input", m.feeds), ("output", expected)]:
        for index, array in enumerate(arrays):
            np.save(data / f"{role}_{index}.npy", array)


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
    x = m.op("Mystery", [m.op("MATRIX_DIAG", [m.input([2])])], b"options")
    m.graph.outputs = [m.op("TRANSPOSE", [m.op("RELU", [x]), m.input([2], "int32")])]
    return m


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--apart", type=Path, metavar="DIR")
    args = parser.parse_args()
    cases = Path(__file__).parent / "cases"
    cases.mkdir(exist_ok=True)
    for build in [signatures, unsupported]:
        (cases / f"{build.__name__}.tflite").write_bytes(build().serialize())
    for family in FAMILIES:
        m = Model()
        results = list(family(m))
        if not args.apart:
            write(cases / family.__name__, m, [joined(m, results)], family is quantized)
        for result in results if args.apart else []:
            write(args.apart / f"{family.__name__}_{result}", m, [result], family is quantized)


if __name__ == "__main__":
    main()
