import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from rbafe.core.backend.tracing import trace_on_features
from rbafe.core.data.recording import Recording, Source
from rbafe.core.runs.feature_cache import Extraction, cached_features

RATE = 16000


class Corpus:
    def __init__(self, folder):
        self.path, self.extractions = folder / "a.wav", 0
        self.write(0.25)

    def write(self, level):
        soundfile.write(self.path, level * np.sign(np.sin(np.arange(2 * RATE) + 0.5)), RATE)

    def extract(self, signal):
        self.extractions += 1
        return {"frames": np.abs(signal).reshape(-1, 100).astype("float16")}

    def entry(self, identity="v1", **source):
        recording = Recording("a.wav", Source(self.path, **source))
        return cached_features([Extraction(identity, self.extract)], recording, RATE)[0]


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.setenv("RBAFE_CACHE", str(tmp_path / "cache"))
    return Corpus(tmp_path)


def test_features_are_found_by_content_and_settings(corpus):
    first = corpus.entry()
    corpus.path = corpus.path.rename(corpus.path.with_name("moved.wav"))
    assert (corpus.entry(), corpus.extractions) == (first, 1)
    assert len({first, corpus.entry("v2"), corpus.entry(turns=((0.0, 1.5),))}) == 3


def test_rows_are_read_without_the_rest(corpus):
    entry = corpus.entry()
    assert entry.length("frames") == 320
    np.testing.assert_array_equal(entry.rows("frames", 300, 400), entry.read()["frames"][300:])


def test_changed_audio_is_noticed_even_with_its_old_size_and_time(corpus):
    corpus.entry()
    before = corpus.path.stat()
    corpus.write(0.5)
    os.utime(corpus.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert corpus.entry().array("frames").mean() == 0.5


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-10], lambda data: data[:-10] + bytes(10), lambda data: b"\xff" * 20 + data],
)
def test_a_damaged_entry_is_rebuilt(corpus, damage):
    path = corpus.entry().path
    path.write_bytes(damage(path.read_bytes()))
    assert (corpus.entry().array("frames") == 0.25).all()
    assert corpus.extractions == 2


def test_runs_can_share_a_cache(corpus):
    with ThreadPoolExecutor(8) as pool:
        entries = list(pool.map(lambda _: corpus.entry(), range(16)))
    assert all(entry.read_if_intact() for entry in entries)
    assert list(entries[0].path.parent.iterdir()) == [entries[0].path]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_the_cache_is_private(corpus):
    assert stat.S_IMODE(corpus.entry().path.parent.stat().st_mode) == 0o700


def test_features_that_do_not_fit_the_graph_raise_an_error_and_hang_no_thread():
    total = trace_on_features(lambda given: {"total": sum(each[0] for each in given.values())})
    assert total({"a": np.ones((2, 3))})["total"].tolist() == [1, 1, 1]
    assert total({"a": np.ones((5, 3)), "b": np.ones((1, 3))})["total"].tolist() == [2, 2, 2]
    for _ in range(2):
        with pytest.raises(TypeError):
            total({"a": np.ones((2, 3), "int32")})
