import csv
import os
import socket
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from rbafe.core.audio import archives, decoder
from rbafe.core.audio.probing import fingerprint
from rbafe.core.audio.reading import JOIN_SECONDS, load_audio, probe_audio, read_source, require_usable, resample
from rbafe.core.data.recording import Source
from rbafe.core.data.turns import merge_spans
from rbafe.core.utils.disk_cache import cache_folder, disk_cached
from rbafe.core.utils.errors import AudioError, InputError
from tests.corpora.makers import RATE, cut, encoded, pack, sound, wav, write

CODECS = {"m4a": "aac", "mp3": "libmp3lame", "flac": "flac", "opus": "libopus", "webm": "libopus", "aiff": "pcm_s16be"}


def likeness(first, second):
    size = min(len(first), len(second))
    return np.corrcoef(first[:size], second[:size])[0, 1]


@pytest.mark.shared
def test_every_real_format_decodes_to_its_length(shared):
    rows = list(csv.DictReader((shared / "formats/expected.csv").read_text().splitlines()))
    assert len(rows) == 37
    for row in rows:
        seconds = len(load_audio(shared / "formats" / row["path"])) / 22050
        assert seconds == pytest.approx(float(row["seconds"]), abs=0.01), row["path"]


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"])
def test_samples_equal_soundfiles_and_resampling_equals_soxrs(tmp_path, subtype):
    path = wav(tmp_path / "a.wav", sound(10), subtype=subtype)
    expected = soundfile.read(path, dtype="float32")[0]
    np.testing.assert_allclose(load_audio(path, sample_rate=RATE), expected, atol=1e-7)
    np.testing.assert_allclose(load_audio(path), soxr.resample(expected, RATE, 22050), atol=1e-5)
    np.testing.assert_allclose(load_audio(path), resample(expected, RATE, 22050), atol=1e-5)


def test_result_can_be_shared_without_a_copy_and_is_not_held_twice(tmp_path):
    path = wav(tmp_path / "a.wav", sound(240))
    tracemalloc.start()
    signal = read_source(Source(path), 22050)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (signal.dtype, signal.ctypes.data % 64) == (np.float32, 0)
    assert signal.flags.writeable and signal.flags.c_contiguous
    assert np.shares_memory(np.from_dlpack(signal), signal)
    assert peak < 1.4 * signal.nbytes


@pytest.mark.parametrize(
    "gains", [(1, 1), (0, 1), (1, -1), (-0.9, 1), (1, 0, 0.5), (0, 0, 1, 0, 0, 0), (0, 0, 0, 1, 0, 0), (0,) * 9 + (1,)]
)
def test_no_channel_layout_loses_the_speech(tmp_path, gains):
    signal = sound()
    mixed = read_source(Source(wav(tmp_path / "a.wav", np.outer(signal, gains), subtype="FLOAT")), RATE)
    assert abs(likeness(mixed, signal)) > 0.99999
    assert mixed.std() == pytest.approx(signal.std() * np.abs(gains).mean(), rel=1e-3)


def test_one_channel_is_chosen(tmp_path):
    left, right = sound(), sound()
    path = wav(tmp_path / "a.wav", np.stack([left, right], 1), subtype="FLOAT")
    np.testing.assert_array_equal(read_source(Source(path, channel=1), RATE), right)
    with pytest.raises(AudioError, match="no channel 2"):
        read_source(Source(path, channel=2), RATE)


@pytest.fixture(scope="module")
def long_wav(tmp_path_factory):
    signal = sound(40, seed=0)
    return wav(tmp_path_factory.mktemp("audio") / "a.wav", signal, subtype="FLOAT"), signal


@given(st.lists(st.tuples(st.integers(0, 37_000), st.integers(1000, 9000)), min_size=1, max_size=5))
def test_turns_are_exact_slices_with_silence_between(long_wav, milliseconds):
    path, signal = long_wav
    turns = merge_spans((start / 1000, (start + length) / 1000) for start, length in milliseconds)
    slices = [signal[round(start * RATE) : round(end * RATE)] for start, end in turns]
    gap = np.zeros(round(JOIN_SECONDS * RATE))
    expected = np.concatenate([part for piece in slices for part in (gap, piece)][1:])
    np.testing.assert_array_equal(read_source(Source(path, turns=turns), RATE), expected)
    assert probe_audio(Source(path, turns=turns)).seconds == pytest.approx(sum(map(len, slices)) / RATE)


