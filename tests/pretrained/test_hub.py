"""The hub's cache, with the download itself replaced."""

import huggingface_hub
import pytest
from huggingface_hub import constants, errors

from rbafe.core.utils.errors import InputError
from rbafe.core.utils.hub import find_file, revision_of
from tests.corpora.makers import write

MODEL, COMMIT = "someone/bert", "a" * 40


@pytest.fixture
def cached(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    folder = tmp_path / "models--someone--bert"
    write(folder / "refs/main", COMMIT)
    for name in "config.json", "model.safetensors":
        write(folder / "snapshots" / COMMIT / name, "{}")
    return folder


def downloads(monkeypatch, outcome):
    def download(*_):
        if isinstance(outcome, Exception):
            raise outcome
        return str(outcome)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)


def test_a_snapshot_serves_offline_and_tells_its_revision(cached, monkeypatch):
    downloads(monkeypatch, errors.LocalEntryNotFoundError("offline"))
    assert find_file(MODEL, "config.json").is_file() and find_file(MODEL, "vocab.txt") is None
    assert [revision_of(each) for each in (MODEL, str(cached), "random", "/gone")] == [COMMIT, None, None, None]


def test_a_file_that_was_absent_is_asked_for_again(cached, monkeypatch):
    write(cached / ".no_exist" / COMMIT / "vocab.txt", "")
    downloads(monkeypatch, cached / "vocab.txt")
    assert find_file(MODEL, "vocab.txt") == cached / "vocab.txt"


def test_a_dropped_download_is_an_input_error(cached, monkeypatch):
    downloads(monkeypatch, RuntimeError("peer closed connection"))
    with pytest.raises(InputError, match="try again"):
        find_file(MODEL, "vocab.txt")
