"""Random cases of operators that rearrange, pick or place elements."""

import numpy as np
from draw import ANY, BYTES, FLOAT, QUANTIZED, Draw, cases, type_of
from tflite_model import Array, options


def index_type(d: Draw) -> str:
    return d.pick("int32", "int32", "int64")


@cases("RESHAPE")
def reshape(d: Draw) -> list[int]:
    shape = d.shape()
    x, kind, q = d.movable(shape)
    wanted = d.dice.sample(shape, len(shape)) + [1] * d.between(0, 1)
    if wanted and d.chance():
        wanted[d.axis(len(wanted))] = -1
    if d.chance(0.3):
        return d.moved([x], options("Reshape", newShape=wanted), kind, q)
    return d.moved([x, d.given(wanted)], None, kind, q)


@cases("SQUEEZE")
def squeeze(d: Draw) -> list[int]:
    shape = [d.pick(size, 1) for size in d.shape()]
    x, kind, q = d.movable(shape)
    ones = [axis for axis in range(-len(shape), len(shape)) if shape[axis] == 1]
    axes = [d.pick(*ones) for _ in range(d.between(0, 3) if ones else 0)]
    return d.moved([x], options("Squeeze", squeezeDims=axes), kind, q)


@cases("EXPAND_DIMS")
def expand_dims(d: Draw) -> list[int]:
    shape = d.shape()
    x, kind, q = d.movable(shape)
    axis = np.reshape(d.axis(len(shape) + 1), d.pick([], [1]))
    return d.moved([x, d.given(axis, index_type(d))], None, kind, q)


@cases("TRANSPOSE")
def transpose(d: Draw) -> list[int]:
    shape = d.shape(1)
    x, kind, q = d.movable(shape)
    order = d.dice.sample(range(len(shape)), len(shape))
    return d.moved([x, [axis - d.pick(0, len(shape)) for axis in order]], None, kind, q)


@cases("CONCATENATION PACK")
def join(d: Draw) -> list[int]:
    kind, pack = d.pick(*ANY), d.name == "PACK"
    shape, q = d.shape(0 if pack else 1, 4), d.encoding(kind)
    axis, parts = d.axis(len(shape) + pack), []
    for _ in range(d.between(1, 3)):
        if not pack:
            shape[axis] = d.between(0, 3)
        parts.append(d.data(shape, kind, d.pick(q, q, d.encoding(kind))))
    if pack:
        return d.moved(parts, options("Pack", valuesCount=len(parts), axis=axis), kind, q)
    how = options("Concatenation", axis=axis, fusedActivationFunction=d.pick(0, 0, d.activation()))
    return d.result(parts, how, kind, q)


@cases("UNPACK SPLIT SPLIT_V")
def split(d: Draw) -> list[int]:
    shape, count = d.shape(1, 4), d.between(1, 3)
    axis = d.axis(len(shape))
    sizes = [d.between(0, 3) for _ in range(count)]
    shape[axis] = {"UNPACK": count, "SPLIT": count * shape[axis], "SPLIT_V": sum(sizes)}[d.name]
    x, kind, q = d.movable(shape)
    if d.name == "UNPACK":
        return d.moved([x], options("Unpack", num=count, axis=axis), kind, q, count)
    if d.name == "SPLIT":
        return d.moved([np.array(axis), x], options("Split", numSplits=count), kind, q, count)
    if d.chance():
        sizes[d.axis(count)] = -1
    inputs = [x, d.given(sizes, index_type(d)), np.array(axis)]
    return d.moved(inputs, options("SplitV", numSplits=count), kind, q, count)


@cases("PAD PADV2")
def pad(d: Draw) -> list[int]:
    shape = d.shape(1)
    x, kind, q = d.movable(shape)
    inputs = [x, d.given([[d.between(0, 2), d.between(0, 1)] for _ in shape], index_type(d))]
    if d.name == "PADV2":
        inputs.append(d.data(d.pick([], [1]), kind, q))
    return d.moved(inputs, None, kind, q)


