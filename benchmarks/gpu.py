"""Both models' training steps on a GPU, through Keras's JAX backend, beside their PyTorch peers.

It needs JAX, PyTorch, transformers and POT in one environment, and no TensorFlow. Weights and batches are random.
"""

import argparse
import gc
import itertools
import os
import sys
import time
from functools import partial

import numpy as np
from tabulate import tabulate

from rbafe.core.backend.startup import dtype_policy
from rbafe.core.config.loading import resolve_settings
from rbafe.core.data.task import Task

PRECISIONS = {"float32": "float32", "mixed_float16": "float16", "mixed_bfloat16": "bfloat16"}
TASK = Task("label", ("control", "case"))
BASE = {"width": 768, "depth": 12, "heads": 12, "mlp_width": 3072, "epsilon": 1e-12}
VOCABULARY, TEXT_LENGTH = 30522, 80
BATCHES = 8  # which are used in turn
SHIFT = 0.1  # between the classes, so that there is something to learn and the losses move
HEADERS = "Model", "Precision", "Ours, examples/s", "Gain", "Peer", "Peer's examples/s", "Ours over peer's"


def rbafe_work():
    """A function that builds our network, its batches, and each peer as a function from a precision to a step."""
    import torch

    from benchmarks.peers import rbafe_torch
    from rbafe.features import six
    from rbafe.network import RBAFE
    from rbafe.settings import SPEC

    settings, random = resolve_settings(SPEC, "paper", {}), np.random.default_rng(0)
    labels = random.integers(2, size=(BATCHES, settings.batch_size))
    frames = random.normal(SHIFT * labels[..., None, None], size=(*labels.shape, settings.window, six.COLUMNS))

    def peer(precision):
        _, step = rbafe_torch.trainer(torch_device(), precision)
        channels = (np.array(six.channels(each), "float32") for each in frames)
        on_device = partial(torch.as_tensor, device=torch_device())
        batches = itertools.cycle(zip(map(on_device, channels), on_device(labels), strict=True))
        return lambda: step(*next(batches))

    windows = [{"frames": each.astype("float16")} for each in frames]
    return lambda: RBAFE(settings, TASK), windows, labels, {"PyTorch": peer}


def dementia_work():
    import transformers

    from benchmarks.peers import dementia_torch
    from dementia.encoders.image import ImageEncoder
    from dementia.network import DementiaNetwork
    from dementia.settings import DementiaSettings
    from rbafe.core.pretrained.bert import TextEncoder
    from rbafe.core.pretrained.transformer import fill_randomly

    settings, random = DementiaSettings(), np.random.default_rng(0)
    labels = random.integers(2, size=(BATCHES, settings.batch_size))
    windows = [
        {
            "text": random.integers(VOCABULARY, size=(len(each), TEXT_LENGTH), dtype="int32"),
            "mask": np.ones((len(each), TEXT_LENGTH), bool),
            "image": random.normal(SHIFT * each[:, None, None, None], size=(len(each), 224, 224, 3)).astype("float16"),
        }
        for each in labels
    ]

    def build():
        text = TextEncoder(vocabulary_size=VOCABULARY, max_length=settings.tokens, dropout=0.1, **BASE)
        image = ImageEncoder(patch=16, prefix=1, dropout=0.0, **BASE)
        for encoder, shape in ((text, (None, None)), (image, (None, 224, 224, 3))):
            encoder.build(shape)
            fill_randomly(encoder)
        widths = {"text": text.width, "image": image.width}
        return DementiaNetwork(settings, TASK, widths=widths, text_encoder=text, image_encoder=image)

    def peer(length, precision):
        shape = {"hidden_size": BASE["width"], "num_hidden_layers": BASE["depth"], "num_attention_heads": BASE["heads"]}
        bert = transformers.BertModel(transformers.BertConfig(**shape), add_pooling_layer=False)
        deit = transformers.ViTModel(transformers.ViTConfig(**shape), add_pooling_layer=False)
        trainer, padding = dementia_torch.Trainer(bert, deit, torch_device()), ((0, 0), (0, length - TEXT_LENGTH))
        batches = itertools.cycle(
            batch | {name: np.pad(batch[name], padding) for name in ("text", "mask")} | {"labels": each}
            for batch, each in zip(windows, labels, strict=True)
        )
        return lambda: trainer.step(next(batches), precision)

    lengths = {"PyTorch, text padded to 512": dementia_torch.TOKENS, "PyTorch, text unpadded": TEXT_LENGTH}
    return build, windows, labels, {name: partial(peer, length) for name, length in lengths.items()}


