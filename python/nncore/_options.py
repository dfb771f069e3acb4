"""ONNX Runtime's options, and the settings that they come to."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

from . import _native, errors

_LOG_LEVELS = ("debug", "info", "warning", "error", "error")
_SETTING_PREFIX = "nncore."
_default_severity = -1


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def set_default_logger_severity(severity: int) -> None:
    """From 0, for everything, to 4. It applies to the sessions that are made afterwards."""
    global _default_severity
    if not 0 <= severity < len(_LOG_LEVELS):
        raise errors.InvalidArgument(f"a logging severity is from 0 to 4, not {severity}")
    _default_severity = severity


def set_default_logger_verbosity(verbosity: int) -> None:
    """nncore has one level of verbose messages, so this changes nothing."""


def disable_telemetry_events() -> None:
    """nncore sends nothing anywhere, so this changes nothing."""


def _config_entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise errors.RuntimeException(f"there is no configuration entry '{key}'")
    return entries[key]


@dataclass(slots=True, eq=False)
class SessionOptions(errors.Partial):
    """How a session is made."""

    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    log_severity_level: int = -1

    # These tune ONNX Runtime's own machinery. They are kept, and change nothing.
    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_verbosity_level: int = 0
    logid: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"

    # A session refuses these.
    enable_profiling: bool = False
    optimized_model_filepath: str = ""

    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _dimensions: dict[str, int] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """A key such as "nncore.graph.target" is a setting. Others are kept, and change nothing."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _config_entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._dimensions[name] = size

    def _settings(self) -> dict[str, str]:
        if self.enable_profiling:
            raise errors.NotImplemented(
                "nncore does not provide enable_profiling; see `nncore-run bench --help`"
            )
        if self.optimized_model_filepath:
            raise errors.NotImplemented(
                "nncore does not provide optimized_model_filepath; see the setting cache.directory"
            )
        settings = {}
        if self.intra_op_num_threads > 0:
            settings["run.threads"] = str(self.intra_op_num_threads)
        if self.graph_optimization_level == GraphOptimizationLevel.ORT_DISABLE_ALL:
            settings["graph.rewrites"] = "off"
        severity = self.log_severity_level if self.log_severity_level >= 0 else _default_severity
        if severity >= 0:
            settings["log.level"] = _LOG_LEVELS[min(severity, len(_LOG_LEVELS) - 1)]
        for key, value in self._entries.items():
            if key.startswith(_SETTING_PREFIX):
                settings[key.removeprefix(_SETTING_PREFIX)] = value
        return settings


class RunOptions(errors.Partial):
    """Options of a run. All but `terminate` are kept, and change nothing."""

    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}
        self._terminate = False
        self._running: set[_native.Context] = set()

    @property
    def terminate(self) -> bool:
        """While it is set, the runs that use these options end with errors.Cancelled."""
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._terminate = value
        if value:
            for context in self._running.copy():
                _native.cancel(context)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _config_entry(self._entries, key)
