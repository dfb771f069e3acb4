"""Random cases of recurrent cells, control flow, variables and detection."""

from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from draw import Draw, cases, type_of
from flatbuffers import flexbuffers
from shorthand import scalar, subgraph
from tflite_model import Array, Encoding, Operand, options


class Cells:
    """The operands of recurrent operators, with float or 8-bit weights."""

    def __init__(self, d: Draw, sequence: bool) -> None:
        self.d, self.hybrid, self.time_major = d, d.chance(0.3), d.chance()
        # With the batch first, LiteRT's bidirectional LSTM can spoil the last of several.
        most = 1 if d.name == "BIDIRECTIONAL_SEQUENCE_LSTM" and not self.time_major else 3
        self.batch, self.depth = d.between(1, most), d.between(1, 5)
        steps = [d.between(1, 4)] * sequence
        sizes = [*steps, self.batch] if self.time_major else [self.batch, *steps]
        self.x = d.fed(d.values([*sizes, self.depth]))
        d.tolerance = (1e-2, 0.05) if self.hybrid else (1e-3, 1e-4)
        d.run_before(d.pick(0, 1, 2))

    def weights(self, *shape: int) -> Operand:
        if self.hybrid:
            return self.d.constant(self.d.values(shape, "int8"), (1 / 127, 0, 0))
        return self.d.values(shape)

    def state(self, size: int) -> int:
        return self.d.variable([self.batch, size])

    def options(self, kind: str, **fields: Any) -> Any:
        # Without an activation, LiteRT's LSTM reads a buffer that it has not written.
        activation = self.d.pick(4, 4, 4, 1, 2, 3, 4 if "LSTM" in kind else 0)
        how = options(kind, fusedActivationFunction=activation, **fields)
        how.asymmetricQuantizeInputs = self.d.chance()
        if hasattr(how, "timeMajor"):
            how.timeMajor = self.time_major
        return how

    def lstm(self, coupled: bool) -> tuple[list[Operand], list[Operand], list[Operand]]:
        """Weights, states and normalization weights."""
        d, count = self.d, self.d.between(3, 5)
        projected = d.chance()
        size = d.between(1, 4) if projected else count

        def gates(make: Callable[[], Operand]) -> list[Operand]:
            return [None if coupled and gate == 0 else make() for gate in range(4)]

        weights = gates(lambda: self.weights(count, self.depth))
        weights += gates(lambda: self.weights(count, size))
        weights += gates(lambda: self.weights(count))[:3] if d.chance() else [None] * 3
        weights += gates(lambda: d.values([count]))
        weights.append(self.weights(size, count) if projected else None)
        weights.append(d.values([size]) if projected and d.chance() else None)
        return weights, [self.state(size), self.state(count)], gates(lambda: d.values([count]))

    def rnn(self) -> list[Any]:
        count = self.d.between(1, 4)
        weights = [self.weights(count, self.depth), self.weights(count, count)]
        return [*weights, self.d.values([count]), self.state(count)]


def clips(d: Draw) -> dict[str, float]:
    return {"cellClip": d.pick(0, 0.4, 10), "projClip": d.pick(0, 0.3)}


def integer_lstm(d: Draw) -> list[int]:
    """As the converter writes it: the hidden state has 8 bits, and the cell state 16."""
    batch, depth, count = d.between(1, 2), d.between(1, 5), d.between(1, 5)
    given, hidden = d.encoding("qint8", 2), (d.pick(1 / 128, 1 / 300), d.between(-20, 20), 0)
    x = d.input([batch, d.between(1, 3), depth], "int8", given)
    weights = [
        d.constant(d.values([count, size], "int8"), (1 / 127, 0, 0))
        for size in [depth] * 4 + [count] * 4
    ]
    biases = [d.constant(d.values([count], "int32") * 90, (given[0] / 127, 0, 0)) for _ in range(4)]
    states = [
        d.variable([batch, count], "int8", hidden),
        d.variable([batch, count], "int16", (d.pick(2**-11, 2**-14), 0, 0)),
    ]
    how = options("UnidirectionalSequenceLSTM", fusedActivationFunction=4, cellClip=10)
    results = d.result(
        [x, *weights, *[None] * 3, *biases, None, None, *states, *[None] * 4], how, "qint8", hidden
    )
    d.graph.operators[-1].intermediates = [d.tensor([0], "int8", hidden) for _ in range(5)]
    d.run_before(2)
    d.tolerance = (0, 2)
    return results


