"""A second fold, seed or arm repeats no work, and leaves nothing behind."""

import gc
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from tensorflow.python.framework.func_graph import FuncGraph

import dementia.model
import dementia.search_space
import dementia.settings
import dementia.studies
import rbafe.search_space
from rbafe.core.audio import reading
from rbafe.core.model.front_end import FrontEnd
from rbafe.core.model.network import Network
from rbafe.core.pretrained.bert import _BERT_BLOCK
from rbafe.core.runs import feature_cache as cache
from rbafe.core.text.vocabulary import read_vocabulary
from rbafe.core.training.resources import load_resources
from rbafe.core.workflows import train as runner
from rbafe.core.workflows.studies.running import run_arms
from rbafe.core.workflows.studies.study import Arm
from rbafe.studies import catalogue
from tests.core.test_runs import TINY
from tests.studies.test_studies import plan

RECORDINGS, WIDTH = 12, 8


@pytest.fixture
def recipe(demo_folder, tmp_path, monkeypatch):
    """A few recordings that no cache has met, and a BERT on disk."""
    monkeypatch.setenv("RBAFE_CACHE", str(tmp_path / "cache"))
    table = pd.read_csv(demo_folder / "manifest.csv")[24::2][:RECORDINGS]
    for column in ("path", "transcript"):
        table[column] = [demo_folder / name for name in table[column]]
    table.to_csv(tmp_path / "m.csv", index=False)

    tokens, random = read_vocabulary("random").tokens, np.random.default_rng(0)
    sizes = {"word": len(tokens), "position": 64, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": (size, WIDTH) for name, size in sizes.items()}
    for module in ("embeddings.LayerNorm", *(f"encoder.layer.0.{name}" for name in _BERT_BLOCK)):
        shapes |= {f"{module}.weight": (WIDTH,) * (1 if "Norm" in module else 2), f"{module}.bias": (WIDTH,)}
    weights = {name: random.normal(size=shape).astype("float32") for name, shape in shapes.items()}
    config = dict.fromkeys(["hidden_size", "intermediate_size"], WIDTH)
    config |= {"vocab_size": len(tokens), "max_position_embeddings": 64}
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 1, "num_attention_heads": 1}))
    (tmp_path / "vocab.txt").write_text("\n".join(tokens))
    encoders = {"text_encoder": str(tmp_path), "image_encoder": "random", "tokens": 16}
    return {"dataset": str(tmp_path / "m.csv"), "repeats": 2, "epochs": 1, "precision": "float32", **encoders}


@pytest.fixture
def counts(monkeypatch):
    calls = []

    def count(name, owner, attribute):
        original = getattr(owner, attribute)
        monkeypatch.setattr(owner, attribute, lambda *given: calls.append(name) or original(*given))

    count("decodes", reading, "open_decoder")
    count("lookups of features", cache, "cache_entry")
    count("front ends", dementia.model, "build_front_end")
    count("hashes of weights", FrontEnd, "sound_identity")
    return lambda: Counter(calls)


# One decoding is for the audit and one for the features.
# A recording's entries are its conditions, its sound and its words.
ONCE = {"decodes": 2 * RECORDINGS, "lookups of features": 3 * RECORDINGS, "front ends": 1, "hashes of weights": 1}


@pytest.mark.integration
def test_arms_and_seeds_share_frozen_encoders_and_features(recipe, counts, tmp_path):
    variants = dementia.studies.variants()
    study = replace(variants, arms=[variants.arms[0], variants.arms[-1]])
    runs = plan(study, tmp_path / "study", dementia.settings.SPEC, **recipe, fine_tune=False, linear_share=0.5)
    run_arms(study, runs)
    assert counts() == ONCE

    runner.run(runs[1].job, tmp_path / "alone", lean=True)
    assert (tmp_path / "alone/predictions.csv").read_text() == (runs[1].folder / "predictions.csv").read_text()


@pytest.mark.integration
def test_fine_tuned_encoders_are_read_once_and_start_afresh(recipe, counts, tmp_path):
    study = replace(dementia.studies.variants(), arms=[Arm("One", {}), Arm("The same", {"patience": 9})])
    settings = {**recipe, "modality": "text", "learning_rate": 0.01}
    one, other = run_arms(study, plan(study, tmp_path / "study", dementia.settings.SPEC, **settings))
    assert counts() == {"decodes": 2 * RECORDINGS, "lookups of features": 2 * RECORDINGS, "front ends": 1}
    pd.testing.assert_frame_equal(one.rows, other.rows)


@pytest.mark.integration
def test_augmented_copies_cost_no_further_decoding_or_hashing(recipe, counts, tmp_path):
    job = plan(dementia.studies.depth(), tmp_path / "study", dementia.settings.SPEC, **recipe, copies=3)[0].job
    assert {len(each) for each in load_resources(job).features.examples.copies.values()} == {3}
    assert (counts()["decodes"], counts()["hashes of weights"]) == (2 * RECORDINGS, 1)


def test_no_arm_changes_the_features_that_it_shares():
    studies = {
        rbafe.search_space: [catalogue.gates, catalogue.noise, catalogue.ablation, catalogue.thresholds],
        dementia.search_space: [getattr(dementia.studies, name) for name in ("smoothing", "ablation", "depth")],
    }
    for module, makers in studies.items():
        for first, *others in (make().arms for make in makers):
            for arm in others:
                assert {name for name, _ in arm.changes.items() ^ first.changes.items()} <= set(module.SEARCHABLE)


@pytest.mark.integration
def test_a_second_run_leaves_no_graph_or_network_behind(tmp_path):
    def alive():
        return sum(issubclass(type(each), FuncGraph | Network) for each in gc.get_objects())

    settings = {**TINY, "epochs": 1, "attention": False, "augmentation": 0}
    job = plan(catalogue.ablation(), tmp_path, **settings)[0].job
    resources = load_resources(job)
    runner.run(job, tmp_path / "first", lean=True, resources=resources)  # It traces the loop that all Bi-LSTMs share.
    before = alive()
    runner.run(job, tmp_path / "second", lean=True, resources=resources)
    assert alive() == before
