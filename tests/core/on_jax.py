"""Run by test_devices with KERAS_BACKEND=jax, which the GPU benchmarks use. Both networks must learn."""

import keras
import numpy as np

from dementia.network import DementiaNetwork
from dementia.settings import DementiaSettings
from rbafe.core.data.task import Task
from rbafe.core.pretrained.bert import load_text_encoder
from rbafe.core.training.trainer import Trainer
from rbafe.features import six
from rbafe.network import RBAFE
from rbafe.settings import RbafeSettings

TASK, LABELS = Task("label", ("0", "1")), np.arange(8) % 2


def assert_learns(network, windows):
    Trainer(network)
    network.optimizer.learning_rate = 0.01
    losses = network.fit(windows, np.eye(2)[LABELS], epochs=40, shuffle=False, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2, losses


def main():
    assert keras.backend.backend() == "jax"
    keras.utils.set_random_seed(0)
    random, shift = np.random.default_rng(0), LABELS[:, None, None]
    settings = RbafeSettings(window=16, segment=16, filters=8, units=8, auxiliary_weight=0, mask_pauses=False)
    assert_learns(
        RBAFE(settings, TASK), {"frames": np.abs(random.normal(2 * shift, size=(8, 16, six.COLUMNS))).astype("float32")}
    )

    text = load_text_encoder("random")
    network = DementiaNetwork(
        DementiaSettings(tokens=6, context_layers=1), TASK, widths={"text": text.width, "image": 32}, text_encoder=text
    )
    windows = {"text": random.integers(5, 50, (8, 6), "int32"), "mask": np.arange(6) < 5 + LABELS[:, None]}
    assert_learns(network, windows | {"image": random.normal(shift, size=(8, 9, 32)).astype("float32")})


if __name__ == "__main__":
    main()
