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

import numpy as np

from nnbench.catalog import ROOT, WORK
from nnbench.runtimes import PEERS
from nnbench.timing import wait_until_idle

FMA_ROUNDS = 5_000_000
FMA_TRIALS = 10
READ_BYTES = 1 << 29
READ_STREAMS = (1, 2, 4, 8)
READ_TRIALS = 3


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


def native_library(name: str, threads: int) -> ctypes.CDLL:
    """Builds bench/NAME.c for this processor."""
    path = WORK / f"{name}-{threads}.so"
    flags = ["-O2", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
    WORK.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", *flags, ROOT / "bench" / f"{name}.c", "-o", path], check=True)
    return ctypes.CDLL(str(path))


def read_bandwidth(threads: int) -> float:
    """The best bytes a second of bench/read_peak.c on that many threads at once."""
    read = native_library("read_peak", threads).read_streams
    read.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t]
    parts = [np.ones(READ_BYTES // 8 // threads, np.uint64) for _ in range(threads)]
    best = 0.0
    with ThreadPoolExecutor(threads) as pool:
        for streams in READ_STREAMS * READ_TRIALS:
            start = time.perf_counter()
            for job in [pool.submit(read, part.ctypes.data, part.size, streams) for part in parts]:
                job.result()
            best = max(best, READ_BYTES / (time.perf_counter() - start))
    return best


def peak_gflops(threads: int) -> float:
    """The best rate of bench/fma_peak.c on that many threads at once."""
    loop = native_library("fma_peak", threads).fma_loop
    loop.argtypes, loop.restype = [ctypes.c_uint64], ctypes.c_uint64
    wait_until_idle()
    best = 0.0
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(FMA_TRIALS):
            start = time.perf_counter()
            operations = sum(pool.map(loop, [FMA_ROUNDS] * threads))
            best = max(best, operations / (time.perf_counter() - start) / 1e9)
    return best


def add_arguments(parser: argparse.ArgumentParser, timed: bool = True) -> None:
    """The options of every benchmark of nncore; `timed` if it runs for a set time."""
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
    if timed:
        parser.add_argument(
            "--seconds",
            type=float,
            default=3.0,
            help="time for each runtime on each model (default: %(default)s)",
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
