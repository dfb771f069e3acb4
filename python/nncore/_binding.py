"""OrtValue and IOBinding, over NumPy arrays in host memory."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import errors
from ._model import Array, shape_text, tensor_type
from ._options import RunOptions

if TYPE_CHECKING:
    from ._session import InferenceSession

# By the numbers of ONNX's TensorProto.
_ELEMENT_TYPES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
}


def _require_host(device_type: str) -> None:
    if device_type != "cpu":
        raise errors.NotImplemented(f"nncore does not provide memory on '{device_type}'")


def _dtype(element_type: DTypeLike | int) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if element_type not in _ELEMENT_TYPES:
        raise errors.NotImplemented(f"nncore does not provide arrays of ONNX type {element_type}")
    return np.dtype(_ELEMENT_TYPES[element_type])


def _array_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> Array:
    dtype = _dtype(element_type)
    size = math.prod(shape) * dtype.itemsize
    if not size:
        return np.empty(shape, dtype)
    if not address:
        raise errors.InvalidArgument("buffer_ptr is null")
    return np.ndarray(shape, dtype, memoryview((ctypes.c_char * size).from_address(address)))


def _copy_into(name: str, place: Array, value: Array) -> None:
    if (place.shape, place.dtype) != (value.shape, value.dtype):
        raise errors.InvalidArgument(
            f"{name} is {value.dtype} {shape_text(value.shape)}, "
            f"but its place is {place.dtype} {shape_text(place.shape)}"
        )
    place[...] = value


class OrtValue(errors.Partial):
    """A tensor that shares an array's memory."""

    def __init__(self, array: Array) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        _require_host(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> OrtValue:
        _require_host(device_type)
        return cls(np.zeros(shape, _dtype(element_type)))

    def numpy(self) -> Array:
        return self._array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def update_inplace(self, data: Array | OrtValue) -> None:
        _copy_into("the new value", self._array, np.asarray(data))

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return tensor_type(self._array.dtype.name)

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def is_tensor(self) -> bool:
        return True


class IOBinding(errors.Partial):
    """The inputs of later runs, and the places that their outputs are copied to."""

    def __init__(self, session: InferenceSession) -> None:
        self._inputs: dict[str, Array] = {}
        self._places: dict[str, Array | None] = {}
        self._outputs: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Array) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue.numpy()

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_host(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._places[name] = ortvalue.numpy()

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each run makes a new array."""
        _require_host(device_type)
        if buffer_ptr is None:
            self._places[name] = None
        elif element_type is None or shape is None:
            raise errors.InvalidArgument(f"output '{name}' needs an element_type and a shape")
        else:
            self._places[name] = _array_at(buffer_ptr, element_type, shape)

    def get_outputs(self) -> list[OrtValue]:
        return list(self._outputs)

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [value.numpy().copy() for value in self._outputs]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._places.clear()
        self._outputs.clear()

    def synchronize_inputs(self) -> None:
        """Host memory is always up to date."""

    def synchronize_outputs(self) -> None:
        """Host memory is always up to date."""

    def _run(self, session: InferenceSession, options: RunOptions | None) -> None:
        if not self._places:
            raise errors.InvalidArgument("no output is bound")
        results = session.run(list(self._places), self._inputs, options)
        self._outputs = []
        for (name, place), result in zip(self._places.items(), results, strict=True):
            if place is not None:
                _copy_into(f"output '{name}'", place, result)
            self._outputs.append(OrtValue(result if place is None else place))
