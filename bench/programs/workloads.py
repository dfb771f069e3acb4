"""Published programs that use ONNX Runtime, called as their manuals show.

usage: python workloads.py NAME FOLDER RESULT.npz

FOLDER holds what compare.py prepared. Nothing here knows of nncore.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Answers = dict[str, Any]

SENTENCES = [
    "The night train leaves platform nine at a quarter to six.",
    "Bring a coat.",
    "After the storm, the harbour master counted forty boats and found that two were missing.",
    "Is the bakery on the corner open on Sundays?",
    "Three spoons of flour, an egg and a little salt make enough for one person.",
    "She repaired the clock, but it still runs four minutes slow.",
]


def rapidocr(folder: Path) -> Answers:
    from rapidocr import RapidOCR

    reader = RapidOCR()
    pages = [reader(path) for path in sorted(folder.glob("page*.png"))]
    return {
        "texts": [text for page in pages for text in page.txts],
        "scores": [score for page in pages for score in page.scores],
    }


def silero_vad(folder: Path) -> Answers:
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    audio = torch.from_numpy(np.load(folder / "speech.npy"))
    spans = get_speech_timestamps(audio, load_silero_vad(onnx=True))
    return {"spans": [[span["start"], span["end"]] for span in spans]}


def fastembed(folder: Path) -> Answers:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384)
    model = TextEmbedding(name, specific_model_path=str(folder / "minilm"), local_files_only=True)
    texts = [" ".join((SENTENCES * 2)[i % 6 :][: 1 + i % 5]) for i in range(128)]
    queries = [next(iter(model.query_embed(sentence))) for sentence in SENTENCES]
    return {"documents": list(model.embed(texts, batch_size=16)), "queries": queries}


def piper(folder: Path) -> Answers:
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(folder / "voice.onnx")
    without_noise = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    chunks = voice.synthesize(" ".join(SENTENCES), without_noise)
    return {"samples": np.concatenate([chunk.audio_float_array for chunk in chunks])}


def one_node(folder: Path) -> Answers:
    """Not a program, but the cost of a call: the best of many batches of them."""
    import onnxruntime

    session = onnxruntime.InferenceSession(folder / "relu.onnx")
    feed = {"x": np.array([[-1, 2, -3, 4]], np.float32)}
    batches = []
    for _ in range(200):
        start = time.perf_counter()
        for _ in range(100):
            outputs = session.run(None, feed)
        batches.append((time.perf_counter() - start) / 100)
    return {"outputs": outputs, "seconds": min(batches)}


WORKLOADS: dict[str, Callable[[Path], Answers]] = {
    function.__name__: function for function in (one_node, rapidocr, silero_vad, fastembed, piper)
}

if __name__ == "__main__":
    answers = WORKLOADS[sys.argv[1]](Path(sys.argv[2]))
    answers["loaded"] = "onnxruntime_pybind11_state" in Path("/proc/self/maps").read_text()
    np.savez(sys.argv[3], **answers)
