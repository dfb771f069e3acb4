"""Counts the blocks of code in one inference on an emulated Arm core."""

import bisect
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nnbench.arm_cycles import Core
from nnbench.catalog import ROOT, WORK

SOURCES = ROOT / "bench" / "arm"
FOLDER = WORK / "arm"
# These are unpacked rather than installed, since they conflict with the host's own Python.
PYTHON_PACKAGES = (
    "python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libexpat1 libffi8 libgcc-s1 "
    "libstdc++6 zlib1g"
)


@dataclass(frozen=True)
class Block:
    count: int
    words: tuple[int, ...]
    place: str  # its function, or where there are no names its file and offset


def build_tools(build: Path) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    plugin = ["cc", "-O2", "-shared", "-fPIC", "-o", f"{FOLDER}/count_blocks.so"]
    subprocess.run([*plugin, SOURCES / "count_blocks.c"], check=True)
    program = ["aarch64-linux-gnu-gcc", "-O2", f"-I{ROOT}/core/include", f"{SOURCES}/run_marked.c"]
    linking = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-Wl,--allow-shlib-undefined"]
    subprocess.run([*program, *linking, "-lnncore", "-o", FOLDER / "run_marked"], check=True)


def install_litert(version: str) -> Path:
    root = FOLDER / f"litert-{version}"
    if (root / "packages").is_dir():
        return root
    with tempfile.TemporaryDirectory() as downloads:
        names = [f"{name}:arm64" for name in PYTHON_PACKAGES.split()]
        subprocess.run(["apt-get", "-qq", "download", *names], cwd=downloads, check=True)
        for package in Path(downloads).iterdir():
            subprocess.run(["dpkg", "--extract", package, root], check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:"]
    pip += [f"--platform=manylinux_2_{minor}_aarch64" for minor in (27, 28)]
    pip += ["--python-version=3.11", f"--target={root}/packages"]
    subprocess.run([*pip, f"ai-edge-litert=={version}", "numpy"], check=True)
    return root


def describe_core(core: Core, root: Path) -> None:
    """Writes the files from which programs learn their processor. QEMU looks here first."""
    newer = " atomics fphp asimdhp asimdrdm asimddp" if core.emulated != "cortex-a53" else ""
    files = {
        "proc/cpuinfo": f"processor\t: 0\nFeatures\t: fp asimd{newer}\nCPU implementer\t: 0x41\n"
        f"CPU architecture: 8\nCPU variant\t: 0x1\nCPU part\t: {core.part:#x}\nCPU revision\t: 0\n",
        **{f"sys/devices/system/cpu/{name}": "0" for name in ("possible", "present", "online")},
    }
    for index, level in enumerate((1, 1, 2)):
        cache = f"sys/devices/system/cpu/cpu0/cache/index{index}"
        files |= {f"{cache}/level": str(level), f"{cache}/size": f"{core.cache_kib[level - 1]}K"}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")


@functools.cache
def functions(file: str) -> list[tuple[int, str]]:
    listing = subprocess.run(["nm", "-n", file], capture_output=True, text=True, check=False).stdout
    rows = [line.split() for line in listing.splitlines()]
    return [(int(row[0], 16), row[2]) for row in rows if row[1] in "tT" and row[2][0] != "$"]


def read_blocks(counts: Path) -> Iterator[Block]:
    """Leaves out the Python interpreter."""
    maps, lines = counts.read_text().split("\n\n")
    files: dict[str, int] = {}
    for fields in (line.split(maxsplit=5) for line in maps.splitlines()):
        files.setdefault(fields[5] if len(fields) > 5 else "", int(fields[0].split("-")[0], 16))
    starts = sorted((start, file) for file, start in files.items() if file)
    for line in lines.splitlines():
        count, *numbers = line.split()
        address, *words = (int(number, 16) for number in numbers)
        start, file = starts[bisect.bisect(starts, (address, "~")) - 1]
        index = bisect.bisect(functions(file), (address - start, "~"))
        place = (
            functions(file)[index - 1][1] if index else f"{Path(file).name}+{address - start:#x}"
        )
        if "python3" not in Path(file).name:
            yield Block(int(count), tuple(words), place)


def count(core: Core, command: Sequence[str | Path], variables: Sequence[str]) -> list[list[Block]]:
    """The blocks of each run that the command marks."""
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as counts:
        describe_core(core, Path(root))
        qemu = ["qemu-aarch64", "-cpu", core.emulated, "-L", root]
        qemu += ["-plugin", f"{FOLDER}/count_blocks.so,folder={counts}"]
        qemu += [word for variable in variables for word in ("-E", variable)]
        done = subprocess.run([*qemu, *command], capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(done.stderr)
        runs = range(1, len(os.listdir(counts)) + 1)
        return [list(read_blocks(Path(counts) / str(run))) for run in runs]


def count_nncore(core: Core, model: Path, words: Sequence[str | Path]) -> list[Block]:
    return count(core, [FOLDER / "run_marked", model, *words], [])[0]


def count_litert(core: Core, models: Sequence[Path], version: str) -> list[list[Block]]:
    root = install_litert(version)
    libraries = f"{root}/usr/lib/aarch64-linux-gnu:{root}/lib/aarch64-linux-gnu"
    variables = [f"PYTHONHOME={root}/usr", f"PYTHONPATH={root}/packages"]
    command = [root / "usr/bin/python3.11", SOURCES / "litert_marked.py", *models]
    return count(core, command, [*variables, f"LD_LIBRARY_PATH={libraries}"])
