"""The C API. As there, a graph is changed, and a context used, by one thread at a time."""

from typing import Any, NewType, TypeAlias

from numpy.typing import NDArray

Runtime = NewType("Runtime", object)
Graph = NewType("Graph", object)
Context = NewType("Context", object)
Generator = NewType("Generator", object)

# Name, element type, shape, each scale with its zero point, and their axis.
Tensor: TypeAlias = tuple[str, str, list[int | str | None] | None, list[tuple[float, int]], int]
# The fields of nncore.Plan, with those of nncore.Placement in the last.
Plan: TypeAlias = tuple[str, int, int, int, bool, str, list[tuple[str, int, int, int, int, int]]]

VERSION: str

def open_runtime(settings: list[bytes], config_file: bytes, /) -> Runtime: ...
def settings(runtime: Runtime, /) -> list[tuple[str, str]]: ...
def targets(runtime: Runtime, /) -> list[tuple[str, str | None, str]]: ...
def load(runtime: Runtime, source: bytes, is_path: bool, /) -> Graph: ...
def set(graph: Graph, key: str, value: str, /) -> None: ...
def describe(graph: Graph, /) -> list[list[Tensor]]:
    """The inputs, the outputs and the state."""

def metadata(graph: Graph, /) -> list[tuple[str, bytes, int]]: ...
def set_input_shape(graph: Graph, index: int, shape: tuple[int, ...], /) -> None: ...
def finalize(graph: Graph, /) -> None: ...
def create_context(graph: Graph, graphs_own: bool, /) -> Context: ...
def run(
    context: Context, inputs: list[Any], outputs: tuple[int, ...], /
) -> list[NDArray[Any]] | None:
    """Gives None, and does not run, unless every input is dense and has its element type."""

def cancel(context: Context, /) -> None:
    """Any thread may call it."""

def read_state(context: Context, index: int, /) -> NDArray[Any]: ...
def write_state(context: Context, index: int, value: NDArray[Any], /) -> None: ...
def reset_state(context: Context, /) -> None: ...
def truncate_state(context: Context, length: int, /) -> None: ...
def report(
    graph: Graph, title: bytes, /
) -> tuple[Plan, int, int, int, int, bool, list[tuple[str, int]]]: ...
def plan(
    runtime: Runtime,
    lifetimes: tuple[tuple[str, int, int, int], ...],
    alignment: int,
    capacity: int,
    time_limit: float,
    /,
) -> Plan: ...
def create_generator(runtime: Runtime, folder: bytes, variant: str | None, /) -> Generator: ...
def encoder_input(generator: Generator, /) -> tuple[str, str] | None:
    """Its name and element type."""

def encode(generator: Generator, value: NDArray[Any], /) -> None: ...
def next_token(
    generator: Generator,
    prompt: NDArray[Any],
    temperature: float,
    top_k: int,
    top_p: float,
    seed: int,
    /,
) -> tuple[int, int]:
    """Appends the prompt and one token. Gives that, and whether it is an end token."""

def tokens(generator: Generator, /) -> NDArray[Any]: ...
def logits(generator: Generator, /) -> NDArray[Any]: ...
def reset_generator(generator: Generator, /) -> None: ...
