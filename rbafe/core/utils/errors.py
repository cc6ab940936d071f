"""The errors that are the user's to mend, as opposed to our bugs."""

import difflib
import errno
from collections.abc import Iterable

MOST_LISTED = 10


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and how to mend it; commands print it with no traceback."""


class AudioError(InputError):
    """One recording that cannot be used. The message gives the reason alone, and the caller says where."""


class DivergedError(InputError):
    """Training whose loss is no longer finite. A search takes it as a lost trial."""


class ExportError(RuntimeError):
    """The SavedModel is wrong, which is our fault and not the input's."""


def suggest_names(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest three or, if there are few, all of them."""
    names = sorted(known)
    close = difflib.get_close_matches(name, names, n=3, cutoff=0 if len(names) > MOST_LISTED else 0.6)
    quoted = " or ".join(f'"{each}"' for each in close)
    return f"did you mean {quoted}?" if close else f"choose from {', '.join(names)}."


def explain_os_error(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            "The disk is full. Free some space, or point RBAFE_CACHE or --out at a larger disk; "
            "the same command goes on from here."
        )
    return f"Cannot use {error.filename or 'a file'}: {error.strerror or error}."
