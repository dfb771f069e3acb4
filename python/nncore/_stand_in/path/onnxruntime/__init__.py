"""nncore, under ONNX Runtime's name."""

import sys
from typing import Any

import nncore
from nncore import *  # noqa: F403

# Programs compare this with the release that they need, so it is that of the interface.
__version__ = "1.24.2"
__nncore_version__ = nncore.__version__


def __getattr__(name: str) -> object:
    raise nncore.errors.NotProvided(f"nncore does not provide 'onnxruntime.{name}'")


class _AbsentModules:
    """Says why a module of this package cannot be imported."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> None:
        if name.startswith("onnxruntime."):
            raise ModuleNotFoundError(f"nncore does not provide '{name}'", name=name)


sys.meta_path.append(_AbsentModules())

from . import capi as capi  # noqa: E402
