"""The exceptions, under the names that ONNX Runtime gives them."""

from typing import TYPE_CHECKING


class Error(Exception):
    """The base of all that nncore raises."""


class Fail(Error):
    """A failure that has no class of its own."""


class InvalidArgument(Error, ValueError):
    """A wrong input or setting."""


class NoSuchFile(Error, OSError):
    """A file could not be read or written."""


class InvalidGraph(Error):
    """The model is damaged, or breaks an operator's rules."""


# nncore does not tell a damaged file from a wrong graph.
InvalidProtobuf = InvalidGraph


class NotImplemented(Error, NotImplementedError):
    """Valid, but nncore cannot do it."""


class NotProvided(NotImplemented, AttributeError):
    """A name of ONNX Runtime's that nncore lacks. hasattr() gives False for it."""


class OutOfMemory(Fail, MemoryError):
    """An allocation failed, or no plan fits the budget or capacity."""


class EPFail(Error):
    """A device or its driver failed."""


class RuntimeException(Error, RuntimeError):
    """The call is not allowed now."""


class Cancelled(Fail):
    """RunOptions.terminate ended the run."""


# By the numbers of nnc_status.
_CLASSES: dict[int, type[Error]] = {
    1: InvalidArgument,
    2: OutOfMemory,
    3: NoSuchFile,
    4: InvalidGraph,
    5: NotImplemented,
    6: RuntimeException,
    7: InvalidArgument,
    10: OutOfMemory,
    11: EPFail,
    12: Cancelled,
}


def error_for_status(status: int, message: str) -> Error:
    return _CLASSES.get(status, Fail)(message)


class Partial:
    """The base of a class that has only a part of what its namesake in ONNX Runtime has."""

    __slots__ = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            raise NotProvided(f"nncore does not provide '{type(self).__name__}.{name}'")
