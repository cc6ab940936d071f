"""Everything that can be found wrong with a corpus before training, all at once."""

import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from tabulate import tabulate

from rbafe.core.audio.probing import content_hash, probe_recordings
from rbafe.core.audio.reading import AudioInfo, last_mark, on_unread_tracks
from rbafe.core.checks import second_voice
from rbafe.core.checks.confounds import confounds
from rbafe.core.checks.leaks import repeated_audio, row_name, speaker_leaks, speakers_across
from rbafe.core.checks.selection import manifest_row, selection_summary
from rbafe.core.config.settings import DataSettings, Settings
from rbafe.core.data.recording import Corpus, Recording
from rbafe.core.data.targets import TargetError, impossible_ages, read_targets
from rbafe.core.data.task import Task
from rbafe.core.data.turns import intersect_spans
from rbafe.core.text.reading import Words, participant_words
from rbafe.core.utils.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

CLIPPED_SHARE = 0.001
OVERRUN_SECONDS = 1.0


@dataclass(frozen=True)
class Audit:
    """`targets` and `facts` are aligned with `corpus.recordings`, the recordings to use."""

    corpus: Corpus
    task: Task
    targets: np.ndarray
    audio_info: tuple[AudioInfo, ...]
    problems: tuple[str, ...]  # training refuses these
    warnings: tuple[str, ...]
    loaded: tuple[tuple[Recording, float], ...]  # every row as loaded, with its seconds (NaN if unusable)
    cutoff: float | None = None
    kept: tuple[str, ...] = ()  # whose turns and words
    left_out: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by reason, the speaker of each recording

    def raise_problems(self) -> None:
        if self.problems:
            count = f"{len(self.problems)} problem{'s' * (len(self.problems) > 1)}"
            raise InputError("\n  ".join([f"{self.corpus.name} has {count}:", *self.problems]))

    def summary(self) -> str:
        """Speakers, hours and classes per partition, and what is predicted."""
        parts: dict[str, list[int]] = defaultdict(list)
        for index, each in enumerate(self.corpus.recordings):
            if each.split or each.fold is not None:
                parts[each.split or f"fold {each.fold}"].append(index)
        order = sorted(parts, key=lambda name: (name != "train", len(name), name))
        rows = [self._summary_row(name, parts[name]) for name in order]
        rows.append(self._summary_row("all", list(range(len(self.audio_info)))))
        last = "speakers per class" if self.task.classes else self.task.target
        table = tabulate(rows, ["partition", "speakers", "recordings", "hours", last], floatfmt=".2f")
        title = self.corpus.name + " (synthetic)" * self.corpus.synthetic
        return "\n".join(filter(None, [title, table, self._target_line(), *self.kept]))

    def report(self) -> str:
        notes = [f"Note: {note}" for note in self.corpus.notes]
        return "\n".join([self.summary(), *notes, *(f"Warning: {warning}" for warning in self.warnings)])

    def table(self) -> "pd.DataFrame":
        """The table as loaded, with `seconds`. Paths are absolute, so it is a manifest wherever it is saved."""
        import pandas as pd  # Here, since a plain check is done in the time that this import takes.

        any_cut = any(recording.audio.turns is not None for recording, _ in self.loaded)
        frame = pd.DataFrame([manifest_row(each, beside_cut_rows=any_cut) for each, _ in self.loaded], dtype=object)
        if self.corpus.problems or not self.task.target:  # What was read of such a corpus might look sound.
            frame["problem_to_mend"] = frame["problem_to_mend"].fillna("this table is from a check that failed")
        frame = frame.dropna(axis="columns", how="all").drop(columns="seconds", errors="ignore")
        return frame.assign(seconds=[seconds for _, seconds in self.loaded])

    def _summary_row(self, name: str, indices: list[int]) -> list[object]:
        speakers = np.array([self.corpus.recordings[index].speaker for index in indices], dtype=object)
        targets = self.targets[indices]
        known = targets[~np.isnan(targets)]
        held = [f"{name}: {len(set(speakers[targets == index]))}" for index, name in enumerate(self.task.classes)]
        if len(known) and not held:
            held = [f"{known.min():g} to {known.max():g}, mean {known.mean():.2f}"]
        if len(known) < len(targets) and self.task.target:
            held.append(f"unlabelled: {len(set(speakers[np.isnan(targets)]))}")
        hours = sum(self.audio_info[index].seconds for index in indices) / 3600
        return [name, len(set(speakers)), len(indices), hours, ", ".join(held)]

    def _target_line(self) -> str:
        task = self.task
        if not task.target:
            return ""
        if not task.classes:
            ends = f" from {task.score_range[0]:g} to {task.score_range[1]:g}" if task.score_range else ""
            return f"Target: {task.target}, a {task.scale or 'numeric'} score{ends}."
        if len(task.classes) > 2:
            return f"Target: {task.target}, with {len(task.classes)} classes."
        return f'Target: {task.target}. The positive class is "{task.classes[-1]}". {task.meaning(self.cutoff)}'.strip()


