"""How time and memory grow with the corpus, on generated audio. It needs about 6 GB of disk.

    python benchmarks/scale.py FOLDER

Each command runs in its own process with a cold cache, and its whole time and peak memory are shown.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
import wave
from pathlib import Path

import numpy as np

from rbafe.core.audio.synthetic import RATE, synthetic_voice

MINUTES = 5  # per recording of the training corpora


def write_voice(path, voice, seconds, seed):
    """The voice over and over, from a starting point that makes this file unlike the others."""
    loop = (np.roll(voice, 97 * seed) * 32767).astype("<i2")
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        for start in range(0, seconds * RATE, len(loop)):
            file.writeframes(loop[: seconds * RATE - start].tobytes())


def write_corpus(folder, voices, count, seconds):
    folder.mkdir(exist_ok=True)
    rows = ["path,speaker,label,split"]
    for number in range(count):
        write_voice(folder / f"{number}.wav", voices[number % 2], seconds, number)
        rows.append(f"{number}.wav,s{number},{number % 2},{'test' if number % 10 < 2 else 'train'}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder / "manifest.csv"


def measure(title, folder, *command):
    start, cache = time.perf_counter(), folder / "cache"
    with (folder / "log.txt").open("w") as log:
        environment = {**os.environ, "RBAFE_CACHE": str(cache)}
        process = subprocess.Popen([sys.executable, "-m", *map(str, command)], stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "log.txt").read_text())
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{title:32} {time.perf_counter() - start:7.2f} s {peak / 1e6:6.0f} MB", flush=True)
    shutil.rmtree(cache, ignore_errors=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a new folder, deleted at the end")
    folder = parser.parse_args().folder
    folder.mkdir()
    voices = [synthetic_voice(np.random.default_rng(0), 140, severity, 30) for severity in (0.1, 0.9)]
    measure("--help", folder, "rbafe.train", "--help")
    clips = write_corpus(folder / "clips", voices, 1500, 4)
    measure("check, 1,500 clips of 4 s", folder, "rbafe.check", "--dataset", clips)
    for hours in (5, 50):
        manifest = write_corpus(folder / "corpus", voices, hours * 60 // MINUTES, MINUTES * 60)
        options = "--dataset", manifest, "--set", "epochs=1", "--out", folder / f"run{hours}"
        measure(f"train for one epoch, {hours} hours", folder, "rbafe.train", *options)
    for title, seconds in (("4 s", 4), ("3 hours", 3 * 3600)):
        write_voice(folder / "one.wav", voices[0], seconds, 0)
        measure(f"predict, {title}", folder, "rbafe.predict", folder / "run5", folder / "one.wav")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
