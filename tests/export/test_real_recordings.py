"""Exports agree with `predict` on real recordings, in a process that cannot import our packages."""

import json

import numpy as np
import pandas as pd
import pytest

import dementia
import rbafe

pytestmark = [pytest.mark.shared, pytest.mark.slow]

PRETRAINED = {"config": "pretrained", "copies": 0}
CASES = [
    pytest.param(rbafe, "ravdess", {}, id="classes"),
    pytest.param(rbafe, "speechocean", {"linear_share": 0}, id="score from the spiking network alone"),
    pytest.param(rbafe, "ravdess", PRETRAINED, id="pretrained", marks=pytest.mark.weights),
    pytest.param(dementia, "accent", PRETRAINED, id="pretrained dementia", marks=pytest.mark.weights),
    pytest.param(
        dementia,
        "accent",
        {"config": "small", "tokens": 512, "linear_share": 0},
        id="dementia with exact transport",
        marks=pytest.mark.weights,
    ),
]


def training_rows(shared, corpus, count):
    table = pd.read_csv(shared / corpus / "manifest.csv")
    table = table[table.split == "train"] if "split" in table else table
    table = table.drop(columns=["split", "fold"], errors="ignore").sample(count, random_state=0)
    for column in {"path", "transcript"} & set(table):
        table[column] = [str(shared / corpus / path) for path in table[column]]
    return table


@pytest.mark.parametrize(("package", "corpus", "settings"), CASES)
def test_twenty_recordings_agree(package, corpus, settings, shared, serve_alone, tmp_path):
    package.train(training_rows(shared, corpus, 40), out=tmp_path / "run", folds=2, epochs=3, **settings)
    model = package.load(tmp_path / "run")
    export = model.export(tmp_path / "export")

    counts = {"accent": 8, "speechocean": 7, "ravdess": 5}
    paths = [path for name, count in counts.items() for path in training_rows(shared, name, count).path]
    texts = [None] * len(paths)
    if package is dementia:  # from a few words to more than one window
        words = " ".join(map(dementia.read_transcript, training_rows(shared, "accent", 20).transcript)).split()
        texts = [" ".join(words[-length:]) for length in np.geomspace(3, 700, len(paths)).astype(int)]
    expected = model.predict(paths, text=texts)
    rate = json.loads((export / "rbafe.json").read_text())["sample_rate"]
    waveforms = [rbafe.load_audio(path, sample_rate=rate) for path in paths]
    answers = pd.DataFrame(serve_alone(export, waveforms, texts))

    if model.task.classes:
        assert answers.prediction.tolist() == expected.prediction.tolist()
        got, wanted = np.stack(answers.probabilities)[:, -1], expected.probability
    else:
        got, wanted = answers.prediction, expected.prediction
    gaps, seconds = np.abs(np.subtract(got, wanted.to_numpy())), [len(each) / rate for each in waveforms]
    print(f"{min(seconds):.1f} to {max(seconds):.1f} s; largest gap {gaps.max():.1e}; range {np.ptp(wanted):.3f}")
    assert (len(gaps), len(set(seconds)) >= 18) == (20, True)
    assert np.ptp(wanted) > 0.02, "answers that hardly differ would agree with anything"
    assert (np.mean(gaps <= 1e-3) >= 0.95, np.all(gaps <= 0.02)) == (True, True)
