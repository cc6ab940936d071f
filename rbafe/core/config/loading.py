"""From defaults, YAML files and the command line to one checked record of settings."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from rbafe.core.config.limits import MAX_YAML_BYTES
from rbafe.core.config.model_spec import ModelSpec
from rbafe.core.config.settings import NAME_LISTS, Settings
from rbafe.core.utils.errors import InputError, suggest_names
from rbafe.core.utils.files import decode_text

SECTIONS = ("rbafe", "dementia")  # keys under these apply to one model alone
IN_EVERY_RUN = {"dataset", "data", "target", "positive", "cutoff", "score_range", "participant", "subset"}
PACKAGE = Path(__file__).parents[2]
# A wheel carries the checkout's `configs` folder inside the package.
CONFIGS = PACKAGE / "configs" if (PACKAGE / "configs").is_dir() else PACKAGE.parent / "configs"


def resolve_settings(
    spec: ModelSpec,
    config: str | os.PathLike[str] | None,
    chosen: Mapping[str, Any],
    inherited: Mapping[str, Any] | None = None,
) -> Settings:
    """Defaults, then the config (if none, the named corpus's own), then what is inherited, then what the user chose."""
    bundled = _bundled()
    values: dict[str, Any] = {}
    if config is not None:
        path = bundled.get(str(config), Path(config))
        if not path.is_file():
            raise InputError(
                f'There is no config "{config}". Give a YAML file or a name; {suggest_names(path.name, bundled)}'
            )
        values = read_config_file(path, spec)
        if not values and str(config) in bundled:
            raise InputError(f'The config "{config}" is not for {spec.name}; leave it out or choose another.')
    elif chosen.get("dataset") in bundled:
        values = read_config_file(bundled[chosen["dataset"]], spec)
    values |= inherited or {}
    if chosen.get("dataset", values.get("dataset")) != values.get("dataset"):
        values.pop("data", None)
    return validate_settings(spec, {**values, **chosen})


def validate_settings(spec: ModelSpec, values: Mapping[str, Any]) -> Settings:
    try:
        return spec.settings.model_validate(values)
    except ValidationError as failure:
        raise InputError("\n".join(_explain(error, spec) for error in failure.errors())) from None


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs, each value read as YAML."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f'--set takes KEY=VALUE, such as epochs=10, but got "{assignment}".')
        values[key.strip()] = text if key.strip() in NAME_LISTS else _parse(text, f"--set {assignment}")
    return values


def to_yaml(settings: Settings, *, like: str = "") -> str:
    """`like` is an earlier release's YAML. Settings that it lacks are left out too, if they are as it took them."""
    values, then = settings.model_dump(mode="json"), type(settings)(**settings.in_format_1).model_dump(mode="json")
    changed = {name for name, value in values.items() if value != then[name]}
    kept = {name: value for name, value in values.items() if not like or name in changed or f"\n{name}:" in f"\n{like}"}
    return yaml.safe_dump(kept, sort_keys=False, allow_unicode=True)


def own_keys(spec: ModelSpec, config: str | os.PathLike[str] | None) -> set[str]:
    """The settings that a user's own file names, as opposed to a recipe of ours."""
    return set() if config is None or str(config) in _bundled() else set(_own_values(Path(config), spec))


def _own_values(path: Path, spec: ModelSpec) -> dict[str, Any]:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise InputError(f"{path} is larger than {MAX_YAML_BYTES:,} bytes, so it is not a config.")
    document = _parse(decode_text(path.read_bytes(), str(path)), str(path)) or {}
    own = (document.get(spec.name) or {}) if isinstance(document, dict) else None
    if not isinstance(own, dict):
        raise InputError(f'{path} must hold lines of the form "setting: value".')
    return {key: value for key, value in document.items() if key not in SECTIONS} | own


def read_config_file(path: Path, spec: ModelSpec) -> dict[str, Any]:
    values = _own_values(path, spec)
    if values.keys() >= IN_EVERY_RUN:  # A run's own config, which has every setting that there then was.
        values = spec.settings.in_format_1 | values
    if "extends" not in values:
        return values
    base = str(values.pop("extends"))
    if base not in _bundled():
        raise InputError(f'{path} extends "{base}", which is not one of our configs; {suggest_names(base, _bundled())}')
    return read_config_file(_bundled()[base], spec) | values


def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in CONFIGS.glob("*.yaml")}


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text for each setting's own type to read, so that `positive: yes` and `007` stay as typed."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # A few lines of them can expand to gigabytes.
            raise yaml.YAMLError("aliases (*name) are not supported; write the value out")
        return super().compose_node(parent, index)


_TextLoader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def _parse(text: str, where: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{where} is not valid YAML: {' '.join(str(error).split())}") from None


def _explain(error: Any, spec: ModelSpec) -> str:
    if not error["loc"]:
        return f"Settings: {error['msg'].removeprefix('Value error, ')}."
    key = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        return f'Unknown setting "{key}"; {suggest_names(key, spec.settings.model_fields)}'
    given = f', but it is "{error["input"]}"' if isinstance(error["input"], str | int | float) else ""
    return f'Setting "{key}": {error["msg"].replace("Input should", "should")}{given}.'
