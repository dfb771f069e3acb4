"""Installs, on first use, the large packages that only exporting and converting need."""

import os
import subprocess
from pathlib import Path

from nnbench.catalog import ROOT, WORK


def tool_folder(name: str, *pip_options: str) -> Path:
    """A Python environment with bench/requirements/NAME.txt: $NNBENCH_NAME_VENV, else our own."""
    if chosen := os.environ.get(f"NNBENCH_{name.upper()}_VENV"):
        return Path(chosen)
    folder = WORK / f"venv-{name}"
    requirements = ROOT / "bench" / "requirements" / f"{name}.txt"
    subprocess.run([ROOT / "scripts" / "make-venv", folder, requirements, *pip_options], check=True)
    return folder
