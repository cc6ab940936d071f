"""`--config pretrained` as a whole process on a cold cache, beside a probe of each of its two encoders."""

from benchmarks.bench import line
from benchmarks.rows.study import baseline, train

STEPS = {"saarbruecken": 5, "speechocean": 10}  # The whole of both would take an hour.


def measure(bench):
    for name, step in STEPS.items():
        manifest = bench.part_of(name, step)
        probes = (baseline(bench, kind, manifest) for kind in ("whisper", "wav2vec2"))
        own, *peers = bench.race(train(bench, manifest, "--config", "pretrained"), *probes, rounds=1, warm_up=0)
        yield line(f"`pretrained` on 1/{step} of {name}", "Whisper and wav2vec 2.0 probes", own, sum(peers), "2")
