"""The runtimes under test, behind one interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nnbench.folders import Array

# Each has a module NAME_peer.py; the value is the package that has its version.
PEERS = {
    "onnxruntime": "onnxruntime",
    "openvino": "openvino",
    "ncnn": "ncnn",
    "litert": "ai-edge-litert",
}


class CannotRun(Exception):
    """A runtime cannot run a model, for the reason given."""


@dataclass(frozen=True)
class Runner:
    """A model that is loaded, with its inputs in place."""

    run: Callable[[], object]  # one inference, and as little Python as possible
    outputs: Callable[[], Sequence[Array]]  # copies, from the last run
    close: Callable[[], None] = lambda: None