def torch_device():
    import jax

    return "cuda" if jax.default_backend() == "gpu" else "cpu"


def ours(build, precision, batches, options):
    """From one seed: each batch's loss at the first weights, the losses of training, the steps that loss scaling
    skipped, and then each round's steps per second."""
    import keras

    from rbafe.core.training.trainer import Trainer

    keras.utils.set_random_seed(0)
    with dtype_policy(precision):
        network = Trainer(build()).network
    assert network.jit_compile

    def fit(steps, *callbacks):
        endless = (batch for batch in itertools.cycle(batches))
        network.fit(endless, steps_per_epoch=steps, shuffle=False, verbose=0, callbacks=list(callbacks))

    def losses(steps, learning_rate):
        network.optimizer.learning_rate, means = learning_rate, {}  # Keras reports the running mean.
        fit(steps, keras.callbacks.LambdaCallback(on_train_batch_end=lambda step, logs: means.update({step: logs})))
        return np.diff([(step + 1) * means[step]["loss"] for step in range(steps)], prepend=0)

    untrained, training = losses(BATCHES, 0.0), losses(options.steps, network.settings.learning_rate)
    skipped = BATCHES + options.steps - int(network.optimizer.iterations.numpy())
    return untrained, training, skipped, steps_per_second(fit, options.steps, options.rounds)


def theirs(step, options):
    """Their steps are slower, so a round has a quarter as many."""
    return steps_per_second(
        lambda steps: [step() for _ in range(steps)][-1].item(), max(options.steps // 4, 1), options.rounds
    )


def steps_per_second(work, steps, rounds):
    seconds = []
    for _ in range(1 + rounds):
        start = time.perf_counter()
        work(steps)
        seconds.append(time.perf_counter() - start)
    return steps / np.array(seconds[1:])


def spread(values):
    return f"{np.median(values):.0f} ({values.min():.0f} to {values.max():.0f})"


def measure(model, work, options):
    """Lines of speeds, and lines of losses."""
    import torch

    build, windows, labels, peers = work()
    batches, size = list(zip(windows, np.eye(2, dtype="float32")[labels], strict=True)), labels.shape[1]
    speed_lines, loss_lines, losses, speeds = [], [], {}, {}
    for precision, dtype in PRECISIONS.items():
        losses[precision], training, skipped, speeds[precision] = ours(build, precision, batches, options)
        own, gap = speeds[precision], np.abs(losses[precision] - losses["float32"]).max()
        figures = losses[precision].mean(), gap, training[-BATCHES:].mean()
        loss_lines.append((model, precision, *(f"{value:.4f}" for value in figures), skipped))
        print(*loss_lines[-1], np.round(training, 3).tolist(), file=sys.stderr)
        gain = f"{np.median(own) / np.median(speeds['float32']):.2f}"
        for name, peer in peers.items():
            other = theirs(peer(getattr(torch, dtype)), options)
            ratio = f"{np.median(own) / np.median(other):.2f}"
            speed_lines.append((model, precision, spread(size * own), gain, name, spread(size * other), ratio))
            print(*speed_lines[-1], sep=" | ", file=sys.stderr)
            gc.collect()
    return speed_lines, loss_lines


def main():
    models = {"rbafe": rbafe_work, "dementia": dementia_work}
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--model", choices=models, help="both by default")
    parser.add_argument("--steps", type=int, default=64, help="in a round")
    parser.add_argument("--rounds", type=int, default=3, help="after one to warm up")
    options = parser.parse_args()
    os.environ |= {"KERAS_BACKEND": "jax", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    import jax
    import keras
    import torch

    # cuDNN's refuses DeiT's 197 rows, and gives RBA-FE NaN gradients under a scaled loss. TensorFlow never uses it.
    keras.config.disable_flash_attention()
    # JAX uses TensorFloat-32 and picks the quickest convolutions unasked.
    torch.set_float32_matmul_precision("high")
    torch.backends.cudnn.benchmark = True
    results = [measure(name, work, options) for name, work in models.items() if options.model in (None, name)]
    speeds, losses = (list(itertools.chain(*lines)) for lines in zip(*results, strict=True))
    print(f"{jax.devices()[0].device_kind}; JAX {jax.__version__}, PyTorch {torch.__version__}.\n")
    print(tabulate(speeds, HEADERS, "github", disable_numparse=True), end="\n\n")
    headers = "Model", "Precision", "Loss, untrained", "Largest gap to float32", "Loss, trained", "Skipped steps"
    print(tabulate(losses, headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
