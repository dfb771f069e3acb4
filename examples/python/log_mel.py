"""Whisper's input: the log-mel spectrogram of a WAV file.

As a program, it saves the first 30 seconds' for `nncore-run generate --encoder-input`.
"""

import argparse
import json
import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def read_wav(path: Path, rate: int) -> Floats:
    """Integer PCM of any width, as one channel from -1 to 1 at this rate."""
    try:
        with wave.open(str(path)) as file:
            channels, width, file_rate = file.getparams()[:3]
            data = file.readframes(file.getnframes())
    except (OSError, EOFError, wave.Error) as error:
        raise SystemExit(f"{path}: not a readable WAV file of integer PCM: {error}") from error
    whole = len(data) - len(data) % (channels * width)
    digits = np.frombuffer(data[:whole], np.uint8).reshape(-1, channels, width).copy()
    if width > 1:
        digits[..., -1] ^= 0x80  # 8-bit samples are unsigned, and now so are the others
    samples = (digits @ 256.0 ** np.arange(1 - width, 1) / 128 - 1).mean(axis=1)
    count = round(len(samples) * rate / file_rate)
    if count == 0:
        raise SystemExit(f"{path}: it holds no sound")
    return np.asarray(np.fft.irfft(np.fft.rfft(samples), count) * (count / len(samples)))


def mel_filters(count: int, window: int, rate: int) -> Floats:
    """Triangles of equal area, on Slaney's scale: linear up to 1 kHz (15), then logarithmic."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(rate / 2000) / step, count + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))[:, None]
    hertz = np.fft.rfftfreq(window, 1 / rate)
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    triangles = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))
    return np.asarray(triangles.clip(0) * 2 / (high - low))


def spectrograms(folder: Path, wav: Path) -> Iterator[NDArray[np.float32]]:
    """One for each 30 seconds, as the export's preprocessor_config.json describes it."""
    config = json.loads((folder / "preprocessor_config.json").read_text(encoding="utf-8-sig"))
    rate, window, length = config["sampling_rate"], config["n_fft"], config["n_samples"]
    samples = read_wav(wav, rate)
    filters = mel_filters(config["feature_size"], window, rate)
    for start in range(0, len(samples), length):
        part = samples[start : start + length]
        padded = np.pad(np.pad(part, (0, length - len(part))), window // 2, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(padded, window)[:: config["hop_length"]]
        power = np.abs(np.fft.rfft(frames[:-1] * np.hanning(window + 1)[:-1])) ** 2
        levels = np.log10((filters @ power.T).clip(1e-10))
        yield ((levels.clip(levels.max() - 8) + 4) / 4).astype(np.float32)[None]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an export of Whisper")
    parser.add_argument("wav", type=Path)
    parser.add_argument("npy", type=Path)
    args = parser.parse_args()
    np.save(args.npy, next(spectrograms(args.folder, args.wav)))
