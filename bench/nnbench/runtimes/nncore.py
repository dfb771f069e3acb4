"""nncore, through the calls of nncore.h."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path

import numpy as np

from nnbench.folders import Array, Case
from nnbench.runtimes import CannotRun, Runner

MAX_RANK = 8


class Shape(ctypes.Structure):
    _fields_ = (("rank", c_int64), ("dims", c_int64 * MAX_RANK))


class Tensor(ctypes.Structure):
    """The start of nnc_tensor."""

    _fields_ = (
        ("struct_size", c_uint32),
        ("index", c_uint32),
        ("name", c_char_p),
        ("kind", c_int32),
        ("type", c_int32),
        ("layout", c_int32),
        ("reader_count", c_uint32),
        ("shape", Shape),
    )


class RuntimeOptions(ctypes.Structure):
    """The start of nnc_runtime_options."""

    _fields_ = (
        ("struct_size", c_uint32),
        ("config_file", c_char_p),
        ("settings", POINTER(c_char_p)),
    )


class Binding(ctypes.Structure):
    """The start of nnc_binding."""

    _fields_ = (("struct_size", c_uint32), ("data", c_void_p), ("size", c_size_t))


# By nnc_type.
DTYPES = dict(
    enumerate(["f4", "u1", "i1", "u2", "i2", "i4", "i8", "V", "?", "f2", "f8", "u4", "u8"], start=1)
)


@functools.cache
def load_library(build: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(build / "lib" / "libnncore.so"))
    library.nnc_last_error.restype = c_char_p
    library.nnc_graph_input.restype = POINTER(Tensor)
    for name in ("nnc_graph_context", "nnc_context_input", "nnc_context_output"):
        getattr(library, name).restype = c_void_p
    return library


def view(address: int, tensor: Tensor) -> Array:
    shape = tensor.shape.dims[: tensor.shape.rank]
    dtype = np.dtype(DTYPES[tensor.type])
    memory = (ctypes.c_char * (int(np.prod(shape)) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class Session:
    """A runtime and one graph."""

    def __init__(self, build: Path) -> None:
        self.library = load_library(build)
        self.runtime, self.graph, self.context = c_void_p(), c_void_p(), c_void_p()

    def check(self, status: int) -> None:
        if status:
            raise CannotRun(self.library.nnc_last_error().decode(errors="replace"))

    def start(self, settings: Sequence[str]) -> None:
        texts = (c_char_p * (len(settings) + 1))(*(setting.encode() for setting in settings))
        options = RuntimeOptions(ctypes.sizeof(RuntimeOptions), None, texts)
        self.check(self.library.nnc_runtime_create(byref(options), byref(self.runtime)))

    def load(self, case: Case, settings: Sequence[str]) -> None:
        library = self.library
        self.start(settings)
        self.check(library.nnc_graph_load(self.runtime, bytes(case.model), byref(self.graph)))
        for index, array in enumerate(case.inputs):
            shape = Shape(array.ndim, array.shape)
            self.check(library.nnc_graph_set_input_shape(self.graph, c_size_t(index), byref(shape)))
        self.check(library.nnc_graph_finalize(self.graph))
        self.context = c_void_p(library.nnc_graph_context(self.graph))
        self.write(case.inputs)

    def write(self, inputs: Sequence[Array]) -> None:
        for index, array in enumerate(inputs):
            address = self.library.nnc_context_input(self.context, c_size_t(index))
            declared = self.library.nnc_graph_input(self.graph, c_size_t(index)).contents
            view(address, Tensor(type=declared.type, shape=Shape(array.ndim, array.shape)))[...] = (
                array
            )

    def evaluate(self, inputs: Sequence[Array]) -> list[Array]:
        """Runs on dense inputs of any shapes, where they lie."""
        shapes = (Shape * len(inputs))(*(Shape(array.ndim, array.shape) for array in inputs))
        self.check(self.library.nnc_context_set_input_shapes(self.context, shapes))
        for index, array in enumerate(inputs):
            binding = Binding(ctypes.sizeof(Binding), array.ctypes.data, array.nbytes)
            self.check(
                self.library.nnc_context_bind_input(self.context, c_size_t(index), byref(binding))
            )
        self.run()
        return self.outputs()

    def run(self) -> None:
        if status := self.library.nnc_context_run(self.context):
            self.check(status)

    def outputs(self) -> list[Array]:
        arrays = []
        for index in range(self.library.nnc_graph_output_count(self.graph)):
            tensor = POINTER(Tensor)()
            address = self.library.nnc_context_output(self.context, c_size_t(index), byref(tensor))
            arrays.append(view(address, tensor.contents).copy())
        return arrays

    def close(self) -> None:
        self.library.nnc_graph_destroy(self.graph)
        self.library.nnc_runtime_destroy(self.runtime)


def open_runner(case: Case, threads: int, build: Path, settings: Sequence[str] = ()) -> Runner:
    """Loads the model and runs it once. `settings` are as for `nncore-run --set`."""
    session = Session(build)
    try:
        session.load(case, [f"run.threads={threads}", *settings])
        session.run()
    except CannotRun:
        session.close()
        raise
    return Runner(session.run, session.outputs, session.close)
