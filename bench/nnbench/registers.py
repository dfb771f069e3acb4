"""Builds the hot OpenCL kernels for NVIDIA and AMD, and reports registers. Nothing here runs."""

import argparse
import importlib.metadata
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from nnbench import machine, tables
from nnbench.catalog import ROOT
from nnbench.tables import Column

KERNELS = ROOT / "plugins" / "backend_opencl" / "kernels"
CLANG = ["clang-15", "-x", "cl", "-cl-std=CL1.2", "-O2", "-w", "-S", "-nogpulib", "-o", "-", "-"]
AMD = ("amdgcn-mesa-mesa3d", "gfx906", "gfx906-amdgcn-mesa-mesa3d.bc")
NVIDIA = ("nvptx64--nvidiacl", "sm_75", "nvptx64--nvidiacl.bc")
STORAGE = " ".join(f"-D{name}_storage=f32" for name in ("x", "w", "bias", "residual", "y"))


def tile(pixels: int, channels: int) -> str:
    return f"{STORAGE} -DTILE_M={pixels} -DTILE_N={channels}"


# The largest tile of each kernel that the families `nvidia` and `amd` choose untuned.
WINDOW = "-DTAPS=3 -DDILATION=1"
PROGRAMS = [
    ("gemm_staged", "8x8, 1x1", f"{tile(8, 8)} -DGROUP_X=16 -DGROUP_Y=16 -DPOINTWISE"),
    ("gemm_staged", "8x8", f"{tile(8, 8)} -DGROUP_X=16 -DGROUP_Y=16"),
    ("gemm", "8x8", tile(8, 8)),
    ("direct", "8x8, 3x3 by 2", f"{tile(8, 8)} {WINDOW} -DSTRIDE=2 -DLANES=3"),
    ("direct", "6x4, depthwise", f"{tile(6, 4)} {WINDOW} -DSTRIDE=1 -DLANES=4 -DDEPTHWISE"),
    ("gemv", "", f"{STORAGE} -DPOINTWISE -DTILE_N=4"),
    ("winograd_input", "", "-Dx_storage=f32 -Dtiles_storage=f32"),
    (
        "winograd_output",
        "",
        "-Dtiles_storage=f32 -Dbias_storage=f32 -Dresidual_storage=f32 -Dy_storage=f32",
    ),
    ("attention", "heads of 64", "-DWIDTH=64 -DV_TYPE=1"),
    ("block_gemv", "", ""),
]


@dataclass(frozen=True)
class Usage:
    registers: int
    spilled_bytes: int
    occupancy: float  # the share of a unit's threads that the registers leave room for

    def __str__(self) -> str:
        return f"{self.registers}, {self.spilled_bytes}, {self.occupancy:.0%}"


def assembly(target: tuple[str, str, str], kernel: str, options: str) -> str:
    triple, chip, library = target
    prelude = [KERNELS / "params.h", KERNELS / "rules.h", *sorted(KERNELS.glob("prelude/*.cl"))]
    source = "".join(path.read_text() for path in [*prelude, KERNELS / f"{kernel}.cl"])
    words = [f"--target={triple}", f"{'-march' if target == NVIDIA else '-mcpu'}={chip}"]
    words += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", f"/usr/lib/clc/{library}"]
    command = [*CLANG, *words, *options.split()]
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def number(pattern: str, text: str) -> int:
    return max(int(found) for found in re.findall(pattern, text))


def on_amd(kernel: str, options: str) -> Usage:
    text = assembly(AMD, kernel, options)
    waves = number(r"; Occupancy: (\d+)", text)
    return Usage(
        number(r"; NumVgprs: (\d+)", text), number(r"; ScratchSize: (\d+)", text), waves / 10
    )


def on_nvidia(kernel: str, options: str) -> Usage:
    ptxas = importlib.metadata.distribution("nvidia-cuda-nvcc-cu12").locate_file(
        "nvidia/cuda_nvcc/bin/ptxas"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.ptx").write_text(assembly(NVIDIA, kernel, options))
        command = [str(ptxas), "-v", f"-arch={NVIDIA[1]}", "k.ptx"]
        text = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stderr
    registers = number(r"Used (\d+) registers", text)
    warps = min(32, 65536 // (32 * 8 * -(-registers // 8)))
    return Usage(registers, number(r"(\d+) bytes spill stores", text), warps / 32)


Row = tuple[str, Usage, Usage]

COLUMNS: list[Column[Row]] = [
    Column("Kernel", lambda row: row[0]),
    Column(f"NVIDIA {NVIDIA[1]}", lambda row: str(row[1])),
    Column(f"AMD {AMD[1]}", lambda row: str(row[2])),
]


def measure(program: tuple[str, str, str]) -> Row:
    kernel, remark, options = program
    return f"{kernel} {remark}".strip(), on_nvidia(kernel, options), on_amd(kernel, options)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    machine.add_arguments(parser, timed=False)


def main(args: argparse.Namespace) -> int:
    subprocess.run([ROOT / "scripts" / "install-packages", "model"], check=True)
    with ThreadPoolExecutor(machine.core_count()) as pool:
        rows = list(pool.map(measure, PROGRAMS))
    text = "Modelled, not measured: registers, spilled bytes and occupancy.\n\n"
    text += tables.markdown(COLUMNS, rows)
    print(text)
    tables.save(args.output_dir, {"registers.md": text})
    return int(any(usage.spilled_bytes for row in rows for usage in row[1:]))
