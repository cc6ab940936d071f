"""The errors that are the user's to mend, as opposed to our bugs."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and how to mend it; commands print it with no traceback."""


class AudioError(InputError):
    """One recording that cannot be used. The message gives the reason alone, and the caller says where."""


class DivergedError(InputError):
    """Training whose loss is no longer finite. A search takes it as a lost trial."""


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the closest known one, or else all of them."""
    names = sorted(known)
    close = difflib.get_close_matches(name, names, n=1)
    return f'did you mean "{close[0]}"?' if close else f"choose from {', '.join(names)}."
