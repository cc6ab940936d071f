"""The experiments of the dementia paper."""

from typing import Any

from rbafe.core.config.settings import FRONT_END_SETTINGS
from rbafe.core.workflows.studies.learning_curve import learning_curve as learning_curve
from rbafe.core.workflows.studies.study import Arm, Study

PERFORMANCE = ("precision", "recall", "f1_positive", "f1_macro", "accuracy", "specificity", "rmse", "mae")
CALIBRATION = ("ece_raw", "ace_raw")
PAPERS_SMOOTHING = 0.001

FUSIONS = {"attention": "Attention fusion", "co_attention": "Co-attention"}
CONTEXTS = {"deep": "deep", "global": "global", "deep_global": "deep-global"}
VARIANTS = {
    f"{FUSIONS[fusion]}, {CONTEXTS[context]}": {"modality": "both", "fusion": fusion, "context": context}
    for fusion in FUSIONS
    for context in CONTEXTS
}


def variants() -> Study:
    arms = [Arm(name, changes) for name, changes in VARIANTS.items()]
    arms.append(Arm("BERT alone", {"modality": "text"}, front_end=_without_audio_encoders))
    about = "Three contexts by two fusions, and the text-only baseline, as in Tables 3 and 4."
    return Study("Variants of the dementia detector", about, arms, PERFORMANCE + CALIBRATION)


def _without_audio_encoders(front_end: Any) -> Any:
    shared = (*FRONT_END_SETTINGS, "tokenizer", "text_encoder")
    return type(front_end)(hears=False, **{name: getattr(front_end, name) for name in shared})


def smoothing() -> Study:
    arms = []
    for name, changes in VARIANTS.items():
        arms.append(Arm(name, {**changes, "label_smoothing": PAPERS_SMOOTHING}, against=name))
        arms.append(Arm(f"{name}, hard labels", {**changes, "label_smoothing": 0}, against=name))
    about = (
        "Each variant with the paper's label smoothing and without, as in Tables 3 and 4, judged on raw probabilities."
    )
    return Study("Label smoothing", about, arms, CALIBRATION + PERFORMANCE)


def ablation() -> Study:
    arms = [
        Arm("Whole model", {}),
        Arm("Without context", {"context": "none"}),
        Arm("Without the gate model", {"image_gate": False}),
        Arm("Without transport and OTK", {"transport": False, "resampler": "none"}),
        Arm("Repeated vector for OTK", {"resampler": "repeat"}),
        Arm("Concatenation for fusion", {"fusion": "concat"}),
    ]
    return Study(
        "Ablation of the dementia detector", "One part at a time is taken out, as in Table 5.", arms, PERFORMANCE
    )


def depth() -> Study:
    # Three layers are what deep context has when the number is left unset.
    arms = [
        Arm(
            f"Depth {layers}", {"context": "deep", "context_layers": None if layers == 3 else layers}, against="Depth 3"
        )
        for layers in range(1, 6)
    ]
    return Study("Depth of the context", "One to five layers of deep context, as in Table 6.", arms, PERFORMANCE)
