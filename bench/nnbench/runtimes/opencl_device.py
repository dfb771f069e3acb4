"""The OpenCL device that nncore has chosen, for other code to run on too."""

import ctypes
from ctypes import byref, c_char_p, c_float, c_int32, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np

from nnbench.catalog import ROOT
from nnbench.folders import Array
from nnbench.runtimes import CannotRun, Runner
from nnbench.runtimes.nncore import Session
from nnbench.timing import interleave

COPY_HOST_POINTER = 1 << 5
MAX_COMPUTE_UNITS = 0x1002
ROW_MAJOR, AS_IT_IS, TRANSPOSED = 101, 111, 112

PEAK_ROUNDS, PEAK_CHAINS, PEAK_ITEMS_PER_UNIT = 512, 6, 8192


def check(code: int, call: str) -> None:
    if code:
        raise CannotRun(f"{call} failed with {code}")


class Device:
    """A queue of our own, in the context of the session's `opencl` target."""

    def __init__(self, session: Session) -> None:
        self.library = ctypes.CDLL("libOpenCL.so.1")
        self.owned: list[tuple[str, c_void_p]] = []
        self.context, self.id = c_void_p(), c_void_p()
        for name, handle in ((b"cl_context", self.context), (b"cl_device_id", self.id)):
            native = session.library.nnc_runtime_native
            session.check(native(session.runtime, b"opencl", name, byref(handle)))
        self.queue = self.create("CommandQueue", "CommandQueue", self.context, self.id, c_uint64())

    def call(self, name: str, *arguments: Any) -> None:
        check(getattr(self.library, name)(*arguments), name)

    def create(self, what: str, kind: str, *arguments: Any) -> c_void_p:
        """Calls clCreateWHAT, and has close() call clReleaseKIND."""
        function, code = getattr(self.library, f"clCreate{what}"), c_int32()
        function.restype = c_void_p
        handle = c_void_p(function(*arguments, byref(code)))
        check(code.value, f"clCreate{what}")
        self.owned.append((kind, handle))
        return handle

    def close(self) -> None:
        for kind, handle in reversed(self.owned):
            self.call(f"clRelease{kind}", handle)

    def buffer(self, array: Array) -> c_void_p:
        dense = np.ascontiguousarray(array)
        flags, size = c_uint64(COPY_HOST_POINTER), c_size_t(dense.nbytes)
        return self.create("Buffer", "MemObject", self.context, flags, size, dense.ctypes)

    def read(self, memory: c_void_p, like: Array) -> Array:
        array = np.empty_like(like)
        span = c_size_t(0), c_size_t(array.nbytes)
        self.call("clEnqueueReadBuffer", self.queue, memory, 1, *span, array.ctypes, 0, None, None)
        return array

    def peak_gflops(self) -> float:
        units = c_uint32()
        self.call("clGetDeviceInfo", self.id, MAX_COMPUTE_UNITS, c_size_t(4), byref(units), None)
        items = c_size_t(units.value * PEAK_ITEMS_PER_UNIT)
        text = byref(c_char_p((ROOT / "bench" / "fma_peak.cl").read_bytes()))
        program = self.create("ProgramWithSource", "Program", self.context, 1, text, None)
        options = f"-w -DROUNDS={PEAK_ROUNDS} -DCHAINS={PEAK_CHAINS}".encode()
        self.call("clBuildProgram", program, 0, None, options, None, None)
        kernel = self.create("Kernel", "Kernel", program, b"fma_peak")
        results = self.buffer(np.zeros(items.value, np.float32))
        self.call("clSetKernelArg", kernel, 0, c_size_t(ctypes.sizeof(results)), byref(results))

        def run() -> None:
            grid = 1, None, byref(items), None
            self.call("clEnqueueNDRangeKernel", self.queue, kernel, *grid, 0, None, None)
            self.call("clFinish", self.queue)

        operations = 32 * PEAK_ROUNDS * PEAK_CHAINS * items.value
        return operations / interleave({"peak": run}, 0.3)["peak"].min_ms / 1e6

    def clblast_product(self, left: Array, right: Array, turn_left: bool) -> Runner:
        """left @ right, with `left` stored transposed or not, and scratch memory made once."""
        try:
            clblast = ctypes.CDLL("libclblast.so.1")
        except OSError as error:
            raise CannotRun(f"install Debian's libclblast1: {error}") from error
        like = np.zeros((len(left), right.shape[1]), np.float32)
        m, n, k, zero = map(c_size_t, (*like.shape, len(right), 0))
        a, b, c = map(self.buffer, (left.T if turn_left else left, right, like))
        shape = ROW_MAJOR, TRANSPOSED if turn_left else AS_IT_IS, AS_IT_IS, m, n, k
        a_step, queue, size = m if turn_left else k, byref(self.queue), c_size_t()
        steps = zero, a_step, zero, n, zero, n
        check(clblast.CLBlastSGemmTempBufferSize(*shape, *steps, queue, byref(size)), "CLBlast")
        scratch = self.buffer(np.zeros(size.value + 1, np.uint8))
        operands = c_float(1), a, zero, a_step, b, zero, n, c_float(0), c, zero, n

        def run() -> None:
            code = clblast.CLBlastSgemmWithTempBuffer(*shape, *operands, queue, None, scratch)
            check(code, "CLBlastSgemm")
            self.call("clFinish", self.queue)

        run()
        return Runner(run, lambda: [self.read(c, like)])
