"""Compares the nodes of tests/core/ops/samples.txt with ONNX Runtime, on the reference backend.

Usage: against_runtime.py NNCORE_RUN [DRAWS]
"""

import os
import random
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from folders import check_folders, write_folder

SAMPLES = Path(__file__).resolve().parents[2] / "core" / "ops" / "samples.txt"
TYPES = {"F": "f4", "D": "f8", "H": "f2", "I": "i4", "L": "i8", "U": "u1", "S": "i1", "B": "?"}
OPSET = 24
# Their results are random, or sequences.
LEFT_OUT = ("Random", "Bernoulli", "Multinomial", "Sequence", "SplitToSequence")


def samples() -> Iterator[tuple[str, list[str]]]:
    for line in SAMPLES.read_text().splitlines():
        if line[:1].isalpha():
            heads, *words = line.split()
            yield from ((op, words) for op in heads.split(",") if not op.startswith(LEFT_OUT))


def is_attribute(word: str) -> bool:
    return word[0] not in (*TYPES, "-")


def draw(word: str, chance: random.Random) -> str:
    name = word[: word.index("=") + 1] if is_attribute(word) else ""
    return name + chance.choice(word[len(name) :].split("|"))


def tensor_of(word: str, chance: random.Random) -> Any:
    head, _, listed = word.partition("=")
    dtype = np.dtype(TYPES[head[0]])
    shape = [int(size) for size in head[2:].split(",") if size] if ":" in head else [-1]
    if listed:
        return np.array([float(value) for value in listed.split(",")]).astype(dtype).reshape(shape)
    numbers = np.random.default_rng(chance.getrandbits(32))
    if dtype.kind == "f":
        return np.asarray(numbers.uniform(-1, 1, shape), dtype)
    return np.asarray(numbers.integers(0, 256 if head[0] == "U" else 2, shape), dtype)


def attribute_of(name: str, text: str) -> Any:
    if name == "equation":
        return text
    kind = str if text[0].isalpha() else float if "." in text else int
    values = [kind(item) for item in text.split(",")]
    is_list = name.endswith(("axes", "starts", "ends", "strides", "_shape", "_params"))
    return values if is_list or len(values) > 1 else values[0]


def clear_unused_slots(feeds: dict[str, Any], constants: list[Any]) -> None:
    """Past a sequence's end, ONNX Runtime zeroes a cache that it copies and keeps one in place."""
    lasts = next(onnx.numpy_helper.to_array(c) for c in constants if c.name == "x5")
    for cache in feeds["x3"], feeds["x4"]:
        for entry, last in enumerate(lasts):
            cache[entry, :, last + 1 :] = 0


def model_of(head: str, words: list[str], chance: random.Random) -> tuple[Any, dict[str, Any]]:
    """Gives the model, and the values of its inputs."""
    parts = re.fullmatch(r"(?:(.*)\.)?(\w+)(?:@(\d+))?(?:>(\d+))?", head)
    assert parts
    domain, op, opset, output_count = parts.groups()
    names, feeds, constants = [], {}, []
    attributes: dict[str, Any] = {}
    for index, word in enumerate(words):
        name, _, text = word.partition("=")
        if is_attribute(word):
            attributes |= {name: attribute_of(name, text)} if text else {}
            continue
        names.append("" if word == "-" else f"x{index}")
        if text:
            constants.append(onnx.numpy_helper.from_array(tensor_of(word, chance), names[-1]))
        elif word != "-":
            feeds[names[-1]] = tensor_of(word, chance)
    if op == "GroupQueryAttention":
        clear_unused_slots(feeds, constants)
    while names and not names[-1]:
        names.pop()
    make = onnx.helper
    outputs = [f"y{index}" for index in range(int(output_count or 1))]
    graph = make.make_graph(
        [make.make_node(op, names, outputs, domain=domain, **attributes)],
        op,
        [
            make.make_tensor_value_info(name, make.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [make.make_empty_tensor_value_info(name) for name in outputs],
        constants,
    )
    opsets = [make.make_opsetid("", int(opset or OPSET)), make.make_opsetid("com.microsoft", 1)]
    opsets.append(make.make_opsetid("ai.onnx.ml", 1))
    return make.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def expected_outputs(model: Any, feeds: dict[str, Any]) -> Any:
    """None if ONNX Runtime does not run the model."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    except Exception:  # its exceptions have no common base
        return None


def main() -> int:
    draws = int(sys.argv[2]) if len(sys.argv) > 2 else 20
    onnxruntime.set_default_logger_severity(3)
    chance = random.Random(1)
    nodes: dict[str, str] = {}
    not_run: set[str] = set()
    with tempfile.TemporaryDirectory() as scratch:
        for head, words in samples():
            drawn = {" ".join(draw(word, chance) for word in words) for _ in range(draws)}
            for text in sorted(drawn):
                model, feeds = model_of(head, text.split(), chance)
                outputs = expected_outputs(model, feeds)
                if outputs is None:
                    not_run.add(head)
                    continue
                name = str(len(nodes))
                nodes[name] = f"{head} {text}"
                write_folder(Path(scratch, name), model, [([*feeds.values()], outputs)], 1e-3, 1e-5)
        verdicts = check_folders(Path(sys.argv[1]), Path(scratch), "reference")
    wrong = [f"{nodes[name]}: {why}" for name, (said, why) in verdicts.items() if said != "PASS"]
    print(*wrong, f"{len(nodes) - len(wrong)} of {len(nodes)} nodes agree.", sep="\n")
    print("ONNX Runtime does not run some or all of:", *sorted(not_run))
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
