"""What the clones of one estimator have been told of who speaks.

scikit-learn hands `groups` to `fit` and not to `predict`. But in cross-validation, each fold's test recordings are
another fold's training recordings, so the clones together can tell whose they are. Files reach other processes too.
"""

import json
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rbafe.core.utils.files import write_text

Groups = Mapping[str, str]  # a digest of each recording -> a digest of its speaker


class SharedGroups:
    """The files last as long as the object that made them, whatever copies of it there are."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="rbafe-groups-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def add(self, groups: Groups) -> None:
        with suppress(FileNotFoundError):  # A copy has outlived the original, and has no sisters to tell.
            write_text(self._folder / f"{uuid.uuid4().hex}.groups", json.dumps(groups))

    def agreeing_with(self, own: Groups) -> dict[str, str]:
        """Leaves out any fit that grouped the same recordings in another way, as by clinic."""
        known: dict[str, str] = {}
        for path in self._folder.glob("[!.]*.groups"):
            other = json.loads(path.read_text("utf-8"))
            if all(own[digest] == other[digest] for digest in own.keys() & other.keys()):
                known |= other
        return known