def audit(corpus: Corpus, settings: DataSettings, *, needs_transcripts: bool = False) -> Audit:
    """Check a corpus's labels, audio and partitions. With `needs_transcripts`, one that is named must be readable."""
    problems, notes = list(corpus.problems), list(corpus.notes)
    try:
        task, targets = read_targets(corpus, settings)
    except InputError as error:
        task, targets = Task(""), np.full(len(corpus.recordings), np.nan)
        problems += error.problems if isinstance(error, TargetError) else [str(error)]
    problems += impossible_ages(corpus) if task.target != "age" else []
    if not corpus.has_sound and isinstance(settings, Settings) and settings.uses_audio:
        problems.append('There is no "path" column, so words alone; add the audio, or use a model with modality=text.')
    results = probe_recordings(corpus.recordings)
    if settings.participant_only and (two := second_voice.with_two_voices(corpus.recordings, results)):
        problems += [f"{row_name(corpus.recordings[index])}: {second_voice.PROBLEM}." for index in sorted(two)]
    kept: dict[int, AudioInfo] = {}
    words: dict[int, Words] = {}
    unusable, left_out = [], defaultdict(list)
    for index, (recording, result) in enumerate(zip(corpus.recordings, results, strict=True)):
        if needs_transcripts and recording.transcript and not isinstance(result, str):
            try:
                words[index] = participant_words(recording, recording.transcript, settings.participant)
                if not recording.audio.has_sound and not words[index].text:
                    raise InputError("the transcript has no words of the participant's")
            except InputError as error:
                result = str(error).removesuffix(".")
        if task.target and np.isnan(targets[index]) and recording.split != "test":
            notes.append(f"Left out {row_name(recording)}: it has no {task.target}.")
            left_out[f"Left out: no {task.target}"].append(recording.speaker)
        elif not isinstance(result, str):
            kept[index] = result
        elif settings.skip_unreadable:
            notes.append(f"Left out {row_name(recording)}: {result}.")
            left_out["Left out: unusable"].append(recording.speaker)
        elif f"{recording.origin}: {result}." not in corpus.problems:
            unusable.append(f"{row_name(recording)}: {result}.")
    if unusable:
        unusable[-1] += " (--set skip_unreadable=true leaves out unusable files.)"
    recordings, audio_info = [corpus.recordings[index] for index in kept], tuple(kept.values())
    files = [content_hash(each.audio) for each in recordings]
    repeats, warnings = repeated_audio(recordings, [info.digest for info in audio_info], files, targets[list(kept)])
    # Rows with unusable audio count here too, so that mending them brings no new problem to light.
    judged = recordings if settings.skip_unreadable else corpus.recordings
    problems += [*unusable, *repeats, *speaker_leaks(judged, "fold")]
    if not corpus.splits_share_speakers:
        problems += speaker_leaks(judged, "split")
    elif shared := speakers_across(recordings, "split"):
        warnings.append(f"The official partitions share {len(shared)} speakers: {', '.join(sorted(shared))}.")
    problems += _session_conflicts(corpus.recordings, task, targets)
    problems += _lone_classes(corpus.recordings, task, targets)
    targets = targets[list(kept)]
    if not problems:
        problems += _nothing_to_learn(recordings, task, targets)
    warnings += [*_audio_warnings(recordings, audio_info), *confounds(task, targets, audio_info)]
    if task.target and (unlabelled := int(np.isnan(targets).sum())):
        warnings.append(f"{unlabelled} test recordings have no {task.target}: they get predictions, but no score.")
    if lacking := list(filter(_lacks_transcript, recordings)):
        warnings.append(f"{len(lacking)} transcripts are missing, such as that of {row_name(lacking[0])}.")
    return Audit(
        replace(corpus, recordings=tuple(recordings), notes=tuple(notes)),
        *(task, targets, audio_info, tuple(problems), tuple(warnings)),
        loaded=tuple(map(_as_loaded, corpus.recordings, results, strict=True)),
        cutoff=settings.cutoff,
        left_out=dict(left_out),
        kept=selection_summary(recordings, audio_info, [words[index] for index in kept if index in words]),
    )


