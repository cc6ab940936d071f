"""Whether removing what an explanation ranks highest moves the answer more than removing as much at random.

    python -m benchmarks.explanations rbafe|dementia RUN FILE|FOLDER|MANIFEST ... [--every N]

The top share is removed together, which no single effect foretells, so the ranking can fail.
"""

import argparse
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from rbafe.core.api.explaining import explainer_for
from rbafe.core.corpora.inputs import list_recordings
from rbafe.core.explain.explainer import GRAIN, cut

SHARE = 0.25
DRAWS = 8


def moves(explainer: Any, random: np.random.Generator) -> Iterator[tuple[str, float, float]]:
    """For each kind of part: how far the answer moves without the top share, and without a random one."""
    found = explainer.findings()

    def compare(effects: np.ndarray, without: Callable[[np.ndarray], float]) -> tuple[float, float]:
        count = max(2, round(SHARE * len(effects)))
        # Opposite effects would cancel, so the top share all push the way that the strongest does.
        top = np.argsort(-effects * np.sign(effects[np.abs(effects).argmax()]))[:count]
        chosen = [top, *(random.choice(len(effects), count, replace=False) for _ in range(DRAWS))]
        moved = [abs(explainer.whole - without(each)) for each in chosen]
        return moved[0], float(np.mean(moved[1:]))

    if "time" in found:
        # Silence is left out, or the random share would be too easy to beat.
        segments = found["time"][["start", "end"]].to_numpy()
        peaks = np.array([explainer.power[start // GRAIN : end // GRAIN].max() for start, end in segments])
        heard = peaks > peaks.max() / 1000

        def without_stretches(chosen: np.ndarray) -> float:
            return explainer.value_of_sound(cut(explainer.signal, segments[heard][chosen].tolist()))

        yield "time", *compare(found["time"].effect.to_numpy()[heard], without_stretches)
    if "features" in found:
        names, effects = found["features"].feature.to_numpy(), found["features"].effect.to_numpy()
        yield "features", *compare(effects, lambda chosen: explainer.value(explainer.without(names[chosen])))
    if "words" in found:
        lengths = np.diff([*found["words"].position, len(explainer.words)])
        effects = np.repeat(found["words"].effect.to_numpy() / lengths, lengths)
        words = np.array(explainer.words)
        yield "words", *compare(effects, lambda chosen: explainer.value_of_words(np.delete(words, chosen).tolist()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("package", choices=["rbafe", "dementia"])
    parser.add_argument("run")
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--every", type=int, default=1, help="take every Nth recording")
    arguments = parser.parse_args()
    model, random = importlib.import_module(arguments.package).load(arguments.run), np.random.default_rng(0)
    recordings = list_recordings(arguments.inputs, model.settings)[:: arguments.every]
    rows = [row for each in recordings for row in moves(explainer_for(model, model.preprocess(each)), random)]
    table = pd.DataFrame(rows, columns=["part", "top", "random"]).assign(top_wins=lambda it: it.top > it.random)
    summary = table.groupby("part").agg({"top": ["count", "mean"], "random": "mean", "top_wins": "sum"})
    print(summary.round(3))


if __name__ == "__main__":
    main()
