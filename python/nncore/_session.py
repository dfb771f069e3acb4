"""InferenceSession."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from . import _native, errors
from ._binding import IOBinding, OrtValue
from ._engine import Engine, Recipe, Shapes
from ._model import Array, ModelMetadata, NodeArg, read_metadata
from ._options import RunOptions, SessionOptions
from ._planning import MemoryReport, report_on
from ._runtime import Path, Settings, setting_text

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]]
ProviderOptions: TypeAlias = Sequence[Mapping[str, Any]]

_CPU_PROVIDER = "CPUExecutionProvider"


def get_available_providers() -> list[str]:
    """Just the CPU's. A session's `target` chooses among nncore's devices."""
    return [_CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return get_available_providers()


def get_device() -> str:
    return "CPU"


def _warn_of_absent(providers: Providers | None) -> None:
    for provider in [providers] if isinstance(providers, str) else providers or []:
        name = provider if isinstance(provider, str) else provider[0]
        if name != _CPU_PROVIDER:
            warnings.warn(f"nncore does not provide {name}, and runs without it", stacklevel=3)


def _listed(names: Sequence[object]) -> str:
    return ", ".join(f"'{name}'" for name in names)


class InferenceSession(errors.Partial):
    """An ONNX or TensorFlow Lite model, ready to run. Threads may share it.

    `settings` are those of nncore.ini, as {"section.key": value}. They outrank `sess_options`,
    which outrank the INI file `config`. `target` is the setting graph.target, and `state`, which
    maps inputs to the outputs that feed them, is graph.state.
    """

    def __init__(
        self,
        path_or_bytes: Path | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        *,
        target: str | None = None,
        state: Mapping[str, str] | None = None,
        settings: Settings | None = None,
        config: Path | None = None,
        **onnxruntime_hints: object,
    ) -> None:
        known_hints = {"disabled_optimizers", "enable_fallback"}
        if unknown := sorted(onnxruntime_hints.keys() - known_hints):
            warnings.warn(f"InferenceSession has no argument {_listed(unknown)}", stacklevel=2)
        _warn_of_absent(providers)
        options = sess_options or SessionOptions()
        texts = options._settings() | {k: setting_text(v) for k, v in (settings or {}).items()}
        if target:
            texts["graph.target"] = target
        if state:
            texts["graph.state"] = ", ".join(f"{name}={fed_by}" for name, fed_by in state.items())
        if isinstance(path_or_bytes, bytes):
            source, path = path_or_bytes, None
        else:
            path = os.fspath(path_or_bytes)
            source = os.fsencode(os.path.join(os.getcwd(), path) if path[:1] != "/" else path)
        config_file = os.path.abspath(config) if config else None
        recipe = Recipe(source, path is not None, texts, config_file, dict(options._dimensions))
        self._sess_options = options
        self._model_path = path
        self._open(recipe)

    def _open(self, recipe: Recipe) -> None:
        self._engine = Engine(recipe)
        self._input_names = [arg.name for arg in self._engine.inputs]
        self._output_numbers = {arg.name: i for i, arg in enumerate(self._engine.outputs)}
        self._all_outputs = tuple(range(len(self._engine.outputs)))

    # ---- Running ----

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """Returns new arrays for the named outputs, or for None all of them."""
        try:
            values = [input_feed[name] for name in self._input_names]
            wanted = (
                tuple([self._output_numbers[name] for name in output_names])
                if output_names
                else self._all_outputs
            )
        except KeyError:
            raise self._wrong_names(output_names, input_feed) from None
        if len(input_feed) > len(values):
            raise self._wrong_names(output_names, input_feed)
        return self._engine.run(values, wanted, run_options)

    def _wrong_names(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any]
    ) -> errors.InvalidArgument:
        inputs, outputs = self._input_names, list(self._output_numbers)
        faults = []
        if missing := [name for name in inputs if name not in input_feed]:
            faults.append(f"no value is given for input {_listed(missing)}")
        if unknown := [name for name in input_feed if name not in inputs]:
            faults.append(f"there is no input {_listed(unknown)}; there is {_listed(inputs)}")
        if isinstance(output_names, str):
            faults.append(f"the outputs' names must be a list, such as [{output_names!r}]")
        elif unknown := [name for name in output_names or [] if name not in outputs]:
            faults.append(f"there is no output {_listed(unknown)}; there is {_listed(outputs)}")
        return errors.InvalidArgument("; ".join(faults))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Array], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on a new thread, and calls callback(outputs, user_data, error message or "")."""
        feed = dict(input_feed)

        def work() -> None:
            try:
                outputs, message = self.run(output_names, feed, run_options), ""
            except errors.Error as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=work).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(a) for a in self.run(output_names, input_dict_ort_values, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options)

    # ---- Descriptions ----

    def get_inputs(self) -> list[NodeArg]:
        return list(self._engine.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._engine.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: an input that has an initializer is a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return read_metadata(self._engine.graph)

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: {} for name in self.get_providers()}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        _warn_of_absent(providers)

    def disable_fallback(self) -> None:
        """There is no other provider to fall back to, so this changes nothing."""

    def enable_fallback(self) -> None:
        """There is no other provider to fall back to, so this changes nothing."""

    def settings(self) -> dict[str, str]:
        """Every setting in force."""
        return dict(_native.settings(self._engine.runtime)) | self._engine.recipe.settings

    def memory_report(self, shapes: Mapping[str, Sequence[int]] | None = None) -> MemoryReport:
        """Plans for these input shapes, and allocates no arena. Other open dimensions are 1."""
        given = {name: tuple(shape) for name, shape in (shapes or {}).items()}
        if given.keys() - self._input_names:
            raise self._wrong_names(None, dict.fromkeys([*self._input_names, *given]))
        graph = self._engine.load()
        self._engine.give_shapes(graph, [given.get(name) for name in self._input_names])
        return report_on(graph, os.fsencode(os.path.basename(self._model_path or "Model")))

    # ---- State ----

    def get_state(self) -> dict[str, Array]:
        """A copy of each value that is carried from run to run."""
        if not self._engine.states:
            return {}
        with self._engine.state_context() as context:
            names = [arg.name for arg in self._engine.states]
            return {name: _native.read_state(context, i) for i, name in enumerate(names)}

    def set_state(self, values: Mapping[str, Any]) -> None:
        self._engine.write_state(values)

    def reset_state(self) -> None:
        if self._engine.has_used_state():
            with self._engine.state_context() as context:
                _native.reset_state(context)

    def truncate_state(self, length: int) -> None:
        """Keeps the first `length` entries of every value that grows along an axis."""
        with self._engine.state_context() as context:
            _native.truncate_state(context, length)

    # ---- Pickling ----

    def __getstate__(self) -> tuple[dict[str, Any], Recipe, Shapes, dict[str, Array]]:
        """A model that was loaded from a file goes as its path."""
        attributes = {name: value for name, value in vars(self).items() if name != "_engine"}
        state = self.get_state() if self._engine.has_used_state() else {}
        return attributes, self._engine.recipe, self._engine.first_shapes, state

    def __setstate__(self, saved: tuple[dict[str, Any], Recipe, Shapes, dict[str, Array]]) -> None:
        attributes, recipe, shapes, state = saved
        vars(self).update(attributes)
        self._open(recipe)
        if state:
            self._engine.write_state(state, shapes)
