"""What real noise at 0 dB costs the pretrained recipe and the two baselines, all trained on clean recordings.

python -m benchmarks.real_noise MANIFEST NOISE... --peers PYTHON --out RUN

The manifest needs `label` (0 or 1) and `fold`. Every model hears the same noisy files.
"""

import argparse
import os
from pathlib import Path

import pandas as pd
from scipy.io import wavfile
from sklearn.metrics import balanced_accuracy_score

import rbafe
from benchmarks.bench import open_bench
from rbafe.core.backend.startup import import_keras_quietly
from rbafe.core.config.loading import resolve_settings
from rbafe.core.runs.job import prepare
from rbafe.core.signal.noise import noise_for
from rbafe.settings import SPEC

RATE, SEEDS = 16000, 3


def with_noise(manifest, noises, folder):
    table, sounds = pd.read_csv(manifest), [rbafe.load_audio(path, sample_rate=RATE) for path in noises]
    table["path"] = [manifest.absolute().parent / path for path in table.path]
    table["noisy"] = [folder / f"{number}.wav" for number in table.index]
    for clean, noisy in zip(table.path, table.noisy, strict=True):
        signal = rbafe.load_audio(clean, sample_rate=RATE)
        wavfile.write(noisy, RATE, signal + noise_for(signal, RATE, "real", sounds))
    return table


def our_answers(manifest, table, out):
    job = prepare(SPEC, resolve_settings(SPEC, "pretrained", {"dataset": str(manifest), "repeats": SEEDS}))
    import_keras_quietly()
    from rbafe.core.backend.tracing import trace_on_waveforms
    from rbafe.core.workflows.train import run

    features = {}

    def answer(runner, fold):
        if not features:
            front_end = trace_on_waveforms(runner.front_end, reads_text=False)
            features.update(enumerate(front_end(rbafe.load_audio(path, sample_rate=RATE)) for path in table.noisy))
        versions = {"clean": lambda position: runner.examples.entries[position].read(), "noisy": features.get}
        found = {
            name: [int(runner.answer(read(each))["prediction"]) for each in fold.test]
            for name, read in versions.items()
        }
        return {"in_noise": {"truth": table.label[fold.test].tolist(), **found}}

    folds = run(job, out, after_fold=answer)["folds"]
    return pd.concat(pd.DataFrame(fold["in_noise"]) for fold in folds).assign(model=f"pretrained, {SEEDS} seeds")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("noises", type=Path, nargs="+")
    parser.add_argument("--peers", help="their interpreter; without it, the baselines are left out")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    with open_bench(options.peers, os.process_cpu_count()) as bench:
        table = with_noise(options.manifest, options.noises, bench.folder)
        listing, theirs = bench.folder / "manifest.csv", bench.folder / "answers.csv"
        table.to_csv(listing, index=False)
        answers = [our_answers(options.manifest, table, options.out)]
        if options.peers:
            bench.peer("study:in_noise", listing, theirs)()
            answers.append(pd.read_csv(theirs))
        for model, rows in pd.concat(answers).groupby("model"):
            clean, noisy = (balanced_accuracy_score(rows.truth, rows[column]) for column in ("clean", "noisy"))
            print(f"{model}: UAR {clean:.3f} clean, {noisy:.3f} in noise, a loss of {clean - noisy:.3f}")


if __name__ == "__main__":
    main()
