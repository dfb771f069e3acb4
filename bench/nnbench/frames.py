"""Times turning a camera's frame into a network's input, beside OpenCV, on one thread."""

import argparse
import json
import tempfile
import timeit
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import onnx

from nnbench import machine, tables
from nnbench.folders import Array
from nnbench.tables import Column
from nnbench.tool import call

TURNS, RUNS = 5, 100


@dataclass(frozen=True)
class Job:
    format: str
    width: int
    height: int
    side: int  # of the network's input

    def frame(self) -> Array:
        """Smooth waves, so that the two ways of sampling colour agree."""
        y, x = np.mgrid[: self.height, : self.width]
        waves = [128 + 100 * np.sin(x / (50 + 9 * i) + y / 70) for i in range(3)]
        rgb = np.stack(waves, axis=-1).astype(np.uint8)
        if self.format == "bgr":
            return rgb
        if self.format == "yuyv":
            return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUYV))
        planar = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420))
        planar[self.height :] = planar[self.height :].reshape(2, -1).T.reshape(-1, self.width)
        return planar

    def with_opencv(self, frame: Array) -> Array:
        codes = {"nv12": cv2.COLOR_YUV2BGR_NV12, "yuyv": cv2.COLOR_YUV2BGR_YUYV}
        bgr = cv2.cvtColor(frame, codes[self.format]) if self.format in codes else frame
        return np.asarray(cv2.dnn.blobFromImage(bgr, 1 / 255, (self.side,) * 2, swapRB=True))


JOBS = [
    Job("nv12", 1280, 720, 416),
    Job("nv12", 1920, 1080, 640),
    Job("yuyv", 640, 480, 224),
    Job("bgr", 1280, 720, 416),
]


@dataclass(frozen=True)
class Result:
    job: Job
    nncore_ms: float
    peer_ms: float
    levels: float  # the mean difference


COLUMNS: list[Column[Result]] = [
    Column("Frame", lambda r: f"{r.job.format} {r.job.width}x{r.job.height} to {r.job.side}"),
    Column("nncore, ms", lambda r: r.nncore_ms),
    Column("OpenCV, ms", lambda r: r.peer_ms),
    Column("vs it", lambda r: r.peer_ms / r.nncore_ms, is_ratio=True),
    Column("Mean difference, levels", lambda r: r.levels),
]


def save_identity(path: Path, side: int) -> None:
    helper = onnx.helper
    x, y = (
        helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [1, 3, side, side]) for n in "xy"
    )
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "identity", [x], [y])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def measure(tool: str, job: Job, folder: Path) -> Result:
    frame = job.frame()
    frame.tofile(folder / "frame.raw")
    save_identity(folder / "model.onnx", job.side)
    words = [str(folder / "model.onnx"), "--input", str(folder / "frame.raw"), "--threads", "1"]
    words += ["--frame", f"{job.format}:{job.width}x{job.height}", "--std", "255"]
    call([tool, *words, "--output-dir", str(folder)])
    levels = 255 * np.abs(np.load(folder / "output_0.npy") - job.with_opencv(frame)).mean()
    ours, theirs = [], []
    for _ in range(TURNS):
        ours.append(
            json.loads(call([tool, "bench", *words, "--repeat", str(RUNS), "--json"]))["min_ms"]
        )
        theirs += timeit.repeat(lambda: job.with_opencv(frame), number=1, repeat=RUNS)
    return Result(job, min(ours), min(theirs) * 1e3, float(levels))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    machine.add_arguments(parser, timed=False)


def main(args: argparse.Namespace) -> int:
    tool = str(machine.nncore_build(args) / "bin" / "nncore-run")
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(tool, job, Path(folder)) for job in JOBS]
    text = f"{machine.describe_cpu()}; OpenCV {cv2.__version__}.\n\n"
    text += tables.markdown(COLUMNS, results)
    print(text)
    tables.save(args.output_dir, {"frames.md": text})
    return int(any(result.levels > 1 for result in results))
