"""Runtimes: settings, plugins and threads."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from . import _native

Path: TypeAlias = str | os.PathLike[str]
Settings: TypeAlias = Mapping[str, bool | int | float | Path | None]


def setting_text(value: bool | int | float | Path | None) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, os.PathLike):
        return os.path.abspath(value)
    return "" if value is None else str(value)


def open_runtime(settings: Settings | None, config: Path | None) -> _native.Runtime:
    lines = [os.fsencode(f"{key}={setting_text(value)}") for key, value in (settings or {}).items()]
    return _native.open_runtime(lines, os.fsencode(config or ""))


class Target(NamedTuple):
    """Something that can run nodes."""

    name: str
    device_kind: str | None  # "cpu", "gpu" or "other"; None if it is not available here
    description: str  # of the device, or why it is not available


def targets(*, settings: Settings | None = None, config: Path | None = None) -> list[Target]:
    """Opens each target that the plugins offer, which may start a driver."""
    return [Target(*fields) for fields in _native.targets(open_runtime(settings, config))]
