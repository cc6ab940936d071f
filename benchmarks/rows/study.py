"""`rbafe.train` as a whole process on a cold cache, beside eGeMAPS with a tuned SVM on the same folds."""

import sys

from benchmarks.bench import line

TARGETS = {"saarbruecken": ("0.5", "2"), "speechocean": ("6", "10")}


def train(bench, manifest, *options, cold=True):
    words = "--dataset", manifest, "--out", bench.folder / "run", "--overwrite", *options
    return bench.command(sys.executable, "-m", "rbafe.train", *words, cold=cold)


def baseline(bench, name, manifest):
    return bench.command(bench.peers_python, "-m", "benchmarks.peers.study", name, manifest)


def measure(bench):
    for name, targets in TARGETS.items():
        manifest, alone = bench.part_of(name, 1), ("--set", "linear_share=1")
        runs = (
            train(bench, manifest),
            train(bench, manifest, *alone),
            train(bench, manifest, *alone, "calibrate=false", cold=False),
        )
        peer, default, probe, again = bench.race(baseline(bench, "egemaps", manifest), *runs, rounds=1, warm_up=0)
        yield line(f"The default recipe on {name}", "eGeMAPS and an SVM", default, peer, targets[0])
        yield line("With linear_share=1", "eGeMAPS and an SVM", probe, peer, targets[1])
        yield line("That again, with one setting changed", "The first time", again, probe)