@cases("MIRROR_PAD")
def mirror_pad(d: Draw) -> list[int]:
    shape, symmetric = d.shape(1, 4, empty=0), d.between(0, 1)
    x, kind, q = d.movable(shape)
    pads = [[d.between(0, size - 1 + symmetric) for _ in "be"] for size in shape]
    amounts = pads if symmetric else d.given(pads, index_type(d))
    return d.moved([x, amounts], options("MirrorPad", mode=symmetric), kind, q)


@cases("TILE BROADCAST_TO")
def repeat(d: Draw) -> list[int]:
    shape = d.shape(1, 4)
    x, kind, q = d.movable(d.broadcastable(shape) if d.name == "BROADCAST_TO" else shape)
    counts = shape if d.name == "BROADCAST_TO" else [d.pick(0, *[1, 2, 3] * 4) for _ in shape]
    return d.moved([x, d.given(counts, index_type(d))], None, kind, q)


@cases("BROADCAST_ARGS")
def broadcast_shapes(d: Draw) -> list[int]:
    shape, dtype = d.shape(1), index_type(d)
    return d.result([d.given(d.broadcastable(shape), dtype) for _ in "ab"], None, dtype)


@cases("FILL")
def fill(d: Draw) -> list[int]:
    x, kind, q = d.movable([])
    return d.moved([d.given(d.shape(), index_type(d)), x], None, kind, q)


@cases("SHAPE RANK")
def shape_of(d: Draw) -> list[int]:
    wide = d.name == "SHAPE" and d.chance()
    how = options("Shape", outType=4 if wide else 2) if d.name == "SHAPE" else None
    return d.result([d.movable(d.shape())[0]], how, "int64" if wide else "int32")


@cases("RANGE")
def counting(d: Draw) -> list[int]:
    dtype = d.pick(*FLOAT, "int32", "int64")
    step = d.pick(1, -1) * (d.pick(0.1, 0.3, 0.7, 1, 1 / 3) if dtype == "float32" else d.pick(1, 3))
    start = d.pick(0, 1, -5, 0.1)
    limit = start + step * (d.between(0, 30) + d.pick(0, 0, 0.5))
    return d.result([d.given(number, dtype) for number in (start, limit, step)], None, dtype)


@cases("DEPTH_TO_SPACE SPACE_TO_DEPTH")
def move_blocks(d: Draw) -> list[int]:
    shape, block = d.shape(4, 4), d.between(1, 3)
    factors = [1, 1, 1, block**2] if d.name == "DEPTH_TO_SPACE" else [1, block, block, 1]
    x, kind, q = d.movable(np.multiply(shape, factors).tolist())
    return d.moved([x], options(d.name.title().replace("_", ""), blockSize=block), kind, q)


@cases("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND")
def move_to_batch(d: Draw) -> list[int]:
    shape = d.shape(3, 4)
    block, edges = [d.between(1, 3) for _ in shape[2:]], []
    for axis, size in enumerate(block, 1):
        first = d.between(0, 2)
        if d.name == "SPACE_TO_BATCH_ND":
            edges.append([first, -(shape[axis] + first) % size])
        else:
            edges.append([first, d.between(0, 1)])
            shape[0] *= size
    kind = d.pick(*(kind for kind in ANY if kind != "quint16"))  # which LiteRT pads byte by byte
    q = d.encoding(kind)
    return d.moved([d.data(shape, kind, q), block, d.given(edges)], None, kind, q)


@cases("SLICE")
def plain_slice(d: Draw) -> list[int]:
    shape, dtype = d.shape(1), index_type(d)
    x, kind, q = d.movable(shape)
    begin = [d.between(0, size - d.chance(0.9) if size else 0) for size in shape]
    sizes = [d.pick(-1, d.between(0, size - at)) for size, at in zip(shape, begin, strict=True)]
    return d.moved([x, d.given(begin, dtype), d.given(sizes, dtype)], None, kind, q)


