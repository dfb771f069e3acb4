"""Options and operands that many cases use."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from tflite_model import Array, Model, options

# A family of cases adds its operators to a model, and yields the tensors to compare.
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


def subgraph(m: Model, inputs: list[tuple[list[int], str]], build: Callable[..., list[int]]) -> int:
    main, m.graph = m.graph, m.add_graph()
    m.graph.outputs = build(*(m.input(*described) for described in inputs))
    m.graph = main
    return len(m.file.subgraphs) - 1
