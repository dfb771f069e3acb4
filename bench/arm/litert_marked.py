"""Runs each model twice in LiteRT, and marks the second run for count_blocks.c."""

import os
import sys

from ai_edge_litert.interpreter import Interpreter

for path in sys.argv[1:]:
    interpreter = Interpreter(path, num_threads=1)
    interpreter.allocate_tensors()
    interpreter.invoke()
    os.getppid()
    interpreter.invoke()
    os.getppid()