@cases("STRIDED_SLICE")
def strided_slice(d: Draw) -> list[int]:
    shape = [size + 1 for size in d.shape(1, 4)]
    x, kind, q = d.movable(shape)
    offset = d.chance(0.3)
    sizes = list(shape) if offset else shape[: d.between(1, len(shape))]
    names = ["beginMask", "endMask", "shrinkAxisMask", "newAxisMask", "ellipsisMask"]
    roles = [[name for name in names[:3] if d.chance(0.2) and not offset] for _ in sizes]
    if not offset and d.chance(0.3):
        at = d.between(0, len(sizes) - 1)
        sizes[at:] = [1, *shape[len(shape) - len(sizes) + at + 1 :]]
        roles[at] = ["ellipsisMask"]
    if not offset and d.chance(0.3):
        at = d.between(0, len(sizes))
        sizes.insert(at, 1)
        roles.insert(at, ["newAxisMask"])
    begin, end, steps = [], [], []
    for size, role in zip(sizes, roles, strict=True):
        inside = offset or "shrinkAxisMask" in role
        steps.append(1 if "shrinkAxisMask" in role else d.pick(1, 1, 1, 2, 3, -1, -1, -2))
        begin.append(d.axis(size) if inside else d.between(-size - 2, size + 1))
        if offset:  # LiteRT sizes the result by the offset alone, so it must fit
            first = begin[-1] % size
            end.append(d.between(1, size - first) if steps[-1] > 0 else -d.between(0, first))
        else:
            end.append(d.pick(d.between(-size - 2, size + 1), *[99 * np.sign(steps[-1])] * 2))
    masks = {name: sum(1 << i for i, role in enumerate(roles) if name in role) for name in names}
    how = options("StridedSlice", offset=offset, **masks)
    return d.moved([x, d.given(begin), d.given(end), steps], how, kind, q)


@cases("REVERSE_V2")
def reverse(d: Draw) -> list[int]:
    shape = d.shape(1)
    x, kind, q = d.movable(shape)
    first = d.between(0, len(shape) - 1)
    axes = range(first, d.between(first + 1, len(shape)))
    return d.moved([x, [axis - d.pick(0, len(shape)) for axis in axes]], None, kind, q)


@cases("REVERSE_SEQUENCE")
def reverse_sequence(d: Draw) -> list[int]:
    shape = d.shape(2)
    x, kind, q = d.movable(shape)
    time, batch = d.dice.sample(range(len(shape)), 2)
    lengths = d.given([d.between(0, shape[time]) for _ in range(shape[batch])], index_type(d))
    return d.moved([x, lengths], options("ReverseSequence", seqDim=time, batchDim=batch), kind, q)


@cases("GATHER")
def gather(d: Draw) -> list[int]:
    shape = d.shape(1, 4, empty=0)
    x, kind, q = d.movable(shape)
    axis = d.axis(len(shape))
    batch = d.pick(0, d.between(0, axis % len(shape)))
    indices = d.random.integers(0, shape[axis], shape[:batch] + d.shape(0, 2))
    batch -= d.pick(0, indices.ndim) if batch < indices.ndim else 0
    how = options("Gather", axis=axis, batchDims=batch)
    return d.moved([x, d.given(indices, d.pick("int16", "int32", "int64"))], how, kind, q)


def tuples(d: Draw, shape: list[int]) -> tuple[Array, list[int]]:
    """Indices into the first axes of a shape, and the shape of what they pick."""
    outer, length = d.shape(0, 2), d.between(1, len(shape))
    return d.random.integers(0, shape[:length], [*outer, length]), outer + shape[length:]


@cases("GATHER_ND")
def gather_nd(d: Draw) -> list[int]:
    shape = d.shape(1, 4, empty=0)
    x, kind, q = d.movable(shape)
    indices = d.given(tuples(d, shape)[0], d.pick("int16", "int32", "int64"))
    return d.moved([x, indices], None, kind, q)


@cases("SCATTER_ND")
def scatter_nd(d: Draw) -> list[int]:
    shape, kind = d.shape(1, 4, empty=0), d.pick(*ANY)
    indices, picked = tuples(d, shape)
    q = d.encoding(kind)
    inputs = [d.given(indices), d.data(picked, kind, q, special=False), d.given(shape)]
    d.tolerance = None if kind == "float32" else (0, 0)
    return d.result(inputs, None, kind, d.similar(kind, q))


