import contextlib
import importlib
import logging
import os
import random
import warnings
from types import SimpleNamespace

import keras
import matplotlib
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rbafe
from tests.core.test_runs import TINY

QUICK = {**TINY, "epochs": 1}


def global_state():
    root = logging.getLogger()
    return {
        "environment": dict(os.environ),
        "random": random.getstate(),
        "numpy": repr(np.random.get_state()[1:3]) + np.random.get_state()[1].tobytes().hex(),
        "numpy errors": np.geterr(),
        "keras": keras.config.dtype_policy().name,
        "tensorflow": tf.get_logger().level,
        "TF32": tf.config.experimental.tensor_float_32_execution_enabled(),
        "matplotlib": (dict.copy(matplotlib.rcParams), matplotlib.get_backend(auto_select=False)),
        "warnings": list(warnings.filters),
        "logging": (root.level, list(root.handlers), root.manager.disable),
    }


def changes(before):
    return [name for name, value in global_state().items() if value != before[name]]


@pytest.fixture(scope="session")
def people(demo_folder):
    """Sixteen speakers of the demo, with absolute paths."""
    table = pd.read_csv(demo_folder / "manifest.csv")[:32].drop(columns="split")
    return table.assign(**{name: [str(demo_folder / each) for each in table[name]] for name in ("path", "transcript")})


@pytest.fixture(scope="session")
def trained(demo_folder, tmp_path_factory):
    """A run on a table with relative paths, trained in a program that has its own seed and precision."""
    table = pd.read_csv(demo_folder / "manifest.csv")[16:64].drop(columns="transcript")
    table = table.assign(label=table.label.map({0: "=well", 1: "ill"}), home="12 Private Road").set_index("speaker")
    out = tmp_path_factory.mktemp("api") / "run"
    importlib.import_module("rbafe.core.workflows.train")  # What libraries do when first imported is tested apart.

    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        before = global_state()
        with contextlib.chdir(demo_folder):
            result = rbafe.train(table, out=out, positive="ill", **QUICK)
        result.model.predict(demo_folder / table.path.iloc[0])
        assert result.figures
        return SimpleNamespace(result=result, table=table, changes=changes(before))
    finally:
        keras.config.set_dtype_policy("float32")
