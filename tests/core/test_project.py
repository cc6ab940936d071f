"""What is written twice, in the code and beside it, must agree."""

import configparser
import re
from pathlib import Path

import pytest

from dementia.settings import DementiaSettings
from rbafe.settings import RbafeSettings

ROOT = Path(__file__).parents[2]


def test_every_package_is_installed():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    folders = [path.parent for name in ("rbafe", "dementia") for path in (ROOT / name).rglob("__init__.py")]
    found = {".".join(folder.relative_to(ROOT).parts) for folder in folders}
    assert set(setup["options"]["packages"].split()) == found | {"rbafe.configs"}


@pytest.mark.parametrize("settings", [RbafeSettings, DementiaSettings])
def test_the_manual_has_every_setting_with_its_default(settings):
    page = (ROOT / "docs" / "settings.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", page, re.MULTILINE))
    for name, default in settings().model_dump(mode="json").items():
        assert f"`{str(default).replace('None', 'null').lower()}`" in rows[name].lower(), name
        assert rows[name].endswith(settings.model_fields[name].description), name


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
