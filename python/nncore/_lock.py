"""A lock that a forked child does not wait on for ever."""

from __future__ import annotations

import os
import threading
import weakref

from . import errors


class Lock:
    """If it was held at a fork, what it guards is half changed, and the child gets an error."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lost = False
        _locks.add(self)

    def __call__(self) -> threading.Lock:
        """For `with`. Unlike methods in Python, the lock's own are safe from KeyboardInterrupt."""
        if self._lost:
            raise errors.RuntimeException("another thread was using this when the process forked")
        return self._lock


_locks: weakref.WeakSet[Lock] = weakref.WeakSet()


def _after_fork() -> None:
    for lock in _locks:
        lock._lost = lock._lock.locked()


os.register_at_fork(after_in_child=_after_fork)
