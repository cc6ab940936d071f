"""Fine-tuning base-size encoders on real recordings, beside the paper's stack: PyTorch, transformers and POT.

Both sides load the same checkpoints and take the same batches of cached features. A round is one step, or with
WHOLE_EPOCH=1 a whole epoch and its validation. The recordings are those of $RBAFE_SHARED/accent.
"""

import itertools
import os
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.bench import line
from dementia.settings import FAMILY, DementiaSettings
from rbafe.core.backend import cpu_has_bfloat16

# This ViT has the very layers of DeiT-base, whose own checkpoint transformers reads only through timm.
ENCODERS = "google-bert/bert-base-uncased", "google/vit-base-patch16-224"
MANIFEST = Path(os.environ.get("RBAFE_SHARED", "../shared/data")) / "accent" / "manifest.csv"
WHOLE_EPOCH = os.environ.get("WHOLE_EPOCH") == "1"
STEPS = 3


@cache
def _training():
    from dementia import model
    from rbafe.core.backend import device_and_precision, dtype_policy
    from rbafe.core.model.network import Examples
    from rbafe.core.training.corpus_features import corpus_features
    from rbafe.core.training.job import prepare
    from rbafe.core.training.trainer import Trainer

    settings = DementiaSettings(dataset=str(MANIFEST), text_encoder=ENCODERS[0], image_encoder=ENCODERS[1], epochs=1)
    job = prepare(FAMILY, settings)
    front_end, fold = model.build_front_end(settings), job.plan.folds[0]
    examples = Examples(corpus_features(front_end, job), job.targets, job.speakers)
    with dtype_policy(device_and_precision(settings)[1]):
        trainer = Trainer(model.build_network(settings, job.audit.task, front_end))
    trainer.network.optimizer.learning_rate = settings.learning_rate
    return trainer, examples.at(fold.train), examples.at(fold.validation)


def write_batches(folder):
    """Our precision, and the files of the first epoch's training and validation batches."""
    from rbafe.core.training.batches import Batches

    trainer, *parts = _training()
    paths = [[], []]
    for part, examples in enumerate(parts):
        for number, (windows, positions) in enumerate(Batches(trainer.network, examples, 0).epoch(0)):
            paths[part].append(f"{folder}/{part}-{number}.npz")
            np.savez(paths[part][-1], labels=examples.targets[positions].astype(int), **windows)
    return trainer.network.dtype_policy.name, *paths


def our_steps():
    from rbafe.core.training.batches import Batches

    trainer, train, _ = _training()
    batches = iter(Batches(trainer.network, train, 0).dataset(range(1000)))
    trainer.network.make_train_function()
    return lambda: trainer.network.train_function(batches)["loss"].numpy()


def our_epochs(folder):
    (trainer, train, validation), numbers = _training(), itertools.count()

    def epoch():
        scratch = Path(folder) / f"epoch-{next(numbers)}"
        scratch.mkdir()
        trainer.fit(train, validation, seed=0, folder=scratch, title="Epoch")

    return epoch


def measure(bench):
    precision, train, validation = bench.call(write_batches, bench.folder)
    peers = {
        "float32, text padded to 512": ("max_length", "float32", "2"),
        "float32, text padded to the batch's longest": ("longest", "float32", ""),
    }
    if cpu_has_bfloat16():  # Emulated, it is far slower than float32.
        peers["bfloat16, text padded to 512"] = "max_length", "bfloat16", ""

    def contenders(validation, count):
        return [
            bench.peer("dementia_torch:training", ENCODERS, train, validation, count, *peer[:2])
            for peer in peers.values()
        ]

    work = f"Dementia step in {precision}"
    times = bench.race(bench.ours(our_steps), *contenders([], 1), rounds=STEPS)
    if WHOLE_EPOCH:
        work = f"Dementia epoch of {len(train)} steps and its validation, in {precision}"
        times = bench.race(
            bench.ours(our_epochs, bench.folder), *contenders(validation, len(train)), rounds=1, warm_up=0
        )
    for (name, (*_, target)), seconds in zip(peers.items(), times[1:], strict=True):
        yield line(work, f"PyTorch in {name}", times[0], seconds, target)
