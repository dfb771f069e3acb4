"""The command nncore-run, which lies inside the package."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and a program that takes its place would go on doing so.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    tool = os.path.join(os.path.dirname(__file__), "bin", "nncore-run")
    os.execv(tool, [tool, *sys.argv[1:]])
