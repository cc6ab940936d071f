import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import softmax

from rbafe.core.config.loading import resolve_settings
from rbafe.core.data.task import Task
from rbafe.core.model.examples import Examples
from rbafe.core.training.batches import Batches
from rbafe.core.training.held_out import HeldOut, HeldOutFit
from rbafe.core.training.trainer import Trainer
from rbafe.core.utils.disk_cache import CacheEntry
from rbafe.features import six, summary
from rbafe.model import SIX_FEATURES
from rbafe.network import RBAFE
from rbafe.settings import SPEC, RbafeSettings

CLASSES, SCORE = Task("label", ("a", "b", "c")), Task("score", score_range=(0, 63))
TINY = {"window": 8, "segment": 4, "filters": 8, "units": 8, "linear_share": 0}
IN_LINE = {"hop": 1024, "min_windows": 1}  # as in the paper


def features(frames, seed=0):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(frames, six.COLUMNS)) + random.normal(size=(frames, 1))
    rows[:, six.PITCH], rows[:, six.JITTER] = np.abs(rows[:, [six.PITCH, six.JITTER]].T) * [[200], [0.01]]
    rows = np.column_stack([rows, np.arange(frames) % 7 != 6])
    return {"frames": rows.astype("float16"), "summary": random.normal(size=(1, summary.SIZE)).astype("float32")}


def examples(folder, lengths, targets):
    entries = [CacheEntry(folder / f"{number}") for number in range(len(lengths))]
    for number, (entry, length) in enumerate(zip(entries, lengths, strict=True)):
        entry.write(features(length, number))
    return Examples(entries, np.array(targets, float), np.arange(len(lengths)))


def network(task=CLASSES, **settings):
    keras.utils.set_random_seed(0)
    return RBAFE(RbafeSettings(**TINY | settings), task, sources=SIX_FEATURES)


@pytest.mark.parametrize(
    ("corpus", "threshold", "learning_rate", "pooling", "speaker_mean", "test_share"),
    [
        ("avec2014", 0.8, 0.0005, "mean", True, None),
        ("modma", 0.6, 0.001, "vote", False, 0.2),
        ("daic_woz", 0.6, 0.001, "vote", False, None),
    ],
)
def test_the_corpus_configs_are_the_papers(corpus, threshold, learning_rate, pooling, speaker_mean, test_share):
    settings = resolve_settings(SPEC, None, {"dataset": corpus})
    assert (settings.learning_rate, settings.batch_size, settings.decay) == (learning_rate, 96, 1)
    assert (settings.pooling, settings.speaker_mean, settings.test_share) == (pooling, speaker_mean, test_share)
    assert (settings.sample_rate, settings.trim_db, settings.window, settings.segment) == (22050, 30, 128, 32)
    model = RBAFE(settings, CLASSES)
    neuron = model.lstm.neuron
    assert (model.lstm.gate, model.lstm.units, model.lstm.threshold) == ("arslif", 128, threshold)
    assert (neuron.target_rate, neuron.active_rate, neuron.rest_rate) == (0.6, 0.99, 0.01)
    assert (neuron.tau_adapt, neuron.alpha, neuron.beta) == (1000, 0.6, 0.4)
    assert (model.attention.num_heads, model.attention.dropout, model.lstm_dropout.rate) == (8, 0.75, 0.5)
    assert model.tcnn.stem.layers[0].kernel.shape == (7, 7, 6, 64)
    assert model.tcnn(np.zeros((1, 128, 64, 6), "float32")).shape == (1, 64, 64)
    assert model.head.kernel.shape[0] == 128  # The directions are summed, not joined.
    assert (model.linear_path, model.attention_norm, model.augment.strength) == (None, None, 0)


def test_scores_train_on_the_root_of_the_mean():
    loss = Trainer(network(SCORE)).loss
    assert float(loss(np.zeros((2, 1)), np.array([[3.0], [4.0]]))) == pytest.approx(12.5**0.5)


