"""The field's usual study, from a manifest to a result. Usage: python -m benchmarks.peers.study BASELINE MANIFEST"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR


def baseline(name, has_classes):
    """A function from a file to a row, and a search that takes the speakers as `groups`."""
    if name == "egemaps":
        import opensmile

        smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)

        def describe(path):
            return smile.process_signal(*soundfile.read(path, dtype="float32")).to_numpy()[0]

        model, grid = SVC(class_weight="balanced") if has_classes else SVR(), {"model__C": np.logspace(-1, 2, 7)}
    else:
        from benchmarks.peers import probes

        describe = probes.MEANS[name]()
        model = LogisticRegression(class_weight="balanced", max_iter=1000) if has_classes else Ridge()
        grid = {"model__alpha": np.logspace(0, 3, 4) if has_classes else np.logspace(1, 5, 5)}
    scoring = "balanced_accuracy" if has_classes else "neg_root_mean_squared_error"
    steps = Pipeline([("scale", StandardScaler()), ("model", model)])
    return describe, GridSearchCV(steps, grid, scoring=scoring, cv=GroupKFold(4))


def in_noise(manifest, out):
    """Train each baseline on the clean `path`s of the other folds, and write its answers on `path` and `noisy`."""

    def run():
        table, answers = pd.read_csv(manifest), []
        for name in ("whisper", "egemaps"):
            describe, search = baseline(name, has_classes=True)
            inputs = {column: np.array([describe(path) for path in table[column]]) for column in ("path", "noisy")}
            for _, test in table.groupby("fold"):
                train = table.drop(test.index)
                search.fit(inputs["path"][train.index], train.label, groups=train.speaker)
                clean, noisy = (search.predict(each[test.index]) for each in inputs.values())
                answers.append(pd.DataFrame({"model": name, "truth": test.label, "clean": clean, "noisy": noisy}))
        pd.concat(answers).to_csv(out, index=False)

    return run


def main(name, manifest):
    table = pd.read_csv(manifest)
    targets, (describe, search) = table.get("label", table.get("score")), baseline(name, "label" in table)
    inputs = np.array([describe(Path(manifest).parent / path) for path in table.path])
    for test in [table.fold == fold for fold in set(table.fold)] if "fold" in table else [table.split == "test"]:
        search.fit(inputs[~test], targets[~test], groups=table.speaker[~test])
        print(get_scorer(search.scoring)(search, inputs[test], targets[test]))


if __name__ == "__main__":
    main(*sys.argv[1:])