def integer_svdf(d: Draw) -> list[int]:
    rank, units, memory, depth = (d.between(1, 3) for _ in range(4))
    given, past = d.encoding("qint8", 2), (d.pick(2**-12, 2**-16), 0, 0)
    inputs = [
        d.input([1, depth], "int8", given),
        d.constant(d.values([rank * units, depth], "int8"), (1 / 256, 0, 0)),
        d.constant(d.values([rank * units, memory], "int16"), (1 / 127, 0, 0)),
        d.constant(d.values([units], "int32") * 9, (past[0] / 127, 0, 0)),
        d.variable([1, rank * units * memory], "int16", past),
    ]
    d.run_before(3)
    how = options("SVDF", rank=rank, fusedActivationFunction=1)
    return d.result(inputs, how, "qint8", d.encoding("qint8", 4))


@cases("LSTM UNIDIRECTIONAL_SEQUENCE_LSTM")
def lstm(d: Draw) -> list[int]:
    if d.name != "LSTM" and d.chance(0.2):
        return integer_lstm(d)
    c = Cells(d, d.name != "LSTM")
    weights, states, norms = c.lstm(d.chance())
    how = c.options("LSTM" if d.name == "LSTM" else "UnidirectionalSequenceLSTM", **clips(d))
    norms = d.pick([], [None] * 4) if c.hybrid or d.chance() else norms
    return d.result([c.x, *weights, *states, *norms], how)


@cases("RNN UNIDIRECTIONAL_SEQUENCE_RNN")
def rnn(d: Draw) -> list[int]:
    c = Cells(d, d.name != "RNN")
    return d.result([c.x, *c.rnn()], c.options("RNN" if d.name == "RNN" else "SequenceRNN"))


@cases("BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN")
def bidirectional(d: Draw) -> list[int]:
    c, merge = Cells(d, True), d.chance()
    # With 8-bit weights and time first, LiteRT's RNN reads the whole sequence once for each step.
    c.hybrid &= not (d.name.endswith("RNN") and c.time_major)
    if d.name.endswith("RNN"):
        inputs = [*c.rnn(), *c.rnn(), *[None] * 3]
        how = c.options("BidirectionalSequenceRNN", mergeOutputs=merge)
        # With this option, LiteRT is only right if both directions have as many units.
        how.asymmetricQuantizeInputs &= len(inputs[2]) == len(inputs[6])
    else:
        coupled = d.chance()
        ahead, back = c.lstm(coupled), c.lstm(coupled)
        inputs = [*ahead[0], *back[0], *ahead[1], *back[1], *[None] * 9]
        how = c.options("BidirectionalSequenceLSTM", mergeOutputs=merge, **clips(d))
    return d.many(d.name, [c.x, *inputs], ["float32"] * (2 - merge), how)


@cases("SVDF")
def svdf(d: Draw) -> list[int]:
    if d.chance(0.3):
        return integer_svdf(d)
    c, rank, units, memory = Cells(d, False), d.between(1, 3), d.between(1, 3), d.between(1, 4)
    weights = [c.weights(rank * units, c.depth), c.weights(rank * units, memory)]
    inputs = [c.x, *weights, d.pick(None, d.values([units])), c.state(rank * units * memory)]
    return d.result(inputs, c.options("SVDF", rank=rank))


def turning(d: Draw, kind: str, q: Encoding | None) -> tuple[Any, Callable[[int], int]]:
    """A subgraph's input, and a function that reverses it. Each states its own encoding."""
    described = ([3], type_of(kind), d.similar(kind, q))
    return described, lambda v: d.op("REVERSE_V2", [v, [0]], None, *described[1:])


@cases("IF")
def branch(d: Draw) -> list[int]:
    x, kind, q = d.movable([3])
    described, turn = turning(d, kind, q)
    how = options("If", thenSubgraphIndex=subgraph(d, [described], lambda v: [turn(v)]))
    how.elseSubgraphIndex = subgraph(d, [described], lambda v: [turn(turn(v))])
    return d.moved([d.data(d.pick([], [1]), "bool"), x], how, kind, q)


@cases("WHILE")
def loop(d: Draw) -> list[int]:
    x, kind, q = d.movable([3])
    (described, turn), count = turning(d, kind, q), (d.pick([], [1]), "int32")
    test = subgraph(
        d, [count, described], lambda i, _: [d.op("LESS", [i, scalar(3)], None, "bool")]
    )
    body = subgraph(
        d,
        [count, described],
        lambda i, v: [d.op("ADD", [i, scalar(1)], options("Add"), "int32"), turn(v)],
    )
    outputs = [d.tensor(count[0], "int32"), d.tensor([3], type_of(kind), d.similar(kind, q))]
    how = options("While", condSubgraphIndex=test, bodySubgraphIndex=body)
    d.tolerance = (0, 0)
    return d.add(d.name, [d.given(np.reshape(d.between(0, 4), count[0])), x], outputs, how)


@cases("STABLEHLO_COMPOSITE")
def composite(d: Draw) -> list[int]:
    x, kind, q = d.movable([3])
    described, turn = turning(d, kind, q)
    how = schema.StableHLOCompositeOptionsT()
    how.name, how.compositeAttributes = "turn", list(flexbuffers.Dumps({}))
    how.decompositionSubgraphIndex = subgraph(d, [described], lambda v: [turn(v)])
    return d.moved([x], how, kind, q)


