"""Memory plans: a model's, and one for any list of lifetimes."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from . import _native, errors
from ._runtime import Path, Settings, open_runtime


class Lifetime(NamedTuple):
    """A buffer of `size` bytes, in use from time `lower` until just before `upper`."""

    name: str
    lower: int
    upper: int
    size: int


class Placement(NamedTuple):
    name: str
    lower: int
    upper: int
    size: int
    arena: int  # -1 for an empty buffer
    offset: int


@dataclass(frozen=True)
class Plan:
    """Where each buffer lies. A notebook shows it as a picture."""

    planner: str
    arena_bytes: int
    lower_bound_bytes: int  # the most that is in use at once
    naive_bytes: int  # with no reuse
    optimal: bool  # it is proven that no plan is smaller
    svg: str = field(repr=False)
    placements: list[Placement] = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg


@dataclass(frozen=True)
class MemoryReport:
    """What a model takes for one set of input shapes. A notebook shows the plan's picture."""

    plan: Plan  # for each run under way, as are the inputs and outputs
    weight_bytes: int
    workspace_bytes: int  # the most of one task, within the arenas
    input_bytes: int
    output_bytes: int
    partial: bool  # shapes that only a run can tell will need more
    nodes_by_target: dict[str, int]

    def _repr_svg_(self) -> str:
        return self.plan.svg


def _plan_from(fields: _native.Plan) -> Plan:
    return Plan(*fields[:6], [Placement(*placement) for placement in fields[6]])


def report_on(graph: _native.Graph, title: bytes) -> MemoryReport:
    fields = _native.report(graph, title)
    return MemoryReport(_plan_from(fields[0]), *fields[1:6], dict(fields[6]))


def _checked(name: object, lower: int, upper: int, size: int) -> Lifetime:
    lifetime = Lifetime(str(name), *map(operator.index, (lower, upper, size)))
    if not (0 <= lower < upper < 2**31 and 0 <= size < 2**62):
        raise errors.InvalidArgument(
            f"{lifetime} needs 0 <= lower < upper < 2**31, and 0 <= size < 2**62"
        )
    return lifetime


def plan(
    lifetimes: Iterable[tuple[str, int, int, int]],
    *,
    planner: str | None = None,
    alignment: int = 1,
    capacity: int | None = None,
    time_limit: float | None = None,
    settings: Settings | None = None,
    config: Path | None = None,
) -> Plan:
    """Places buffers so that no two that are in use together overlap.

    With a `capacity`, any plan within it will do, and errors.OutOfMemory means that none was found.
    A search stops after `time_limit` seconds; without one it counts steps, so that plans repeat.
    """
    for name, value in ("alignment", alignment), ("capacity", capacity), ("time_limit", time_limit):
        if value is not None and not 0 < value < 2**62:
            raise errors.InvalidArgument(f"{name} must be above 0 and below 2**62, not {value}")
    checked = tuple(_checked(*lifetime) for lifetime in lifetimes)
    chosen = {"memory.planner": planner} if planner else {}
    runtime = open_runtime({**(settings or {}), **chosen}, config)
    return _plan_from(_native.plan(runtime, checked, alignment, capacity or 0, time_limit or 0))
