"""Random cases of convolutions, pools, resizing and matrix products."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from draw import ANY, BYTES, FLOAT, QUANTIZED, Draw, cases
from quantized_cases import sparse_matrix
from shorthand import SAME, VALID, window
from tflite_model import Operand, options

# Float activations with 8-bit weights.
HYBRID = "hybrid"


class Product:
    """The operands of a layer that sums products, of one kind."""

    def __init__(
        self, d: Draw, kinds: Sequence[str] = (*FLOAT, *QUANTIZED, "qint8", HYBRID, HYBRID)
    ) -> None:
        self.d, self.mode = d, d.pick(*kinds)
        self.kind = "float32" if self.mode == HYBRID else self.mode
        self.q, self.scales = d.encoding(self.kind, 2), None
        if self.mode == HYBRID:
            d.tolerance = (1e-3, 0.1)  # a step of the quantized input may differ

    def input(self, shape: list[int]) -> int:
        x = self.d.edges(shape, self.kind, special=False)
        if self.mode == "float32" and x.size and self.d.chance(0.1):
            x.flat[self.d.axis(x.size)] = self.d.pick(np.inf, -np.inf)
        return self.d.holding(x, self.q)

    def weights(self, shape: list[int], axis: int | None = None) -> Operand:
        d = self.d
        if self.mode == "float32":
            array = d.values(shape)
            if d.chance(0.2):
                return d.op("DEQUANTIZE", [array.astype("float16")])
            return d.given(array, "float32")
        unsigned = self.mode == "quint8" or (self.mode == HYBRID and d.chance(0.1))
        count = shape[axis] if axis is not None and not unsigned and d.chance() else 1
        self.scales = d.random.uniform(0.002, 0.008, count)
        zero = d.between(100, 150) if unsigned else d.pick(0, 0, 0, 0, 3)
        array = d.values(shape, "uint8" if unsigned else "int8")
        q = (self.scales, zero, axis or 0)
        if unsigned or self.kind == "qint16" or array.size % 2 or d.chance(0.85):
            return d.constant(array, q)
        bits = d.pick(2, 4) if d.name == "FULLY_CONNECTED" and shape[-1] % 4 == 0 else 4
        self.scales *= 256 >> bits
        return d.packed(shape, bits, q)

    def bias(self, count: int, optional: bool = True) -> int | None:
        d = self.d
        if optional and d.chance(0.2):
            return None
        if not self.q:
            return d.given(d.values([count]), "float32")
        wide = self.kind == "qint16"
        array = d.random.integers(-9000, 9000, count) * (256 if wide else 1)
        scales = self.scales * self.q[0] * d.pick(1, 1, 1, 2)
        dtype = d.pick("int32", "int64") if wide else "int32"
        return d.given(array, dtype, d.pick((scales, 0, 0), (scales, 0, 0), None))

    def result(self, inputs: Sequence[Operand], how: Any) -> list[int]:
        return self.d.result(inputs, how, self.kind, self.d.encoding(self.kind, 8))


def image(d: Draw, channels: int, least: tuple[int, int] = (1, 1)) -> list[int]:
    return [d.pick(1, 1, 2), *(size + d.between(0, 7) for size in least), channels]


def least_size(how: Any, kernel: list[int]) -> tuple[int, int]:
    if how.padding == SAME:
        return 1, 1
    return (kernel[0] - 1) * how.dilationHFactor + 1, (kernel[1] - 1) * how.dilationWFactor + 1


def sliding(d: Draw, kind: str, **fields: Any) -> Any:
    strides = d.between(1, 3), d.between(1, 3)
    padding = d.pick(SAME, SAME, VALID)
    return window(kind, padding, *strides, fusedActivationFunction=d.activation(), **fields)


def dilations(d: Draw, axes: str) -> dict[str, int]:
    return {f"dilation{axis}Factor": d.pick(1, 1, 1, 2, 3) for axis in axes}


@cases("CONV_2D DEPTHWISE_CONV_2D")
def convolution(d: Draw) -> list[int]:
    p, kernel, depth = Product(d), [d.between(1, 3), d.between(1, 4)], d.between(1, 5)
    if d.name == "CONV_2D":
        groups = d.pick(1, 1, 1, 2)
        count, how = groups * d.between(1, 4), sliding(d, "Conv2D", **dilations(d, "HW"))
        x, w = (
            p.input(image(d, depth * groups, least_size(how, kernel))),
            p.weights([count, *kernel, depth], 0),
        )
    else:
        multiplier = d.pick(1, 1, 2, 3)
        count, stated = depth * multiplier, d.pick(multiplier, multiplier, 0, 1)
        how = sliding(d, "DepthwiseConv2D", depthMultiplier=stated, **dilations(d, "HW"))
        x, w = p.input(image(d, depth, least_size(how, kernel))), p.weights([1, *kernel, count], 3)
    return p.result([x, w, p.bias(count, optional=False)], how)


def struct(padding: int, *fields: int) -> bytes:
    """MediaPipe's options, in which the kinds of padding count from 1."""
    return np.array([padding + 1, *fields], "int32").tobytes()


