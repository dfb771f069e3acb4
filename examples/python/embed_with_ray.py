"""Embeds each .txt file below a folder with Ray Data, and writes the vectors as Parquet.

    pip install "ray[data]" tokenizers
    python embed_with_ray.py MODEL_FOLDER TEXT_FOLDER OUTPUT_FOLDER

MODEL_FOLDER holds tokenizer.json and a sentence model such as MiniLM, as model.onnx or
onnx/model.onnx. RAY_ADDRESS names the cluster, whose nodes must all see the text and output
folders. Without it, the work is done on this machine.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import ray
from tokenizers import Tokenizer

import nncore

MOST_TOKENS = 256


class Embedder:
    """Ray makes one in each worker, and pickles the session to get it there."""

    def __init__(self, session: nncore.InferenceSession, tokenizer: Tokenizer) -> None:
        self.session = session
        self.tokenizer = tokenizer

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        encoded = self.tokenizer.encode_batch([text.decode("utf-8-sig") for text in batch["bytes"]])
        known = {
            "input_ids": np.array([text.ids for text in encoded], np.int64),
            "attention_mask": np.array([text.attention_mask for text in encoded], np.int64),
            "token_type_ids": np.array([text.type_ids for text in encoded], np.int64),
        }
        states = self.session.run(None, {a.name: known[a.name] for a in self.session.get_inputs()})[
            0
        ]
        sums = (states * known["attention_mask"][:, :, None]).sum(axis=1)
        vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)
        return {"path": batch["path"], "embedding": vectors.tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "model", "texts", "output":
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--workers", type=int, help="at most this many, of one core each")
    given = parser.parse_args()

    model = given.model / "model.onnx"
    if not model.exists():
        model = given.model / "onnx/model.onnx"
    # A session made from bytes carries them, so the workers need no copy of the file.
    session = nncore.InferenceSession(model.read_bytes(), settings={"run.threads": 1})
    tokenizer = Tokenizer.from_file(str(given.model / "tokenizer.json"))
    tokenizer.enable_truncation(MOST_TOKENS)
    tokenizer.enable_padding()

    ray.init(include_dashboard=False)
    texts = ray.data.read_binary_files(
        str(given.texts), include_paths=True, file_extensions=["txt"]
    )
    texts.map_batches(
        Embedder,
        fn_constructor_args=(session, tokenizer),
        batch_size=32,
        num_cpus=1,
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=given.workers),
    ).write_parquet(str(given.output))


if __name__ == "__main__":
    main()
