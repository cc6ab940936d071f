"""What is written twice, in the code and beside it, must agree."""

import re
from pathlib import Path

import pytest
import yaml

import rbafe
from dementia.settings import DementiaSettings
from rbafe.settings import RbafeSettings

ROOT = Path(__file__).parents[2]


def test_the_citation_has_our_version_and_both_papers():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert (citation["version"], len(citation["references"])) == (rbafe.__version__, 2)


@pytest.mark.parametrize("settings", [RbafeSettings, DementiaSettings])
def test_the_manual_has_every_setting_with_its_default(settings):
    page = (ROOT / "docs" / "settings.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", page, re.MULTILINE))
    for name, default in settings().model_dump(mode="json").items():
        assert f"`{str(default).replace('None', 'null').lower()}`" in rows[name].lower(), name
        assert rows[name].endswith(settings.model_fields[name].description), name


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), (page.name, target)
