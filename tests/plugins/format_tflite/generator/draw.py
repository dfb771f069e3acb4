"""A model that draws its own types, shapes, encodings and values, with a taste for edges."""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite_model import Array, Encoding, Model, Operand

# A kind is a type's name, with "q" before it if the tensor is quantized.
FLOAT = ["float32"] * 3
BYTES = ["qint8", "quint8"]
QUANTIZED = [*BYTES, "qint16", "quint16"]
INTEGERS = ["int8", "uint8", "int16", "int32", "int64", "uint32"]
NUMBERS = [*FLOAT, "float16", *QUANTIZED, *INTEGERS]
# For kernels that take every narrow integer to be quantized, and divide by a scale that is missing.
SCALED = [*FLOAT, "float16", *QUANTIZED, "int32", "int64"]
ANY = [*NUMBERS, *QUANTIZED, "bool"]

# Relative and absolute.
Tolerance = tuple[float, float]

LARGE = [127.5, 128, 255.5, 256, 300, 32768, 70000, 2**31, 5e9]
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-30, -1e-30, 1e30, -1e30]

# For each operator, a function that adds it to a Draw and returns the tensors to compare.
Case = Callable[["Draw"], list[int]]
CASES: dict[str, Case] = {}


def cases(names: str) -> Callable[[Case], Case]:
    def register(function: Case) -> Case:
        CASES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def type_of(kind: str) -> str:
    return kind.removeprefix("q")


