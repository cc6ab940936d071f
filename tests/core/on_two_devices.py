"""MirroredStrategy on two logical CPUs. test_devices.py runs this file in a process of its own."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from dementia import model as dementia_model
from dementia.settings import DementiaSettings
from rbafe.core.backend.devices import device_and_precision
from rbafe.core.backend.replicas import devices_for, strategy_for
from rbafe.core.backend.startup import dtype_policy
from rbafe.core.data.task import Task
from rbafe.core.model.examples import Examples
from rbafe.core.training.checkpoints import copy_variables
from rbafe.core.training.optimizers import optimizer_for
from rbafe.core.training.trainer import Trainer
from rbafe.core.utils.disk_cache import CacheEntry
from rbafe.network import RBAFE
from rbafe.settings import RbafeSettings
from tests.core.test_runs import TINY
from tests.depression.test_model import features

tf.config.set_visible_devices([], "GPU")
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
SHARED = {"batch_size": 4, "epochs": 3, "linear_share": 0}


def rbafe_network():
    steady = {"augmentation": 0, "attention_dropout": 0, "lstm_dropout": 0, "tau_adapt": 50}
    network = RBAFE(RbafeSettings(**TINY | SHARED | steady), Task("score"))
    # Each device normalises by its own share of a batch, which one device cannot copy.
    network.tcnn.trainable = False
    return network


def rbafe_features(random):
    return features(40, seed=random.integers(1000))


def dementia_network():
    settings = DementiaSettings(
        text_encoder="random", image_encoder="random", tokens=8, fusion="concat", learning_rate=1e-3, **SHARED
    )
    return dementia_model.build_network(settings, Task("label", ("a", "b")), dementia_model.build_front_end(settings))


def dementia_features(random):
    return {
        "text": random.integers(20, size=(1, 8), dtype="int32"),
        "mask": np.arange(8)[None] < random.integers(3, 9),
        "image": random.normal(size=(1, 224, 224, 3)).astype("float16"),
    }


@pytest.mark.parametrize(
    ("network", "make_features"), [(rbafe_network, rbafe_features), (dementia_network, dementia_features)]
)
def test_two_devices_train_as_one_does_and_resume(network, make_features, tmp_path, monkeypatch):
    keras.utils.set_random_seed(0)
    random, entries = np.random.default_rng(0), [CacheEntry(tmp_path / f"{number}.safetensors") for number in range(8)]
    for entry in entries:
        entry.write(make_features(random))
    examples, start = Examples(entries, np.array([0, 0, 0, 1, 0, 1, 1, 0.0]), np.arange(8)), network()
    one, two = Trainer(network()), Trainer.for_devices(start, "float32", lambda precision: network())
    assert two.network.distribute_strategy.num_replicas_in_sync == 2

    def fit(trainer, folder):
        (tmp_path / folder).mkdir(exist_ok=True)
        trainer.start_from(start)
        trainer.network.adapt(examples)
        return trainer.fit(examples, examples, seed=0, folder=tmp_path / folder, title=folder)

    expected, history = fit(one, "one"), fit(two, "two")
    assert len({tuple(epoch.values()) for epoch in history}) == 3
    for epoch, alone in zip(history, expected, strict=True):
        assert epoch == pytest.approx(alone, abs=1e-4)
    if network is rbafe_network:
        assert abs(history[-1]["threshold"] - start.settings.threshold) > 0.01

    with monkeypatch.context() as patch:
        patch.setattr(two, "learning_rate", lambda epoch, of: 1 / 0 if epoch == 2 else one.learning_rate(epoch, of))
        with pytest.raises(ZeroDivisionError):
            fit(two, "stopped")
    assert (tmp_path / "stopped" / "checkpoint.npz").exists()
    assert fit(two, "stopped") == history
    for weight in two.network.weights:
        np.testing.assert_array_equal(*weight.value.values)
    copy_variables(two.network, start)
    for own, alone in zip(start.weights, one.network.weights, strict=True):
        np.testing.assert_allclose(own.numpy(), alone.numpy(), atol=2e-3, err_msg=own.path)


def test_an_overflow_on_the_second_device_alone_skips_the_step_on_both():
    with strategy_for(2).scope(), dtype_policy("mixed_float16"):
        model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
        model.compile(optimizer_for("mixed_float16", 0), "mae")
    for weight, moves in ((1e6, False), (1e-2, True)):
        model.fit(np.ones((2, 1)), np.ones((2, 1)), 2, sample_weight=np.array([1e-2, weight]), shuffle=False, verbose=0)
        first, second = (copy.numpy().item() for copy in model.weights[0].value.values)
        assert first == second == pytest.approx(1e-3 * moves, rel=0.01)


def test_only_devices_that_share_a_batch_equally_are_used():
    assert [len(devices_for(size)) for size in (1, 2, 3, 32)] == [1, 2, 1, 2]
    assert device_and_precision(RbafeSettings())[0].startswith("2 x ")
