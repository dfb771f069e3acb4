"""One trial of onnxruntime-genai or ONNX Runtime, as a program for their own environment.

It takes a function's name and its arguments as JSON, and prints what that returns, under the names
that `nncore-run generate` uses. Each trial is timed after one to warm up.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import onnxruntime_genai as genai

Figures = dict[str, Any]


def peak_rss_bytes() -> int:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def load(folder: str, threads: int) -> Any:
    config = genai.Config(folder)
    options = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    return genai.Model(config)


def begin(model: Any, length: int) -> Any:
    params = genai.GeneratorParams(model)
    params.set_search_options(do_sample=False, repetition_penalty=1.0, max_length=length + 1)
    return genai.Generator(model, params)


def next_logits(generator: Any, tokens: list[int]) -> Any:
    generator.append_tokens(np.array(tokens, np.int32))
    return generator.get_logits()[0, -1]


def decode(folder: str, threads: int, prompt: list[int], count: int) -> Figures:
    """Greedy, and past the end token, which genai's own loop can only stop at or suppress."""
    model = load(folder, threads)
    next_logits(begin(model, len(prompt) + count), prompt[:8])
    generator = begin(model, len(prompt) + count)
    start = time.perf_counter()
    tokens = [int(next_logits(generator, prompt).argmax())]
    first = time.perf_counter()
    while len(tokens) < count:
        tokens.append(int(next_logits(generator, tokens[-1:]).argmax()))
    return {
        "tokens": tokens,
        "prompt_tokens_per_s": len(prompt) / (first - start),
        "decode_tokens_per_s": (count - 1) / (time.perf_counter() - first),
        "peak_rss_bytes": peak_rss_bytes(),
    }


def logits(folder: str, prompt: list[int], tokens: list[int]) -> Figures:
    """ONNX Runtime's scores before each of `tokens`, with a cache that has room for them all."""
    decoder = json.loads(Path(folder, "genai_config.json").read_text())["model"]["decoder"]
    session = onnxruntime.InferenceSession(Path(folder, decoder["filename"]))
    inputs = [node.name for node in session.get_inputs()]
    outputs = [node.name.replace("present", "past_key_values") for node in session.get_outputs()]
    slots = max(len(prompt) + len(tokens), decoder.get("sliding_window", {}).get("window_size", 0))
    shape = (1, decoder["num_key_value_heads"], slots, decoder["head_size"])
    values: dict[str, Any] = {name: np.zeros(shape, np.float32) for name in inputs}
    rows, length = [], 0
    for step in [prompt, *([token] for token in tokens[:-1])]:
        values["input_ids"] = np.array([step], np.int64)
        values["position_ids"] = length + np.arange(len(step), dtype=np.int64)[None]
        length += len(step)
        values["attention_mask"] = np.ones((1, length), np.int64)
        results = session.run(None, {name: values[name] for name in inputs})
        values.update(zip(outputs, results, strict=True))
        rows.append(values["logits"][0, -1].tolist())
    return {"logits": rows}


def transcribe(folder: str, threads: int, features: str, prompt: list[int]) -> Figures:
    """Greedy, with the cross-attention's keys and values computed once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # each has its own pool
    encoder, first, later = (
        onnxruntime.InferenceSession(f"{folder}/{name}_model.onnx", options)
        for name in ("encoder", "decoder", "decoder_with_past")
    )
    rules = json.loads(Path(folder, "generation_config.json").read_text())
    values = {"input_features": np.load(features).astype(np.float32)}
    names = {
        session: (
            [node.name for node in session.get_inputs()],
            [node.name.replace("present", "past_key_values") for node in session.get_outputs()],
        )
        for session in (encoder, first, later)
    }

    def run(session: Any) -> None:
        inputs, outputs = names[session]
        results = session.run(None, {name: values[name] for name in inputs})
        values.update(zip(outputs, results, strict=True))

    for _ in range(2):
        start = time.perf_counter()
        run(encoder)
        values["encoder_hidden_states"] = values["last_hidden_state"]
        encoded = time.perf_counter()
        tokens: list[int] = []
        while tokens[-1:] != [rules["eos_token_id"]]:
            values["input_ids"] = np.array([tokens[-1:] or prompt], np.int64)
            run(later if tokens else first)
            scores = values["logits"][0, -1]
            scores[rules["suppress_tokens"]] = -np.inf
            if not tokens:
                scores[rules["begin_suppress_tokens"]] = -np.inf
            tokens.append(int(scores.argmax()))
    return {
        "tokens": tokens,
        "encode_ms": (encoded - start) * 1e3,
        "generate_ms": (time.perf_counter() - encoded) * 1e3,
        "peak_rss_bytes": peak_rss_bytes(),
    }


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
