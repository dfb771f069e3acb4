"""Builds small TensorFlow Lite models, and has LiteRT run them."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

Array = NDArray[Any]
# A tensor's index, None for one that is left out, or a constant.
Operand = int | None | Array | Sequence[Any]
# Scales, zero point and axis.
Encoding = tuple[float | Array, int, int]
# LiteRT's sets of kernels: its optimized ones, XNNPACK's, and its reference ones.
KERNELS = [
    OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    OpResolverType.BUILTIN,
    OpResolverType.BUILTIN_REF,
]


def options(kind: str, **fields: Any) -> Any:
    made = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        assert hasattr(made, name), name
        setattr(made, name, value)
    return made


class Model:
    def __init__(self, seed: int = 0) -> None:
        self.random = np.random.default_rng(seed)
        self.file = schema.ModelT()
        self.file.version = 3
        self.file.buffers = [schema.BufferT()]
        self.file.operatorCodes, self.file.subgraphs = [], []
        self.feeds: list[Array] = []
        # Of a model with state: the inputs of each run before that of `feeds`, and its outputs.
        self.earlier_feeds: list[list[Array]] = []
        self.earlier_outputs: list[list[Array]] = []
        self.constants: dict[object, int] = {}
        self.graph = self.add_graph()

    def add_graph(self) -> Any:
        graph = schema.SubGraphT()
        graph.tensors, graph.inputs, graph.outputs, graph.operators = [], [], [], []
        self.file.subgraphs.append(graph)
        return graph

    def values(self, shape: Sequence[int], dtype: str = "float32") -> Array:
        if dtype == "float32":
            return self.random.uniform(-1, 1, shape).astype(dtype)
        low, high = {"int8": (-127, 128), "uint8": (0, 256), "bool": (0, 2)}.get(dtype, (-90, 90))
        return self.random.integers(low, high, shape).astype(dtype)

    def tensor(
        self, shape: Sequence[int], dtype: str = "float32", q: Encoding | None = None
    ) -> int:
        tensor = schema.TensorT()
        tensor.shape = list(shape)
        tensor.type = getattr(schema.TensorType, dtype.upper())
        if q:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = np.atleast_1d(q[0]).astype("float32")
            tensor.quantization.zeroPoint = [q[1]] * np.size(q[0])
            tensor.quantization.quantizedDimension = q[2]
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, array: Array, q: Encoding | None = None) -> int:
        index = self.tensor(array.shape, array.dtype.name, q)
        self.graph.tensors[index].buffer = len(self.file.buffers)
        self.file.buffers.append(schema.BufferT())
        self.file.buffers[-1].data = np.frombuffer(array.tobytes(), "uint8")
        return index

    def input(self, shape: Sequence[int], dtype: str = "float32", q: Encoding | None = None) -> int:
        self.graph.inputs.append(self.tensor(shape, dtype, q))
        if self.graph is self.file.subgraphs[0]:
            self.feeds.append(self.values(shape, dtype))
        return int(self.graph.inputs[-1])

    def variable(
        self, shape: Sequence[int], dtype: str = "float32", q: Encoding | None = None
    ) -> int:
        index = self.tensor(shape, dtype, q)
        self.graph.tensors[index].isVariable = True
        return index

    def run_before(self, times: int) -> None:
        """Adds earlier runs on other inputs, whose state is carried over."""
        for _ in range(times):
            self.earlier_feeds.append([self.values(x.shape, x.dtype.name) for x in self.feeds])

    def index_of(self, operand: Operand) -> int:
        if operand is None or isinstance(operand, int):
            return -1 if operand is None else operand
        array = np.asarray(operand)
        narrow = {"int64": "int32", "float64": "float32"}.get(array.dtype.name, array.dtype.name)
        array = array.astype(narrow)
        key = (id(self.graph), narrow, array.shape, array.tobytes())
        if key not in self.constants:
            self.constants[key] = self.constant(array)
        return self.constants[key]

    def code_of(self, name: str) -> int:
        code = schema.OperatorCodeT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        code.version = 2 if name == "BROADCAST_TO" or "Transform" in name else 1
        code.customCode = name if code.builtinCode == schema.BuiltinOperator.CUSTOM else None
        known = [(other.builtinCode, other.customCode) for other in self.file.operatorCodes]
        if (code.builtinCode, code.customCode) in known:
            return known.index((code.builtinCode, code.customCode))
        self.file.operatorCodes.append(code)
        return len(known)

    def add(
        self, name: str, inputs: Sequence[Operand], outputs: list[int], how: Any = None
    ) -> list[int]:
        operator = schema.OperatorT()
        operator.inputs, operator.outputs = [self.index_of(x) for x in inputs], outputs
        operator.opcodeIndex = self.code_of(name)
        if isinstance(how, bytes):
            operator.customOptions = np.frombuffer(how, "uint8")
        elif hasattr(schema.BuiltinOptions2, type(how).__name__[:-1]):
            operator.builtinOptions2 = how
            operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, type(how).__name__[:-1])
        elif how:
            operator.builtinOptions = how
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(how).__name__[:-1])
        self.graph.operators.append(operator)
        return outputs

    def op(
        self,
        name: str,
        inputs: Sequence[Operand],
        how: Any = None,
        dtype: str = "float32",
        q: Encoding | None = None,
    ) -> int:
        return self.add(name, inputs, [self.tensor([], dtype, q)], how)[0]

    def many(
        self, name: str, inputs: Sequence[Operand], dtypes: Sequence[str], how: Any = None
    ) -> list[int]:
        return self.add(name, inputs, [self.tensor([], dtype) for dtype in dtypes], how)

    def serialize(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def run(self, kernels: OpResolverType = KERNELS[0]) -> list[Array]:
        """Also declares the shapes that the main graph's tensors turn out to have."""
        interpreter = Interpreter(
            model_content=self.serialize(), experimental_op_resolver_type=kernels
        )
        interpreter.allocate_tensors()
        outputs = []
        for feeds in [*self.earlier_feeds, self.feeds]:
            for index, feed in zip(self.graph.inputs, feeds, strict=True):
                interpreter.set_tensor(index, feed)
            interpreter.invoke()
            outputs.append([interpreter.get_tensor(index) for index in self.graph.outputs])
        self.earlier_outputs = outputs[:-1]
        for details in interpreter.get_tensor_details():
            if details["index"] < len(self.graph.tensors):
                self.graph.tensors[details["index"]].shape = details["shape"].tolist()
        return outputs[-1]

    def write(self, folder: Path, expected: list[Array], rtol: float, atol: float) -> None:
        """As a folder for `nncore-run check`."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "model.tflite").write_bytes(self.serialize())
        (folder / "data.json").write_text(json.dumps({"rtol": rtol, "atol": atol}) + "\n")
        runs = {
            "input": [*self.earlier_feeds, self.feeds],
            "output": [*self.earlier_outputs, expected],
        }
        for role, lists in runs.items():
            for number, arrays in enumerate(lists):
                data = folder / f"test_data_set_{number}"
                data.mkdir(exist_ok=True)
                for index, array in enumerate(arrays):
                    np.save(data / f"{role}_{index}.npy", array)
