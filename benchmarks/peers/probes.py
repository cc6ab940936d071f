"""Frozen encoders in transformers, as functions from a file to the mean of each layer."""

import librosa
import numpy as np
import torch
from transformers import Wav2Vec2Model, WhisperFeatureExtractor, WhisperModel

MODEL, RATE = "openai/whisper-tiny", 16000
PIECE, SAMPLES_PER_STATE = 30 * RATE, 320


def whisper_means():
    """transformers pads every piece to 30 s."""
    extractor, encoder = WhisperFeatureExtractor.from_pretrained(MODEL), WhisperModel.from_pretrained(MODEL).encoder

    def states(piece):
        with torch.inference_mode():
            mel = extractor(piece, sampling_rate=RATE, return_tensors="pt")["input_features"]
            layers = encoder(mel, output_hidden_states=True).hidden_states
        return np.hstack([layer[0, : len(piece) // SAMPLES_PER_STATE] for layer in layers])

    def means(path):
        signal = librosa.load(path, sr=RATE)[0]
        return np.vstack([states(piece) for piece in np.split(signal, range(PIECE, len(signal), PIECE))]).mean(axis=0)

    return means


def wav2vec2_means(layers=12):
    encoder = Wav2Vec2Model.from_pretrained("facebook/wav2vec2-base-960h", num_hidden_layers=layers)

    @torch.inference_mode()
    def means(path):
        signal = torch.tensor(librosa.load(path, sr=RATE)[0])
        pieces = ((signal - signal.mean()) / signal.std()).tensor_split(-(-len(signal) // (10 * RATE)))
        states = (encoder(piece[None], output_hidden_states=True).hidden_states for piece in pieces)
        return np.vstack([np.hstack([layer[0] for layer in each]) for each in states]).mean(axis=0)

    return means


MEANS = {"whisper": whisper_means, "wav2vec2": wav2vec2_means}


def embedding(paths, name, *arguments):
    means = MEANS[name](*arguments)
    means(paths[0])
    return lambda: [means(path) for path in paths]
