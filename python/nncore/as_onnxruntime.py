"""Runs a Python program in which `import onnxruntime` gives nncore.

usage: python -m nncore.as_onnxruntime SCRIPT [ARGUMENT...]
       python -m nncore.as_onnxruntime -m MODULE [ARGUMENT...]
"""

import os
import runpy
import sys

from . import replace_onnxruntime


def main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__, end="")
    elif len(arguments) > 1 and arguments[0] == "-m":
        sys.argv = arguments[1:]
        replace_onnxruntime()
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    elif arguments and os.path.exists(arguments[0]):
        sys.argv = arguments
        if not sys.flags.safe_path:
            sys.path[0] = os.path.dirname(os.path.realpath(arguments[0]))
        replace_onnxruntime()
        runpy.run_path(arguments[0], run_name="__main__")
    else:
        named = arguments and not arguments[0].startswith("-")
        print(f"There is no file {arguments[0]}" if named else __doc__, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main(sys.argv[1:])
