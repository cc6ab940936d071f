"""Interviews whose label lies in the interviewer's manner alone. After `diarize`, a model should be at chance.

One RAVDESS actor asks sadly and at length, or briefly in a neutral voice. Adults of speechocean answer.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import rbafe
from benchmarks.bench import SHARED

RATE, INTERVIEWS, TURNS, ANSWER_SECONDS = 16000, 60, 3, 4


def speech(path):
    """From the first loud sample to the last, at one level."""
    signal = rbafe.load_audio(path, sample_rate=RATE)
    loud = np.flatnonzero(np.abs(signal) > 0.05 * np.abs(signal).max())
    return 0.05 * signal[loud[0] : loud[-1]] / signal[loud[0] : loud[-1]].std()


def write_interviews(folder):
    random, acted = (
        np.random.default_rng(0),
        pd.read_csv(SHARED / "ravdess" / "manifest.csv").query("speaker == 'actor01'"),
    )
    questions = [[speech(SHARED / "ravdess" / path) for path in clips] for _, clips in acted.groupby("label").path]
    table = pd.read_csv(SHARED / "speechocean" / "manifest.csv").query("age >= 18")[["path", "speaker"]][:INTERVIEWS]
    table["label"] = random.permutation(len(table)) % 2
    for path, speaker, label in table.itertuples(index=False):
        parts, turns = [], ["start,end"]
        for answer in np.array_split(speech(SHARED / "speechocean" / path)[: TURNS * ANSWER_SECONDS * RATE], TURNS):
            asked = [questions[label][each] for each in random.integers(len(questions[label]), size=1 + label)]
            parts += [*asked, np.zeros(RATE // 2), answer, np.zeros(RATE // 2)]
            end = sum(map(len, parts[:-1]))
            turns.append(f"{(end - len(answer)) / RATE},{end / RATE}")
        (folder / f"{speaker}.csv").write_text("\n".join(turns))
        signal = np.concatenate(parts)
        soundfile.write(folder / f"{speaker}.flac", signal + random.normal(0, 0.001, len(signal)), RATE)
    table["path"] = table.speaker + ".flac"
    table.to_csv(folder / "whole.csv", index=False)
    table.assign(segments=table.speaker + ".csv").to_csv(folder / "marked.csv", index=False)
    return folder / "whole.csv", folder / "marked.csv"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        whole, marked = write_interviews(Path(scratch))
        refused = sum("two people speak" in problem for problem in rbafe.check(whole).problems)
        diarized = rbafe.diarize(whole, out=Path(scratch, "turns"))
        print(f"check refuses {refused} of {INTERVIEWS}; diarize doubts {diarized.table.doubt.astype(bool).sum()}.")
        for name, manifest in {"whole": whole, "diarized": diarized.manifest, "true turns": marked}.items():
            result = rbafe.train(
                manifest, out=Path(scratch, name), participant_only=manifest != whole, linear_share=1, repeats=3
            )
            print(name, result.metrics.loc["session", "auc"].round(3).to_dict(), result.verdict)
