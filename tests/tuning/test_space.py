import sys

import numpy as np
import pytest

import dementia.search_space
import dementia.settings
import rbafe.search_space
import rbafe.settings
from rbafe.core.commands.on_corpus import tune
from rbafe.core.config.loading import CONFIGS, resolve_settings
from rbafe.core.config.settings import DataSettings
from rbafe.core.runs.job import prepare
from rbafe.core.utils.errors import InputError
from rbafe.core.workflows.tuning.plan import SearchConfig, plan_searches
from rbafe.core.workflows.tuning.space import Range, read_space, space_as_yaml

MODELS = [(rbafe.settings.SPEC, rbafe.search_space), (dementia.settings.SPEC, dementia.search_space)]


def read(text, folder, spec=rbafe.settings.SPEC, module=rbafe.search_space):
    (folder / "space.yaml").write_text(text)
    return read_space(folder / "space.yaml", spec, module.SEARCHABLE)


@pytest.mark.parametrize(("spec", "module"), MODELS)
def test_every_recipe_has_a_default_space_that_a_user_could_have_written(spec, module, tmp_path):
    names = [path.stem for path in CONFIGS.glob("*.yaml") if f"{spec.name}:" in path.read_text()]
    for name in [None, *names]:
        space = module.default_space(resolve_settings(spec, name, {}))
        assert read(space_as_yaml(space), tmp_path, spec, module) == space
    assert set(module.SEARCHABLE) <= spec.settings.model_fields.keys() - DataSettings.model_fields.keys()


def test_values_take_their_setting_s_type(tmp_path):
    space = read("units: {low: 8, high: 64}\ndecay: {low: 1e-1, high: 1, log: yes}\nlstm: [yes, no, true]", tmp_path)
    assert space == {"units": Range(low=8, high=64), "decay": Range(low=0.1, high=1, log=True), "lstm": [True, False]}
    assert (type(space["units"].high), type(space["decay"].high)) == (int, float)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((f"{name}: [1, 2]", "cannot be searched") for name in ("seed", "folds", "cutoff", "trim_db", "score_on")),
        ("unit: [1, 2]", 'did you mean "units"'),
        ("units: 8", "give a list"),
        ("units: []", "give a list"),
        ("units: {low: 1, high: 4, step: 2}", "give a list"),
        ("units: [0, 8]", "greater than or equal to 1"),
        ("units: {low: 8, high: 4}", "under high"),
        ("weight_decay: {low: 0, high: 1, log: true}", "over 0"),
        ("gate: {low: lif, high: srm}", "only numbers"),
        ("threshold: [nan]", "finite"),
        ("dementia: {width: [8]}", "names no setting"),
    ],
)
def test_a_bad_space_is_explained(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(text, tmp_path)


@pytest.mark.parametrize(("splits", "searches"), [("given", 1), ("drawn", 6)])
def test_a_search_knows_only_its_own_fold_s_speakers(splits, searches, table, tmp_path):
    manifest = tmp_path / "m.csv"
    table.drop(columns=["split"] * (splits == "drawn")).to_csv(manifest, index=False)
    job = prepare(rbafe.settings.SPEC, rbafe.settings.RbafeSettings(dataset=str(manifest), folds=3, repeats=2))
    planned = plan_searches(job, SearchConfig({}, 2, 4))
    assert len(planned) == searches
    assert sorted(number for search in planned for number in search.numbers) == list(range(len(job.plan.folds)))
    for search in planned:
        for outer in (job.plan.folds[number] for number in search.numbers):
            assert np.isnan([search.job.targets[outer.test], search.job.audit.targets[outer.test]]).all()
            for inner in search.job.plan.folds:
                parts = [set(job.speakers[part]) for part in (inner.train, inner.validation, inner.test, outer.test)]
                assert sum(map(len, parts)) == len(set.union(*parts)) == 48
    with pytest.raises(InputError, match="too few"):
        plan_searches(job, SearchConfig({}, 2, 40))
    with pytest.raises(InputError, match='no metric "rmse"'):
        plan_searches(job, SearchConfig({}, 2, 3, "rmse"))


def test_the_command_names_the_extra_that_it_needs(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "optuna", None)
    monkeypatch.setattr(sys, "argv", ["tune", "--dataset", "demo"])
    with pytest.raises(SystemExit, match="2"):
        tune("rbafe")
    assert "rbafe[tune]" in capsys.readouterr().err
