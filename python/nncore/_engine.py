"""A loaded model, and the contexts that threads run it in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from . import _native, errors
from ._lock import Lock
from ._model import Array, NodeArg, shape_text
from ._options import RunOptions
from ._runtime import open_runtime

Shapes = Sequence[tuple[int, ...] | None]


@dataclass(frozen=True)
class Recipe:
    """All that it takes to load the model, in this process or another."""

    source: bytes  # an absolute path, or the model itself
    is_path: bool
    settings: dict[str, str]
    config: str | None
    dimensions: dict[str, int]


class Engine:
    """The graph is finalized for the first shapes that are known. After that, each run takes an
    idle context or makes one. A model with state has just one context, and its runs take turns.
    """

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        # As a setting of the graph's own, a pair that matches nothing is an error.
        settings = {key: value for key, value in recipe.settings.items() if key != "graph.state"}
        self.runtime = open_runtime(settings, recipe.config)
        self.graph = self.load()
        self.inputs, self.outputs, self.states = (
            [NodeArg(fields, recipe.dimensions) for fields in tensors]
            for tensors in _native.describe(self.graph)
        )
        self.first_shapes: Shapes = []
        self.lock = Lock()
        self._own: _native.Context | None = None
        self._idle: list[_native.Context] = []
        shapes = [declared._fixed_shape() for declared in self.inputs]
        if None not in shapes:
            self._finalize(shapes)

    def load(self) -> _native.Graph:
        graph = _native.load(self.runtime, self.recipe.source, self.recipe.is_path)
        if pairs := self.recipe.settings.get("graph.state"):
            _native.set(graph, "graph.state", pairs)
        return graph

    def give_shapes(self, graph: _native.Graph, shapes: Shapes) -> None:
        """Where a shape is None, the input's open dimensions are 1."""
        for index, declared in enumerate(self.inputs):
            shape = shapes[index] if shapes else None
            if shape is not None:
                declared._check_shape(shape)
            elif declared._dims is not None:
                shape = tuple(dim if isinstance(dim, int) else -1 for dim in declared._dims)
            if shape is not None:
                _native.set_input_shape(graph, index, shape)

    def _finalize(self, shapes: Shapes) -> _native.Context:
        self.give_shapes(self.graph, shapes)
        _native.finalize(self.graph)
        context = _native.create_context(self.graph, True)
        self._own, self.first_shapes = context, shapes
        self._idle.append(context)
        return context

    def has_used_state(self) -> bool:
        return bool(self.states and self._own)

    @contextmanager
    def state_context(self, shapes: Shapes = ()) -> Iterator[_native.Context]:
        """The context that holds the state, for this thread alone."""
        with self.lock():
            yield self._own or self._finalize(shapes)

    def _shapes_of(self, values: list[Any]) -> Shapes:
        return [array.shape for array in self._dense(values)]

    def _dense(self, values: list[Any]) -> list[Array]:
        return [arg._dense(value) for arg, value in zip(self.inputs, values, strict=True)]

    def _take_context(self, values: list[Any]) -> _native.Context:
        if not self._own:
            with self.lock():
                if not self._own:
                    self._finalize(self._shapes_of(values))
        try:
            return self._idle.pop()
        except IndexError:
            return _native.create_context(self.graph, False)

    def run(
        self, values: list[Any], wanted: tuple[int, ...], options: RunOptions | None
    ) -> list[Array]:
        try:
            if self.states:
                with self.state_context(() if self._own else self._shapes_of(values)) as context:
                    return self._run_in(context, values, wanted, options)
            context = self._take_context(values)
            try:
                return self._run_in(context, values, wanted, options)
            finally:
                self._idle.append(context)
        except errors.InvalidGraph as error:
            given = zip(self.inputs, self._dense(values), strict=True)
            shapes = ", ".join(f"'{arg.name}' {shape_text(array.shape)}" for arg, array in given)
            raise errors.InvalidArgument(f"{error}; the inputs are {shapes}") from None

    def _run_in(
        self,
        context: _native.Context,
        values: list[Any],
        wanted: tuple[int, ...],
        options: RunOptions | None,
    ) -> list[Array]:
        if self.recipe.dimensions:
            values = self._dense(values)
        if options:
            options._running.add(context)
        try:
            while not (options and options._terminate):
                try:
                    outputs = _native.run(context, values, wanted)
                except errors.Cancelled:
                    # Ctrl-C raises its exception here. If its handler raises none, or the cancel
                    # came too late for an earlier run, this run starts again.
                    continue
                if outputs is not None:
                    return outputs
                values = self._dense(values)
            raise errors.Cancelled("the run was ended, because RunOptions.terminate is set")
        finally:
            if options:
                options._running.discard(context)

    def write_state(self, values: Mapping[str, object], shapes: Shapes = ()) -> None:
        indices = {arg.name: index for index, arg in enumerate(self.states)}
        if unknown := [name for name in values if name not in indices]:
            raise errors.InvalidArgument(f"there is no state {unknown}; there is {list(indices)}")
        arrays = {indices[n]: self.states[indices[n]]._dense(value) for n, value in values.items()}
        with self.state_context(shapes) as context:
            for index, array in arrays.items():
                _native.write_state(context, index, array)
