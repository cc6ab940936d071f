"""Small generated files and trees."""

import itertools
import tarfile
import zipfile

import av
import numpy as np
import openpyxl
import soundfile

from rbafe.core.checks.audit import audit
from rbafe.core.config.settings import DataSettings
from rbafe.core.corpora.load import load_corpus

RATE = 8000
_seeds = itertools.count()


def sound(seconds=1.2, rate=RATE, seed=None):
    """A tone in faint noise, unlike any other unless it is given a seed."""
    rng = np.random.default_rng(next(_seeds) + 1000 if seed is None else seed)
    time = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * rng.uniform(100, 300) * time) + rng.normal(0, 0.01, len(time))).astype("float32")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def wav(path, signal=None, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound(rate=rate) if signal is None else signal, rate, **options)
    return path


def encoded(path, signal=None, rate=16000, codec="aac", video=False, **options):
    """A file as FFmpeg writes it."""
    signal = sound(rate=rate) if signal is None else signal
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        pictures = container.add_stream("mpeg4", rate=5, width=16, height=16) if video else None
        stream = container.add_stream(codec, rate=rate, layout="mono") if codec else None
        if pictures:
            picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), "uint8"), format="rgb24")
            container.mux(pictures.encode(picture) + pictures.encode())
        if stream:
            frame = av.AudioFrame.from_ndarray(signal[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts = rate, 0
            container.mux(stream.encode(frame) + stream.encode())
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)
    return path


def pack(archive, files):
    """Move files into a zip or a tar.gz. `files` maps each member's name to its file."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
            for name, path in files.items():
                opened.write(path, name)
    else:
        with tarfile.open(archive, "w:gz") as opened:
            for name, path in files.items():
                opened.add(path, name)
    for path in set(files.values()):
        path.unlink()
    return archive


def cut(path, share=0.5):
    data = path.read_bytes()
    return write(path, data[: int(len(data) * share)])


def chat(path, group="", mmse="", age="72;", marks=True):
    lines = [
        "@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tPAR Participant, INV Investigator",
        f"@ID:\teng|Pitt|PAR|{age}|female|{group}||Participant|{mmse}||\n@ID:\teng|Pitt|INV|||||Investigator|||",
        "*INV:\ttell me ." + " \x150_100\x15" * marks,
        "*PAR:\ta boy ." + " \x15100_1150\x15" * marks,
        "@End\n",
    ]
    return write(path, "\n".join(lines))


def load(dataset, data=None, **settings):
    return load_corpus(DataSettings(dataset=str(dataset), data=data and str(data), **settings))


def check(dataset, data=None, **settings):
    return audit(load(dataset, data, **settings), DataSettings(**settings))


def by_session(corpus):
    return {recording.session: recording for recording in corpus.recordings}


def said(messages, *parts):
    """Whether one of the messages holds every part."""
    return any(all(part in message for part in parts) for message in messages)
