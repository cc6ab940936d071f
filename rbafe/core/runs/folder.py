"""A run's folder: never overwritten unasked, and picked up again if it was left unfinished."""

import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rbafe.core.data.task import Task
from rbafe.core.utils.errors import InputError
from rbafe.core.utils.files import make_private_folder, write_text

RUN_FORMAT = 1  # of config.yaml, metrics.json and predictions.csv

CONFIG, MODEL, METRICS, PREDICTIONS = "config.yaml", "model.keras", "metrics.json", "predictions.csv"
REPORT, FIGURES, TABLES = "report.html", "figures", "tables"
RESULTS = (CONFIG, MODEL, METRICS, PREDICTIONS, REPORT, FIGURES, TABLES)
SEARCH, SEARCH_SUMMARY = "search", "search.json"  # the folder that `tune` adds, and its record
UNFINISHED, CLAIM = ".unfinished", ".in-use"
BUSY = "Another process is training into {}; wait for it, or choose another --out."


@contextmanager
def claimed_folder(
    out: str | os.PathLike[str] | None, name: str, config_in: Callable[[Path], str], *, overwrite: bool
) -> Iterator[Path]:
    """`out`, or else the first of runs/NAME, runs/NAME-2... that is free or holds this very run, unfinished.

    No other run can take it while the block lasts.
    """
    if out is not None:
        with claim(Path(out)):
            yield require_free(Path(out), config_in(Path(out)), overwrite=overwrite)
        return
    for number in itertools.count(1):
        folder = Path("runs", name if number == 1 else f"{name}-{number}")
        with ExitStack() as stack:
            try:
                stack.enter_context(claim(folder))
            except InputError:
                continue
            if overwrite or _obstacle(folder, config_in(folder)) is None:
                yield folder
                return


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Make the folder and lock it. If nothing is written there, nothing is left behind."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; give a folder as --out.")
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    make_private_folder(folder)
    try:
        lock = FileLock(folder / CLAIM, blocking=False).acquire()
    except Timeout:
        raise InputError(BUSY.format(folder)) from None
    try:
        with lock:
            yield
    finally:
        with suppress(OSError):
            (folder / CLAIM).unlink(missing_ok=True)
            for each in made:
                each.rmdir()


def require_free(folder: Path, config: str, *, overwrite: bool) -> Path:
    """An unfinished run with this `config` is no obstacle."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; give a folder as --out.")
    if not overwrite and (obstacle := _obstacle(folder, config)):
        raise InputError(f"{folder} already holds {obstacle}; choose another --out, or pass --overwrite.")
    return folder


def _obstacle(folder: Path, config: str) -> str | None:
    if (folder / SEARCH / UNFINISHED / CONFIG).exists():
        return "an unfinished search"
    started = folder / UNFINISHED / CONFIG
    if started.exists():
        return None if started.read_text(encoding="utf-8") == config else "an unfinished run with other settings"
    return "a run" if any((folder / name).exists() for name in RESULTS) else None


def remove_search(folder: Path) -> None:
    """After an overwrite, the trials of the tuned run that was there would pass for the new run's."""
    if (folder / SEARCH / SEARCH_SUMMARY).is_file():
        shutil.rmtree(folder / SEARCH)


@contextmanager
def workspace(folder: Path, config: str, inputs: str) -> Iterator[Path]:
    """A place for finished folds and checkpoints. It outlives a failure, and is reused if nothing else changed."""
    work = folder / UNFINISHED
    make_private_folder(folder)
    make_private_folder(work)
    lock = FileLock(work / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(BUSY.format(folder)) from None
    try:
        stamps = {work / CONFIG: config, work / "inputs": inputs}
        state = work / "state"
        if state.exists() and any(
            not path.exists() or path.read_text("utf-8") != text for path, text in stamps.items()
        ):
            shutil.rmtree(state)
        for path, text in stamps.items():
            write_text(path, text)
        state.mkdir(exist_ok=True)
        yield state
        (work / CONFIG).unlink()
    finally:
        lock.release()
    shutil.rmtree(work)
    for leftover in folder.glob(".partial-*"):
        leftover.unlink()


def read_record(folder: Path) -> dict[str, Any]:
    """What metrics.json holds."""
    path = folder / METRICS
    if not path.is_file():
        raise InputError(f"{folder} has no {METRICS}; give the whole folder of a finished run.")
    try:
        record = json.loads(path.read_text("utf-8"))
        if record["format"] > RUN_FORMAT:
            raise InputError(f"{path} was written by a newer rbafe (format {record['format']}); upgrade to open it.")
        Task.from_record(record["task"])
    except json.JSONDecodeError, UnicodeError, KeyError, TypeError:
        raise InputError(f"{path} is damaged, or is not ours; copy it again or train again.") from None
    return record
