"""Random cases of elementwise operators and reductions."""

import numpy as np
from draw import ANY, BYTES, FLOAT, INTEGERS, NUMBERS, QUANTIZED, SCALED, Draw, cases, type_of
from tflite_model import Array, Encoding, options


def fixed_range(kind: str, low: float, span: float) -> Encoding | None:
    """The one encoding that LiteRT allows for the result of a bounded function."""
    if kind == "qint16":
        return (1 / 32768, 0, 0)
    lowest = -128 if kind == "qint8" else 0
    return (span / 256, lowest - round(low * 256 / span), 0) if kind in BYTES else None


@cases("ABS NEG SIGN CEIL FLOOR ROUND SQUARE ZEROS_LIKE RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1")
def exact_function(d: Draw) -> list[int]:
    kind = d.pick(*SCALED if d.name.startswith("RELU") else NUMBERS)
    return d.result([d.data(d.shape(), kind, d.encoding(kind))], None, kind, d.encoding(kind))


@cases("EXP LOG SIN COS SQRT RSQRT ELU GELU HARD_SWISH LEAKY_RELU LOGISTIC TANH")
def smooth_function(d: Draw) -> list[int]:
    kind = d.pick(*FLOAT, "float16", *QUANTIZED)
    source, q = d.encoding(kind), d.encoding(kind)
    d.avoid(-np.inf if d.name == "GELU" else None)
    x = d.edges(d.shape(), kind)
    if source and d.name in ("LOG", "SQRT", "RSQRT"):
        x = np.maximum(x, source[1] + (kind == "qint16") * 4096).astype(x.dtype)
    how = {
        "GELU": options("Gelu", approximate=d.chance()),
        "LEAKY_RELU": options("LeakyRelu", alpha=d.pick(0.2, 0, 1, -0.5, 2.5)),
    }
    q = {"LOGISTIC": fixed_range(kind, 0, 1), "TANH": fixed_range(kind, -1, 2)}.get(d.name, q)
    if kind == "qint16":
        d.tolerance = (0, 64)  # LiteRT interpolates in a table of 512 entries
    return d.result([d.holding(x, source)], how.get(d.name), kind, q)


@cases("FAKE_QUANT")
def fake_quantize(d: Draw) -> list[int]:
    d.avoid(np.nan)
    bits, narrow = d.pick(2, 3, 4, 8, 16), d.chance(0.1)
    low = d.pick(0, -1, -3, -2.5, -0.37, 0.5, -8)
    high = low + d.pick(2**bits - 1, 3, 6, 2.83)
    how = options("FakeQuant", min=low, max=high, numBits=bits, narrowRange=narrow)
    return d.result([d.data(d.shape(), "float32")], how)


@cases("CAST")
def cast(d: Draw) -> list[int]:
    kinds = [*ANY, "uint16", "float64"]
    source, kind = d.pick(*kinds, *FLOAT * 4), d.pick(*kinds)
    d.avoid(None if kind in ("int32", "bool", "float64") else np.nan)
    x = d.edges(d.shape(), source)
    saturates = source == "float32" and type_of(kind) in ("uint8", "int16", "int32")
    if x.dtype.kind == "f" and "int" in kind and not saturates:
        # C++ leaves other casts of what does not fit undefined.
        limits = np.iinfo(type_of(kind))
        wide = x.astype("float64")
        x = np.where((wide > limits.min - 1) & (wide < limits.max + 1), x, 0).astype(x.dtype)
    d.tolerance = (0, 0)
    return d.result([d.holding(x, d.encoding(source))], None, kind, d.encoding(kind))


@cases("BITCAST")
def bitcast(d: Draw) -> list[int]:
    source, kind = (d.pick(*INTEGERS, *QUANTIZED, "uint16", "float32", "float16") for _ in "xy")
    parts = np.dtype(type_of(kind)).itemsize // np.dtype(type_of(source)).itemsize
    shape = d.shape(0, 4 - (parts > 1)) + [parts] * (parts > 1)
    d.tolerance = (0, 0)
    return d.result([d.data(shape, source, d.encoding(source))], None, kind, d.encoding(kind))


@cases("QUANTIZE DEQUANTIZE")
def change_encoding(d: Draw) -> list[int]:
    source, kind = d.pick(*QUANTIZED), d.pick(*QUANTIZED)
    if d.name == "DEQUANTIZE":
        source, kind = d.pick(source, source, "float16"), "float32"
    elif d.chance():
        source = "float32"
    elif d.chance(0.2):
        kind = "qint32"
    shape = d.shape(1)
    encodings = [d.encoding(source), (1e-4, 0, 0) if kind == "qint32" else d.encoding(kind)]
    if "float32" in (source, kind) and d.chance(0.3) and all(shape):
        axis = d.between(0, len(shape) - 1)
        scales = d.random.uniform(0.5, 2, shape[axis])
        encodings = [q and (q[0] * scales, q[1], axis) for q in encodings]
    x = d.data(shape, source, encodings[0], special=source != "float32")
    return d.result([x], None, kind, encodings[1])


