"""How far answers move under sounds that are not speech, and what real noise costs. It has no peer and times nothing.

Each recipe is trained with three seeds, and every network scores its own test recordings, as they are and disturbed.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, root_mean_squared_error

import rbafe
from benchmarks.bench import SHARED, Line
from benchmarks.disturbances import disturbed
from rbafe.core.config.loading import resolve_settings
from rbafe.core.runs.job import prepare
from rbafe.core.signal.noise import at_levels, noise_for
from rbafe.settings import SPEC

SETS, SEEDS, NOISE_DB = ("ravdess", "saarbruecken", "speechocean"), 3, -10
MOST_SECONDS = {None: 1200, "pretrained": 150}  # of a set's test recordings are disturbed
CLEAN, NOISY = "clean", "noisy"


def disturbed_run(config, name, folder):
    """The run's results, a row for each seed, recording and version, and each part's answers on its own."""
    from rbafe.core.backend.tracing import trace_on_waveforms
    from rbafe.core.workflows.train import run

    job = prepare(
        SPEC, resolve_settings(SPEC, config, {"dataset": str(SHARED / name / "manifest.csv"), "repeats": SEEDS})
    )
    rate, clips = job.settings.sample_rate, pd.read_csv(SHARED / "noise" / "manifest.csv")
    noises = [rbafe.load_audio(SHARED / "noise" / path, sample_rate=rate) for path in clips.path]
    sneezes = [noises[row] for row in clips.index[clips.category == "person_sneeze"]]
    tested = np.unique(np.concatenate([fold.test for fold in job.plan.folds]))
    chosen = tested[np.cumsum([job.audit.audio_info[position].seconds for position in tested]) <= MOST_SECONDS[config]]
    traced, rows, parts = cache(lambda front_end: trace_on_waveforms(front_end, reads_text=False)), [], []

    @cache
    def versions(front_end, position):
        signal = rbafe.load_audio(job.audit.corpus.recordings[position].audio.path, sample_rate=rate)
        (noisy,) = at_levels(signal, noise_for(signal, rate, "real", noises), [NOISE_DB])
        signals = {CLEAN: signal, NOISY: noisy, **disturbed(signal, rate, sneezes)}
        return {version: traced(front_end)(each) for version, each in signals.items()}

    def score(runner, fold):
        for position in fold.test:
            for part, outputs in runner.parts(runner.examples.entries[position].read()).items():
                answer = outputs[1] - outputs[0] if len(outputs) == 2 else runner.network.calibrated(outputs)[0]
                parts.append((fold.seed, part, job.targets[position], float(answer)))
        for position in np.intersect1d(fold.test, chosen).tolist():
            for version, features in versions(runner.front_end, position).items():
                outputs = runner.answer(features)
                answer = outputs["probabilities"][-1] if "probabilities" in outputs else outputs["prediction"]
                values = job.targets[position], outputs["prediction"], answer
                rows.append((fold.seed, position, version, *map(float, values)))
        return {}

    return run(job, Path(folder), lean=True, after_fold=score)["results"]["recording"], rows, parts


def lines(config, name, results, rows, parts):
    def line(what, figure, target=""):
        return Line(f"`{config or 'default'}` on {name}: {what}", "", "", "", figure, target)

    table = pd.DataFrame(rows, columns=["seed", "position", "version", "truth", "prediction", "answer"])
    for metric in sorted(results.keys() & {"auc", "uar", "rmse"}):
        yield line(metric.upper(), "{value:.3f} ({low:.3f} to {high:.3f})".format(**results[metric]))
    metric, rate = ("AUC", roc_auc_score) if "auc" in results else ("RMSE", root_mean_squared_error)
    by_seed = pd.DataFrame(parts, columns=["seed", "part", "truth", "answer"]).groupby(["part", "seed"])
    for part, values in by_seed.apply(lambda each: rate(each.truth, each.answer)).groupby("part"):
        yield line(
            f"{metric} of the {part} part alone", f"{values.mean():.3f} ({values.min():.3f} to {values.max():.3f})"
        )
    answers = table.pivot(index=["seed", "position"], columns="version", values="answer")
    for version, change in answers.drop(columns=[CLEAN, NOISY]).sub(answers[CLEAN], axis=0).abs().mean().items():
        yield line(f"mean change from {version}", f"{change:.3f}", f"at most {0.05 if 'uar' in results else 0.15}")
    if "uar" in results and not config:  # `real_noise.py` has the other's, on every recording.
        uar = table.groupby("version").apply(lambda each: balanced_accuracy_score(each.truth, each.prediction))
        yield line(f"UAR lost to real noise at {NOISE_DB} dB", f"{uar[CLEAN] - uar[NOISY]:.3f}", "at most 0.05")


def measure(bench):
    for config in (None, "pretrained"):
        for name in SETS:
            folder = str(bench.folder / f"{config}-{name}")
            yield from lines(config, name, *bench.call(disturbed_run, config, name, folder))
