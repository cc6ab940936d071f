"""Precision, the optimizers, checkpoints of large networks, and what is said about GPUs."""

import os
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from dementia.settings import DementiaSettings
from rbafe.core.backend import devices
from rbafe.core.backend import startup as backend
from rbafe.core.data.task import Task
from rbafe.core.training import checkpoints, trainer
from rbafe.core.training import optimizers as losses
from rbafe.core.training.optimizers import optimizer_for
from rbafe.core.workflows import selftest
from rbafe.network import RBAFE
from rbafe.settings import SPEC, RbafeSettings
from tests.core.test_runs import TINY
from tests.depression.test_model import features


@pytest.fixture
def no_gpu(monkeypatch):
    for name in ("list_physical_devices", "get_visible_devices"):
        monkeypatch.setattr(tf.config, name, lambda kind=None: [])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    devices._tell_of_unseen_gpu.cache_clear()


@pytest.mark.parametrize(
    ("capability", "precision"), [((6, 0), "float32"), ((7, 5), "mixed_float16"), ((8, 0), "mixed_bfloat16")]
)
def test_auto_is_mixed_on_a_gpu_with_tensor_cores(monkeypatch, capability, precision):
    details = {"device_name": "Card", "compute_capability": capability}
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["card"])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: details)
    assert devices.device_and_precision(RbafeSettings(batch_size=1)) == ("GPU (Card)", precision)
    assert devices.device_and_precision(RbafeSettings(precision="float32"))[1] == "float32"


@pytest.mark.parametrize(
    ("flags", "onednn", "settings", "precision"),
    [
        ("avx2 amx_bf16", "1", DementiaSettings(), "mixed_bfloat16"),
        ("avx2 amx_bf16", "0", DementiaSettings(), "float32"),
        ("avx2 f16c", "1", DementiaSettings(), "float32"),
        ("avx512_bf16", "1", DementiaSettings(fine_tune=False), "float32"),
        ("avx512_bf16", "1", RbafeSettings(), "float32"),
        ("avx512_bf16", "1", RbafeSettings(filters=64), "float32"),
        ("avx512_bf16", "1", RbafeSettings(filters=64, bin_stride=1), "mixed_bfloat16"),
        ("avx512_bf16", "False", RbafeSettings(filters=64, bin_stride=1), "float32"),
    ],
)
def test_a_cpu_uses_bfloat16_only_where_it_pays(no_gpu, monkeypatch, tmp_path, flags, onednn, settings, precision):
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", onednn)
    monkeypatch.setattr(devices, "CPU_INFO", tmp_path / "cpuinfo")
    devices.CPU_INFO.write_text(f"flags\t: {flags}\n")
    assert devices.device_and_precision(settings)[1] == precision


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script")
def test_a_run_names_once_the_gpu_that_tensorflow_cannot_see(no_gpu, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert devices.unseen_gpu() is None
    (tmp_path / "nvidia-smi").touch(0o755)
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho No devices were found; exit 6\n")
    assert devices.unseen_gpu() is None
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho NVIDIA T4; echo NVIDIA T4\n")
    for _ in range(2):
        devices.device_and_precision(RbafeSettings())
    assert capsys.readouterr().err.count("cannot see this computer's NVIDIA T4,") == 1
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert devices.unseen_gpu() is None


def test_loss_scaling_saves_a_gradient_too_small_for_float16_and_skips_one_too_large():
    with backend.dtype_policy("mixed_float16"):
        layers = [keras.Input((1,)), keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")]
        model = keras.Sequential(layers)
    model.compile(optimizer_for("mixed_float16", 0), "mae")
    model.train_on_batch(np.ones((1, 1)), np.ones((1, 1)), np.full(1, 1e-8))
    moved, scale = model.get_weights()[0], model.optimizer.dynamic_scale.numpy()
    assert moved > 0
    model.train_on_batch(np.ones((1, 1)), np.ones((1, 1)), np.full(1, 1e6))
    assert (model.get_weights()[0], model.optimizer.dynamic_scale.numpy()) == (moved, scale / 2)


def test_rmse_has_the_value_and_gradient_of_its_formula():
    truth, prediction = tf.constant([[1.0], [2.0], [6.0]]), tf.Variable([[0.0], [4.0], [3.0]])
    with tf.GradientTape() as tape:
        loss = losses.RootMeanSquaredError()(truth, prediction)
    assert loss.numpy() == pytest.approx((14 / 3) ** 0.5)
    np.testing.assert_allclose(tape.gradient(loss, prediction), (prediction - truth) / (3 * loss), rtol=1e-6)


def test_a_large_network_is_written_seldom_and_still_ends_with_its_best_weights(monkeypatch, tmp_path):
    model, clock = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, use_bias=False)]), [0]
    model.compile("sgd")
    model.settings, model.epoch_problem = DementiaSettings(), lambda epoch: None
    monkeypatch.setattr(checkpoints, "CHECKPOINT_VALUES", 3)  # the weight, the count of steps and the learning rate
    monkeypatch.setattr(checkpoints, "monotonic", lambda: clock[0])
    progress = checkpoints.CheckpointManager(model, tmp_path)
    for epoch, loss in enumerate([3, 2, 4, 1, 5], 1):
        clock[0] += 25
        model.weights[0].assign([[epoch]])
        progress.add_epoch({"validation_loss": loss})
    progress.restore_best()
    assert model.get_weights()[0] == 4
    resumed = checkpoints.CheckpointManager(model, tmp_path)
    assert (len(resumed.history), model.get_weights()[0]) == (3, 3)
    resumed.restore_best()
    assert model.get_weights()[0] == 2