@cases("EMBEDDING_LOOKUP")
def embedding(d: Draw) -> list[int]:
    shape, kind = d.shape(2, 4, empty=0), d.pick("float32", "float16", "int32", *QUANTIZED)
    rows, q = d.given(d.random.integers(0, shape[0], d.between(0, 4))), d.encoding(kind)
    if d.chance(0.2):
        return d.result([rows, d.in_blocks(shape[0], d.pick(32, 64))])
    if kind not in ("qint8", "quint8") or d.chance(0.3):
        return d.moved([rows, d.data(shape, kind, q)], None, kind, q)
    scales = q[0] * d.random.uniform(0.5, 2, d.pick(1, shape[0]))
    return d.result([rows, d.constant(d.edges(shape, kind), (scales, d.pick(0, q[1]), 0))])


@cases("SEGMENT_SUM UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD")
@cases("UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN")
def segments(d: Draw) -> list[int]:
    shape, kind = d.shape(1, 4), d.pick("float32", "int32")
    x = d.data(shape, kind, special=False)
    if d.name == "SEGMENT_SUM":
        ids = np.cumsum([index and d.between(0, 1) for index in range(shape[0])])
        return d.result([x, d.given(ids)], None, kind)
    count = d.between(1, 4)
    ids = d.random.integers(-2, count, shape[: d.between(1, len(shape))])
    return d.result([x, d.given(ids), d.given(np.reshape(count, d.pick([], [1])))], None, kind)


@cases("SPARSE_TO_DENSE")
def sparse_to_dense(d: Draw) -> list[int]:
    shape, dtype = d.shape(1, 4, empty=0), index_type(d)
    indices = d.random.integers(0, shape, [d.between(0, 4), len(shape)])
    if len(shape) == 1 and d.chance():
        indices = indices.reshape(() if indices.size == 1 else -1)
    x, kind, q = d.movable(d.pick([], list(indices.shape[:1])))
    background = d.data(d.pick([], [1]), kind, d.similar(kind, q))
    inputs = [d.given(indices, dtype), d.given(shape, dtype), x, background]
    return d.moved(inputs, options("SparseToDense", validateIndices=d.chance()), kind, q)


@cases("DYNAMIC_UPDATE_SLICE")
def update_slice(d: Draw) -> list[int]:
    shape = d.shape(1)
    x, kind, q = d.movable(shape)
    sizes = [d.between(min(size, d.chance(0.95)), size) for size in shape]
    starts = d.given([d.between(-2, size + 1) for size in shape], index_type(d))
    return d.moved([x, d.data(sizes, kind, d.similar(kind, q)), starts], None, kind, q)


@cases("ONE_HOT")
def one_hot(d: Draw) -> list[int]:
    shape, depth = d.shape(0, 4), d.between(0, 4)
    indices = np.array(d.random.integers(-2, depth + 2, shape), index_type(d))
    on, kind, q = d.movable(d.pick([], [1]))
    off = d.data(d.pick([], [1]), kind, d.similar(kind, q))
    how = options("OneHot", axis=d.between(-1, len(shape)))
    return d.moved([d.holding(indices), d.given(depth), on, off], how, kind, q)


@cases("WHERE")
def where(d: Draw) -> list[int]:
    kind = d.pick(*ANY)
    x = d.edges(d.shape(1), kind) * d.pick(0, 1, 1, 1)
    x = np.where(d.random.random(x.shape) < 0.5, x, 0).astype(type_of(kind))
    return d.result([d.holding(x, d.encoding(kind))], None, "int64")


@cases("MATRIX_DIAG MATRIX_SET_DIAG")
def diagonal(d: Draw) -> list[int]:
    shape = d.shape(2, 4)
    # LiteRT takes any other type for float32.
    kind = d.pick(*FLOAT, *BYTES, "int8", "int16", "int32", "int64")
    q = d.encoding(kind)
    inputs = [d.data([*shape[:-2], min(shape[-2:])], kind, d.similar(kind, q))]
    if d.name == "MATRIX_SET_DIAG":
        inputs.insert(0, d.data(shape, kind, q))
    return d.moved(inputs, None, kind, q)


@cases("UNIQUE")
def unique(d: Draw) -> list[int]:
    d.avoid(np.nan)
    (x, kind, q), wide = d.movable([d.between(0, 30)]), d.chance()
    outputs = [d.tensor([], type_of(kind), q), d.tensor([], "int64" if wide else "int32")]
    d.tolerance = (0, 0)
    return d.add(d.name, [x], outputs, options("Unique", idxOutType=4 if wide else 2))
