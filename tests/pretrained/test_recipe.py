"""Whole runs of the pretrained recipe, on a tiny untrained encoder."""

import numpy as np
import pandas as pd
import pytest

import dementia
import rbafe
from rbafe.core.config.loading import resolve_settings
from rbafe.core.runs.folder import read_record
from rbafe.core.runs.job import prepare, run_settings
from rbafe.core.training.resources import corpus_features
from rbafe.core.utils.errors import InputError
from rbafe.core.workflows.train import run
from rbafe.model import build_front_end
from rbafe.settings import SPEC
from tests.core.test_runs import TINY

pytestmark = pytest.mark.integration

QUICK = {"config": "pretrained", "speech_encoder": "random", "copies": 1, "epochs": 1}


@pytest.fixture(scope="module")
def clinics(demo_folder, tmp_path_factory):
    """Two manifests of different speakers, one recording each."""
    table = pd.read_csv(demo_folder / "manifest.csv").drop_duplicates("speaker")
    for column in ("path", "transcript"):
        table[column] = [str(demo_folder / path) for path in table[column]]
    halves, folder = table.groupby(["split", "label"]).cumcount() % 2, tmp_path_factory.mktemp("clinics")
    for half in range(2):
        table[halves == half].to_csv(folder / f"{half}.csv", index=False)
    return folder / "0.csv", folder / "1.csv"


@pytest.fixture(scope="module")
def trained(clinics):
    folder = clinics[0].parent / "run"
    rbafe.train(clinics[0], out=folder, ensemble=2, speech_units=8, **TINY | QUICK)
    return folder


def assert_predicts_as_tested(package, folder, manifest):
    tested = pd.read_csv(folder / "predictions.csv")
    again = package.load(folder).predict(manifest).set_index("path").loc[tested.path]
    np.testing.assert_allclose(again.probability, tested.probability, atol=1e-3)
    assert tested.probability.std() > 0.01


def test_an_ensemble_on_a_speech_encoder_predicts_as_it_was_tested(trained, clinics):
    assert_predicts_as_tested(rbafe, trained, clinics[0])
    first, second = read_record(trained)["folds"]
    assert first["speakers"]["test"] == second["speakers"]["test"]
    assert first["speakers"]["validation"] != second["speakers"]["validation"]
    assert sum(first["layer_shares"]) == pytest.approx(1)
    assert np.ptp(first["layer_shares"]) > 0


def test_the_detector_listens_through_a_speech_encoder(clinics, tmp_path):
    dementia.train(clinics[0], out=tmp_path, text_encoder="random", tokens=32, width=8, **QUICK)
    assert_predicts_as_tested(dementia, tmp_path, clinics[0])


def test_only_what_is_learnt_from_is_copied(trained):
    job = prepare(
        SPEC, resolve_settings(SPEC, trained / "config.yaml", {"speech_encoder": ["random"] * 2, "copies": 3})
    )
    examples, fold = (
        corpus_features(build_front_end(job.settings), job, (), copies=job.settings.copies).examples,
        job.plan.folds[0],
    )
    augmented, origins = examples.at(fold.train).with_copies()
    assert len(set(augmented.entries)) == 4 * len(fold.train)
    assert augmented.speakers.tolist() == job.speakers[fold.train][origins].tolist()
    assert not examples.copies.keys() & set(examples.at(fold.test).entries)
    own, noisy, faint, later = (each.read() for each in augmented.entries[:4])
    for lender, borrower in ((own, faint), (noisy, later)):
        assert (borrower["speech_1"] == lender["speech_1"]).all()
        assert (borrower["speech_0"] != lender["speech_0"]).any()


def test_a_run_starts_from_another_and_remembers_whom_that_heard(trained, clinics, tmp_path):
    chosen = {"dataset": str(clinics[1]), "init": str(trained), "learning_rate": 1e-9, "ensemble": 1, "copies": 0}
    record = run(prepare(SPEC, run_settings(SPEC, None, chosen)), tmp_path)
    before, after = (rbafe.load(folder).scorer.networks[0] for folder in (trained, tmp_path))
    for old, new in zip(before.trainable_weights, after.trainable_weights, strict=True):
        np.testing.assert_allclose(new, old, atol=1e-6)
    for kind, earlier in read_record(trained)["heard"].items():
        assert set(earlier) < set(record["heard"][kind])
    assert str(trained) not in repr(after.get_config())


def test_a_start_that_would_leak_or_not_fit_is_refused(trained, clinics, tmp_path):
    def start(table, **settings):
        table.to_csv(tmp_path / "m.csv", index=False)
        chosen = {"dataset": str(tmp_path / "m.csv"), "init": str(trained), **settings}
        return prepare(SPEC, run_settings(SPEC, None, chosen))

    own, other = (pd.read_csv(manifest).drop(columns="split") for manifest in clinics)
    with pytest.raises(InputError, match=r"was trained on \d+ of the speakers to be tested.*leave them out\.$"):
        start(own.assign(speaker="renamed " + own.speaker), different_people=True)
    same_ids = other.assign(speaker=own.speaker)
    with pytest.raises(InputError, match="different_people=true"):
        start(same_ids)
    assert start(same_ids, different_people=True).warm_start
    with pytest.raises(InputError, match='"units" is 9, but 8'):
        start(other, units=9)


def test_an_encoder_needs_its_rate():
    with pytest.raises(InputError, match="sample_rate=16000"):
        resolve_settings(SPEC, None, {"speech_encoder": "random"})
