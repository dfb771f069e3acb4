"""Recurrent cells, control flow and variables."""

from shorthand import TANH, Results, scalar, subgraph
from tflite_model import Model, Operand, options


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
