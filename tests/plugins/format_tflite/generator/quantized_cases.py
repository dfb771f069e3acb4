"""Sparse and quantized weights, and quantized activations."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from shorthand import RELU, SAME, VALID, Results, pool, window
from tflite_model import Encoding, Model, Operand, options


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
    pruned = m.constant(m.values([4, 6], "int8"), (np.array([0.01, 0, 0.02, 0]), 0, 0))
    yield m.op("FULLY_CONNECTED", [x, pruned, bias.reshape(1, 4)], options("FullyConnected"))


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
