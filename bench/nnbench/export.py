"""Makes the benchmark models, as test-data folders with ONNX Runtime's outputs."""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import huggingface_hub
import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime import quantization

from nnbench import catalog, environment
from nnbench.folders import Array, Case, is_complete, write_case
from nnbench.runtimes.onnxruntime_peer import evaluate, open_session

RTOL = 1e-3
CALIBRATION_INPUTS = 4
QUANTIZED_STEPS = 8


def download(repository: str, file: str, destination: Path) -> None:
    shutil.copyfile(huggingface_hub.hf_hub_download(repository, file), destination)


def fetch_minilm(model: Path, tokens: int) -> list[Array]:
    download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", model)
    ids = np.random.default_rng(0).integers(2000, 30000, (1, tokens), dtype=np.int64)
    ids[0, 0], ids[0, -1] = 101, 102  # [CLS] and [SEP]
    return [ids, np.ones_like(ids), np.zeros_like(ids)]


def fetch_piper(model: Path) -> list[Array]:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    download("rhasspy/piper-voices", voice, model)
    ids = np.zeros((1, 41), dtype=np.int64)  # phonemes, with padding between them
    ids[0, ::2] = [1, *np.random.default_rng(0).integers(14, 39, 19), 2]
    scales = np.array([0, 1, 0], dtype=np.float32)  # noise, length, noise: no randomness
    return [ids, np.array([ids.size], dtype=np.int64), scales]


# Each writes the model and returns inputs for it.
FETCHERS: dict[str, Callable[[Path], list[Array]]] = {
    "minilm_16": lambda model: fetch_minilm(model, 16),
    "minilm_128": lambda model: fetch_minilm(model, 128),
    "piper_ljspeech": fetch_piper,
}


def export_network(model: Path) -> list[Array]:
    python = environment.tool_folder("torch") / "bin" / "python"
    name = model.parent.name.removesuffix(catalog.QUANTIZED_SUFFIX)
    subprocess.run([python, "-m", "nnbench.networks", name, model], check=True)
    shape = open_session(model, optimized=False).get_inputs()[0].shape
    return [np.random.default_rng(0).standard_normal(shape, dtype=np.float32)]


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, shape: tuple[int, ...]) -> None:
        random = np.random.default_rng(1)
        self.inputs = iter(random.standard_normal((CALIBRATION_INPUTS, *shape), dtype=np.float32))

    def get_next(self) -> dict[str, Array] | None:
        array = next(self.inputs, None)
        return None if array is None else {"input": array}


def quantize(model: Path, shape: tuple[int, ...]) -> float:
    """In place: QDQ, with a scale for each channel of weights. Returns the output's step."""
    quantization.quant_pre_process(model, model, skip_symbolic_shape=True)
    activations = quantization.QuantType.QUInt8
    quantization.quantize_static(
        model, model, Calibration(shape), per_channel=True, activation_type=activations
    )
    graph = onnx.load(model).graph
    scale = next(node for node in graph.node if "output" in node.output).input[1]
    return float(numpy_helper.to_array(next(x for x in graph.initializer if x.name == scale)))


def make_folder(folder: Path) -> None:
    """The tolerance is twice the gap between ONNX Runtime's own plain and tuned kernels, and at
    least 1e-4 of the largest output, or some steps of a quantized one."""
    folder.mkdir(parents=True, exist_ok=True)
    model = folder / "model.onnx"
    inputs = FETCHERS.get(folder.name, export_network)(model)
    is_quantized = folder.name.endswith(catalog.QUANTIZED_SUFFIX)
    step = quantize(model, inputs[0].shape) if is_quantized else 0
    plain = evaluate(open_session(model, optimized=False), inputs)
    tuned = evaluate(open_session(model, optimized=True), inputs)
    gap = max(float(np.abs(a - b).max()) for a, b in zip(plain, tuned, strict=True))
    largest = max(float(np.abs(output).max()) for output in plain)
    atol = float(f"{max(2 * gap, 1e-4 * largest, QUANTIZED_STEPS * step):.2g}")
    write_case(Case(folder.name, model, inputs, plain, RTOL, atol))
    print(f"{folder}: largest output {largest:.3g}, gap {gap:.2g}, atol {atol}", file=sys.stderr)


def chosen_groups(args: argparse.Namespace) -> dict[str, list[Path]]:
    """The folders of each set, and of single models as "chosen". Exports those that are absent."""
    chosen: dict[str, list[Path]] = {}
    for choice in dict.fromkeys(args.models):
        group = choice if choice in catalog.EXPORTED_SETS | catalog.PUBLISHED_SETS else "chosen"
        chosen.setdefault(group, []).extend(catalog.resolve(choice, args))
    for folders in chosen.values():
        for folder in folders:
            if is_complete(folder):
                continue
            if folder.name not in catalog.EXPORTED or folder.parent != args.models_dir.resolve():
                raise SystemExit(f"{folder}: not a test-data folder, for it has no data.json")
            make_folder(folder)
    return chosen


def add_arguments(parser: argparse.ArgumentParser) -> None:
    catalog.add_arguments(parser)


def main(args: argparse.Namespace) -> int:
    for folders in chosen_groups(args).values():
        print(*folders, sep="\n")
    return 0
