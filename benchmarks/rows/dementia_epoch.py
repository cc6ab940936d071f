"""Fine-tuning base-size encoders on real recordings, beside the paper's stack: PyTorch, transformers and POT.

Both sides load the same checkpoints and take the same batches of cached features. The recordings are those of
$RBAFE_SHARED/accent.
"""

import os
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.bench import line
from dementia.settings import FAMILY, DementiaSettings
from rbafe.core.training.devices import cpu_has_bfloat16

# This ViT has the very layers of DeiT-base, whose own checkpoint transformers reads only through timm.
ENCODERS = "google-bert/bert-base-uncased", "google/vit-base-patch16-224"
MANIFEST = Path(os.environ.get("RBAFE_SHARED", "../shared/data")) / "accent" / "manifest.csv"
PADDINGS = {"max_length": ("text padded to 512", "2"), "longest": ("text padded to the batch's longest", "")}


@cache
def _training():
    from dementia import model
    from rbafe.core.backend import dtype_policy
    from rbafe.core.training.corpus_features import corpus_features
    from rbafe.core.training.devices import device_and_precision
    from rbafe.core.training.job import prepare
    from rbafe.core.training.trainer import Trainer

    settings = DementiaSettings(dataset=str(MANIFEST), text_encoder=ENCODERS[0], image_encoder=ENCODERS[1], epochs=1)
    job = prepare(FAMILY, settings)
    front_end, fold = model.build_front_end(settings), job.plan.folds[0]
    examples = corpus_features(front_end, job).examples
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


def our_epoch(folder):
    trainer, train, validation = _training()
    return lambda: trainer.fit(train, validation, seed=0, folder=Path(tempfile.mkdtemp(dir=folder)), title="Epoch")


def measure(bench):
    precision, train, validation = bench.call(write_batches, bench.folder)

    def peer(padding, peer_precision, count=1, validation=()):
        return bench.peer("dementia_torch:training", ENCODERS, train, validation, count, padding, peer_precision)

    def lines(work, times):
        for (name, target), seconds in zip(PADDINGS.values(), times[1:], strict=True):
            yield line(f"{work}, in {precision}", f"PyTorch in float32, {name}", times[0], seconds, target)

    epochs = [peer(padding, "float32", len(train), validation) for padding in PADDINGS]
    times = bench.race(bench.ours(our_epoch, bench.folder), *epochs, rounds=1, warm_up=0)
    yield from lines(f"Dementia, first epoch of {len(train)} steps, with tracing and validation", times)

    ours = bench.ours(our_steps)
    yield from lines("Dementia step", bench.race(ours, *(peer(each, "float32") for each in PADDINGS), rounds=5))

    # Emulated bfloat16 takes minutes over a padded step, so it gets one step, and little padding.
    native = cpu_has_bfloat16()
    padding = "max_length" if native else "longest"
    times = bench.race(ours, peer(padding, "bfloat16"), rounds=5 if native else 1, warm_up=int(native))
    name = f"PyTorch in {'' if native else 'emulated '}bfloat16, {PADDINGS[padding][0]}"
    yield line(f"Dementia step, in {precision}", name, *times)
