"""Where cached results live. They hold patients' voices and words, so only their owner may read them."""

import os
from pathlib import Path

import platformdirs

from rbafe.core.errors import InputError


def cache_folder(kind: str) -> Path:
    """The private subfolder `kind` of $RBAFE_CACHE, or of the user's cache folder."""
    root = Path(os.environ.get("RBAFE_CACHE") or platformdirs.user_cache_dir("rbafe")).expanduser()
    folder = root / kind
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
    except OSError as error:
        raise InputError(
            f"Cannot use the cache folder {folder} ({error.strerror}); set RBAFE_CACHE to a folder of your own."
        ) from None
    return folder
