"""Chats with an exported language model: a line in, an answer out. Needs tokenizers and jinja2."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import nncore

Messages = list[dict[str, str]]


def refuse(message: str) -> NoReturn:
    raise SystemExit(message)


def read_template(folder: Path) -> Callable[[Messages], str]:
    """Gives the model's own way to write a conversation, up to the start of its answer."""
    config = json.loads((folder / "tokenizer_config.json").read_text(encoding="utf-8-sig"))
    file = folder / "chat_template.jinja"
    text = file.read_text(encoding="utf-8-sig") if file.exists() else config.get("chat_template")
    if not isinstance(text, str):
        refuse(f"{folder}: the model has no chat template")
    template = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    ).from_string(text)
    special = {
        key: value["content"] if isinstance(value, dict) else value
        for key, value in config.items()
        if key in ("bos_token", "eos_token") and value
    }
    return lambda messages: str(
        template.render(
            messages=messages, add_generation_prompt=True, raise_exception=refuse, **special
        )
    )


def chat(args: argparse.Namespace) -> None:
    generator = nncore.Generator(args.folder, variant=args.variant)
    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json"))
    render = read_template(args.folder)
    messages: Messages = []
    for line in filter(None, map(str.strip, sys.stdin)):
        messages.append({"role": "user", "content": line})
        prompt = tokenizer.encode(render(messages), add_special_tokens=False).ids
        # The cache serves as long as the conversation, written anew, starts with its tokens.
        if prompt[: len(generator.tokens)] != generator.tokens:
            generator.reset()
        stream = DecodeStream(skip_special_tokens=True)
        answer = ""
        for token in generator.generate(
            prompt[len(generator.tokens) :],
            max_tokens=args.max_tokens,
            temperature=args.temperature,
            top_p=args.top_p,
            seed=args.seed,
        ):
            piece = stream.step(tokenizer, token) or ""  # a token may be part of a character
            print(piece, end="", flush=True)
            answer += piece
        print()
        messages.append({"role": "assistant", "content": answer})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an export, with its tokenizer.json")
    parser.add_argument("--variant", help="such as q4, for model_q4.onnx")
    parser.add_argument("--max-tokens", type=int, default=512, help="of one answer")
    parser.add_argument("--temperature", type=float, default=0.2, help="0 is greedy")
    parser.add_argument("--top-p", type=float, default=0.9)
    parser.add_argument("--seed", type=int, default=0)
    try:
        chat(parser.parse_args())
    except (nncore.errors.Error, OSError) as error:
        refuse(str(error))
