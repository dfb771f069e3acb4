"""Layers, elementwise operators and reductions, in float."""

from itertools import product

import numpy as np
from shorthand import RELU, RELU6, SAME, VALID, Results, images, pool, scalar, window
from tflite_model import Model, Operand, options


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