def test_joins_stay_exactly_silent_after_resampling(long_wav):
    signal = read_source(Source(long_wav[0], turns=((1, 2), (5, 6))), 22050)
    gap = round(JOIN_SECONDS * 22050)
    assert len(signal) == 2 * 22050 + gap
    assert not signal[22050 : 22050 + gap].any() and signal[22049] and signal[22050 + gap]


@pytest.mark.parametrize("suffix", [*CODECS, "ogg"])
def test_a_late_turn_equals_that_part_of_the_whole(tmp_path, suffix):
    path, signal = tmp_path / f"a.{suffix}", np.random.default_rng(0).normal(0, 0.1, 15 * 16000).astype("float32")
    wav(path, signal, 16000) if suffix == "ogg" else encoded(path, signal, codec=CODECS[suffix])
    whole = load_audio(path, sample_rate=16000)
    part = read_source(Source(path, turns=((13, 14.5),)), 16000)
    assert len(part) == 24000 and likeness(part, whole[13 * 16000 :]) > 0.99
    with pytest.raises(AudioError, match=r"starts at 9000 s, but the file lasts 15\."):
        read_source(Source(path, turns=((9000, 9500),)), 16000)


@pytest.mark.parametrize(
    ("signal", "reason"),
    [
        (np.zeros(0), "empty"),
        (np.zeros(2 * RATE), "silent"),
        (np.full(2 * RATE, 0.25), "silent"),
        (np.resize([-1, 0, 1], 2 * RATE) / 32768, "silent"),
        (sound()[: RATE - 1], "too short"),
        (np.append(sound(), np.nan), "non-finite"),
        (np.append(sound(), np.inf), "non-finite"),
    ],
)
def test_unusable_audio_is_refused_alike_from_a_file_and_an_array(tmp_path, signal, reason):
    mono = wav(tmp_path / "a.wav", signal, subtype="FLOAT")
    stereo = wav(tmp_path / "b.wav", np.stack([signal, signal], 1), subtype="FLOAT")
    for attempt in (lambda: read_source(Source(mono), 22050), lambda: probe_audio(Source(stereo))):
        with pytest.raises(AudioError, match=reason):
            attempt()
    with pytest.raises(AudioError, match=reason):
        require_usable(signal, RATE)


def test_exactly_one_quiet_second_passes_and_load_audio_takes_less(tmp_path):
    signal = sound(1, 44100) / 300  # peaks near -60 dBFS
    require_usable(signal, 44100)
    assert len(read_source(Source(wav(tmp_path / "a.wav", signal, 44100)), 22050)) == 22050
    assert len(load_audio(wav(tmp_path / "b.wav", np.zeros(80)), sample_rate=RATE)) == 80


def test_files_that_are_not_audio_are_named(tmp_path):
    reasons = {
        tmp_path / "absent.wav": "missing",
        tmp_path: "not a file",
        write(tmp_path / "empty.wav", b""): "empty",
        write(tmp_path / "text.wav", "path,speaker\n" * 50): "cannot be decoded",
        write(tmp_path / "noise.mp3", np.random.default_rng(0).bytes(200_000)): "decoded",
        encoded(tmp_path / "mute.mp4", codec=None, video=True): "no audio track",
    }
    for path, reason in reasons.items():
        with pytest.raises(AudioError, match=f"{path.name}: .*{reason}"):
            load_audio(path)


