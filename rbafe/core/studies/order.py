"""A study as its command asks for it. This is all that travels to a cluster: no audio, labels or words."""

import importlib
import inspect
import uuid
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from rbafe.core.errors import InputError
from rbafe.core.studies.study import Study


class Order(BaseModel, frozen=True):
    package: str
    catalogue: str  # a module with a function for each study
    name: str
    options: dict[str, Path]  # that function's arguments
    settings: dict[str, Any]
    folder: Path
    start: Path = Field(default_factory=Path.cwd)  # where relative paths start from
    token: str = Field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def marker(self) -> Path:
        """A file that exists while the command waits. A worker that cannot see it is on another disk."""
        return self.start / self.folder / f".cluster-{self.token}"

    def study(self) -> Study:
        make = getattr(importlib.import_module(self.catalogue), self.name)
        if unused := self.options.keys() - inspect.signature(make).parameters.keys():
            raise InputError(f"The {self.name} study has no use for --{min(unused)}; leave it out.")
        return make(**self.options)
