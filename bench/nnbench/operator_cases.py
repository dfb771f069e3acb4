"""One-node models: each operator in its common types, at a size that real models use."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from nnbench.folders import Array

FEATURES = (1, 64, 56, 56)
TOKENS = (8, 128, 384)
CLIP = (1, 64, 8, 28, 28)


@dataclass(frozen=True)
class Input:
    """Fed at each run, unless it is constant."""

    make: Callable[[Generator], Array]
    constant: bool = False


@dataclass(frozen=True)
class Operator:
    name: str  # the operator's, then any words that tell its cases apart
    inputs: Sequence[Input | None]
    attributes: dict[str, object] = field(default_factory=dict)
    outputs: int = 1
    atol: float = 0  # beyond what is allowed for rounding


def reals(shape: Sequence[int], low: float = -1, high: float = 1, dtype: str = "f4") -> Input:
    return Input(lambda random: random.uniform(low, high, shape).astype(dtype))


def integers(shape: Sequence[int], low: int, end: int, dtype: str = "i8") -> Input:
    return Input(lambda random: random.integers(low, end, shape).astype(dtype))


def flags(shape: Sequence[int], share: float = 0.5) -> Input:
    return Input(lambda random: random.random(shape) < share)


def weights(*shape: int) -> Input:
    return Input(reals(shape, -0.1, 0.1).make, constant=True)


def given(values: object, dtype: str = "i8") -> Input:
    return Input(lambda _: np.array(values, dtype), constant=True)


def boxes(shape: Sequence[int], side: float) -> Input:
    """Two corners each, within a square."""

    def make(random: Generator) -> Array:
        corners = random.uniform(0, 0.7 * side, (*shape, 2))
        sizes = random.uniform(0.02 * side, 0.3 * side, (*shape, 2))
        return np.concatenate([corners, corners + sizes], axis=-1).astype("f4")

    return Input(make)


def each(names: str, inputs: Sequence[Input], suffix: str = "") -> Iterator[Operator]:
    return (Operator(name + suffix, inputs) for name in names.split())


def elementwise() -> Iterator[Operator]:
    x, positive = reals(FEATURES), reals(FEATURES, 1, 3)
    yield from each("Abs Acos Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor", [x])
    yield from each("Gelu HardSigmoid HardSwish IsInf IsNaN LeakyRelu Mish Neg Relu Round", [x])
    yield from each("Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Tan Tanh", [x])
    yield Operator("ThresholdedRelu", [x])
    yield from each("Acosh Log Reciprocal Sqrt", [positive])
    yield from each("Add Sub Mul Div Max Min Pow Equal Less Greater", [positive, x])
    whole = integers(FEATURES, 1, 1000)
    yield from each(
        "Add Mul Div Mod Max Min Equal BitwiseAnd BitwiseOr BitwiseXor", [whole, whole], " int64"
    )
    yield from each("Abs Neg BitwiseNot", [whole], " int64")
    yield from each("And Or Xor", [flags(FEATURES), flags(FEATURES)])
    yield Operator("Not", [flags(FEATURES)])
    yield Operator("Where", [flags(FEATURES), x, x])
    yield Operator("PRelu", [x, weights(64, 1, 1)])
    yield Operator("Clip", [x, given(0, "f4"), given(0.5, "f4")])
    yield Operator("Cast from uint8", [integers(FEATURES, 0, 256, "u1")], {"to": 1})
    yield Operator("Cast to int64", [positive], {"to": 7})


def along_lines() -> Iterator[Operator]:
    x = reals(TOKENS)
    yield from each(
        "ReduceSum ReduceMean ReduceMax ReduceMin ReduceL2 ReduceLogSumExp", [x, given([2])]
    )
    yield Operator("ReduceProd", [reals(TOKENS, 0.9, 1.1), given([2])])
    yield Operator("ReduceSum int64", [integers(TOKENS, 0, 2), given([2])])
    yield Operator("Softmax", [x])
    yield Operator("LogSoftmax", [x])
    yield Operator("LayerNormalization", [x, weights(384), weights(384)])
    yield Operator("InstanceNormalization", [reals(FEATURES), weights(64), weights(64)])
    yield Operator("ArgMax over channels", [reals((1, 21, 256, 256))], {"axis": 1})
    yield Operator("ArgMax over words", [reals((8, 32000))], {"axis": 1})
    yield Operator("CumSum", [x, given(2)])
    yield Operator("CumSum across", [x, given(1)])
    yield Operator("CumSum int64", [integers((32, 512), 0, 2), given(1)])
    yield Operator("DFT", [reals((200, 512, 1))])
    hann = given(np.hanning(400), "f4")
    yield Operator("STFT", [reals((1, 48000, 1)), given(160), hann], atol=2e-3)


def selections() -> Iterator[Operator]:
    yield Operator("TopK 50 of 32000", [reals((4, 32000)), given([50])], outputs=2)
    yield Operator("TopK 1000 of 100000", [reals((1, 100000)), given([1000])], outputs=2)
    yield Operator("TopK 2 of 64", [reals((512, 64)), given([2])], outputs=2)
    limits = [given([200]), given([0.5], "f4"), given([0.3], "f4")]
    yield Operator("NonMaxSuppression", [boxes((1, 3000), 300), reals((1, 10, 3000)), *limits])
    yield Operator("NonZero", [flags((300, 1000), 0.1)])


def movements() -> Iterator[Operator]:
    x, chosen = reals(TOKENS), integers((8, 128, 64), 0, 384)
    yield Operator("Gather", [weights(8000, 384), integers((8, 128), 0, 8000)])
    yield Operator("GatherElements", [x, chosen], {"axis": 2})
    yield Operator("GatherND", [x, integers((20000, 3), 0, 8)])
    adding: dict[str, object] = {"reduction": "add"}
    yield Operator("ScatterElements", [x, chosen, reals((8, 128, 64))], adding | {"axis": 2})
    yield Operator("ScatterND", [x, integers((500, 2), 0, 8), reals((500, 384))], adding)
    yield Operator("Transpose", [x], {"perm": [0, 2, 1]})
    yield Operator("Concat", [x, x], {"axis": 2})
    yield Operator("Slice", [x, given([1]), given([384]), given([2]), given([2])])
    yield Operator("Pad", [reals(FEATURES), given([0, 0, 1, 1] * 2)], {"mode": "reflect"})
    yield Operator("Tile", [reals((128, 384)), given([4, 2])])
    yield Operator("DepthToSpace", [reals(FEATURES)], {"blocksize": 2})


def windows() -> Iterator[Operator]:
    x, clip = reals(FEATURES), reals(CLIP)
    same: dict[str, object] = {"pads": [1] * 4}
    yield Operator("Conv", [x, weights(64, 64, 3, 3)], same)
    yield Operator("Conv with a computed filter", [x, reals((64, 64, 3, 3))], same)
    yield Operator("Conv 3-D", [clip, weights(64, 64, 3, 3, 3)], {"pads": [1] * 6})
    yield Operator("ConvTranspose", [x, weights(64, 32, 2, 2)], {"strides": [2] * 2})
    yield Operator("ConvTranspose 3-D", [clip, weights(64, 32, 2, 2, 2)], {"strides": [2] * 3})
    yield Operator("DeformConv", [x, weights(64, 64, 3, 3), reals((1, 18, 56, 56), -2, 2)], same)
    for name in ("MaxPool", "AveragePool"):
        yield Operator(name, [x], {"kernel_shape": [3] * 2, "strides": [2] * 2})
        yield Operator(f"{name} 3-D", [clip], {"kernel_shape": [3] * 3, "strides": [2] * 3})
    yield Operator("MatMul", [reals((8, 128, 64)), reals((8, 64, 128))])


def samplings() -> Iterator[Operator]:
    linear: dict[str, object] = {"mode": "linear"}
    yield Operator("Resize", [reals(FEATURES), None, given([1, 1, 2, 2], "f4")], linear)
    photo = integers((1, 480, 640, 3), 0, 256, "u1")
    yield Operator("Resize uint8", [photo, None, None, given([1, 224, 224, 3])], linear, atol=1)
    yield Operator("GridSample of features", [reals((8, 32, 40, 40)), reals((8, 300, 4, 2))])
    yield Operator("GridSample of a photo", [reals((1, 3, 256, 256)), reals((1, 256, 256, 2))])
    regions = [reals((1, 256, 50, 50)), boxes((100,), 50), integers((100,), 0, 1)]
    bins: dict[str, object] = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    yield Operator("RoiAlign", regions, bins)


FAMILIES = (elementwise, along_lines, selections, movements, windows, samplings)
