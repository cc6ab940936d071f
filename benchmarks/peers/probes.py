"""The two baselines: a linear probe on Whisper-tiny, and an SVM on eGeMAPS."""

import librosa
import numpy as np
import opensmile
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from transformers import WhisperFeatureExtractor, WhisperModel

MODEL, RATE = "openai/whisper-tiny", 16000
PIECE, SAMPLES_PER_STATE = 30 * RATE, 320


def whisper_means():
    """A function from a file to the mean of each layer. transformers pads every piece to 30 s."""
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


def embedding(paths):
    means = whisper_means()
    means(paths[0])
    return lambda: [means(path) for path in paths]


def in_noise(manifest, out):
    """Train each baseline on the clean `path`s of the other folds, and write its answers on `path` and `noisy`."""
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    balanced = {"class_weight": "balanced"}
    baselines = {
        "Whisper probe": (whisper_means(), LogisticRegression(max_iter=1000, **balanced), [1e-3, 1e-2, 0.1, 1]),
        "eGeMAPS + SVM": (lambda path: smile.process_file(path).to_numpy()[0], SVC(**balanced), [0.1, 1, 10, 100]),
    }

    def run():
        table, answers = pd.read_csv(manifest), []
        for name, (describe, model, costs) in baselines.items():
            inputs = {column: np.array([describe(path) for path in table[column]]) for column in ("path", "noisy")}
            steps = Pipeline([("scale", StandardScaler()), ("model", model)])
            search = GridSearchCV(steps, {"model__C": costs}, scoring="balanced_accuracy", cv=GroupKFold(4))
            for _, test in table.groupby("fold"):
                train = table.drop(test.index)
                search.fit(inputs["path"][train.index], train.label, groups=train.speaker)
                clean, noisy = (search.predict(each[test.index]) for each in inputs.values())
                answers.append(pd.DataFrame({"model": name, "truth": test.label, "clean": clean, "noisy": noisy}))
        pd.concat(answers).to_csv(out, index=False)

    return run
