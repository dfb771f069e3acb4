"""Times language models beside genai and llama.cpp, and Whisper beside ONNX Runtime."""

import argparse
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from nnbench import generators, machine, tables
from nnbench.generators import Figures
from nnbench.tables import Column

MIB = 1 << 20
NNCORE, GENAI, LLAMA, ORT = "nncore", "genai", "llama.cpp", "ONNX Runtime"
PROMPT, DECODE = "prompt_tokens_per_s", "decode_tokens_per_s"
MEMORY, READ = "memory", "bytes_per_s"  # the bandwidth takes its turns like a runtime


@dataclass(frozen=True)
class Result:
    name: str
    trials: Mapping[str, list[Figures]]
    weight_bytes: int = 0
    cache_bytes: int = 0  # at the end
    step_bytes: float = 0  # that one token reads, in the mean

    def best(self, runtime: str, key: str) -> float | None:
        values = [trial[key] for trial in self.trials.get(runtime, [])]
        return (max if key.endswith("_per_s") else min)(values, default=None)

    def total_ms(self, runtime: str) -> float:
        return float(min(t["encode_ms"] + t["generate_ms"] for t in self.trials[runtime]))

    def lead(self, key: str, *peers: str) -> float | None:
        fastest = max(self.best(peer, key) or 0 for peer in peers)
        return ratio(self.best(NNCORE, key), fastest)

    def agrees(self, peer: str) -> bool:
        wanted = self.trials[peer][0]["tokens"]
        return all(trial["tokens"] == wanted for trial in self.trials[NNCORE])

    def peak_mib(self, runtime: str) -> float | None:
        return ratio(self.best(runtime, "peak_rss_bytes"), MIB)


def ratio(a: float | None, b: float | None) -> float | None:
    return a / b if a and b else None


def rates(key: str) -> list[Column[Result]]:
    runtimes = (NNCORE, GENAI, LLAMA)
    return [Column(name, partial(Result.best, runtime=name, key=key)) for name in runtimes]


def bandwidth_share(result: Result) -> str | None:
    limit = ratio(result.best(MEMORY, READ), result.step_bytes)
    share = ratio(result.best(NNCORE, DECODE), limit)
    return f"{share:.0%}" if share else None


def beyond_mib(result: Result) -> float:
    return (result.peak_mib(NNCORE) or 0) - (result.weight_bytes + result.cache_bytes) / MIB


LANGUAGE_TABLES: dict[str, list[Column[Result]]] = {
    "Decoding, tokens/s": [
        *rates(DECODE),
        Column("vs best", lambda r: r.lead(DECODE, GENAI, LLAMA), is_ratio=True),
        Column("Memory, GB/s", lambda r: ratio(r.best(MEMORY, READ), 1e9)),
        Column("Of bandwidth", bandwidth_share),
        Column("Same tokens", lambda r: "yes" if r.agrees(GENAI) else "no"),
    ],
    "Prompt, tokens/s": [
        *rates(PROMPT),
        Column("vs genai", lambda r: r.lead(PROMPT, GENAI), is_ratio=True),
        Column("vs llama.cpp", lambda r: r.lead(PROMPT, LLAMA), is_ratio=True),
    ],
    "Peak resident, MiB": [
        *(Column(name, partial(Result.peak_mib, runtime=name)) for name in (NNCORE, GENAI, LLAMA)),
        Column("nncore, past files and cache", beyond_mib),
    ],
}
SPEECH_TABLES: dict[str, list[Column[Result]]] = {
    "Transcribing, ms": [
        Column(NNCORE, lambda r: r.total_ms(NNCORE)),
        Column("Its encoder", lambda r: r.best(NNCORE, "encode_ms")),
        Column(ORT, lambda r: r.total_ms(ORT)),
        Column("Its encoder", lambda r: r.best(ORT, "encode_ms")),
        Column("vs it", lambda r: r.total_ms(ORT) / r.total_ms(NNCORE), is_ratio=True),
        Column("Same tokens", lambda r: "yes" if r.agrees(ORT) else "no"),
    ]
}


def take_turns(runs: Mapping[str, Callable[[], Figures]], rounds: int) -> dict[str, list[Figures]]:
    trials: dict[str, list[Figures]] = {name: [] for name in runs}
    for _ in range(rounds):
        for name, run in runs.items():
            trials[name].append(run())
    return trials


