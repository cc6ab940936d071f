"""Testing trained networks in noise and rooms."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rbafe.core.audio.probing import fingerprint
from rbafe.core.audio.reading import load_audio
from rbafe.core.corpora.inputs import media_in
from rbafe.core.data.recording import Source
from rbafe.core.data.splits import Fold
from rbafe.core.runs.feature_cache import Extraction, Features, cached_features, is_of_text
from rbafe.core.runs.job import Job
from rbafe.core.signal.noise import COLOURS, at_levels, in_room, noise_for
from rbafe.core.utils.disk_cache import CacheEntry
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.progress import map_in_threads

if TYPE_CHECKING:
    from rbafe.core.training.folds import FoldRunner

VERSION = 1
LEVELS = (-20, -10, 0, 10, 20)
OWN_NOISE, ROOMS = "recorded", "rooms"
Condition = tuple[str, int | None]  # the kind, and the noise's level over the speech


class NoiseEvaluation:
    """Scores each fold's test recordings under every condition. Their features are made once for all arms."""

    def __init__(self, noise: Path | None, rooms: Path | None) -> None:
        self.noises, self.rooms = (_sounds_in(folder) if folder else [] for folder in (noise, rooms))
        self.kinds = [*COLOURS, *[OWN_NOISE] * bool(self.noises)]
        self.conditions: list[Condition] = [(kind, level) for kind in self.kinds for level in LEVELS]
        self.conditions += [(ROOMS, None)] * bool(self.rooms)
        contents = [[fingerprint(Source(path)) for path in paths] for paths in (self.noises, self.rooms)]
        self.identity = hashlib.sha256(repr((VERSION, self.conditions, contents)).encode()).hexdigest()
        self._entries: dict[int, CacheEntry] = {}

    def __call__(self, job: Job, runner: "FoldRunner", fold: Fold) -> dict[str, Any]:
        if not job.settings.uses_audio:
            raise InputError("The noise study needs a model that hears the voice; set modality=audio or both.")
        if not self._entries:
            self._entries = self._extract(job, runner)
        answer = runner.answer

        def under_each_condition(position: int) -> list[dict[str, np.ndarray]]:
            entry, clean = self._entries[position], runner.examples.entries[position].read()
            names = [name for name in clean if name != "task" and not is_of_text(name)]
            return [
                answer(clean | {name: entry.array(f"{number}/{name}") for name in names})
                for number in range(len(self.conditions))
            ]

        answers = map_in_threads(under_each_condition, fold.test.tolist(), description="In noise")
        return {
            "noise": [
                {"kind": kind, "level": level, **{name: [each[name].tolist() for each in column] for name in column[0]}}
                for (kind, level), column in zip(self.conditions, zip(*answers, strict=True), strict=True)
            ]
        }

    def _extract(self, job: Job, runner: "FoldRunner") -> dict[int, CacheEntry]:
        from rbafe.core.backend.tracing import trace_on_waveforms

        rate = job.settings.sample_rate
        features = trace_on_waveforms(lambda inputs: runner.front_end.of_sound(inputs["waveform"]), reads_text=False)
        noises, rooms = ([load_audio(path, sample_rate=rate) for path in paths] for paths in (self.noises, self.rooms))

        def corrupted(signal: np.ndarray) -> Iterator[np.ndarray]:
            for kind in self.kinds:
                yield from at_levels(signal, noise_for(signal, rate, kind, noises if kind == OWN_NOISE else ()), LEVELS)
            if rooms:
                yield in_room(signal, rooms)

        def extract(signal: np.ndarray) -> Features:
            versions = enumerate(features(each, None) for each in corrupted(signal))
            return {f"{number}/{name}": array for number, version in versions for name, array in version.items()}

        positions = np.unique(np.concatenate([fold.test for fold in job.plan.folds])).tolist()
        extraction = Extraction(f"{runner.front_end.sound_identity()} {self.identity}", extract)

        def entry_of(position: int) -> tuple[int, CacheEntry]:
            return position, cached_features([extraction], job.audit.corpus.recordings[position], rate)[0]

        return dict(map_in_threads(entry_of, positions, description="Features in noise"))


def _sounds_in(folder: Path) -> list[Path]:
    paths = media_in(folder)
    for path in paths:
        sound = load_audio(path)
        if not (np.isfinite(sound).all() and sound.any()):
            raise InputError(f"{path} is silent or has non-finite samples; take it out of {folder}.")
    return paths
