"""Describes and measures the machine, and finds or makes nncore's build."""

import argparse
import ctypes
import importlib.metadata
import os
import platform
import re
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nnbench.catalog import ROOT, WORK
from nnbench.runtimes import PEERS
from nnbench.timing import wait_until_idle

FMA_ROUNDS = 5_000_000
FMA_TRIALS = 10


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def describe_cpu() -> str:
    listing = subprocess.run(
        ["lscpu"], capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}, check=False
    ).stdout
    names = re.findall(r"Model name:\s*(.*)", listing) or [platform.machine()]
    extensions = re.findall(r"\b(avx2|avx512f|avx512_vnni|avx_vnni|asimd|asimddp|i8mm)\b", listing)
    return f"{' and '.join(names)} ({', '.join([f'{core_count()} cores', *extensions])})"


def describe_setup(peers: Sequence[str], settings: Sequence[str]) -> str:
    versions = [f"{peer} {importlib.metadata.version(PEERS[peer])}" for peer in peers]
    return "; ".join([describe_cpu(), *versions, *settings]) + "."


def peak_gflops(threads: int) -> float:
    """The best rate of bench/fma_peak.c on that many threads at once."""
    path = WORK / f"fma_peak-{threads}.so"
    flags = ["-O2", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
    WORK.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", *flags, ROOT / "bench" / "fma_peak.c", "-o", path], check=True)
    loop = ctypes.CDLL(str(path)).fma_loop
    loop.argtypes, loop.restype = [ctypes.c_uint64], ctypes.c_uint64
    wait_until_idle()
    best = 0.0
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(FMA_TRIALS):
            start = time.perf_counter()
            operations = sum(pool.map(loop, [FMA_ROUNDS] * threads))
            best = max(best, operations / (time.perf_counter() - start) / 1e9)
    return best


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The options of every benchmark that times nncore."""
    parser.add_argument(
        "--build-dir",
        type=Path,
        metavar="DIR",
        help="a build of nncore, used as it is (default: build/, brought up to date)",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        dest="settings",
        metavar="SECTION.KEY=VALUE",
        help="a setting for nncore",
    )
    parser.add_argument(
        "--seconds",
        type=float,
        default=3.0,
        help="time for each runtime on each model (default: 3)",
    )
    parser.add_argument(
        "--output-dir",
        type=Path,
        default=WORK / "results",
        metavar="DIR",
        help="where the reports go (default: build/bench/results)",
    )


def nncore_build(args: argparse.Namespace) -> Path:
    if args.build_dir is None:
        subprocess.run([ROOT / "scripts" / "install-packages", "build", "bench"], check=True)
        subprocess.run([ROOT / "scripts" / "build", "default", "nncore-product"], check=True)
    build: Path = (args.build_dir or ROOT / "build").resolve()
    if not (build / "lib" / "libnncore.so").is_file():
        raise SystemExit(f"{build}: not a build of nncore, for it has no lib/libnncore.so")
    return build
