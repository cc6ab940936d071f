import pytest

from rbafe.core.config.limits import MAX_YAML_BYTES
from rbafe.core.config.loading import parse_assignments, resolve_settings, to_yaml
from rbafe.core.utils.errors import InputError
from rbafe.settings import SPEC


def resolve(*assignments, config=None):
    return resolve_settings(SPEC, config, parse_assignments(assignments))


def test_the_user_beats_the_config_which_beats_the_corpus(tmp_path):
    config = tmp_path / "mine.yaml"
    config.write_text("extends: paper\nepochs: 3\nrbafe:\n  units: 7\ndementia:\n  fusion: attention\n")
    settings = resolve("dataset=avec2014", "epochs=4", config=config)
    assert (settings.epochs, settings.units, settings.filters, settings.speaker_mean) == (4, 7, 64, False)


@pytest.mark.parametrize("word", ["yes", "No", "007", "1.0", "on", "1:30", "2020-01-01"])
def test_words_stay_as_typed_and_survive_a_runs_config(word, tmp_path):
    settings = resolve(f"positive={word}", "learning_rate=1e-4", "attention=no", "trim_db=null", "score_range=[0, 63]")
    assert (settings.positive, settings.learning_rate, settings.attention) == (word, 1e-4, False)
    assert (settings.trim_db, settings.score_range) == (None, (0, 63))
    (tmp_path / "config.yaml").write_text(to_yaml(settings))
    assert resolve(config=tmp_path / "config.yaml") == settings


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("learning_rat=0.1", 'Unknown setting "learning_rat"; did you mean "learning_rate"'),
        ("epochs=0", '"epochs": should be greater than or equal to 1, but it is "0"'),
        ("crops=0", '"crops": should be greater than or equal to 1'),
        ("gate=lstm", "'arslif', 'sigmoid'"),
        ("learning_rate=nan", "finite"),
        ("window=50", "multiple of segment"),
        ("epochs", "KEY=VALUE"),
        ("epochs=[", "not valid YAML"),
    ],
)
def test_bad_settings_are_explained(assignment, message):
    with pytest.raises(InputError, match=message):
        resolve(assignment)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- epochs", "setting: value"),
        ("epochs: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("extends: papers", 'did you mean "paper"'),
        ("#" * (MAX_YAML_BYTES + 1), "larger than"),
        ("epochs: [&a [1, 1], &b [*a, *a]]", "aliases"),
    ],
    ids=range(5),
)
def test_bad_config_files_are_explained(text, message, tmp_path):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        resolve(config=tmp_path / "bad.yaml")


def test_a_misspelt_config_gets_the_nearest_name():
    with pytest.raises(InputError, match='did you mean "avec2014"'):
        resolve(config="avec14")