@cases("VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE CALL_ONCE")
def variables(d: Draw) -> list[int]:
    """Reads and assignments in any order. First values are stored or computed."""
    shape = d.shape(empty=0)
    x, kind, q = d.movable(shape)
    names = [("a", "v"), d.pick(("a", "v"), ("a", "w"), ("b", "v"))]

    def handle(container: str, name: str) -> int:
        how = options("VarHandle", container=container, sharedName=name)
        return d.op("VAR_HANDLE", [], how, "resource")

    def start() -> list[int]:
        for name in names:
            first = d.constant(d.edges(shape, kind), q)
            if d.chance(0.3):
                first = d.op(
                    "RESHAPE", [first, d.constant(np.array(shape, "int32"))], None, type_of(kind), q
                )
            d.add("ASSIGN_VARIABLE", [handle(*name), first], [])
        return []

    d.add("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=subgraph(d, [], start)))
    known = [x]
    for assigns in [*(d.chance() for _ in range(d.between(1, 4))), False]:
        variable = handle(*d.pick(*names))
        if assigns:
            d.add("ASSIGN_VARIABLE", [variable, d.pick(x, *known)], [])
        else:
            known.append(d.op("READ_VARIABLE", [variable], None, type_of(kind), d.similar(kind, q)))
    d.run_before(2)
    d.tolerance = (0, 0)
    return known[1:]


def distinct(d: Draw, *shape: int) -> Array:
    """Scores without ties, whose order LiteRT leaves to its C++ library."""
    count = int(np.prod(shape))
    return np.array(d.random.permutation(count).reshape(shape) / 64 - 0.125, "float32")


@cases("NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5")
def suppression(d: Draw) -> list[int]:
    count = d.between(0, 24)
    # On a grid, so that overlaps equal the threshold; corners come in any order.
    boxes = d.fed(np.array(d.random.integers(0, 5, [count, 4]), "float32"))
    sigma = d.pick(0, 0.1, 0.5) if d.name.endswith("V5") else 0
    inputs = [boxes, d.fed(distinct(d, count) + (0.25 if sigma else 0)), d.given(d.between(0, 12))]
    inputs.append(d.given(d.pick(0, 0.25, 0.5, 0.5, 0.3, 1), "float32"))
    inputs.append(d.given(d.pick(0, 0, 0.0625, -1, -np.inf), "float32"))
    if d.name.endswith("V4"):
        return d.many(d.name, inputs, ["int32"] * 2)
    inputs.append(d.given(sigma, "float32"))
    return d.many(d.name, inputs, ["int32", "float32", "int32"])


@cases("TFLite_Detection_PostProcess")
def detection(d: Draw) -> list[int]:
    count, classes, background = d.between(1, 20), d.between(1, 4), d.between(0, 1)
    how = {
        "max_detections": d.between(1, 8),
        "max_classes_per_detection": d.pick(1, 1, 2, 5),
        "detections_per_class": d.between(1, 10),
        "num_classes": classes,
        "use_regular_nms": d.chance(),
        "nms_score_threshold": d.pick(0.0, 0.25, -1.0),
        "nms_iou_threshold": d.pick(0.1, 0.4, 1.0),
        **{f"{part}_scale": d.pick(5.0, 10.0) for part in "yxhw"},
    }
    shapes = [1, count, d.pick(4, 6)], [1, count, classes + background], [count, 4]
    if how["max_classes_per_detection"] == 1 and d.chance():
        encodings = (0.02, 128, 0), (1 / 16, 2, 0), (1 / 256, 0, 0)
        arrays = [d.values(shape, "uint8") for shape in shapes]
        arrays[1] %= 16
    else:
        encodings = [None] * 3
        arrays = [d.values(shapes[0]), distinct(d, *shapes[1]), d.values(shapes[2]) * 0.2 + 0.5]
    inputs = [d.fed(array, q) for array, q in zip(arrays, encodings, strict=True)]
    *found, total = d.many(d.name, inputs, ["float32"] * 4, bytes(flexbuffers.Dumps(how)))
    # LiteRT leaves the entries that it does not use unset.
    limit = d.op("CAST", [d.op("SQUEEZE", [total], options("Squeeze"))], None, "int32")
    used = d.op("RANGE", [scalar(0), limit, scalar(1)], None, "int32")
    per_box = how["max_classes_per_detection"]
    if per_box > classes and not how["use_regular_nms"]:
        used = d.op("MUL", [used, scalar(per_box)], options("Mul"), "int32")
    sizes = [d.op("SHAPE", [x], options("Shape", outType=2), "int32") for x in found]
    return [*sizes, *(d.op("GATHER", [x, used], options("Gather", axis=1)) for x in found)]
