"""Operators that rearrange, pick or place elements."""

from shorthand import Results, images, scalar
from tflite_model import Model, options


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
