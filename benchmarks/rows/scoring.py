"""Scoring with the default recipe's five-fold ensemble: one short file, and an hour beside eGeMAPS and an SVM."""

import sys

import numpy as np

import rbafe
from benchmarks.bench import line
from benchmarks.voices import write_speech

THREADS = 1  # openSMILE can use no more on one recording.
RATE, SPEAKERS, CLIP_SECONDS = 22050, 20, 4


def in_python(run, path):
    load = rbafe.load  # Imports are left out, as the peer's are.

    def score():
        assert load(run).predict(path).prediction.notna().all()

    return score


def by_saved_model(run, folder, path):
    import tensorflow as tf

    rbafe.load(run).export(folder)

    def score():
        model = tf.saved_model.load(folder)
        model.signatures["serving_default"](waveform=tf.constant(rbafe.load_audio(path, sample_rate=RATE)))

    return score


def measure(bench):
    clips = [write_speech(bench.folder / f"{seed}.wav", CLIP_SECONDS, RATE, seed) for seed in range(SPEAKERS)]
    labels, manifest, run = [seed % 2 for seed in range(SPEAKERS)], bench.folder / "manifest.csv", bench.folder / "run"
    rows = [f"{path.name},{path.stem},{label}" for path, label in zip(clips, labels, strict=True)]
    manifest.write_text("\n".join(["path,speaker,label", *rows]))
    # More epochs would change the weights, and not the work of scoring.
    bench.command(sys.executable, "-m", "rbafe.train", "--dataset", manifest, "--out", run, "--set", "epochs=1")()
    predict = sys.executable, "-m", "rbafe.predict", run

    # A model's first prediction, which builds its graph, is the warm-up.
    contenders = bench.command(*predict, clips[0]), bench.command(sys.executable, "-c", "import tensorflow")
    ours, theirs = bench.race(*contenders, rounds=3)
    more = ours - theirs
    short = line(f"`rbafe.predict` on {CLIP_SECONDS} s, whole process", "`import tensorflow`", ours, theirs)
    yield short._replace(
        ratio=f"{np.median(more):+.2f} s ({more.min():+.2f} to {more.max():+.2f})", target="at most +2 s"
    )

    hour = write_speech(bench.folder / "hour.wav", 3600, RATE)
    ways = {
        "by command, whole process": bench.command(*predict, hour),
        "in Python, opening the run": bench.ours(in_python, run, hour),
        "by SavedModel, loading it": bench.ours(by_saved_model, run, bench.folder / "export", hour),
    }
    peer = bench.peer("scoring:egemaps_svm", clips, labels, hour)
    *ours, theirs = bench.race(*ways.values(), peer, rounds=1, warm_up=0)
    for way, seconds in zip(ways, ours, strict=True):
        yield line(f"Scoring an hour's WAV {way}, one thread", "eGeMAPS + SVM", seconds, theirs, "5")
