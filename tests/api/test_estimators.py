import copy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr

import rbafe
from dementia import DementiaClassifier, DementiaRegressor
from rbafe import InputError, RbafeClassifier, RbafeEmbedder, RbafeRegressor
from rbafe.core.checks.leakage_guard import LeakageGuard
from rbafe.core.config.settings import DataSettings
from rbafe.core.corpora.dataframes import recordings_in
from rbafe.core.data.recording import Recording, Source
from rbafe.core.workflows import fit as fitted
from tests.api.conftest import QUICK, changes, global_state

HALVES = GroupKFold(2, shuffle=True, random_state=0)
ESTIMATORS = [RbafeClassifier, RbafeRegressor, DementiaClassifier, DementiaRegressor]


@pytest.fixture
def jobs(monkeypatch):
    """What `fit` would train on, without the training."""
    seen = []

    def plan_only(job, guard):
        seen.append(job)
        return fitted.FittedModel(None, [], guard)

    monkeypatch.setattr(fitted, "fit", plan_only)
    return seen


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_contract_before_fitting(estimator):
    original = estimator(config="demo", epochs=3)
    changed = clone(original).set_params(epochs=4, patience=2, input_rate=8000)
    assert changed.get_params() == {**original.get_params(), "epochs": 4, "patience": 2, "input_rate": 8000}
    assert original.get_params()["epochs"] == 3
    assert "epochs=3" in repr(original) and "epochs" in estimator_html_repr(original)
    assert is_classifier(original) != is_regressor(original)
    with pytest.raises(NotFittedError):
        original.predict(["a.wav"])


@pytest.mark.parametrize("route", ["column", "index", "groups", "routing"])
def test_the_inner_split_is_by_speaker(people, jobs, route):
    samples = {"column": people, "index": people.set_index("speaker").path}.get(route, people.path.to_numpy())
    if route == "routing":
        with sklearn.config_context(enable_metadata_routing=True):
            options = {"cv": HALVES, "params": {"groups": people.speaker}, "scoring": lambda *_: 0}
            cross_validate(RbafeClassifier(), samples, people.label, **options)
    else:
        RbafeClassifier().fit(samples, people.label, groups=people.speaker if route == "groups" else None)
    speaker_of = dict(zip(people.path, people.speaker, strict=True))
    for job in jobs:
        (fold,), names = job.plan.folds, [each.name for each in job.audit.corpus.recordings]
        train, validation = ({speaker_of[names[row]] for row in part} for part in (fold.train, fold.validation))
        assert validation and not train & validation
        assert sorted([*fold.train, *fold.validation]) == list(range(len(names)))
    assert len(jobs) == 1 + (route == "routing")


def test_classes_keep_the_order_of_scikit_learn_and_come_from_y_alone(people, jobs):
    y = np.array(["b", "NA", "B", "10", "9"])[people.index // 2 % 5]
    model = RbafeClassifier().fit(people, y)
    assert model.classes_[jobs[0].targets.astype(int)].tolist() == y.tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs to know who speaks"),
        ({"unit": 3}, 'did you mean "units"'),
        ({"folds": 3}, 'no use for "folds"'),
    ],
)
def test_mistakes_are_named(people, settings, message):
    with pytest.raises(InputError, match=message):
        RbafeClassifier(**settings).fit(people.path, people.label)


def test_waveforms_need_their_rate():
    with pytest.raises(InputError, match="input_rate"):
        RbafeRegressor().fit(np.zeros((4, 16000)), range(4), groups=range(4))


@pytest.mark.integration
def test_cross_validation_on_paths_and_a_copy_on_waveforms(people):
    before, names = global_state(), people.label.map({0: "well", 1: "ill"})
    options = {"groups": people.speaker, "return_estimator": True, "return_indices": True, "error_score": "raise"}
    found = cross_validate(RbafeClassifier(**QUICK), people, names, cv=HALVES, scoring="roc_auc", **options)
    assert changes(before) == []
    assert found["test_score"].min() > 0.8  # The synthetic classes are far apart.

    model, test = found["estimator"][0], people.iloc[found["indices"]["test"][0]]
    probabilities = model.predict_proba(test)
    is_ill, of_ill = model.predict(test) == "ill", probabilities[:, list(model.classes_).index("ill")]
    assert of_ill[is_ill].min() > of_ill[~is_ill].max()
    waveforms = [rbafe.load_audio(path, sample_rate=16000) for path in test.path[:3]]
    twin = copy.deepcopy(model).set_params(input_rate=16000)  # by the same protocol as `n_jobs`
    np.testing.assert_allclose(twin.predict_proba(waveforms), probabilities[:3], atol=1e-3)
    assert model.transform(test[:2]).shape == (2, QUICK["units"])

    returning = test[:1].assign(speaker=model.validation_speakers_[0])
    with pytest.raises(InputError, match="was seen in training"):
        model.predict(returning)
    assert len(model.set_params(allow_heard=True).predict(returning)) == 1


@pytest.mark.integration
def test_a_search_over_the_dementia_regressor_on_texts(people):
    table = people[["path", "speaker"]].assign(text=[Path(path).read_text() for path in people.transcript])
    model = DementiaRegressor(config="demo", modality="text", epochs=1)
    split = [(np.arange(24), np.arange(24, 32))]
    search = GridSearchCV(model, {"learning_rate": [1e-6, 0.02]}, cv=split, refit=False, error_score="raise")
    scores = search.fit(table, people.score).cv_results_["mean_test_score"]
    assert np.isfinite(scores).all() and scores[0] != scores[1]