class Draw(Model):
    def __init__(self, name: str, seed: int) -> None:
        self.dice = Random(f"{name} {seed}")
        super().__init__(self.dice.getrandbits(32))
        self.name = name
        # How far a result may be from LiteRT's, if not by the default for its type.
        self.tolerance: Tolerance | None = None
        self.special = SPECIAL

    def avoid(self, *values: Any) -> None:
        """For special values to which LiteRT's answer depends on their place or the processor."""
        self.special = [x for x in self.special if str(x) not in map(str, values)]

    def pick(self, *choices: Any) -> Any:
        return self.dice.choice(choices)

    def chance(self, probability: float = 0.5) -> bool:
        return self.dice.random() < probability

    def between(self, low: int, high: int) -> int:
        return self.dice.randint(low, high)

    def shape(self, lowest_rank: int = 0, highest_rank: int = 5, empty: float = 0.04) -> list[int]:
        rank = self.between(lowest_rank, highest_rank)
        rank = 4 if lowest_rank <= 4 <= highest_rank and self.chance(0.3) else rank
        shape = [self.between(1, 4) for _ in range(rank)]
        if shape and self.chance(empty):
            shape[self.between(0, rank - 1)] = 0
        return shape

    def broadcastable(self, shape: list[int]) -> list[int]:
        if self.chance(0.4):
            return shape
        return [self.pick(size, size, 1) for size in shape[self.between(0, len(shape)) :]]

    def axis(self, rank: int) -> int:
        return self.between(-rank, rank - 1)

    def activation(self) -> int:
        return self.pick(0, 0, 0, 1, 1, 2, 3, 3, 4, 5)

    def encoding(self, kind: str, span: float | None = None) -> Encoding | None:
        """The stored values cover about `span`."""
        if not kind.startswith("q"):
            return None
        span = (span or self.pick(2, 8, 16)) * self.pick(1, self.dice.uniform(0.7, 1.4))
        if kind.endswith("16"):
            return (span / 65536, 0 if kind == "qint16" else self.between(0, 65535), 0)
        return (span / 256, self.between(-128, 127) + 128 * (kind == "quint8"), 0)

    def similar(self, kind: str, q: Encoding | None) -> Encoding | None:
        """Mostly the same encoding, as converters write it, but sometimes another, or none."""
        if self.chance(0.6) or type_of(kind) not in map(type_of, QUANTIZED):
            return q
        return self.encoding("q" + type_of(kind)) if self.chance(0.8) else None

    def edges(self, shape: list[int], kind: str, special: bool = True) -> Array:
        dtype = type_of(kind)
        if dtype == "bool":
            return self.values(shape, dtype)
        if dtype.startswith("float"):
            array = self.random.uniform(-4, 4, shape)
            array = np.round(array * 2) / 2 if self.chance(0.4) else array
            rare = self.pick([], [], [*LARGE, *np.negative(LARGE)], self.special)
            # Only XNNPACK has kernels for halves, and they take no care of infinities or NaN.
            rare = rare if special and dtype != "float16" else []
        else:
            limits = np.iinfo(dtype)
            low, high = (limits.min, limits.max) if kind != dtype else (max(limits.min, -9), 9)
            array = self.random.integers(low, high, shape, dtype, endpoint=True)
            rare = [limits.min, limits.max, limits.max - 1] if special and self.chance(0.3) else []
        array = np.array(array, dtype)
        if rare:
            drawn = self.random.choice(np.array(rare, dtype), shape)
            array = np.where(self.random.random(shape) < 0.4, drawn, array)
        return array

    def packed(self, shape: list[int], bits: int, q: Encoding | None = None) -> int:
        """Constant integers, of which several share a byte."""
        index = self.constant(self.values([math.prod(shape) * bits // 8], "int8"), q)
        self.graph.tensors[index].shape = shape
        self.graph.tensors[index].type = getattr(schema.TensorType, f"INT{bits}")
        return index

    def in_blocks(self, rows: int, columns: int) -> int:
        """Weights with a scale for each block of a row."""
        blocks = schema.BlockwiseQuantizationT()
        blocks.blockSize, blocks.zeroPoints = self.pick(32, columns), -1
        scales = self.random.uniform(0.01, 0.04, [rows, columns // blocks.blockSize])
        blocks.scales = self.constant(scales.astype("float16"))
        index = self.packed([rows, columns], 4)
        q = self.graph.tensors[index].quantization = schema.QuantizationParametersT()
        q.details, q.detailsType = blocks, schema.QuantizationDetails.BlockwiseQuantization
        return index

    def fed(self, array: Array, q: Encoding | None = None) -> int:
        index = self.input(array.shape, array.dtype.name, q)
        self.feeds[-1] = array
        return index

    def given(self, values: Any, dtype: str = "int32", q: Encoding | None = None) -> int:
        """An operand that converters usually make a constant."""
        array = np.array(values, dtype)
        return self.fed(array, q) if self.chance(0.25) else self.constant(array, q)

    def holding(self, array: Array, q: Encoding | None = None) -> int:
        """An input, a constant, or an image that nncore keeps channels first."""
        if array.ndim == 4 and array.size and self.chance():
            planes = self.fed(array.transpose(0, 3, 1, 2).copy(), q)
            return self.op("TRANSPOSE", [planes, [0, 2, 3, 1]], None, array.dtype.name, q)
        return self.constant(array, q) if array.size and self.chance(0.1) else self.fed(array, q)

    def data(
        self, shape: list[int], kind: str, q: Encoding | None = None, special: bool = True
    ) -> int:
        return self.holding(self.edges(shape, kind, special), q)

    def result(
        self,
        inputs: Sequence[Operand],
        how: Any = None,
        kind: str = "float32",
        q: Encoding | None = None,
    ) -> list[int]:
        return [self.op(self.name, inputs, how, type_of(kind), q)]

    def declared(self, results: list[int], shape: list[int]) -> list[int]:
        """For the few kernels that read the shape that the file gives their result."""
        self.graph.tensors[results[0]].shape = list(shape)
        return results

    def moved(
        self, inputs: Sequence[Operand], how: Any, kind: str, q: Encoding | None, count: int = 1
    ) -> list[int]:
        """The results of an operator that only picks among its inputs' values."""
        self.tolerance = (0, 0)
        q = self.similar(kind, q)
        outputs = [self.tensor([], type_of(kind), q) for _ in range(count)]
        return self.add(self.name, inputs, outputs, how)

    def movable(self, shape: list[int]) -> tuple[int, str, Encoding | None]:
        """A tensor of any kind, with that kind and its encoding."""
        kind = self.pick(*ANY)
        q = self.encoding(kind)
        return self.data(shape, kind, q), kind, q
