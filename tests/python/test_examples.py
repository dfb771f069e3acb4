"""The examples that chat and transcribe, on models whose tokens are sums."""

import json
import wave

import numpy as np
import test_generation
from models import ROOT, Case, model
from tokenizers import Tokenizer, models, pre_tokenizers

EXAMPLES = ROOT / "examples" / "python"


class Examples(Case):
    def setUp(self) -> None:
        super().setUp()
        tokenizer = Tokenizer(models.WordLevel({f"w{i}": i for i in range(17)}, "w0"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        self.save("tokenizer.json", tokenizer.to_str())

    def test_a_chat_remembers_whether_or_not_the_cache_can_be_kept(self) -> None:
        decoder = test_generation.DECODER.format(inputs="", offset="zero")
        self.save("model.onnx", model(decoder))
        self.save("config.json", "{}")
        command = EXAMPLES / "chat.py", ".", "--max-tokens=2", "--temperature=0"
        # The second template ends the conversation with a word that it later leaves out.
        for ending, answers in ("", "w3 w6\nw16 w15\n"), ("w1", "w4 w8\nw3 w6\n"):
            template = "{{ bos_token }} {% for m in messages %}{{ m.content }} {% endfor %}"
            config = {"bos_token": {"content": "w1"}, "chat_template": template + ending}
            self.save("tokenizer_config.json", json.dumps(config))
            self.assertEqual(self.python(*command, typed="w2\n\nw4\r\n"), answers)

    def save_tone(self, hertz: int, rate: int, width: int, channels: int) -> None:
        """A second and a half of it."""
        tone = np.sin(np.arange(rate * 3 // 2) * 2 * np.pi * hertz / rate).repeat(channels)
        samples = (tone * 2**30).astype("<i4").view(np.uint8).reshape(-1, 4)[:, -width:]
        with wave.open(str(self.folder / "tone.wav"), "wb") as file:
            file.setparams((channels, width, rate, 0, "NONE", ""))
            file.writeframes((samples ^ 0x80 if width == 1 else samples).tobytes())

    def test_a_tone_is_heard_in_its_band_in_any_kind_of_wav(self) -> None:
        encoder = """g (float[1, 12, 100] features) => (float[1, 1, 1] last_hidden_state)
            <int64[1] time = {2}> {
                loudness = ReduceSum(features, time)
                band = ArgMax<axis = 1>(loudness)
                last_hidden_state = Cast<to = 1>(band)
            }"""
        states = "encoder_hidden_states"
        decoder = test_generation.DECODER.format(inputs=f", float[1, 1, 1] {states}", offset=states)
        self.save("encoder_model.onnx", model(encoder))
        self.save("decoder_model_merged.onnx", model(decoder))
        ends = list(range(17))
        self.save("config.json", json.dumps({"decoder_start_token_id": 0, "eos_token_id": ends}))
        sizes = {"sampling_rate": 16000, "n_samples": 16000, "n_fft": 400, "hop_length": 160}
        self.save("preprocessor_config.json", json.dumps(sizes | {"feature_size": 12}))
        command = EXAMPLES / "transcribe.py", ".", "tone.wav"
        # 8 kHz is 45.2 mels, so band n is centred on 3.48 (n + 1): 696 Hz for 2, 3,071 Hz for 8.
        for hertz, layout, band in (
            (696, (16000, 2, 1), 2),
            (696, (8000, 1, 1), 2),
            (3071, (44100, 3, 2), 8),
        ):
            self.save_tone(hertz, *layout)
            self.assertEqual(self.python(*command), f"w{band}\n" * 2)
        self.assertIn("no language 'xx'", self.python(*command, "--language=xx", status=1))
        self.save("tone.wav", "ID3")
        self.assertIn("not a readable WAV", self.python(*command, status=1))
