"""Diarisation error and speed, on folders of interviews that each have a manifest.csv and a true NAME.rttm.

Roles count: a turn that is given to the wrong role is an error. It runs on one core, with a cold cache.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np

COLLAR = 0.25  # seconds left unscored around each true boundary, half on either side
STEPS = 100  # a second


def read_rttm(path):
    rows = map(str.split, path.read_text().splitlines())
    return [(row[7], float(row[3]), float(row[3]) + float(row[4])) for row in rows]


def errors(truth, found):
    """Seconds missed, falsely found and given the wrong role, and those of speech."""
    roles = sorted({role for role, _, _ in truth + found})
    times = np.arange(0.5, STEPS * max(end for _, _, end in truth + found)) / STEPS
    edges = np.array([turn[1:] for turn in truth]).ravel()
    times = times[np.abs(times[:, None] - edges).min(axis=1) > COLLAR / 2]
    true, own = np.zeros((2, len(roles), len(times)), bool)
    for table, turns in ((true, truth), (own, found)):
        for role, start, end in turns:
            table[roles.index(role)] |= (times >= start) & (times < end)
    gap, right = true.sum(0) - own.sum(0), (true & own).sum()
    wrong = np.minimum(true.sum(0), own.sum(0)).sum() - right
    return np.array([gap.clip(0).sum(), (-gap).clip(0).sum(), wrong, true.sum()]) / STEPS


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.diarization", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    import soundfile

    import rbafe

    totals = {}
    for folder in parser.parse_args().folders:
        with tempfile.TemporaryDirectory() as out:
            os.environ["RBAFE_CACHE"], start = f"{out}/cache", time.process_time()
            table = rbafe.diarize(folder / "manifest.csv", out=out).table
            speed = sum(soundfile.info(folder / path).duration for path in table.path) / (time.process_time() - start)
            totals[folder] = sum(
                errors(read_rttm(folder / name), read_rttm(Path(out, name))) for name in table.segments
            )
        shares = totals[folder][:3] / totals[folder][3]
        print(f"{folder.name}: {shares.sum():.1%} (missed, false, wrong role: {np.round(100 * shares, 1)});", end=" ")
        print(f"{speed:.0f}x real time; doubts: {table.doubt[table.doubt != ''].value_counts().to_dict()}")
    total = sum(totals.values())
    print(f"All: {total[:3].sum() / total[3]:.1%}")


if __name__ == "__main__":
    main()
