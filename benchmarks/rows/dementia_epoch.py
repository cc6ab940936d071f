"""Fine-tuning base-size encoders on real recordings, beside the paper's stack: PyTorch, transformers and POT.

Both sides load the same checkpoints and take the same batches of cached features. The recordings are those of
$RBAFE_SHARED/accent.
"""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.bench import SHARED, line
from dementia.settings import SPEC, DementiaSettings
from rbafe.core.backend.devices import device_and_precision

# This ViT has the very layers of DeiT-base, whose own checkpoint transformers reads only through timm.
ENCODERS = "google-bert/bert-base-uncased", "google/vit-base-patch16-224"
MANIFEST = SHARED / "accent" / "manifest.csv"


@cache
def _training(precision):
    from dementia import model
    from rbafe.core.backend.startup import dtype_policy
    from rbafe.core.runs.job import prepare
    from rbafe.core.training.resources import corpus_features
    from rbafe.core.training.trainer import Trainer

    settings = DementiaSettings(
        dataset=str(MANIFEST), text_encoder=ENCODERS[0], image_encoder=ENCODERS[1], epochs=1, precision=precision
    )
    job = prepare(SPEC, settings)
    front_end, fold = model.build_front_end(settings), job.plan.folds[0]
    examples = corpus_features(front_end, job, ()).examples
    with dtype_policy(device_and_precision(settings)[1]):
        trainer = Trainer(model.build_network(settings, job.audit.task, front_end))
    trainer.network.optimizer.learning_rate = settings.learning_rate
    return trainer, examples.at(fold.train), examples.at(fold.validation)


def write_batches(folder):
    """Our precision, and the files of the first epoch's training and validation batches."""
    from rbafe.core.training.batches import Batches

    trainer, *parts = _training("auto")
    paths = [[], []]
    for part, examples in enumerate(parts):
        for number, (windows, positions) in enumerate(Batches(trainer.network, examples, 0).epoch(0)):
            paths[part].append(f"{folder}/{part}-{number}.npz")
            np.savez(paths[part][-1], labels=examples.targets[positions].astype(int), **windows)
    return trainer.network.dtype_policy.name, *paths


def our_steps(precision):
    from rbafe.core.training.batches import Batches

    trainer, train, _ = _training(precision)
    batches = iter(Batches(trainer.network, train, 0).dataset(range(1000)))
    trainer.network.make_train_function()
    return lambda: trainer.network.train_function(batches)["loss"].numpy()


def our_epoch(folder):
    trainer, train, validation = _training("auto")
    return lambda: trainer.fit(train, validation, seed=0, folder=Path(tempfile.mkdtemp(dir=folder)), title="Epoch")


def measure(bench):
    precision, train, validation = bench.call(write_batches, bench.folder)
    halved = precision == "mixed_bfloat16"

    def race(work, ours, count, validation, **rounds):
        dtype = "bfloat16" if halved else "float32"
        peer = bench.peer("dementia_torch:training", ENCODERS, train, validation, count, dtype)
        return line(
            f"{work}, in {precision}", "PyTorch, padded to the batch's longest", *bench.race(ours, peer, **rounds), "2"
        )

    epoch = f"Dementia, first epoch of {len(train)} steps, with tracing and validation"
    yield race(epoch, bench.ours(our_epoch, bench.folder), len(train), validation, rounds=1, warm_up=0)
    step = bench.ours(our_steps, "auto")
    yield race("Dementia step", step, 1, (), rounds=5)
    if halved:
        times = bench.race(step, bench.ours(our_steps, "float32"), rounds=5)
        yield line(f"Dementia step, in {precision}", "Ours in float32", *times)
