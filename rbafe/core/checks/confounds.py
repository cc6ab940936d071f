"""Differences in how the classes were recorded, which a model can learn in place of the condition."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from rbafe.core.audio.reading import AudioInfo
from rbafe.core.data.task import Task

SHARE_GAP = 0.3  # between one group's proportion of a format and the others'
DURATION_AUC = 0.75  # how well length alone tells a group from the others
DURATION_RATIO = 1.2
FORMS = {"sample_rate": "Sample rate", "codec": "Codec", "channels": "The number of channels"}
RISK = "A model can learn that in place of the condition."


def confounds(task: Task, targets: np.ndarray, audio_info: Sequence[AudioInfo]) -> list[str]:
    """Warnings for a sample rate, codec, channel count or duration that goes with the class, or with the score."""
    labelled = ~np.isnan(targets)
    if not labelled.any() or not any(info.seconds for info in audio_info):
        return []
    middle = np.median(targets[labelled])
    groups: dict[str, list[AudioInfo]] = defaultdict(list)
    for target, info in zip(targets, audio_info, strict=True):
        if task.classes and not np.isnan(target):
            groups[f'class "{task.classes[int(target)]}"'].append(info)
        elif not np.isnan(target):
            groups[f"scores {'above' if target > middle else 'up to'} {middle:g}"].append(info)
    if len(groups) < 2:
        return []
    by = "class" if task.classes else "score"
    found = {title: _form_gap(groups, form) for form, title in FORMS.items()} | {"Duration": _duration_gap(groups)}
    return [f"{title} differs by {by}: {gap}. {RISK}" for title, gap in found.items() if gap]


def _form_gap(groups: dict[str, list[AudioInfo]], form: str) -> str | None:
    counts = {name: Counter(getattr(info, form) for info in audio_info) for name, audio_info in groups.items()}
    everyone = sum(counts.values(), Counter())
    for name, own in counts.items():
        rest = everyone - own
        for value, count in own.most_common():
            if (share := count / own.total()) - (other := rest[value] / rest.total()) >= SHARE_GAP:
                return f"it is {value} for {share:.0%} of the recordings of {name}, and {other:.0%} of the others"
    return None


def _duration_gap(groups: dict[str, list[AudioInfo]]) -> str | None:
    seconds = np.array([info.seconds for audio_info in groups.values() for info in audio_info])
    group = np.repeat(np.arange(len(groups)), [len(audio_info) for audio_info in groups.values()])
    for index, name in enumerate(groups):
        own, rest = seconds[group == index], np.sort(seconds[group != index])
        auc = (np.searchsorted(rest, own, "left") + np.searchsorted(rest, own, "right")).mean() / (2 * len(rest))
        medians = np.median(own), np.median(rest)
        if max(auc, 1 - auc) >= DURATION_AUC and max(medians) / min(medians) >= DURATION_RATIO:
            return f"the median is {medians[0]:.1f} s for {name}, and {medians[1]:.1f} s for the others"
    return None
