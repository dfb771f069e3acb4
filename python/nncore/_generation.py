"""Generating tokens with a language or speech model."""

from __future__ import annotations

import itertools
import operator
import os
from collections.abc import Iterable, Iterator

import numpy as np

from . import _native, errors
from ._lock import Lock
from ._model import Array, NodeArg
from ._runtime import Path, Settings, open_runtime


class Generator:
    """A folder that optimum or onnxruntime-genai exported, one sequence of tokens, and its cache.

    The `variant` "q4" reads model_q4.onnx.
    """

    def __init__(
        self,
        folder: Path,
        *,
        variant: str | None = None,
        settings: Settings | None = None,
        config: Path | None = None,
    ) -> None:
        runtime = open_runtime(settings, config)
        self._generator = _native.create_generator(runtime, os.fsencode(folder), variant)
        self._lock = Lock()

    def generate(
        self,
        prompt: Iterable[int] = (),
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int = 0,
        top_p: float = 0,
        seed: int = 0,
        ignore_end: bool = False,
    ) -> Iterator[int]:
        """Computes each token when it is asked for, up to and including an end token.

        The prompt joins the sequence with the first. Tokens are the likeliest, unless there is a
        `temperature`; `top_k` or `top_p` alone means one of 1.
        """
        for name, value in ("max_tokens", max_tokens or 0), ("top_k", top_k), ("seed", seed):
            if not 0 <= value < 2**64:
                raise errors.InvalidArgument(f"{name} must be from 0 to 2**64 - 1, not {value}")
        given = [operator.index(token) for token in prompt]
        if wrong := [token for token in given if not 0 <= token < 2**31]:
            raise errors.InvalidArgument(f"the prompt has token {wrong[0]}, which no model has")
        if temperature is None:
            temperature = 1 if top_k or top_p else 0

        def tokens(unread: Array) -> Iterator[int]:
            for _ in itertools.count() if max_tokens is None else range(max_tokens):
                with self._lock():
                    token, is_end = _native.next_token(
                        self._generator, unread, temperature, top_k, top_p, seed
                    )
                yield token
                if is_end and not ignore_end:
                    return
                unread = unread[:0]

        return tokens(np.array(given, np.int32))

    def encode(self, features: object) -> None:
        """Runs an encoder-decoder's encoder, and starts a new sequence."""
        with self._lock():
            declared = _native.encoder_input(self._generator)
            if not declared:
                raise errors.RuntimeException("the model has no encoder")
            _native.encode(self._generator, NodeArg((*declared, None, [], 0), {})._dense(features))

    def reset(self) -> None:
        """Empties the sequence. What was encoded stays."""
        with self._lock():
            _native.reset_generator(self._generator)

    @property
    def tokens(self) -> list[int]:
        """The whole sequence, prompts included."""
        with self._lock():
            return list(map(int, _native.tokens(self._generator)))

    @property
    def logits(self) -> Array:
        """The scores from which the last token was chosen; empty if there are none."""
        with self._lock():
            return _native.logits(self._generator)
