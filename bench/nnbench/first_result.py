"""Prints ONNX Runtime's milliseconds from opening a model to its first outputs.

Run in a new process, as `python -m nnbench.first_result FOLDER`. Loading Python and the library
is not counted.
"""

import sys
import time
from pathlib import Path

from nnbench.folders import read_case
from nnbench.runtimes.onnxruntime_peer import evaluate, open_session

if __name__ == "__main__":
    case = read_case(Path(sys.argv[1]))
    start = time.perf_counter()
    session = open_session(case.model, optimized=True)
    evaluate(session, case.inputs)
    print((time.perf_counter() - start) * 1e3)
