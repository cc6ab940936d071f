"""Which segments of a recording are sound, and which are pauses. It works on arrays and tensors alike."""

from typing import Any

ACTIVE_DB = 30.0


def is_active(powers: Any, loudest: Any, within_db: float = ACTIVE_DB) -> Any:
    return powers >= loudest * 10 ** (-within_db / 10)