def forward_size(size: int, padding: int, reach: int, stride: int) -> int:
    return (size - (1 if padding == SAME else reach)) // stride + 1


@cases("TRANSPOSE_CONV Convolution2DTransposeBias")
def transposed_convolution(d: Draw) -> list[int]:
    custom = d.name != "TRANSPOSE_CONV"
    p, how = Product(d, FLOAT) if custom else Product(d), sliding(d, "TransposeConv")
    kernel, depth = [d.between(1, 4), d.between(1, 4)], d.between(1, 4)
    size = image(d, d.between(1, 4))
    size[1:3] = np.maximum(size[1:3], kernel).tolist()
    strides = [how.strideH, how.strideW]
    source = [forward_size(size[1 + i], how.padding, kernel[i], strides[i]) for i in range(2)]
    x, w = p.input([size[0], *source, depth]), p.weights([size[3], *kernel, depth], 0)
    if custom:
        packed = struct(how.padding, how.strideW, how.strideH)
        inputs = [x, d.values([size[3], *kernel, depth]), d.values(size[3:])]
        return d.declared(d.result(inputs, packed), size)
    bias = p.bias(size[3])
    return p.result([d.given(size), w, x, *([] if bias is None else [bias])], how)


@cases("CONV_3D CONV_3D_TRANSPOSE")
def volume_convolution(d: Draw) -> list[int]:
    p, how = Product(d, FLOAT), sliding(d, "Conv3D", strideD=d.between(1, 2), **dilations(d, "DHW"))
    kernel, depth, count = [d.between(1, 3) for _ in "DHW"], d.between(1, 3), d.between(1, 3)
    reaches = [
        (size - 1) * getattr(how, f"dilation{axis}Factor") + 1
        for size, axis in zip(kernel, "DHW", strict=True)
    ]
    sizes, batch = [reach + d.between(0, 3) for reach in reaches], d.between(1, 2)
    w = p.weights([*kernel, depth, count])
    if d.name == "CONV_3D":
        return p.result([p.input([batch, *sizes, depth]), w, p.bias(count, False)], how)
    strides = [how.strideD, how.strideH, how.strideW]
    source = [forward_size(sizes[i], how.padding, reaches[i], strides[i]) for i in range(3)]
    x = p.input([batch, *source, count])
    return p.result([d.given([batch, *sizes, depth]), w, x, p.bias(depth, False)], how)


@cases("FULLY_CONNECTED")
def fully_connected(d: Draw) -> list[int]:
    p, shape, count, keep = Product(d), d.shape(1, 4), d.between(1, 6), d.chance()
    shape[-1] = d.between(1, 9)
    depth = shape[-1] * (shape[-2] if len(shape) > 1 and not keep and d.chance() else 1)
    how = options("FullyConnected", fusedActivationFunction=d.activation(), keepNumDims=keep)
    how.asymmetricQuantizeInputs = d.chance()
    if p.mode == HYBRID and d.chance(0.3):
        shape[-1] = d.pick(32, 64)
        return p.result([p.input(shape), d.in_blocks(count, shape[-1]), p.bias(count)], how)
    return p.result([p.input(shape), p.weights([count, depth or 1], 0), p.bias(count)], how)


