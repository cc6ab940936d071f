"""A corpus's folder as users keep it: renamed, nested or flattened, so files are found by their own names."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

AUDIO = r"\.(?:wav|flac|mp3|m4a|mp4|ogg|opus)"
TABLE = r"\.(?:csv|tsv|txt|xlsx)"


class FileTree:
    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.abspath(root))  # noqa: PTH100 (resolve() would lose a link's telling name)
        self.files = list(_walk(self.root))

    def find(self, pattern: str) -> list[tuple[Path, re.Match[str]]]:
        """The files whose whole name matches, in any case."""
        compiled = re.compile(pattern, re.IGNORECASE)
        return [(path, match) for path in self.files if (match := compiled.fullmatch(path.name))]

    def paths(self, pattern: str) -> list[Path]:
        return [path for path, _ in self.find(pattern)]

    def beside(self, pattern: str, levels: int) -> list[Path]:
        """Matching files up to `levels` folders above the root, where separately sent labels often land."""
        folders = [folder for folder in self.root.parents[:levels] if os.access(folder, os.R_OK)]
        names = (path for folder in folders for path in sorted(folder.iterdir()))
        return [path for path in names if re.fullmatch(pattern, path.name, re.IGNORECASE) and _is_real(path.name)]

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def folders(self, path: Path) -> list[str]:
        """The lower-case names of the folders around a file, from the nearest out to the root."""
        return [part.lower() for part in reversed(path.relative_to(self.root.parent).parts[:-1])]


def _walk(root: Path) -> Iterator[Path]:
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        folders[:] = [] if real in seen else sorted(filter(_is_real, folders))
        if real not in seen:
            yield from (Path(folder, name) for name in sorted(names) if _is_real(name))
        seen.add(real)


def _is_real(name: str) -> bool:
    """Not one of the shadows that macOS and Excel leave beside a file."""
    return not name.startswith((".", "~$")) and name != "__MACOSX"
