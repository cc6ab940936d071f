"""An epoch of RBA-FE at the paper's size, from audio files, beside the same network in plain PyTorch."""

import itertools
from functools import cache

from benchmarks.bench import line
from benchmarks.voices import write_speech
from rbafe.core.backend.devices import device_and_precision
from rbafe.core.backend.startup import dtype_policy
from rbafe.core.config.loading import resolve_settings
from rbafe.settings import SPEC

RECORDINGS, SECONDS, RATE = 48, 60, 44100


def our_precision():
    return device_and_precision(resolve_settings(SPEC, "paper", {}))[1]


def ours(manifest, precision):
    from rbafe import model
    from rbafe.core.runs.job import prepare
    from rbafe.core.training.batches import Batches
    from rbafe.core.training.resources import corpus_features
    from rbafe.core.training.trainer import Trainer

    job = prepare(SPEC, resolve_settings(SPEC, "paper", {"dataset": manifest}))
    front_end, numbers = model.build_front_end(job.settings), itertools.count()
    with dtype_policy(precision):
        network = Trainer(model.build_network(job.settings, job.audit.task, front_end)).network

    @cache
    def batches():
        examples = corpus_features(front_end, job, ()).examples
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
    crops, precision = resolve_settings(SPEC, "paper", {}).crops, bench.call(our_precision)

    def peer(peer_precision):
        return bench.peer("rbafe_epoch:epochs", paths, labels, crops, peer_precision)

    our_epoch, name = bench.ours(ours, manifest, precision), "PyTorch in float32"
    times = bench.race(our_epoch, peer("float32"), rounds=6, warm_up=0)
    first, later, whole = times[:, :1], times[:, 1:], times.sum(axis=1, keepdims=True)
    yield line(f"RBA-FE, {times.shape[1]} epochs from audio files, in {precision}", f"{name} and librosa", *whole, "2")
    yield line("The first, with features and tracing", f"{name} and librosa", *first, "2")
    if later.size:
        yield line("Each later epoch", f"{name}, features cached", *later, "2")
    if precision == "mixed_bfloat16":
        times = bench.race(our_epoch, peer("bfloat16"), bench.ours(ours, manifest, "float32"), rounds=5)
        for name, seconds in zip(("PyTorch in bfloat16, features cached", "Ours in float32"), times[1:], strict=True):
            yield line("Each later epoch", name, times[0], seconds)