def pair(d: Draw, kind: str, special: bool = True) -> list[Array]:
    shape = d.shape()
    return [d.edges(d.broadcastable(shape), kind, special) for _ in "ab"]


def encoded(d: Draw, arrays: list[Array], kind: str) -> list[int]:
    q = d.encoding(kind)
    return [d.holding(array, d.pick(q, d.encoding(kind))) for array in arrays]


@cases("ADD SUB MUL DIV SQUARED_DIFFERENCE PRELU")
def arithmetic(d: Draw) -> list[int]:
    kind = d.pick(*SCALED, *QUANTIZED, "int32", *["int16", "uint32"] * (d.name == "MUL"))
    a, b = pair(d, kind, special=kind not in INTEGERS)
    fused = len(d.name) == 3
    how = options(d.name.title(), fusedActivationFunction=d.activation()) if fused else None
    if d.name == "DIV" and kind in INTEGERS:
        b = np.where(b == 0, 2, b).astype(b.dtype)
    if d.name == "DIV" and kind in BYTES:
        # LiteRT's shift overflows for a quotient far below a step, so these are well above.
        inputs = [d.holding(np.array(x % 64 + 64), (0.03, 0, 0)) for x in (a, b)]
        return d.result(inputs, how, kind, d.encoding(kind, 2))
    if d.name == "PRELU" and kind == "qint16":
        inputs = [*encoded(d, [a], kind), d.data(b.shape, "qint8", d.encoding("qint8"))]
        return d.result(inputs, how, kind, d.encoding(kind, 16))
    return d.result(encoded(d, [a, b], kind), how, kind, d.encoding(kind, 16))


@cases("MAXIMUM MINIMUM FLOOR_DIV FLOOR_MOD POW ATAN2 BITWISE_XOR RIGHT_SHIFT")
def other_arithmetic(d: Draw) -> list[int]:
    kind = d.pick(*{"ATAN2": [*FLOAT, "float64"], "POW": [*FLOAT, "int32"]}.get(d.name, NUMBERS))
    d.avoid(np.nan if d.name in ("MAXIMUM", "MINIMUM") else None)
    a, b = pair(d, kind)
    if d.name == "ATAN2":
        b = d.edges(a.shape, kind)
    if d.name == "POW" and kind == "int32":
        a, b = a % 19 - 9, b % 8
    if d.name.startswith("FLOOR") and b.dtype.kind != "f":
        b = np.where((b == 0) | (b == -1), 3, b).astype(b.dtype)
    if d.name in ("MAXIMUM", "MINIMUM", "BITWISE_XOR") or b.dtype.kind != "f":
        d.tolerance = (0, 0)
    return d.result(encoded(d, [np.array(a), np.array(b)], kind), None, kind, d.encoding(kind))


@cases("BUCKETIZE")
def bucketize(d: Draw) -> list[int]:
    boundaries = sorted(d.pick(-2, -0.5, 0, 0.1, 1, 3, 2**31) for _ in range(d.between(0, 5)))
    x = d.data(d.shape(), d.pick(*FLOAT, "float64", "int32", "int64"))
    return d.result([x], options("Bucketize", boundaries=boundaries), "int32")


@cases("ADD_N")
def add_n(d: Draw) -> list[int]:
    kind, shape = d.pick("float32", "int32"), d.shape()
    terms = [d.data(shape, kind, special=False) for _ in range(d.between(2, 4))]
    return d.result(terms, None, kind)


@cases("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL")
def comparison(d: Draw) -> list[int]:
    kind = d.pick(*SCALED, *QUANTIZED, "bool")
    if kind not in QUANTIZED:
        return d.result(encoded(d, pair(d, kind), kind), None, "bool")
    middle = 128 * kind.startswith("qu")
    arrays = [np.array(x % 9 + middle - 4, type_of(kind)) for x in pair(d, "int32")]
    scales = d.pick([0.5, 0.25], [0.1, 0.1], [0.003, 0.0011], [0.0007, 0.02], [0.9, 0.37])
    zeros = [0 if kind == "qint16" else middle + d.between(-2, 2) for _ in arrays]
    inputs = [d.holding(x, (d.pick(*scales), z, 0)) for x, z in zip(arrays, zeros, strict=True)]
    return d.result(inputs, None, "bool")


@cases("LOGICAL_AND LOGICAL_OR LOGICAL_NOT")
def logic(d: Draw) -> list[int]:
    arrays = pair(d, "bool")[: 1 if d.name == "LOGICAL_NOT" else 2]
    return d.result(encoded(d, arrays, "bool"), None, "bool")


