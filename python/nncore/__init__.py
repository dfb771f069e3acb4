"""A small, fast neural-network runtime, with the interface of ONNX Runtime."""

from typing import TYPE_CHECKING

from . import _native, errors
from ._binding import IOBinding, OrtValue
from ._generation import Generator
from ._model import ModelMetadata, NodeArg, Quantization
from ._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from ._planning import Lifetime, MemoryReport, Placement, Plan, plan
from ._runtime import Target, targets
from ._session import InferenceSession, get_all_providers, get_available_providers, get_device
from ._stand_in import replace_onnxruntime

__version__ = _native.VERSION

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "Generator",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "Lifetime",
    "MemoryReport",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "Placement",
    "Plan",
    "Quantization",
    "RunOptions",
    "SessionOptions",
    "Target",
    "disable_telemetry_events",
    "errors",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "plan",
    "replace_onnxruntime",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "targets",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise errors.NotProvided(f"nncore does not provide '{name}'")
