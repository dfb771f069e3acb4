"""Opens a model in a peer. A peer is imported only when it is first asked for."""

import contextlib
import importlib
import signal
import subprocess
import sys
from pathlib import Path

from nnbench.folders import Case, read_case
from nnbench.runtimes import CannotRun, Runner
from nnbench.runtimes.conversion import work_folder


def load(name: str, case: Case, threads: int) -> Runner:
    module = importlib.import_module(f"nnbench.runtimes.{name}_peer")
    try:
        runner: Runner = module.open_runner(case, threads)
        runner.run()
        runner.outputs()
    except Exception as error:  # each peer has exception types of its own
        lines = str(error).strip().splitlines() or [type(error).__name__]
        raise CannotRun(lines[-1].strip("- ")[:200]) from error
    return runner


def open_peer(name: str, case: Case, threads: int) -> Runner:
    """Loads the model and runs it once. Peers crash on some models, so another process tries each
    new pair first."""
    survived = work_folder(case, name) / "survived"
    if not survived.exists():
        trial = subprocess.run(
            [sys.executable, "-m", __name__, name, case.model.parent], check=False
        )
        if trial.returncode < 0:
            raise CannotRun(f"it crashes ({signal.strsignal(-trial.returncode)})")
        survived.touch()
    return load(name, case, threads)


if __name__ == "__main__":
    with contextlib.suppress(CannotRun):
        load(sys.argv[1], read_case(Path(sys.argv[2])), threads=1).close()
