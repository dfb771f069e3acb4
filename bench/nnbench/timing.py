"""Times several runtimes in turn, so that a change in the machine's speed touches them all."""

import gc
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

TURN_SECONDS = 0.05
LEAST_ROUNDS = 3
IDLE_WINDOW_SECONDS = 0.002
IDLE_LIMIT_SECONDS = 3.0


@dataclass(frozen=True)
class Timing:
    min_ms: float
    median_ms: float
    runs: int


def others_are_running() -> bool:
    """Whether any thread of this process but the caller is on a core, or waiting for one."""
    running = 0
    for thread in os.listdir("/proc/self/task"):
        try:
            with open(f"/proc/self/task/{thread}/stat", "rb") as stat:
                running += stat.read().rpartition(b")")[2].split()[0] == b"R"
        except (OSError, IndexError):
            pass  # the thread has ended
    return running > 1


def wait_until_idle() -> None:
    """Waits for the last runtime's workers to stop spinning and go to sleep."""
    deadline = time.perf_counter() + IDLE_LIMIT_SECONDS
    while others_are_running():
        if time.perf_counter() > deadline:
            print("warning: threads are still spinning, and will disturb timing", file=sys.stderr)
            return
        time.sleep(IDLE_WINDOW_SECONDS)


def take_turn(run: Callable[[], object], samples: list[float]) -> None:
    """One untimed run, to wake the workers and refill the caches, then timed ones."""
    cpus = os.sched_getaffinity(0)
    wait_until_idle()
    run()
    deadline = time.perf_counter() + TURN_SECONDS
    end = 0.0
    while end < deadline:
        start = time.perf_counter()
        run()
        end = time.perf_counter()
        samples.append((end - start) * 1e3)
    os.sched_setaffinity(0, cpus)  # a runtime may have pinned its caller


def interleave(runs: Mapping[str, Callable[[], object]], seconds: float) -> dict[str, Timing]:
    """Gives each about `seconds` in all, in rounds whose order rotates."""
    samples: dict[str, list[float]] = {name: [] for name in runs}
    order = list(runs)
    deadline = time.perf_counter() + seconds * len(runs)
    rounds = 0
    gc.disable()
    try:
        while rounds < LEAST_ROUNDS or time.perf_counter() < deadline:
            for name in order:
                take_turn(runs[name], samples[name])
            order = order[1:] + order[:1]
            rounds += 1
    finally:
        gc.enable()
    return {
        name: Timing(min(times), statistics.median(times), len(times))
        for name, times in samples.items()
    }