@pytest.mark.parametrize("kind", [*CODECS, "wav", "rf64", "faststart"])
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_truncated_files_are_refused(tmp_path, kind, share):
    signal = sound(5, 16000)
    if kind in CODECS:
        path = encoded(tmp_path / f"a.{kind}", signal, codec=CODECS[kind])
    elif kind == "faststart":
        path = encoded(tmp_path / "a.mp4", signal, video=True, movflags="faststart")
    else:
        path = wav(tmp_path / "a.wav", signal, 16000, format=kind.upper())
    assert probe_audio(Source(path)).seconds == pytest.approx(5, abs=0.1)
    with pytest.raises(AudioError, match="truncated"):
        read_source(Source(cut(path, share)), RATE)


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000])
def test_a_streamed_wav_is_not_truncated(tmp_path, size):
    data = bytearray(wav(tmp_path / "a.wav").read_bytes())
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    assert probe_audio(Source(write(tmp_path / "a.wav", bytes(data)))).seconds == 1.2


def test_joined_mp3s_with_tags_and_different_rates_decode_whole(tmp_path):
    parts = [encoded(tmp_path / f"{rate}.mp3", sound(2, rate), rate, "libmp3lame") for rate in (16000, 22050)]
    path = write(tmp_path / "a.mp3", b"".join(part.read_bytes() for part in parts) + b"TAG" + bytes(125))
    assert len(read_source(Source(path), RATE)) / RATE == pytest.approx(4, abs=0.3)


def test_too_long_a_recording_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoder, "MAX_HOURS", 2 / 3600)
    for path in wav(tmp_path / "a.wav", sound(3)), encoded(tmp_path / "a.aac", sound(3, 16000)):
        with pytest.raises(AudioError, match="too long"):
            read_source(Source(path), RATE)


def test_playlists_open_nothing(tmp_path):
    wav(tmp_path / "other.wav")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.wav"
        for target in url, "other.wav", tmp_path / "other.wav":
            playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.2,\n{target}\n#EXT-X-ENDLIST\n"
            script = f"ffconcat version 1.0\nfile {target}\n"
            for name, text in {"a.m3u8": playlist, "a.wav": playlist, "a.ffconcat": script, "b.wav": script}.items():
                with pytest.raises(AudioError, match="not audio"):
                    load_audio(write(tmp_path / name, text))
        with pytest.raises(AudioError, match="missing"):
            load_audio(url)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_a_member_is_read_in_place_within_limits(tmp_path, name, monkeypatch):
    path = wav(tmp_path / "in/a.wav")
    expected, plain = load_audio(path), fingerprint(Source(path))
    archive = pack(tmp_path / "in" / name, {"x/._A.wav": write(tmp_path / "junk", "junk"), "../x/A.wav": path})
    np.testing.assert_array_equal(read_source(Source(archive, "a.wav"), 22050), expected)
    assert fingerprint(Source(archive, "a.wav")) == plain
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "in", archive]
    with pytest.raises(AudioError, match=r"b\.wav is missing"):
        probe_audio(Source(archive, "b.wav"))
    with pytest.raises(InputError, match="expands past the limit"):
        archives.read_member(archive, "a.wav", limit=1000)
    with pytest.raises(AudioError, match="damaged"):
        probe_audio(Source(cut(archive), "a.wav"))


def test_fingerprint_follows_content_channel_and_turns(tmp_path):
    path = wav(tmp_path / "a.wav")
    first = fingerprint(Source(path))
    assert fingerprint(Source(write(tmp_path / "copy.wav", path.read_bytes()))) == first
    variants = [Source(path, channel=0), Source(path, turns=((0, 1),)), Source(path, turns=())]
    assert len({first, *map(fingerprint, variants)}) == 4
    status = path.stat()
    wav(tmp_path / "new.wav").replace(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fingerprint(Source(path)) != first


def test_the_cache_is_private_and_mends_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("RBAFE_CACHE", str(tmp_path / "new/cache"))
    assert [disk_cached("key", lambda: 1), disk_cached("key", lambda: 2)] == [1, 1]
    folder = cache_folder("facts")
    assert os.name == "nt" or {folder.stat().st_mode & 0o777, folder.parent.stat().st_mode & 0o777} == {0o700}
    (entry,) = folder.iterdir()
    write(entry, entry.read_bytes()[:-1] + b"7")
    assert disk_cached("key", lambda: 3) == 3
    monkeypatch.setenv("RBAFE_CACHE", str(entry))
    with pytest.raises(InputError, match="RBAFE_CACHE"):
        cache_folder("facts")
