"""RBA-FE's studies."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rbafe.core.report.page import Section
from rbafe.core.workflows.studies.learning_curve import learning_curve as learning_curve
from rbafe.core.workflows.studies.study import Arm, ArmResult, Study
from rbafe.studies.noise_evaluation import NoiseEvaluation
from rbafe.studies.robustness import robustness_sections
from rbafe.studies.thresholds import threshold_sections

COLUMNS = ("precision", "accuracy", "recall", "f1_positive", "f1_macro", "uar", "auc", "mae", "rmse")

GATES = [
    Arm("ARSLIF", {"gate": "arslif"}),
    Arm("Sigmoid", {"gate": "sigmoid"}),
    Arm(
        "Soft threshold", {"gate": "soft_threshold", "threshold": 0.05}
    ),  # It has no membrane to gather small currents.
    Arm("LIF", {"gate": "lif"}),
    Arm("Target-rate LIF", {"gate": "target_rate_lif"}),
    Arm("AdEx", {"gate": "adex"}),
    Arm("SRM", {"gate": "srm"}),
    Arm("Multi-timescale", {"gate": "mat"}),
]
GATES_OF_FIGURE_7 = GATES[:5]


def gates() -> Study:
    about = "ARSLIF against seven other gates in the same network, as in section IV-E and Table III."
    return Study("Gates", about, GATES, COLUMNS, sections=_firing)


def noise(noise: Path | None = None, rooms: Path | None = None) -> Study:
    about = "Five gates, each trained once and tested on the same draws of held-out noise, as in Fig. 7."
    probe = NoiseEvaluation(noise, rooms)
    return Study("Noise", about, GATES_OF_FIGURE_7, COLUMNS, probe, robustness_sections)


def ablation() -> Study:
    arms = [
        Arm("Full model", {}),
        Arm("Without multi-head attention", {"attention": False}),
        Arm("Without Bi-LSTM", {"lstm": False}),
    ]
    return Study("Ablation of RBA-FE", "One part at a time is taken out, as in Table IV.", arms, COLUMNS)


def thresholds() -> Study:
    arms = [
        Arm(
            f"Ratio {share}%",
            {"gate": "arslif", "lstm": True, "alpha": share / 100, "beta": (100 - share) / 100},
            "Ratio 60%",
        )
        for share in (0, 30, 60, 90, 100)
    ]
    about = "How the thresholds move in training at each target rate error ratio, alpha / (alpha + beta), as in Fig. 6."
    return Study("Thresholds", about, arms, COLUMNS, sections=threshold_sections)


def _firing(outcomes: Sequence[ArmResult]) -> list[Section]:
    rates = {
        each.arm.name: pd.DataFrame([fold.get("gate_firing", {}) for fold in each.record["folds"]]).mean().round(3)
        for each in outcomes
    }
    text = "The proportion of steps on which each gate fires after training, or its mean size where it does not spike."
    return [Section("Gate firing", text, pd.DataFrame(rates).T.reset_index(names="Model"))]
