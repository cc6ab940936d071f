import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import root_mean_squared_error

import rbafe
from rbafe.core.config.loading import resolve_settings
from rbafe.core.runs.folder import require_free
from rbafe.core.runs.job import prepare
from rbafe.core.utils.errors import InputError
from rbafe.core.workflows import train as runner
from rbafe.core.workflows.tuning import trials
from rbafe.core.workflows.tuning.plan import SearchConfig, claimed_tuned_folder, plan_searches
from rbafe.core.workflows.tuning.space import Range
from rbafe.core.workflows.tuning.tuned_run import tune
from rbafe.settings import SPEC, RbafeSettings
from tests.core.test_runs import TINY

QUICK = {**TINY, "epochs": 1, "attention": False, "lstm": False, "augmentation": 0, "target": "score"}


def job_for(table, folder, **settings):
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "m.csv", index=False)
    return prepare(SPEC, RbafeSettings(dataset=str(folder / "m.csv"), **{**QUICK, **settings}))


@pytest.mark.integration
def test_held_out_labels_change_no_trial(table, tmp_path):
    method = SearchConfig({"linear_share": Range(low=0.1, high=0.5)}, trials=2, inner_folds=2)
    found = []
    for name in ("a", "b"):
        (search,) = plan_searches(job_for(table, tmp_path / name), method)
        found.append(trials.run_search(search, method, tmp_path / name / "trials"))
        table.loc[table.split == "test", "score"] = np.repeat(np.arange(16) * 100, 2)
    assert found[0] == found[1]
    assert found[0][0].value != found[0][1].value


def test_a_stopped_search_goes_on_as_if_it_never_had(table, tmp_path, monkeypatch):
    """With a formula in place of training, so that there can be enough trials for the sampler to follow them."""
    made, stop_at = [], None

    def formula(search, changes, *_):
        if len(made) == stop_at:
            raise KeyboardInterrupt
        made.append(changes)
        return trials.Trial(changes, None, "failed") if changes.get("lstm") else trials.Trial(changes, error(changes))

    def error(changes):
        return abs(changes.get("lstm_dropout", 0.9) - 0.3)

    monkeypatch.setattr(trials, "_trial", formula)
    method = SearchConfig({"lstm_dropout": Range(low=0.0, high=0.9), "lstm": [True, False]}, trials=30, inner_folds=2)
    (search,) = plan_searches(job_for(table, tmp_path), method)
    whole = trials.run_search(search, method, tmp_path / "whole")
    expected, stop_at = made.copy(), 12
    made.clear()
    with pytest.raises(KeyboardInterrupt):
        trials.run_search(search, method, tmp_path / "stopped")
    stop_at = None
    assert trials.run_search(search, method, tmp_path / "stopped") == whole
    assert made == expected
    assert trials.best_trial(search, whole).value == min(each.value for each in whole if not each.problem) < 0.05


@pytest.mark.integration
def test_settings_that_clash_or_diverge_only_lose(table, tmp_path):
    method = SearchConfig({"window": [20]}, trials=2, inner_folds=2)
    (search,) = plan_searches(job_for(table, tmp_path, learning_rate=1e30, linear_share=0), method)
    with pytest.raises(InputError, match=r"No trial .* could be scored\. The first: Training diverged"):
        trials.run_search(search, method, tmp_path / "trials")
    assert any("multiple of segment" in path.read_text() for path in (tmp_path / "trials").iterdir())


