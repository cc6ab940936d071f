"""A small corpus of synthetic voices and transcripts, made on the spot. It shows that the software runs, no more."""

import io
import wave
from dataclasses import replace
from pathlib import Path

import numpy as np

from rbafe.core.audio.synthetic import RATE, synthetic_voice
from rbafe.core.config.settings import DataSettings
from rbafe.core.corpora.manifest import read_manifest
from rbafe.core.data.recording import Corpus
from rbafe.core.utils.disk_cache import cache_folder
from rbafe.core.utils.files import atomic_write

LANGUAGE = "en"
SPEAKERS, TEST_SPEAKERS, CLIPS = 48, 16, 2
TOP_SCORE = 24
SUBJECTS = ["the boy", "the girl", "the mother", "the dog"]
ACTIONS = ["takes", "holds", "drops", "washes"]
OBJECTS = ["a plate", "the jar", "a cookie", "the stool"]


def load_demo(settings: DataSettings) -> Corpus:
    """The higher a speaker's made-up score, the flatter, rougher and slower the voice, and the vaguer the words."""
    folder, random = cache_folder("synthetic-demo"), np.random.default_rng(0)
    rows = ["path,speaker,label,score,sex,age,split,transcript"]
    for number in range(SPEAKERS):
        speaker, label, sex = f"synthetic{number:02}", number % 2, "fm"[number // 2 % 2]
        severity = random.uniform(0.6, 1.0) if label else random.uniform(0.0, 0.4)
        pitch = (200 if sex == "f" else 115) * random.uniform(0.85, 1.15)
        person = f"{speaker},{label},{round(severity * TOP_SCORE)},{sex},{random.integers(20, 80)}"
        for clip in range(CLIPS):
            name = f"{speaker}_{clip}"
            _keep(folder / f"{name}.wav", _wav(synthetic_voice(random, pitch, severity, random.uniform(3, 4))))
            _keep(folder / f"{name}.txt", _words(random, severity).encode())
            rows.append(f"{name}.wav,{person},{'test' if number < TEST_SPEAKERS else 'train'},{name}.txt")
    _keep(folder / "manifest.csv", "\n".join([*rows, ""]).encode())
    corpus = read_manifest(folder / "manifest.csv", settings)
    return replace(corpus, name="demo", synthetic=True, scale="synthetic", score_range=(0, TOP_SCORE))


def _words(random: np.random.Generator, severity: float) -> str:
    words = []
    for _ in range(4):
        for choices in (SUBJECTS, ACTIONS, OBJECTS):
            words += ["um"] * (random.random() < 0.6 * severity)
            words.append("the thing" if random.random() < 0.4 * severity else random.choice(choices))
    return " ".join(words)


def _wav(signal: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((signal * 32767).astype("<i2").tobytes())
    return buffer.getvalue()


def _keep(path: Path, data: bytes) -> None:
    if not path.exists() or path.read_bytes() != data:
        with atomic_write(path) as partial:
            partial.write_bytes(data)
