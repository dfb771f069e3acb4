"""One trial of each program that generates tokens, in a new process."""

import functools
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nnbench.environment import tool_folder
from nnbench.tool import call

# Under the names of `nncore-run generate --json`.
Figures = dict[str, Any]


def genai_model(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / "genai_config.json").read_text())["model"])


def random_prompt(folder: Path, length: int) -> list[int]:
    """Has no padding token, which genai would mask."""
    model = genai_model(folder)
    allowed = np.setdiff1d(np.arange(model["vocab_size"]), [model["pad_token_id"]])
    return [int(token) for token in np.random.default_rng(length).choice(allowed, length)]


def nncore(command: Sequence[str], folder: Path, prompt: Sequence[int], *options: str) -> Figures:
    words = [*command, str(folder), "--prompt-tokens", ",".join(map(str, prompt)), *options]
    return dict(json.loads(call([*words, "--json"])))


@functools.cache
def peer_python() -> Path:
    return tool_folder("genai") / "bin" / "python"


def peer(function: str, **arguments: object) -> Figures:
    """Calls a function of generate_peers.py."""
    program = [str(peer_python()), "-m", "nnbench.generate_peers"]
    return dict(json.loads(call([*program, function, json.dumps(arguments, default=str)])))


def llama_cpp(bench: Path, gguf: Path, threads: int, prompt_length: int, count: int) -> Figures:
    """llama-bench warms up, makes its own tokens, and samples nothing."""

    def rate(*options: object) -> tuple[float, int]:
        with tempfile.NamedTemporaryFile("r") as report:
            meter = ["/usr/bin/time", "--format=%M", f"--output={report.name}"]
            words = [*meter, bench, "-m", gguf, "-t", threads, "-r", 1, "-o", "json", *options]
            results = json.loads(call([str(word) for word in [*words, "-fa", "0,1"]]))
            return max(result["avg_ts"] for result in results), int(report.read()) * 1024

    prompt, _ = rate("-p", prompt_length, "-n", 0)
    decode, peak = rate("-p", 0, "-n", count - 1, "-d", prompt_length)
    return {"prompt_tokens_per_s": prompt, "decode_tokens_per_s": decode, "peak_rss_bytes": peak}
