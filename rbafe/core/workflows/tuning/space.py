"""Which settings a search tries, and over what values."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator

from rbafe.core.config.loading import read_config_file
from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import Settings
from rbafe.core.utils.errors import InputError, suggest_names

# Of the shared settings, those that change neither the data, the splits, the features nor how a run is judged.
TRAINING = (
    "epochs", "patience", "refit_epochs", "batch_size", "crops", "min_steps",
    "learning_rate", "schedule", "decay_every", "decay", "weight_decay",
    "label_smoothing", "balance_classes", "linear_share",
)  # fmt: skip
FINITE = ConfigDict(allow_inf_nan=False)


class Range(BaseModel):
    """Both ends are included. It holds whole numbers if they are."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be under high, and over 0 with log")
        return self


Space = dict[str, Range | list[Any]]


def around(value: float, factor: float) -> Range:
    return Range(low=rounded(value / factor), high=rounded(value * factor), log=True)


def half_and_double(value: int) -> list[int]:
    return sorted({max(value // 2, 1), value, value * 2})


def rounded(value: float) -> float:
    """To three figures, which is as finely as a search can tell settings apart."""
    return float(f"{value:.3g}")


def search_space(
    spec: ModelSpec, recipe: Settings, path: str | os.PathLike[str] | None, fixed: Collection[str]
) -> Space:
    """The one in a file, or else the model's own less the settings that the user has fixed."""
    module = spec.module("search_space")
    if path:
        return read_space(Path(path), spec, module.SEARCHABLE)
    if space := {name: values for name, values in module.default_space(recipe).items() if name not in fixed}:
        return space
    raise InputError("--set fixes every setting of the default search; leave some out, or give --space.")


def read_space(path: Path, spec: ModelSpec, searchable: Collection[str]) -> Space:
    """A config in which every setting has a list of values or a range."""
    space: Space = {}
    for name, given in read_config_file(path, spec).items():
        if name not in spec.settings.model_fields:
            raise InputError(f'{path}: unknown setting "{name}"; {suggest_names(str(name), searchable)}')
        if name not in searchable:
            raise InputError(
                f'{path}: "{name}" cannot be searched, since every trial must have the same data, splits and features; '
                "fix it with --set."
            )
        field = spec.settings.model_fields[name]
        kind: Any = Annotated[field.annotation, field]
        try:
            space[name] = _values(given, TypeAdapter(kind, config=FINITE))
        except ValueError as error:
            reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
            reason = reason.removeprefix("Value error, ").replace("Input should", "each value should")
            raise InputError(f'{path}, "{name}": {reason}.') from None
    if not space:
        raise InputError(f"{path} names no setting of {spec.name}; add a line such as `batch_size: [8, 16, 32]`.")
    return space


def space_as_yaml(space: Space) -> str:
    plain = {name: values.model_dump() if isinstance(values, Range) else values for name, values in space.items()}
    return yaml.safe_dump(plain, sort_keys=False, default_flow_style=None)


def _values(given: object, setting: TypeAdapter[Any]) -> Range | list[Any]:
    if isinstance(given, list) and given:
        return list(dict.fromkeys(map(setting.validate_python, given)))
    if not (isinstance(given, Mapping) and given.keys() - {"log"} == {"low", "high"}):
        raise ValueError("give a list such as [1, 2], or a range such as {low: 0.1, high: 0.5, log: true}")
    ends = {end: setting.validate_python(given[end]) for end in ("low", "high")}
    if not all(type(end) in (int, float) for end in ends.values()):
        raise ValueError("only numbers have a range; give a list")
    return Range.model_validate({**given, **ends})
