"""Times published programs from start to exit with ONNX Runtime and with nncore in its place.

It needs nncore and the packages of requirements.txt, and downloads two models from Hugging Face.
It fails if a program does, or if the answers differ.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx.parser
import workloads
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw, ImageFont

VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_FILES = "config", "special_tokens_map", "tokenizer", "tokenizer_config"
WAYS = {"ONNX Runtime": [], "nncore": ["-m", "nncore.as_onnxruntime"]}
TOLERANCE = 1e-3


class Outcome(NamedTuple):
    seconds: float
    cpu_seconds: float
    answers: dict[str, Any]


def run(name: str, way: str, folder: Path) -> Outcome:
    result = folder / "result.npz"
    command = [sys.executable, *WAYS[way], workloads.__file__, name, str(folder), str(result)]
    cpu_before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"with {way}: {done.stderr.strip().splitlines()[-1:]}")
    answers = dict(np.load(result))
    if answers.pop("loaded") != (way == "ONNX Runtime"):
        raise RuntimeError(f"with {way}, the other runtime was used")
    cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_before
    return Outcome(float(answers.pop("seconds", seconds)), cpu_seconds, answers)


def prepare(folder: Path) -> None:
    relu = '<ir_version: 9, opset_import: ["" : 20]> g (float[1, 4] x) => (float[1, 4] y)'
    onnx.save(onnx.parser.parse_model(relu + "{ y = Relu(x) }"), folder / "relu.onnx")
    for ending in "", ".json":
        (folder / f"voice.onnx{ending}").symlink_to(hf_hub_download(VOICE[0], VOICE[1] + ending))
    (folder / "minilm/onnx").mkdir(parents=True)
    for file in "onnx/model.onnx", *(f"{stem}.json" for stem in MINILM_FILES):
        (folder / "minilm" / file).symlink_to(hf_hub_download(MINILM, file))
    for number, size in enumerate((20, 26)):
        page = Image.new("RGB", (45 * size, 14 * size), "white")
        text, font = "\n".join(workloads.SENTENCES), ImageFont.load_default(size)
        ImageDraw.Draw(page).text((size, size), text, "black", font, spacing=size)
        page.save(folder / f"page{number}.png")


def prepare_speech(folder: Path) -> None:
    """The voice's 22,050 samples a second as 16,000, five times over with silence between."""
    speech = run("piper", "ONNX Runtime", folder).answers["samples"]
    resampled = np.interp(np.arange(0, len(speech), 22050 / 16000), range(len(speech)), speech)
    np.save(folder / "speech.npy", np.tile(np.pad(resampled, 16000), 5).astype(np.float32))


def largest_difference(theirs: dict[str, Any], ours: dict[str, Any]) -> float:
    largest = 0.0
    for key, expected in theirs.items():
        comparable = expected.size > 0 and expected.shape == ours[key].shape
        if comparable and expected.dtype.kind == "f":
            largest = float(np.maximum(largest, abs(expected - ours[key]).max()))
        elif not comparable or not np.array_equal(expected, ours[key]):
            raise RuntimeError(f"the {key} differ, or there are none")
    if not largest <= TOLERANCE:
        raise RuntimeError(f"the answers differ by {largest:.2g}")
    return largest


def compare(name: str, folder: Path, repeat: int) -> str:
    rounds = [[run(name, way, folder) for way in WAYS] for _ in range(repeat)]
    difference = largest_difference(*(outcome.answers for outcome in rounds[0]))
    cells = []
    for outcomes in zip(*rounds, strict=True):
        seconds, cpu = min(o.seconds for o in outcomes), min(o.cpu_seconds for o in outcomes)
        per_call = name == "one_node"
        cells.append(f"{seconds * 1e6:.1f} µs" if per_call else f"{seconds:.2f} s ({cpu:.2f} s)")
    return f"{' | '.join(cells)} | {difference:.1g}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(workloads.WORKLOADS)}")
    parser.add_argument("--repeat", type=int, default=3, help="the best of this many is shown")
    given = parser.parse_args()
    names = given.names or list(workloads.WORKLOADS)
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    status = 0
    with tempfile.TemporaryDirectory() as path:
        prepare(Path(path))
        if "silero_vad" in names:
            prepare_speech(Path(path))
        print("| Program | ONNX Runtime (CPU time) | nncore (CPU time) | Largest difference |")
        print("|---|--:|--:|--:|")
        for name in names:
            try:
                print(f"| {name} | {compare(name, Path(path), given.repeat)} |", flush=True)
            except RuntimeError as error:
                print(f"| {name} | failed: {error} | | |", flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
