"""Times nncore's OpenCL GEMM and CLBlast's, on one device and from device memory to device memory.

Ours is a whole run of a 1x1 convolution, so it includes the change of layout on the way in and out,
which a layer inside a network does not have.
"""

import ctypes
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from ctypes import byref, c_size_t, c_uint32, c_void_p
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from nnbench import contest
from nnbench.folders import Array, Case
from nnbench.runtimes import Runner
from nnbench.runtimes.nncore import Session
from nnbench.runtimes.opencl_device import Device
from nnbench.tables import Column

CLBLAST_FORMS = {"CLBlast": False, "CLBlast, weights transposed": True}


class Binding(ctypes.Structure):
    """nnc_binding"""

    _fields_ = (
        ("struct_size", c_uint32),
        ("data", c_void_p),
        ("size", c_size_t),
        ("row_size", c_size_t),
        ("row_stride", c_size_t),
        ("native", c_void_p),
    )


@dataclass(frozen=True)
class Product:
    pixels: int
    outputs: int
    depth: int

    @property
    def name(self) -> str:
        return f"{self.pixels} x {self.outputs} x {self.depth}"


def resnet50_products() -> Iterator[Product]:
    """Each of its convolutions, as the product that im2col would make of it."""
    yield Product(112 * 112, 64, 3 * 7 * 7)
    side, inputs = 56, 64
    for width in (64, 128, 256, 512):
        yield Product(side * side, width, inputs)
        side = side if width == 64 else side // 2
        for outputs, depth in ((1, 9 * width), (4, width), (4, inputs), (1, 4 * width)):
            yield Product(side * side, outputs * width, depth)
        inputs = 4 * width


@dataclass(frozen=True)
class Result:
    product: Product
    outcome: contest.Outcome

    def gflops(self, *names: str) -> float | None:
        """Of the fastest of these."""
        best = min(filter(None, map(self.outcome.min_ms, names)), default=None)
        p = self.product
        return 2 * p.pixels * p.outputs * p.depth / best / 1e6 if best else None

    def speedup(self) -> float | None:
        ours, theirs = self.gflops("nncore"), self.gflops(*CLBLAST_FORMS)
        return ours / theirs if ours and theirs else None


COLUMNS: list[Column[Result]] = [
    Column("Pixels x outputs x depth", lambda result: result.product.name),
    Column("nncore", lambda result: result.gflops("nncore")),
    Column("CLBlast", lambda result: result.gflops(*CLBLAST_FORMS)),
    Column("vs CLBlast", Result.speedup, True),
]


def convolution_case(weights: Array, pixels: Array, path: Path) -> Case:
    x, y = pixels[None, :, None, :], (weights @ pixels)[None, :, None, :]
    ports = [helper.make_tensor_value_info(n, 1, a.shape) for n, a in (("x", x), ("y", y))]
    stored = [numpy_helper.from_array(weights[:, :, None, None], "w")]
    node = helper.make_node("Conv", ["x", "w"], ["y"])
    graph = helper.make_graph([node], "product", ports[:1], ports[1:], stored)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return Case(path.stem, path, [x], [y], rtol=0, atol=1e-4 * float(np.abs(y).max()))


def our_product(session: Session, device: Device, case: Case) -> Runner:
    x, y = device.buffer(case.inputs[0]), device.buffer(np.zeros_like(case.outputs[0]))
    library = session.library
    for bind, memory in ((library.nnc_context_bind_input, x), (library.nnc_context_bind_output, y)):
        binding = Binding(ctypes.sizeof(Binding), native=memory)
        session.check(bind(session.context, c_size_t(0), byref(binding)))
    session.run()
    return Runner(session.run, lambda: [device.read(y, case.outputs[0])])


def measure(product: Product, build: Path, settings: Sequence[str], seconds: float) -> Result:
    random = np.random.default_rng(0)
    weights = random.standard_normal((product.outputs, product.depth), np.float32)
    pixels = random.standard_normal((product.depth, product.pixels), np.float32)
    with tempfile.TemporaryDirectory() as folder, closing(Session(build)) as session:
        case = convolution_case(weights, pixels, Path(folder) / "product.onnx")
        session.load(case, [*settings, "plugin.opencl.precision=fp32"])
        with closing(Device(session)) as device:
            entrants = {
                name: partial(device.clblast_product, weights, pixels, turned)
                for name, turned in CLBLAST_FORMS.items()
            }
            ours = {"nncore": partial(our_product, session, device, case)}
            return Result(product, contest.hold(case, ours | entrants, seconds))