def test_a_run_or_another_search_is_not_overwritten(tmp_path, monkeypatch, table):
    job, method = job_for(table, tmp_path), SearchConfig({"units": [4]}, trials=2, inner_folds=2)
    monkeypatch.setattr(trials, "_trial", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        tune(job, method, plan_searches(job, method), tmp_path / "run")

    def choose_tuned_folder(*arguments, overwrite):
        with claimed_tuned_folder(*arguments, overwrite=overwrite) as folder:
            return folder

    assert choose_tuned_folder(tmp_path / "run", job.settings, SearchConfig(method.space, 9, 2), overwrite=False)
    with pytest.raises(InputError, match="unfinished run with other settings"):
        choose_tuned_folder(tmp_path / "run", job.settings, SearchConfig({"units": [5]}, 2, 2), overwrite=False)
    with pytest.raises(InputError, match="unfinished search"):
        require_free(tmp_path / "run", "a config for train", overwrite=False)
    (tmp_path / "metrics.json").touch()
    with pytest.raises(InputError, match="already holds a run"):
        choose_tuned_folder(tmp_path, job.settings, method, overwrite=False)


@pytest.mark.integration
def test_each_fold_is_trained_with_its_own_winner(table, tmp_path, monkeypatch):
    def prefers_a_size(search, changes, *_):
        return trials.Trial(changes, float(changes.get("filters", 8) != {"0": 4, "1": 8}[search.fold.name]))

    monkeypatch.setattr(trials, "_trial", prefers_a_size)
    job = job_for(table.drop(columns="split"), tmp_path, folds=2)
    method, run = SearchConfig({"filters": [4]}, trials=2, inner_folds=2), tmp_path / "run"
    record = tune(job, method, plan_searches(job, method), run)

    model = rbafe.load(run)
    assert [network.settings.filters for network in model.scorer.networks] == [4, 8]
    assert model.predict(table.path[:2]).prediction.notna().all()
    assert [resolve_settings(SPEC, run / "search" / f"chosen-{n}.yaml", {}).filters for n in (1, 2)] == [4, 8]
    assert pd.read_csv(run / "search" / "trials.csv").query("chosen").filters.tolist() == [4, 8]
    assert "chose filters=4" in (run / "report.html").read_text("utf-8")
    for search, fold in zip(json.loads((run / "search/search.json").read_text())["searches"], record["folds"]):  # noqa: B905
        assert search["speakers"] == sorted(fold["speakers"]["train"] + fold["speakers"]["validation"])
    assert not list(run.rglob(".unfinished"))


@pytest.mark.integration
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_a_killed_command_resumes_to_the_same_run(cli, table, tmp_path):
    job = job_for(table, tmp_path, epochs=4)
    method = SearchConfig({"learning_rate": Range(low=1e-4, high=0.1, log=True), "linear_share": [0.9]}, 3, 2)
    tune(job, method, plan_searches(job, method), tmp_path / "whole")

    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(job.settings.model_dump(mode="json")))
    arguments = ["--config", "recipe.yaml", "--space", "whole/search/space.yaml", "--trials", "3", "--inner-folds", "2"]
    run = tmp_path / "runs" / "m-tuned"
    state = run / "search" / ".unfinished" / "state" / "0"
    with subprocess.Popen([sys.executable, "-m", "rbafe.tune", *arguments], cwd=tmp_path) as process:
        while process.poll() is None and not (any(state.glob("[!.]*.json")) and any(state.glob("*/*/state/0.json"))):
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    result = cli("rbafe.tune", *arguments, cwd=tmp_path)
    assert (result.returncode, "already finished" in result.stderr) == (0, True)
    for name in ("search/trials.csv", "search/chosen-1.yaml", "config.yaml", "predictions.csv"):
        assert (run / name).read_text() == (tmp_path / "whole" / name).read_text()

    runner.run(prepare(SPEC, resolve_settings(SPEC, run / "search/chosen-1.yaml", {})), tmp_path / "t", lean=True)
    assert (tmp_path / "t" / "predictions.csv").read_text() == (run / "predictions.csv").read_text()

    (search,) = plan_searches(job, method)
    runner.run(search.job, tmp_path / "inner", lean=True)
    people = pd.read_csv(tmp_path / "inner" / "predictions.csv").groupby("speaker")[["truth", "prediction"]].mean()
    first = pd.read_csv(run / "search" / "trials.csv").rmse[0]
    assert first == pytest.approx(root_mean_squared_error(people.truth, people.prediction), abs=1e-5)
