"""`rbafe.measures` as a whole process on a cold cache, beside a plain Parselmouth script and openSMILE."""

import sys

import pandas as pd

from benchmarks.bench import line

STEPS = 60, 6  # a small part of the accent set, and ten times as much
PEERS = {"praat": ("A Parselmouth script", "1.8"), "opensmile": ("openSMILE's eGeMAPS", "")}


def measure(bench):
    for step in STEPS:
        paths = pd.read_csv(manifest := bench.part_of("accent", step)).path
        ours = bench.command(sys.executable, "-m", "rbafe.measures", manifest, cold=True)
        peers = (bench.command(bench.peers_python, "-m", "benchmarks.peers.praat", tool, *paths) for tool in PEERS)
        own, *others = bench.race(ours, *peers, rounds=1, warm_up=0)
        for (peer, target), seconds in zip(PEERS.values(), others, strict=True):
            yield line(f"`measures` on {len(paths)} recordings of accent", peer, own, seconds, target)