@pytest.mark.parametrize(
    ("gaps", "passed"), [([0] * 31 + [0.01], True), ([0] * 31 + [0.03], False), ([2e-3] * 2, False), ([np.nan], False)]
)
def test_the_self_test_fails_a_gpu_that_disagrees_with_the_cpu(gaps, passed):
    assert selftest.agreement(gaps).passed == passed


@pytest.mark.integration
@pytest.mark.slow
def test_rbafe_takes_the_same_steps_under_xla_in_float16():
    """Which is how Keras trains it on one GPU."""
    steady = {"augmentation": 0, "attention_dropout": 0, "lstm_dropout": 0}
    frames = features(64)["frames"].reshape(4, 16, -1)
    losses = []
    for precision in ("float32", "mixed_float16"):
        keras.utils.set_random_seed(0)
        with backend.dtype_policy(precision):
            network = trainer.Trainer(RBAFE(RbafeSettings(**TINY | steady), Task("label", ("a", "b")))).network
        network.jit_compile, network.optimizer.learning_rate = precision != "float32", 0.01
        losses.append([network.train_on_batch({"frames": frames}, np.eye(2)[[0, 1, 1, 0]]) for _ in range(6)])
    assert network.jit_compile
    assert isinstance(network.optimizer, keras.optimizers.LossScaleOptimizer)
    assert losses[0][-1] < losses[0][0] - 0.1
    assert losses[1][0] == pytest.approx(losses[0][0], abs=2e-3)
    np.testing.assert_allclose(*losses, atol=0.1)  # Rounding flips some spikes, and the paths then part a little.


@pytest.mark.integration
def test_the_self_test_compares_a_gpu_with_the_cpu_and_notices_a_network_that_learnt_nothing(monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["card"])
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: {})
    monkeypatch.setattr(selftest, "unseen_gpu", lambda: None)
    checks = selftest.checks(SPEC, TINY | {"epochs": 1, "learning_rate": 1e-9})
    assert [check.passed for check in checks] == [True, False, True]


@pytest.mark.integration
@pytest.mark.slow
@pytest.mark.parametrize("package", ["rbafe", "dementia"])
def test_the_self_test_passes(cli, package):
    result = cli(f"{package}.selftest")
    assert (result.returncode, "validation loss" in result.stdout) == (0, True), result.stdout + result.stderr


@pytest.mark.integration
def test_training_on_two_devices():
    """Logical devices must be set up before TensorFlow starts, so these tests have a process of their own."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/core/on_two_devices.py"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.integration
def test_both_networks_learn_on_jax(cli):
    assert cli("tests.core.on_jax", env=os.environ | {"KERAS_BACKEND": "jax"}).returncode == 0


@pytest.mark.parametrize(("cores", "given", "expected"), [(2, None, [1]), (16, None, [4]), (16, "8", [])])
def test_a_command_keeps_small_ops_on_few_cores_unless_told_otherwise(monkeypatch, cores, given, expected):
    chosen = []
    monkeypatch.setattr(os, "environ", {"TF_NUM_INTRAOP_THREADS": given} if given else {})
    monkeypatch.setattr(os, "process_cpu_count", lambda: cores)
    monkeypatch.setattr(tf.config.threading, "set_intra_op_parallelism_threads", chosen.append)
    devices.keep_ops_on_few_cores()
    assert chosen == expected
