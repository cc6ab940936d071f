"""The small models that are fitted without gradients."""

import keras
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LinearRegression
from sklearn.utils.class_weight import compute_sample_weight

from rbafe.core.model.calibration import enough_to_calibrate, fit_calibration
from rbafe.core.model.linear_model import fit_linear
from rbafe.core.model.scaling import fit_scaling


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_with_ample_data_the_linear_model_is_the_unpenalised_one(classes):
    random = np.random.default_rng(0)
    inputs = np.c_[random.uniform(-1, 1, (1500, 3)) * [1, 10, 100] + 5, np.ones(1500)]
    signal = 2 * inputs[:, 0] - 0.2 * inputs[:, 1] + random.logistic(size=1500)
    targets = np.digitize(signal, [9.5, 11][: classes - 1]) if classes else signal
    outputs = fit_linear(inputs, targets, np.arange(1500) // 3, classes=classes)(inputs)
    if classes:
        weights = compute_sample_weight("balanced", targets)
        expected = LinearRegression().fit(inputs, np.eye(classes)[targets], weights).predict(inputs)
        assert np.corrcoef(outputs.ravel(), expected.ravel())[0, 1] > 0.995
        assert np.average(softmax(outputs, axis=1), 0, weights) == pytest.approx(1 / classes, abs=0.07)
    else:
        np.testing.assert_allclose(outputs[:, 0], LinearRegression().fit(inputs, targets).predict(inputs), atol=0.1)


def test_the_penalty_is_not_fooled_by_repeated_speakers():
    random = np.random.default_rng(0)
    speakers = np.repeat(np.arange(30), 10)
    inputs = random.normal(size=(30, 40))[speakers] + random.normal(0, 0.05, (300, 40))
    model = fit_linear(inputs, speakers % 2, speakers, classes=2)
    assert np.abs(softmax(model(random.normal(size=(200, 40))), axis=1) - 0.5).mean() < 0.15


def test_calibration_recovers_temperature_and_prevalence():
    random = np.random.default_rng(0)
    targets = (random.random(20000) < 0.2).astype(float)
    evidence = 2 * random.normal(2 * targets - 1)  # the true log-likelihood ratio
    temperature, prior = fit_calibration(softmax(np.c_[0 * evidence, 3 * evidence], axis=1), targets, balanced=True)
    assert temperature == pytest.approx(3, rel=0.1)
    np.testing.assert_allclose(prior, [0.8, 0.2], atol=0.01)


def test_a_faultless_validation_set_gives_no_certainty():
    targets = np.arange(20.0) % 2
    raw = np.where(np.eye(2)[targets.astype(int)], 0.999, 0.001)
    temperature, _ = fit_calibration(raw, targets, balanced=True)
    assert softmax(np.log(raw) / temperature, axis=1).max() == pytest.approx(11 / 12, abs=0.005)


def test_calibration_counts_speakers_not_clips():
    clips = np.arange(200)
    assert enough_to_calibrate(clips % 2, clips % 20, 2)
    assert not enough_to_calibrate(clips % 2, clips % 10, 2)
    assert not enough_to_calibrate((clips % 40 < 4).astype(int), clips % 40, 2)


def test_scaling_has_the_moments_of_numpy_and_survives_a_constant():
    sample = (np.random.default_rng(0).normal(size=(40, 8, 2, 3)) * [0, 1, 30] + [7, 600, -5]).astype("float16")
    mean, scale = keras.Variable(np.zeros((2, 3), "float32")), keras.Variable(np.ones((2, 3), "float32"))
    fit_scaling(sample, mean, scale)
    exact = sample.astype("float64")
    np.testing.assert_allclose(mean.numpy(), exact.mean(axis=(0, 1)), rtol=1e-6)
    np.testing.assert_allclose(scale.numpy(), exact.std(axis=(0, 1)) + np.array([1, 0, 0]), rtol=1e-5)


@pytest.mark.parametrize("design", ["more clips of cases", "everyone in both classes"])
def test_the_classes_are_recognised_equally_often_however_the_clips_fall(design):
    random, clips = np.random.default_rng(0), np.arange(2200)
    speakers, targets = (
        (np.where(clips < 200, clips, 200 + clips // 10), clips >= 200)
        if "cases" in design
        else (clips // 11, clips % 11 > 1)
    )
    model = fit_linear(random.normal(targets)[:, None], targets * 1.0, speakers, classes=2)
    assert softmax(model(np.array([[0.5]])))[0, 1] == pytest.approx(0.5, abs=0.05)