@dataclass(frozen=True)
class Contest:
    """The runtimes on one number of threads."""

    args: argparse.Namespace
    command: list[str]
    threads: int

    def language(self, kind: str, length: int) -> Result:
        args, threads = self.args, self.threads
        folder: Path = getattr(args, kind)
        prompt = generators.random_prompt(folder, length)
        options = ["--max-tokens", str(args.tokens), "--ignore-end"]
        runs: dict[str, Callable[[], Figures]] = {
            NNCORE: partial(generators.nncore, self.command, folder, prompt, *options),
            GENAI: lambda: generators.peer(
                "decode", folder=folder, threads=threads, prompt=prompt, count=args.tokens
            ),
        }
        if kind == "int4" and args.gguf:
            runs[LLAMA] = lambda: generators.llama_cpp(
                args.llama_bench, args.gguf, threads, length, args.tokens
            )
        # Float weights may be held narrower than their files, so those tell no limit.
        if kind == "int4":
            runs[MEMORY] = lambda: {READ: machine.read_bandwidth(threads)}
        decoder = generators.genai_model(folder)["decoder"]
        sizes = ("num_hidden_layers", "num_key_value_heads", "head_size")
        slot_bytes = 2 * 4 * math.prod(decoder[size] for size in sizes)  # float32 keys and values
        weight_bytes = sum(file.stat().st_size for file in folder.glob(decoder["filename"] + "*"))
        return Result(
            f"{kind}, prompt {length}, threads {threads}",
            take_turns(runs, args.rounds),
            weight_bytes,
            slot_bytes * (length + args.tokens),
            weight_bytes + slot_bytes * (length + args.tokens / 2),
        )

    def speech(self) -> Result:
        folder, features = self.args.whisper
        rules = json.loads((folder / "generation_config.json").read_text())
        prompt = [rules["decoder_start_token_id"], rules["no_timestamps_token_id"]]
        if "lang_to_id" in rules:
            prompt[1:1] = [rules["lang_to_id"]["<|en|>"], rules["task_to_id"]["transcribe"]]
        options = ["--encoder-input", str(features)]
        runs: dict[str, Callable[[], Figures]] = {
            NNCORE: partial(generators.nncore, self.command, folder, prompt, *options),
            ORT: lambda: generators.peer(
                "transcribe", folder=folder, threads=self.threads, features=features, prompt=prompt
            ),
        }
        return Result(f"{folder.name}, threads {self.threads}", take_turns(runs, self.args.rounds))


def report(layout: Mapping[str, list[Column[Result]]], results: list[Result]) -> list[str]:
    return [
        tables.markdown([Column(title, lambda r: r.name), *columns], results)
        for title, columns in layout.items()
        if results
    ]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--int4", type=Path, metavar="DIR", help="an int4 export from genai's builder")
    add("--fp32", type=Path, metavar="DIR", help="an fp32 export from genai's builder")
    add("--gguf", type=Path, metavar="FILE", help="the int4 model for llama.cpp, as Q4_0")
    add("--llama-bench", default="llama-bench", metavar="FILE", help="of a native llama.cpp")
    add("--whisper", type=Path, nargs=2, metavar=("DIR", "NPY"), help="an export, a spectrogram")
    add("--threads", type=int, nargs="+", default=[1, 2], metavar="N", help="(default: 1 2)")
    add(
        "--prompts", type=int, nargs="+", default=[64, 1000], metavar="N", help="(default: 64 1000)"
    )
    add("--tokens", type=int, default=64, metavar="N", help="how many to generate (default: 64)")
    add("--rounds", type=int, default=3, metavar="N", help="trials of each runtime (default: 3)")
    machine.add_arguments(parser, timed=False)


def main(args: argparse.Namespace) -> int:
    kinds = [kind for kind in ("int4", "fp32") if getattr(args, kind)]
    if not kinds and not args.whisper:
        raise SystemExit("give --int4, --fp32 or --whisper")
    if args.tokens < 2 or args.rounds < 1:
        raise SystemExit("a rate needs at least two tokens and one round")
    command = [str(machine.nncore_build(args) / "bin" / "nncore-run"), "generate"]
    command += [f"--set={setting}" for setting in args.settings]
    contests = [Contest(args, [*command, f"--threads={n}"], n) for n in args.threads]
    language = [c.language(kind, n) for kind in kinds for c in contests for n in args.prompts]
    speech = [contest.speech() for contest in contests if args.whisper]
    setup = machine.describe_setup([], args.settings) + "\n"
    text = "\n".join([setup, *report(LANGUAGE_TABLES, language), *report(SPEECH_TABLES, speech)])
    print(text)
    everything = json.dumps([asdict(result) for result in language + speech])
    tables.save(args.output_dir, {"generate.md": text, "generate.json": everything + "\n"})
    # Quantized activations round differently in each runtime, so int4 tokens may part ways.
    exact = [r.agrees(GENAI) for r in language if r.name.startswith("fp32")]
    return 0 if all(exact) and all(result.agrees(ORT) for result in speech) else 1
