import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from rbafe.core.audio.reading import load_audio
from rbafe.core.data.recording import Source
from rbafe.core.text.asr import Transcriber, is_invented, with_pauses
from rbafe.core.utils.errors import AudioError, InputError


def word(text, start, end):
    return SimpleNamespace(word=text, start=start, end=end)


def segment(*words, no_speech_prob=0.01, avg_logprob=-0.2, temperature=0.0):
    return SimpleNamespace(words=words, no_speech_prob=no_speech_prob, avg_logprob=avg_logprob, temperature=temperature)


@pytest.fixture
def calls(monkeypatch, tmp_path):
    """Stands in for faster-whisper, with an empty cache, and records what is asked of it."""
    made = []

    class WhisperModel:
        supported_languages = ("en", "it")

        def __init__(self, model, **options):
            made.append("load")
            if model == "absent":
                raise OSError

        def transcribe(self, signal, language, **options):
            made.append(language)
            bark = segment(word(" Ruh", 5, 6), no_speech_prob=0.6, avg_logprob=-0.9)
            return [segment(word(" a", 0, 1)), segment(word(" jar", 3, 4)), bark], None

    monkeypatch.setenv("RBAFE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(sys.modules, "faster_whisper", SimpleNamespace(WhisperModel=WhisperModel))
    return made


@pytest.fixture
def source(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 48000), 16000)
    return Source(tmp_path / "a.wav")


def test_long_pauses_alone_are_marked():
    words = [word(" The", 9, 10), word(" boy...", 11, 12), word(" is", 13.5, 14), word("n't.", 14, 15)]
    assert with_pauses(words) == "The boy ... isn't."
    assert with_pauses([]) == ""


def test_words_are_dropped_only_when_both_they_and_the_speech_are_in_doubt():
    said = word(" You", 0, 1)
    assert is_invented(segment(said, no_speech_prob=0.5, avg_logprob=-1.0))
    assert is_invented(segment(said, no_speech_prob=0.5, temperature=0.4))
    assert not is_invented(segment(said, no_speech_prob=0.5))
    assert not is_invented(segment(said, avg_logprob=-1.5, temperature=0.4))


@pytest.mark.parametrize(("text", "invented"), [(" .", True), (" ♪ ♪", True), (" 7.", False), ("好。", False)])
def test_punctuation_alone_is_not_speech(text, invented):
    assert is_invented(segment(word(text, 0, 1), word(" .", 1, 2))) == invented


def test_the_cache_goes_by_content_model_and_language(calls, source, tmp_path):
    assert Transcriber("base", "en")(source) == "a ... jar"
    copy = Source(Path(shutil.copy(source.path, tmp_path / "b.wav")))
    assert Transcriber("base", "en")(copy) == "a ... jar"
    assert calls == ["load", "en"]
    italian = Transcriber("base", "it")
    italian(source)
    italian(Source(source.path, turns=((0.0, 2.0),)))
    Transcriber("small", "en")(source)
    assert calls[2:] == ["load", "it", "it", "load", "en"]


def test_new_weights_in_the_same_folder_are_a_new_model(calls, source, tmp_path):
    for weights in (b"old", b"newer"):
        (tmp_path / "model.bin").write_bytes(weights)
        Transcriber(str(tmp_path), "en")(source)
    assert calls.count("en") == 2


def test_a_damaged_entry_is_written_again_in_a_private_folder(calls, source, tmp_path):
    Transcriber("base", "en")(source)
    (entry,) = (path for path in (tmp_path / "cache").rglob("*.safetensors") if b"jar" in path.read_bytes())
    entry.write_bytes(entry.read_bytes().replace(b"jar", b"car"))
    assert Transcriber("base", "en")(source) == "a ... jar"
    assert os.name == "nt" or entry.parent.stat().st_mode & 0o077 == 0


def test_faults_are_named(calls, source, tmp_path, monkeypatch):
    with pytest.raises(AudioError):
        Transcriber("base", "en")(Source(tmp_path / "missing.wav"))
    with pytest.raises(InputError, match='"absent" could not be loaded'):
        Transcriber("absent", "en")(source)
    with pytest.raises(InputError, match='language "english"'):
        Transcriber("base", "english")(source)
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    with pytest.raises(InputError, match=r'pip install "\.\[asr\]"'):
        Transcriber("base", "en")(source)


@pytest.mark.shared
@pytest.mark.weights
def test_real_whisper_hears_speech_and_pauses_and_nothing_in_noise(shared, tmp_path):
    pytest.importorskip("faster_whisper")
    pytest.importorskip("torch")
    from ctranslate2.converters import TransformersConverter

    folder = TransformersConverter("openai/whisper-base", copy_files=["tokenizer.json"]).convert(str(tmp_path / "ct2"))
    transcribe = Transcriber(folder, "en")
    speech = load_audio(shared / "accent/audio/a0001.ogg", sample_rate=16000)
    hush = np.random.default_rng(0).normal(0, 1e-3, 64000)
    soundfile.write(tmp_path / "paused.wav", np.concatenate([hush, speech[:64000], hush, speech[64000:], hush]), 16000)
    words = transcribe(Source(tmp_path / "paused.wav"))
    assert (words.startswith("Please call Stella"), words.count("...")) == (True, 1)
    assert {transcribe(Source(path)) for path in (shared / "noise/audio").iterdir()} == {""}
