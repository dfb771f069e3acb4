"""Puts nncore in ONNX Runtime's place. The folder `path` holds a package of that name."""

import os
import sys

from .. import errors

_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "path")


def replace_onnxruntime() -> None:
    """Makes `import onnxruntime` give nncore, here and in the Python processes started later."""
    loaded = sys.modules.get("onnxruntime")
    if loaded and not hasattr(loaded, "__nncore_version__"):
        raise errors.RuntimeException(
            "ONNX Runtime is imported already: call replace_onnxruntime() before whatever uses it"
        )
    sys.path[:] = [_FOLDER, *(folder for folder in sys.path if folder != _FOLDER)]
    inherited = os.environ.get("PYTHONPATH")
    folders = inherited.split(os.pathsep) if inherited else []
    os.environ["PYTHONPATH"] = os.pathsep.join([_FOLDER, *(f for f in folders if f != _FOLDER)])
