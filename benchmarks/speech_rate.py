"""Our speech rate beside syllables counted from English transcripts, over the time spoken."""

import argparse
import re
from pathlib import Path

import pandas as pd
from scipy.stats import spearmanr

import rbafe
from rbafe.core.measures.timing import RATE, measure_timing


def syllables(text):
    """Groups of vowel letters, less a silent final e."""
    words = (re.sub(r"(?<=[^aeiouysl])es?$", "", word) for word in re.findall(r"[a-z]+", text.lower().replace("'", "")))
    return sum(max(len(re.findall("[aeiouy]+", word)), 1) for word in words)


def rates(table, folder):
    """Ours, and the transcripts'."""
    found = pd.DataFrame(measure_timing(rbafe.load_audio(folder / path, sample_rate=RATE)) for path in table.path)
    counted = [syllables((folder / path).read_text("utf-8")) for path in table.transcript]
    return found.speech_rate, counted / found.talk_s


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.speech_rate", description=__doc__)
    parser.add_argument("manifest", type=Path)
    manifest = parser.parse_args().manifest
    for split, table in pd.read_csv(manifest).groupby("split"):
        ours, counted = rates(table, manifest.parent)
        print(f"{split}: rho {spearmanr(ours, counted)[0]:.3f}; means {ours.mean():.2f} and {counted.mean():.2f}")