@cases("BATCH_MATMUL")
def batch_matmul(d: Draw) -> list[int]:
    p, batch = Product(d), d.shape(0, 3, empty=0)
    # With 8-bit weights and several batch axes, LiteRT is wrong after the first matrices.
    batch = batch[:1] if p.mode == HYBRID else batch
    rows, depth, columns = (d.between(1, 6) for _ in range(3))
    how = options("BatchMatMul", adjX=d.chance(), adjY=d.chance())
    how.asymmetricQuantizeInputs = d.chance()
    x = p.input(d.broadcastable(batch) + ([depth, rows] if how.adjX else [rows, depth]))
    shape = d.broadcastable(batch) + ([columns, depth] if how.adjY else [depth, columns])
    if p.mode == HYBRID:
        return p.result([x, p.weights(shape)], how)
    if p.mode == "qint8" and d.chance(0.2):
        return d.result([x, p.input(shape)], how, "int32", (p.q[0] ** 2, 0, 0))
    return p.result([x, p.input(shape)], how)


@cases("DENSIFY")
def densify(d: Draw) -> list[int]:
    return d.result([sparse_matrix(d)])


@cases("AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D")
def pool(d: Draw) -> list[int]:
    kind = d.pick(*FLOAT, *QUANTIZED)
    q = d.encoding(kind)
    how = sliding(d, "Pool2D", filterHeight=d.between(1, 4), filterWidth=d.between(1, 4))
    # A window that overhangs by less than a stride gives an empty result.
    least = max(how.filterHeight - how.strideH + 1, 1), max(how.filterWidth - how.strideW + 1, 1)
    shape = image(d, d.between(1, 9), (1, 1) if how.padding == SAME else least)
    d.avoid(np.nan)
    x = d.data(shape, kind, q, special=d.name == "MAX_POOL_2D")
    return d.result([x], how, kind, d.pick(q, q, d.encoding(kind)))


@cases("MaxPoolingWithArgmax2D MaxUnpooling2D")
def pool_and_unpool(d: Draw) -> list[int]:
    """XNNPACK numbers the taps in a way of its own, so they are only compared in use."""
    rows, columns, small = d.between(1, 3), d.between(2, 3), image(d, d.between(1, 5))
    large = np.multiply(small, [1, rows, columns, 1]).tolist()
    how = struct(d.pick(SAME, VALID), columns, rows, columns, rows, *[0] * 5)
    pooled = [d.tensor(small), d.tensor(small)]
    d.add("MaxPoolingWithArgmax2D", [d.fed(d.values(large))], pooled, how)
    return [pooled[0], *d.add("MaxUnpooling2D", pooled, [d.tensor(large)], how)]


@cases("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR")
def resize(d: Draw) -> list[int]:
    nearest = d.name == "RESIZE_NEAREST_NEIGHBOR"
    kind = d.pick(*ANY) if nearest else d.pick(*FLOAT, *QUANTIZED, *BYTES)
    q, most = d.encoding(kind), d.pick(4, 60)
    # Even sizes have more cells that fall exactly between two others.
    shape, size = ([d.between(1, most) * d.pick(1, 2) for _ in "hw"] for _ in "xy")
    x = d.data([d.between(1, 2), *shape, d.between(1, 2)], kind, q, special=nearest)
    how = options("ResizeNearestNeighbor" if nearest else "ResizeBilinear")
    how.alignCorners, how.halfPixelCenters = d.chance(0.3), d.chance(0.4)
    if nearest:
        return d.moved([x, d.given(size)], how, kind, q)
    how.halfPixelCenters &= not how.alignCorners
    if kind in ("qint8", "qint16"):
        # LiteRT rounds the ratio of the sizes to 1024ths, so it must be exact.
        size = [2 ** d.between(0, 5) + how.alignCorners for _ in size]
    if q:
        d.tolerance = (0, 2 if kind == "qint16" else 1)
    return d.result([x, d.given(size)], how, kind, d.similar(kind, q))


@cases("LOCAL_RESPONSE_NORMALIZATION")
def local_response(d: Draw) -> list[int]:
    how = options("LocalResponseNormalization", radius=d.between(0, 5), bias=d.pick(1, 0.1, 2))
    how.alpha, how.beta = d.pick(0, 1e-4, 0.3, 1), d.pick(0, 0.5, 0.75, 1, -1)
    return d.result([d.data(image(d, d.between(1, 7)), "float32", special=False)], how)
