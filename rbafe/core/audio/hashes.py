"""Knowing a recording again by its content, wherever its file is."""

import functools
import hashlib

from rbafe.core.audio.decoder import open_bytes
from rbafe.core.memo import file_state, remembered
from rbafe.core.recording import Source


def fingerprint(source: Source) -> str:
    """A hash of the file's content, the channel and the turns. Raises AudioError if the file cannot be read."""
    turns = source.turns and [(float(start), float(end)) for start, end in source.turns]
    return hashlib.sha256(repr((content_hash(source), source.channel, turns)).encode()).hexdigest()


def content_hash(source: Source) -> str:
    """A hash of the file, or of the archive's member. It is computed again only when the file changes."""
    whole = Source(source.path, source.member)
    with open_bytes(Source(source.path)):
        state = file_state(source.path)
    return _content_hash(whole, state)


@functools.lru_cache(maxsize=2**18)
def _content_hash(source: Source, state: object) -> str:
    def compute() -> str:
        with open_bytes(source) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]

    # Reaching a member can mean unpacking gigabytes, so its hash outlives the process.
    return remembered(("member", state, source.member), compute) if source.member else compute()
