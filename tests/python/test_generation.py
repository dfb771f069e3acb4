"""Generation as an iterator."""

import json

import numpy as np
from models import Case, model

from nncore import Generator, errors

# The likeliest token is the sum of those in the cache, and of `offset`, modulo 17.
DECODER = """
    g (int64[b, s] input_ids, float[b, 1, p, 1] "past_key_values.0.key" {inputs})
        => (float[1, 1, 17] logits, float[b, 1, t, 1] "present.0.key")
    <int64[2] axes = {{1, 3}}, int64[3] row = {{1, 1, 17}}, float zero = {{0}}, float one = {{1}},
     float size = {{17}}> {{
        ids = Cast<to = 1>(input_ids)
        new = Unsqueeze(ids, axes)
        "present.0.key" = Concat<axis = 2>("past_key_values.0.key", new)
        keys = ReduceSum<keepdims = 0>("present.0.key")
        offset = ReduceSum<keepdims = 0>({offset})
        sum = Add(keys, offset)
        best = Mod<fmod = 1>(sum, size)
        all = Range(zero, size, one)
        off = Sub(all, best)
        far = Abs(off)
        near = Neg(far)
        logits = Reshape(near, row)
    }}"""


class Decoding(Case):
    def setUp(self) -> None:
        super().setUp()
        self.save("model.onnx", model(DECODER.format(inputs="", offset="zero")))
        self.save("config.json", json.dumps({"eos_token_id": 7, "max_position_embeddings": 40}))
        self.generator = Generator(self.folder)

    def test_it_stops_after_an_end_token_or_the_most_asked_for(self) -> None:
        self.assertEqual(list(self.generator.generate([1, 2])), [3, 6, 12, 7])
        self.generator.reset()
        tokens = self.generator.generate(np.array([1, 2]), max_tokens=6, ignore_end=True)
        self.assertEqual(list(tokens), [3, 6, 12, 7, 14, 11])

    def test_tokens_are_computed_when_asked_for_and_turns_add_up(self) -> None:
        self.assertEqual(next(self.generator.generate([1, 2])), 3)
        self.assertEqual((self.generator.tokens, self.generator.logits.argmax()), ([1, 2, 3], 3))
        self.assertEqual(list(self.generator.generate([4], max_tokens=2)), [10, 3])

    def test_a_seed_settles_the_draws(self) -> None:
        draws = []
        for seed in 1, 2, 1:
            self.generator.reset()
            tokens = self.generator.generate(
                [1], max_tokens=30, top_k=5, seed=seed, ignore_end=True
            )
            draws.append(list(tokens))
        self.assertTrue(draws[0] == draws[2] != draws[1])

    def test_faults_are_named(self) -> None:
        self.assertRaisesRegex(ValueError, "token 17", list, self.generator.generate([17]))
        self.assertRaisesRegex(ValueError, "token 4294967297", self.generator.generate, [2**32 + 1])
        self.assertRaisesRegex(errors.Error, "no encoder", self.generator.encode, [1.0])
        self.assertRaisesRegex(errors.Error, "absent", Generator, self.folder / "absent")
        endless = self.generator.generate([1], ignore_end=True)
        self.assertRaisesRegex(errors.Error, "the context is full", list, endless)


class Encoding(Case):
    def test_the_decoder_sees_what_was_encoded(self) -> None:
        encoder = """g (float[b, n, 1] features) => (float[b, n, 1] last_hidden_state)
            { last_hidden_state = Abs(features) }"""
        states = "encoder_hidden_states"
        decoder = DECODER.format(inputs=f", float[b, n, 1] {states}", offset=states)
        self.save("encoder_model.onnx", model(encoder))
        self.save("decoder_model_merged.onnx", model(decoder))
        self.save("config.json", json.dumps({"decoder_start_token_id": 1}))
        generator = Generator(self.folder)
        generator.encode([[[-2], [1]]])
        self.assertEqual(list(generator.generate(max_tokens=2)), [4, 8])
        with self.assertRaisesRegex(ValueError, "'features' must be float32"):
            generator.encode(np.zeros((1, 2, 1)))
