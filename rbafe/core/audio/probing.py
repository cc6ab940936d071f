"""What each file of a corpus holds, found once and cached under a hash of its content."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import asdict

from rbafe.core.audio import reading
from rbafe.core.audio.decoder import open_bytes
from rbafe.core.data.recording import Recording, Source
from rbafe.core.utils.disk_cache import disk_cached, file_state
from rbafe.core.utils.errors import AudioError
from rbafe.core.utils.progress import map_in_threads

DISTINCTIVE_BYTES = 100  # Two people may well give the same shorter text.


def probe_recordings(recordings: Sequence[Recording]) -> list[reading.AudioInfo | str]:
    """Each recording's facts, or the reason that it cannot be used."""
    return map_in_threads(probe_recording, recordings, description="Checking audio")


def probe_recording(recording: Recording) -> reading.AudioInfo | str:
    if recording.problem:
        return recording.problem
    try:
        if not recording.audio.has_sound:
            return reading.AudioInfo(0.0, 0, "text", 0, 0.0, 0.0, content_hash(recording.audio))
        key = "survey", fingerprint(recording.audio), recording.audio.may_overrun
        return reading.AudioInfo(**disk_cached(key, lambda: asdict(reading.probe_audio(recording.audio))))
    except AudioError as error:  # Not remembered: the cause may be a network drive, and not the file.
        return str(error)


def fingerprint(source: Source) -> str:
    """A hash of the file's content, the channel and the turns. Raises AudioError if the file cannot be read."""
    turns = source.turns and [(float(start), float(end)) for start, end in source.turns]
    return hashlib.sha256(repr((content_hash(source), source.channel, turns)).encode()).hexdigest()


def content_hash(source: Source) -> str:
    """A hash of the file, or of the archive's member. It is computed again only when the file changes."""
    whole = Source(source.path, source.member)
    with open_bytes(Source(source.path)):
        state = file_state(source.path)
    if not source.has_sound and state[1] < DISTINCTIVE_BYTES:
        return hashlib.sha256(repr((state[0], _content_hash(whole, state))).encode()).hexdigest()
    return _content_hash(whole, state)


@functools.lru_cache(maxsize=2**18)
def _content_hash(source: Source, state: object) -> str:
    def compute() -> str:
        with open_bytes(source) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

    # Reaching a member can mean unpacking gigabytes, so its hash outlives the process.
    return disk_cached(("member", state, source.member), compute) if source.member else compute()
