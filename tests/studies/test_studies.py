import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.metrics import roc_auc_score

import dementia.settings
import dementia.studies
import rbafe.settings
from rbafe.core.config.loading import resolve_settings
from rbafe.core.utils.errors import InputError
from rbafe.core.workflows.studies.plan import plan_study
from rbafe.core.workflows.studies.report import write_study_report
from rbafe.core.workflows.studies.running import run_arms
from rbafe.studies import catalogue
from tests.core.test_runs import TINY
from tests.core.test_stored import STORED


def plan(study, folder, spec=rbafe.settings.SPEC, overwrite=False, **chosen):
    settings = resolve_settings(spec, None, {"dataset": "demo", "linear_share": 0, **chosen})
    return plan_study(spec, study, settings, folder, overwrite=overwrite)


@pytest.mark.parametrize(
    ("spec", "study", "arms"),
    [
        (rbafe.settings.SPEC, catalogue.gates, 8),
        (rbafe.settings.SPEC, catalogue.noise, 5),
        (rbafe.settings.SPEC, catalogue.ablation, 3),
        (rbafe.settings.SPEC, catalogue.thresholds, 5),
        (dementia.settings.SPEC, dementia.studies.variants, 7),
        (dementia.settings.SPEC, dementia.studies.smoothing, 12),
        (dementia.settings.SPEC, dementia.studies.ablation, 6),
        (dementia.settings.SPEC, dementia.studies.depth, 5),
    ],
)
def test_every_study_plans_distinct_runs(spec, study, arms, tmp_path):
    runs = plan(study(), tmp_path, spec)
    assert len({run.job.settings for run in runs}) == len({run.folder for run in runs}) == arms
    assert {run.arm.against for run in runs} <= {None, *(run.arm.name for run in runs)}


def test_a_study_has_three_seeds_unless_told_otherwise(demo_folder, tmp_path):
    manifest = str(demo_folder / "manifest.csv")
    assert plan(catalogue.gates(), tmp_path / "a", dataset=manifest)[0].job.settings.repeats == 3
    assert plan(catalogue.gates(), tmp_path / "b", dataset=manifest, repeats=1)[0].job.settings.repeats == 1


def test_another_study_or_a_run_is_not_overwritten(tmp_path, demo_run):
    plan(catalogue.gates(), tmp_path)
    with pytest.raises(InputError, match="another study"):
        plan(catalogue.gates(), tmp_path, epochs=3)
    with pytest.raises(InputError, match="holds a run"):
        plan(catalogue.gates(), demo_run, overwrite=True)


def test_a_study_stored_in_format_1_is_still_finished(tmp_path, monkeypatch):
    """The archive is of `rbafe.study ablation` on the demo, from before several of today's settings existed."""
    # As when it was made, since the synthetic voices may round differently on another processor.
    monkeypatch.setattr("rbafe.core.runs.job.fingerprint", lambda source: source.path.name)
    with zipfile.ZipFile(STORED / "study-1.zip") as archive:
        archive.extractall(tmp_path)
    study = catalogue.ablation()
    recipe = resolve_settings(rbafe.settings.SPEC, tmp_path / "runs/base/config.yaml", {}).model_dump()
    runs = plan(study, tmp_path, **recipe)
    assert [run.is_finished() for run in runs] == [True] * 3
    write_study_report(tmp_path, study, run_arms(study, runs))
    assert "Without Bi-LSTM" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(InputError, match="another study"):
        plan(study, tmp_path, **recipe | {"copies": 1})
    (runs[1].folder / "finished.txt").unlink()
    with pytest.raises(InputError, match="an earlier release's runs"):
        plan(study, tmp_path, **recipe)


@pytest.mark.integration
def test_the_noise_study_runs_resumes_and_lends_its_runs(tmp_path):
    for name, sound in {"noise": np.random.default_rng(0).normal(0, 0.1, 8000), "rooms": np.eye(1, 50)[0]}.items():
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "one.wav", sound, 22050, "FLOAT")
    study = replace(catalogue.noise(tmp_path / "noise", tmp_path / "rooms"), arms=catalogue.GATES[:2])
    out, settings = tmp_path / "study", {**TINY, "epochs": 2, "repeats": 2}
    outcomes = run_arms(study, plan(study, out, **settings))
    assert "Minus ARSLIF" in write_study_report(out, study, outcomes)

    sigmoid = outcomes[1]
    conditions = {(each["kind"], each["level"]): each for each in sigmoid.record["folds"][0]["noise"]}
    clean = sigmoid.rows[sigmoid.rows.seed == 0].probabilities_1
    moved = {key: np.abs(np.array(each["probabilities"])[:, 1] - clean).mean() for key, each in conditions.items()}
    assert len(conditions) == 4 * 5 + 1
    assert moved["rooms", None] < 1e-3 < moved["pink", 20]  # This room is a bare impulse.
    assert moved["pink", -20] < moved["pink", 20]
    aucs = [roc_auc_score(rows.truth, rows.probabilities_1) for _, rows in sigmoid.rows.groupby("seed")]
    table = pd.read_csv(out / "tables" / "in_the_paper_s_form.csv", index_col=0)
    assert table.query("measure == 'AUC'").loc["Sigmoid", ["value", "sd"]].tolist() == pytest.approx(
        [np.mean(aucs), np.std(aucs, ddof=1)], abs=1e-6
    )
    assert pd.read_csv(out / "tables" / "comparison_of_auc.csv").drop_duplicates("Model").ASO.notna().tolist() == [
        False,
        True,
    ]
    assert {"by_colour_and_level.svg", "roc.svg"} <= {path.name for path in (out / "figures").iterdir()}

    assert all(run.is_finished() for run in plan(study, out, **settings))
    thresholds = catalogue.thresholds()
    runs = plan(thresholds, out, overwrite=True, **settings)
    assert [run.arm.name for run in runs if run.is_finished()] == ["Ratio 60%"]
    write_study_report(out, thresholds, run_arms(thresholds, runs[2:3]))
    assert {"thresholds_through_training.svg", "clean_against_noisy_input.svg"} <= {
        path.name for path in (out / "figures").iterdir()
    }
    assert not (out / "figures" / "by_colour_and_level.svg").exists()


@pytest.mark.integration
def test_the_command_counts_its_runs_and_leaves_the_linear_path_out(cli, tmp_path):
    settings = [f"{key}={value}" for key, value in {**TINY, "epochs": 1}.items()]
    result = cli("rbafe.study", "ablation", "--dataset", "demo", "--set", *settings, "--out", tmp_path)
    assert "3 runs, 3 still to make" in result.stderr
    assert all(words in result.stdout for words in ("Without Bi-LSTM", "synthetic", "AUC on clean speech:"))
    assert "linear_share=0.0" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.integration
def test_the_learning_curve_tests_the_same_speakers_after_ever_fewer(cli, tmp_path):
    done = cli(
        "rbafe.study", "learning_curve", "--dataset", "demo", "--set", "linear_share=1", "copies=0", "--out", tmp_path
    )
    assert "training speakers" in done.stdout
    table = pd.read_csv(tmp_path / "tables" / "result_by_training_speakers.csv")
    assert table["Training speakers"].tolist() == [8, 16, 24, 32]
    assert len({tuple(pd.read_csv(path).path) for path in tmp_path.glob("runs/*/predictions.csv")}) == 1