@cases("SELECT SELECT_V2")
def select(d: Draw) -> list[int]:
    kind, shape = d.pick(*ANY), d.shape()
    shapes = [d.broadcastable(shape) for _ in range(3)]
    if d.name == "SELECT":
        shapes = [d.pick(shape, shape[:1], []), shape, shape]
    q = d.encoding(kind)
    choices = [d.data(size, kind, d.similar(kind, q)) for size in shapes[1:]]
    results = d.moved([d.data(shapes[0], "bool"), *choices], None, kind, q)
    return d.declared(results, shape if d.name == "SELECT" else np.broadcast_shapes(*shapes))


@cases("MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD REDUCE_ANY REDUCE_ALL")
def reduction(d: Draw) -> list[int]:
    picks = d.name in ("REDUCE_MAX", "REDUCE_MIN")
    kind = "bool" if d.name.startswith("REDUCE_A") else d.pick(*NUMBERS if picks else SCALED)
    d.avoid(np.nan)
    # LiteRT leaves these results unset if there is nothing to reduce.
    shape = d.shape(empty=0 if kind in QUANTIZED and not picks else 0.1)
    axes = [d.axis(len(shape)) for _ in range(d.between(0, 3) if shape else 0)]
    q = d.encoding(kind, 2 if d.name == "REDUCE_PROD" else None)
    x = d.edges(shape, kind, special=picks)
    if kind == "float32" and x.size and d.chance(0.2):
        x.flat[0] = d.pick(np.inf, -np.inf, 0 if picks else np.nan)
    repeats = len({axis % len(shape) for axis in axes}) < len(axes)
    listed = np.array(axes[0] if len(axes) == 1 and d.chance() else axes, "int32")
    inputs = [d.holding(x, q), listed if repeats else d.given(listed)]
    how = options("Reducer", keepDims=d.chance())
    if picks:
        return d.moved(inputs, how, kind, q)
    return d.result(inputs, how, kind, d.pick(q, d.encoding(kind)))


@cases("ARG_MAX ARG_MIN")
def arg_extreme(d: Draw) -> list[int]:
    d.avoid(np.nan)
    shape, wide = d.shape(1), d.chance()
    axis = np.array(d.axis(len(shape)), d.pick("int32", "int64")).reshape(d.pick([], [1]))
    how = options(d.name.title().replace("_", ""), outputType=4 if wide else 2)
    return d.result([d.movable(shape)[0], d.constant(axis)], how, "int64" if wide else "int32")


@cases("SOFTMAX LOG_SOFTMAX L2_NORMALIZATION")
def normalization(d: Draw) -> list[int]:
    kind = d.pick(*FLOAT, *QUANTIZED)
    d.avoid(np.inf)
    x = d.data(d.shape(1, 4), kind, d.encoding(kind))
    if d.name == "L2_NORMALIZATION":
        return d.result([x], options("L2Norm"), kind, fixed_range(kind, -1, 2))
    if d.name == "LOG_SOFTMAX":
        return d.result([x], None, kind, fixed_range(kind, -255 / 16, 16))
    if kind == "qint16":
        d.tolerance = (0, 64)
    how = options("Softmax", beta=d.pick(1, 1, 0.5, 2.5))
    if kind in BYTES and d.chance(0.2):
        d.tolerance = (0, 2)
        return d.result([x], how, "qint16", (1 / 65536, -32768, 0))
    return d.result([x], how, kind, fixed_range(kind, 0, 1))


@cases("CUMSUM")
def cumulative_sum(d: Draw) -> list[int]:
    kind, shape = d.pick("float32", "int32", "int64"), d.shape(1)
    axis = d.given(np.reshape(d.axis(len(shape)), d.pick([], [1])))
    how = options("Cumsum", exclusive=d.chance(), reverse=d.chance())
    return d.result([d.data(shape, kind, special=False), axis], how, kind)


@cases("TOPK_V2")
def top_k(d: Draw) -> list[int]:
    shape, kind = d.shape(1), d.pick(*NUMBERS)
    d.avoid(np.nan)
    q, x = d.encoding(kind), d.edges(shape, kind)
    count = d.given(d.between(0, shape[-1]), d.pick("int32", "int32", "int16"))
    outputs = [d.tensor([], type_of(kind), d.similar(kind, q))]
    outputs.append(d.tensor([], d.pick("int32", "int32", "int16")))
    d.tolerance = (0, 0)
    return d.add(d.name, [d.holding(x, q), count], outputs)


@cases("RFFT2D REAL IMAG COMPLEX_ABS")
def spectrum(d: Draw) -> list[int]:
    x = d.data(d.shape(2, 4, empty=0), "float32", special=False)
    y = d.op("RFFT2D", [x, d.given([d.pick(1, 2, 4), d.pick(2, 4, 8)])], None, "complex64")
    if d.chance(0.3):
        y = d.op("EXPAND_DIMS", [y, [d.axis(3)]], None, "complex64")
    if d.chance(0.3):
        y = d.op("SQUEEZE", [y], options("Squeeze"), "complex64")
    return [d.op(d.pick("REAL", "CAST") if d.name == "RFFT2D" else d.name, [y])]