def _as_loaded(recording: Recording, result: AudioInfo | str) -> tuple[Recording, float]:
    """With its turns ending where the file does, as they must in a manifest."""
    if isinstance(result, str):
        return recording, math.nan
    if (turns := recording.audio.turns) and result.overrun > OVERRUN_SECONDS:
        turns = intersect_spans(turns, ((0.0, last_mark(turns) - result.overrun),))
    return replace(recording, audio=replace(recording.audio, turns=turns)), result.seconds


def _lacks_transcript(recording: Recording) -> bool:
    return recording.transcript is not None and not os.path.isfile(recording.transcript)  # noqa: PTH113


def _session_conflicts(recordings: Sequence[Recording], task: Task, targets: np.ndarray) -> list[str]:
    firsts: dict[tuple[str, str], tuple[Recording, float]] = {}
    problems = []
    for recording, target in zip(recordings, targets, strict=True):
        if recording.session is not None and not np.isnan(target):
            first, value = firsts.setdefault((recording.speaker, recording.session), (recording, target))
            if value != target:
                problems.append(
                    f'{row_name(recording)}: session "{recording.session}" has {task.target} '
                    f"{recording.values[task.target]} here and {first.values[task.target]} in {row_name(first)}; "
                    "give a session one value, or make these two sessions."
                )
    return problems


def _nothing_to_learn(recordings: Sequence[Recording], task: Task, targets: np.ndarray) -> list[str]:
    known = set(targets[~np.isnan(targets)])
    if not known:
        return ["No usable, labelled recording is left."]
    training = {target for each, target in zip(recordings, targets, strict=True) if each.split == "train"}
    among, part = (training, "train partition") if training else (known, "corpus")
    return [
        f'Class "{name}" has no usable recording in the {part}; add some, or check the spelling of the labels.'
        for index, name in enumerate(task.classes)
        if index not in among
    ]


def _audio_warnings(recordings: Sequence[Recording], audio_info: Sequence[AudioInfo]) -> list[str]:
    warnings = []
    for recording, info in zip(recordings, audio_info, strict=True):
        if info.clipped >= CLIPPED_SHARE:
            warnings.append(f"{row_name(recording)}: {info.clipped:.1%} of the samples are clipped.")
        if info.tracks > 1:
            warnings.append(f"{row_name(recording)}: {on_unread_tracks(info.tracks)}.")
        if info.overrun > OVERRUN_SECONDS:
            warnings.append(
                f"{row_name(recording)}: the marked times run {info.overrun:.1f} s past the end of the file."
            )
    return warnings


def _lone_classes(recordings: Sequence[Recording], task: Task, targets: np.ndarray) -> list[str]:
    """Among several classes, one that has a single speaker is most often a slip of the pen."""
    members: dict[float, dict[str, Recording]] = defaultdict(dict)
    for recording, target in zip(recordings, targets, strict=True):
        members[target].setdefault(recording.speaker, recording)
    return [
        f'{row_name(*members[index].values())}: only this speaker has class "{name}", which cannot be both learnt and '
        "tested; correct its spelling, or delete its rows."
        for index, name in enumerate(task.classes)
        if len(task.classes) > 2 and len(members[index]) == 1
    ]
