"""An epoch of RBA-FE at the paper's size, from audio files, beside the same network in plain PyTorch."""

import itertools
from functools import cache

from benchmarks.bench import line
from benchmarks.voices import write_speech
from rbafe.core.configuration import resolve_settings
from rbafe.settings import FAMILY

RECORDINGS, SECONDS, RATE = 48, 60, 44100


def ours(manifest):
    from rbafe import model
    from rbafe.core.training.batches import Batches
    from rbafe.core.training.corpus_features import corpus_features
    from rbafe.core.training.job import prepare
    from rbafe.core.training.trainer import Trainer

    job = prepare(FAMILY, resolve_settings(FAMILY, "paper", {"dataset": manifest}))
    front_end, numbers = model.build_front_end(job.settings), itertools.count()
    network = Trainer(model.build_network(job.settings, job.audit.task, front_end)).network

    @cache
    def batches():
        examples = corpus_features(front_end, job).examples
        network.adapt(examples)
        return Batches(network, examples, seed=0)

    def epoch():
        number = next(numbers)
        network.fit(
            batches().dataset(range(number, number + 1)), steps_per_epoch=batches().steps, shuffle=False, verbose=0
        )

    return epoch


def measure(bench):
    paths = [write_speech(bench.folder / f"{seed}.wav", SECONDS, RATE, seed) for seed in range(RECORDINGS)]
    labels, manifest = [number % 2 for number in range(RECORDINGS)], bench.folder / "manifest.csv"
    rows = [f"{path.name},{path.stem},{label}" for path, label in zip(paths, labels, strict=True)]
    manifest.write_text("\n".join(["path,speaker,label", *rows]))
    crops = resolve_settings(FAMILY, "paper", {}).crops
    contenders = bench.ours(ours, manifest), bench.peer("rbafe_epoch:epochs", paths, labels, crops)
    times = bench.race(*contenders, rounds=6, warm_up=0)
    first, later, whole = times[:, :1], times[:, 1:], times.sum(axis=1, keepdims=True)
    yield line(f"RBA-FE, {times.shape[1]} epochs from audio files", "PyTorch and librosa", *whole, "2")
    yield line("The first, with features and tracing", "PyTorch and librosa", *first, "2")
    if later.size:
        yield line("Each later epoch", "PyTorch, features cached", *later, "2")
