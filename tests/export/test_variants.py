"""Every gate and every kind of network can be exported. Their weights are random, and the self-check is the test."""

from typing import get_args

import keras
import pytest

from dementia.settings import SPEC as DEMENTIA
from rbafe.core.config.loading import resolve_settings
from rbafe.core.data.task import Task
from rbafe.core.export.exporting import write_saved_model
from rbafe.core.export.self_check import self_check
from rbafe.core.model.scorer import Scorer
from rbafe.settings import SPEC as RBAFE
from rbafe.settings import Gate

TWO, THREE = Task("label", ("no", "yes")), Task("label", ("a", "b", "c"))
VARIANTS = [
    *((RBAFE, None, {"gate": gate, "linear_share": 0}, TWO) for gate in get_args(Gate)),
    (RBAFE, "paper", {"pooling": "vote"}, THREE),
    (RBAFE, None, {"lstm": False, "attention": False, "trim_db": None, "sample_rate": 16000}, TWO),
    (DEMENTIA, "demo", {"modality": "audio"}, TWO),
    (DEMENTIA, "demo", {"modality": "text", "fine_tune": False}, THREE),
    (DEMENTIA, "demo", {"resampler": "repeat", "fusion": "concat", "context": "global"}, TWO),
    (DEMENTIA, "demo", {"tokens": 512, "fusion": "co_attention", "context": "deep_global", "fine_tune": False}, TWO),
]


@pytest.mark.integration
@pytest.mark.slow
@pytest.mark.parametrize(("spec", "config", "chosen", "task"), VARIANTS, ids=[str(each[2]) for each in VARIANTS])
def test_a_variant_passes_its_self_check(spec, config, chosen, task, tmp_path):
    keras.utils.set_random_seed(0)
    settings, model = resolve_settings(spec, config, chosen), spec.module("model")
    front_end = model.build_front_end(settings)
    scorer = Scorer(front_end, [model.build_network(settings, task, front_end)], {})
    write_saved_model(scorer, tmp_path, inputs=["waveform", *["text"] * (spec is DEMENTIA)])
    assert self_check(scorer, tmp_path)["largest_difference"] < 1e-3