@pytest.mark.integration
def test_an_ensemble_from_a_trained_run_is_not_tested_on_what_that_run_learnt_from(trained, people, demo_folder):
    model = RbafeRegressor(init=trained.result, ensemble=2).fit(people[:24], people.score[:24])
    assert model.transform(people[24:26]).shape == (2, 2 * QUICK["units"])
    with pytest.raises(InputError, match="The run learnt from"):
        model.predict([demo_folder / trained.table.path.iloc[-1]])


@pytest.mark.integration
def test_embeddings_are_the_same_for_a_path_and_its_waveform(trained, people):
    model = trained.result.model
    table = model.embed(people.path[:3])
    assert table.shape == (3, QUICK["units"]) and table.index.tolist() == people.path[:3].tolist()
    assert table.std().max() > 0
    waveform = rbafe.load_audio(people.path[1])
    np.testing.assert_allclose(model.embed(waveform, sample_rate=22050), table[1:2], atol=0.02)

    # The last layer is linear, so with its weights for the deviations at zero, it gives the windows' mean logits.
    scorer = rbafe.load(trained.result.folder).scorer
    network, features = scorer.networks[0], scorer.front_end({"waveform": waveform})
    network.head.kernel.assign(network.head.kernel.numpy() * np.repeat([1, 0], QUICK["units"])[:, None])
    windows = network.windows(features, np.arange(int(network.window_count(features)), dtype="int32"))
    logits = np.average(network(windows), axis=0, weights=network.window_weights(windows)[:, 0])
    np.testing.assert_allclose(network.head(np.tile(table[1:2], 2))[0], logits, atol=0.02)
    with pytest.raises(InputError, match=r"gone\.wav"):
        model.embed("gone.wav")


@pytest.mark.integration
def test_a_pipeline_is_not_tested_on_what_its_run_learnt_from(trained, people, demo_folder):
    learnt = trained.table[trained.table.split == "train"]
    paths = [demo_folder / path for path in learnt.path]
    pipeline = make_pipeline(RbafeEmbedder(trained.result), LogisticRegression()).fit(paths[:8], learnt.label[:8])
    assert len(pipeline.predict([*people.path[:2], paths[0]])) == 3
    np.testing.assert_allclose(pipeline[0].transform(paths[:2]), trained.result.model.embed(paths[:2]), atol=1e-3)
    with pytest.raises(InputError, match="The run learnt from"):
        pipeline.predict(paths[8:10])


RESPELLINGS = [("007", "7"), ("7", "7.0"), ("P07", "p-7"), ("Ann Lee", "annlee"), ("１２", "12")]


@pytest.mark.parametrize(("heard", "returning"), RESPELLINGS)
def test_a_respelled_speaker_is_known_again(people, heard, returning):
    first, second = (Recording(path, Source(Path(path))) for path in people.path[:2])
    run = {"heard": {"audio": []}, "heard_by_corpus": {"m.csv": [heard]}}
    guards = [LeakageGuard(None).add_fitted([replace(first, speaker=heard)]), LeakageGuard(run)]
    for guard in guards:
        guard.refuse([replace(second, speaker=f"{returning}1x"), second])
        with pytest.raises(InputError, match="was seen in training"):
            guard.refuse([replace(second, speaker=returning)])


def test_an_embedder_knows_the_speakers_of_its_run(trained, people):
    returning = people[2:3].assign(speaker=trained.result.record["heard"]["speakers"][0])
    with pytest.raises(InputError, match="was seen in training"):
        RbafeEmbedder(trained.result).fit(people[:2]).transform(returning)
    RbafeEmbedder(trained.result, different_people=True).fit(people[:2]).heard_.refuse(
        recordings_in(returning, DataSettings())
    )


class Memory(RbafeClassifier):
    """It has the estimators' guard, and nothing to train."""

    def predict(self, X):
        with self._new_recordings(X) as recordings:
            return np.zeros(len(recordings), int)


@pytest.mark.parametrize("bare", [False, True])
def test_scikit_learn_cannot_swallow_a_leak(people, monkeypatch, bare):
    def guard_only(job, guard):
        return fitted.FittedModel(SimpleNamespace(settings=job.settings), [], guard)

    monkeypatch.setattr(fitted, "fit", guard_only)
    people = people.sample(frac=1, random_state=0)
    model, samples, groups = Memory(), people.path.to_numpy() if bare else people, {"groups": people.speaker}
    for folds in 2, 5:
        with pytest.raises(UserWarning, match="was seen in training"):
            cross_val_score(model, samples, people.label, params=groups, cv=folds)
    with pytest.raises(UserWarning, match="was seen in training"):
        cross_validate(model, samples, people.label, params=groups, scoring=["accuracy", "f1"])
    with pytest.raises(UserWarning, match="was seen in training"):
        GridSearchCV(model, {"units": [4, 8]}, cv=5, refit=False).fit(people, people.label)
    assert np.isfinite(cross_val_score(model, samples, people.label, params=groups, cv=HALVES, **groups)).all()
