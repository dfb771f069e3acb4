"""What a model declares: its inputs, outputs and metadata."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native, errors

Array: TypeAlias = NDArray[Any]

_MAX_RANK = 8
_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}


def tensor_type(element_type: str) -> str:
    return f"tensor({_ONNX_TYPE_NAMES.get(element_type, element_type)})"


def shape_text(shape: Sequence[object]) -> str:
    return "x".join("?" if dim is None else str(dim) for dim in shape) or "scalar"


class Quantization(NamedTuple):
    """real = scale * (stored - zero_point), for a whole tensor or for each index along `axis`."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int


class NodeArg(errors.Partial):
    """An input, an output or a value of the state."""

    def __init__(self, fields: _native.Tensor, sizes: Mapping[str, int]) -> None:
        self.name, self._element_type, dims, pairs, axis = fields
        self._dims = dims and [sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in dims]
        self.type = tensor_type(self._element_type)
        self.quantization = (
            Quantization(tuple(s for s, _ in pairs), tuple(z for _, z in pairs), axis)
            if pairs
            else None
        )

    @property
    def shape(self) -> list[int | str | None]:
        """An open dimension is its symbol, or None. The list is empty if the rank is open too."""
        return list(self._dims or [])

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"

    def _fixed_shape(self) -> tuple[int, ...] | None:
        sizes = tuple(dim for dim in self.shape if isinstance(dim, int))
        return sizes if self._dims is not None and len(sizes) == len(self._dims) else None

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        if len(shape) > _MAX_RANK:
            raise errors.InvalidArgument(f"'{self.name}' has more than {_MAX_RANK} dimensions")
        if self._dims is not None and (
            len(shape) != len(self._dims)
            or any(isinstance(d, int) and d != n for d, n in zip(self._dims, shape, strict=True))
        ):
            raise errors.InvalidArgument(
                f"'{self.name}' has shape {shape_text(self._dims)}, "
                f"so it cannot be {shape_text(shape)}"
            )

    def _dense(self, value: object) -> Array:
        """The value as a dense array. Only lists and Python's numbers change their type."""
        if self._element_type == "bfloat16":
            raise errors.NotImplemented(f"'{self.name}' is bfloat16, which NumPy does not have")
        wanted = np.dtype(self._element_type)
        untyped = type(value) in (list, tuple, bool, int, float)
        try:
            array = np.asarray(value)
            loses_fractions = array.dtype.kind == "f" and wanted.kind != "f" and array.size > 0
            if untyped and array.dtype.kind in "biuf" and not loses_fractions:
                array = np.asarray(value, wanted)
        except (OverflowError, TypeError, ValueError) as error:
            raise errors.InvalidArgument(f"'{self.name}': {error}") from None
        if array.dtype.name != wanted.name:
            given = type(value).__name__ if array.dtype == object else array.dtype.name
            raise errors.InvalidArgument(f"'{self.name}' must be {wanted.name}, not {given}")
        self._check_shape(array.shape)
        return np.require(array, wanted, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"]).view(wanted)


@dataclass
class ModelMetadata:
    """What a model says of itself. Encode a binary value with errors="surrogateescape"."""

    producer_name: str = ""
    producer_version: str = ""
    domain: str = ""
    version: int = 0
    description: str = ""
    graph_name: str = ""
    graph_description: str = ""
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


def read_metadata(graph: _native.Graph) -> ModelMetadata:
    metadata = ModelMetadata()
    for key, value, standard in _native.metadata(graph):
        text = value.decode(errors="surrogateescape")
        if standard:
            setattr(metadata, key, int(text) if key == "version" else text)
        else:
            metadata.custom_metadata_map[key] = text
    return metadata