def test_short_recordings_are_repeated(tmp_path):
    model, short = network(**IN_LINE), features(3)
    window = model.windows(short, tf.range(model.window_count(short)))["frames"]
    np.testing.assert_array_equal(window, short["frames"][None, [0, 1, 2, 0, 1, 2, 0, 1]])
    crop = model.crop(examples(tmp_path, [3], [0]).entries[0], np.random.default_rng(0))["frames"]
    np.testing.assert_array_equal(crop[3:], crop[:-3])


@pytest.mark.parametrize("frames", [8, 9, 12, 13, 101])
def test_windows_cover_every_frame(frames):
    model, numbered = network(**IN_LINE), {"frames": np.arange(frames, dtype="float32")[:, None]}
    windows = model.windows(numbered, tf.range(model.window_count(numbered)))["frames"].numpy()[..., 0]
    assert set(windows.ravel()) == set(range(frames))
    assert (np.diff(windows) == 1).all()


@pytest.mark.parametrize(
    ("frames", "segment", "distinct"), [(3, 2, 3), (20, 4, 5), (21, 4, 7), (21, 2, 14), (20, 8, 4)]
)
def test_windows_share_their_segments_and_give_the_same_answers(frames, segment, distinct, monkeypatch):
    model, recording, seen = network(segment=segment, gate="sigmoid", **IN_LINE), features(frames), []
    windows, convolve = model.windows(recording, tf.range(model.window_count(recording))), model.tcnn.call
    expected = model({"frames": windows["frames"]})
    monkeypatch.setattr(model.tcnn, "call", lambda given, **_: seen.append(given.shape[:2]) or convolve(given))
    np.testing.assert_allclose(model(windows), expected, atol=1e-5)
    assert seen == [(distinct, segment)]


@pytest.mark.parametrize("pooling", ["mean", "vote"])
def test_windows_are_pooled_as_if_each_were_scored_alone(pooling):
    model, recording = (
        network(pooling=pooling, mask_pauses=False, **IN_LINE),
        features(270),
    )  # 67 windows, in two batches
    alone = tf.function(model)
    each = softmax([alone(model.windows(recording, tf.constant([number])))[0] for number in range(67)], axis=1)
    votes = np.bincount(each.argmax(axis=1), minlength=3)
    expected = each.mean(axis=0) if pooling == "mean" else (votes + each.mean(axis=0)) / 68
    assert each.std(axis=0).min() > 0.003
    np.testing.assert_allclose(model.score(recording), expected, atol=1e-4)


def test_scores_stay_within_their_scale(tmp_path):
    train = examples(tmp_path, [10, 10], [5, 30])
    for task, ends in ((SCORE, [0, 63]), (Task("score"), [5, 30])):
        model = network(task)
        HeldOutFit(model, train, None, HeldOut(np.arange(2), np.zeros((2, 1)))).apply()
        np.testing.assert_array_equal(model.calibrated(np.float32([-99, 99])), ends)


def test_long_recordings_and_large_classes_do_not_dominate(tmp_path):
    batches = Batches(network(crops=4, batch_size=8), examples(tmp_path, [5000, 10, 10, 10], [0, 0, 1, 2]), seed=0)
    assert np.bincount(np.concatenate([positions for _, positions in batches.epoch(0)])).tolist() == [4] * 4
    np.testing.assert_allclose(batches.weights() @ batches.labels(), 4 / 3)


def test_training_never_waits_for_the_tuner_of_tf_data(tmp_path):
    batches = Batches(network(), examples(tmp_path, [10, 10, 10], [0, 1, 2]), seed=0)
    assert batches.dataset(range(1)).options().autotune.enabled is False


@pytest.mark.parametrize(
    "parts", [{"attention": False}, {"lstm": False}, {"attention_residual": False}, {"bin_stride": 4}]
)
def test_every_weight_of_an_ablation_gets_a_gradient(parts):
    model = network(**parts)
    with tf.GradientTape() as tape:
        windows = {"frames": features(32)["frames"].reshape(4, 8, -1), "statistics": np.eye(4, summary.PACE.stop)}
        loss = tf.reduce_sum(model(windows, training=True) ** 2) + (
            model.auxiliary_head.take_loss() if model.settings.auxiliary_weight else 0
        )
    assert all(np.any(gradient) for gradient in tape.gradient(loss, model.trainable_weights))
