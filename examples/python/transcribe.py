"""Transcribes a WAV file with Whisper, a line for each 30 seconds. Needs tokenizers."""

import argparse
from pathlib import Path

from log_mel import spectrograms
from tokenizers import Tokenizer

import nncore


def transcribe(folder: Path, wav: Path, language: str | None) -> None:
    generator = nncore.Generator(folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # The generator adds the rest of Whisper's start sequence.
    start = ["<|startoftranscript|>", f"<|{language}|>"] if language else []
    prompt = [tokenizer.token_to_id(name) for name in start]
    if None in prompt:
        raise SystemExit(f"the model has no language '{language}'")
    for features in spectrograms(folder, wav):
        generator.encode(features)
        tokens = list(generator.generate(prompt, max_tokens=224))  # Whisper's own limit
        print(tokenizer.decode(tokens).strip(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="optimum's export, with its tokenizer.json")
    parser.add_argument("wav", type=Path)
    parser.add_argument("--language", help="such as en (default: detected)")
    args = parser.parse_args()
    try:
        transcribe(args.folder, args.wav, args.language)
    except (nncore.errors.Error, OSError) as error:
        raise SystemExit(str(error)) from error
