import re
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@each_notebook
def test_it_is_stored_small_with_pictures_and_no_paths(path):
    text = path.read_text("utf-8")
    assert len(text) < 300_000 and '"image/png"' in text
    assert text.count('DATASET = \\"demo\\"') == 1
    assert not re.findall(
        r'(?:^|[\s"\'(=])(?:/(?:home|Users|root|tmp|var|work|opt)/|[A-Z]:\\)|"output_type": "error"', text
    )
    for target in re.findall(r"\]\((\.\./[^)#]+)", text):
        assert (path.parent / target).exists(), target


@pytest.mark.integration
@each_notebook
def test_it_runs_from_top_to_bottom(path, tmp_path, monkeypatch):
    import nbclient
    import nbformat

    if "rbafe.diarize(" not in path.read_text("utf-8"):  # That alone downloads a model.
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    stored = nbformat.read(path, 4)
    fresh = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path, timeout=None)

    def pictures(notebook):
        return sum(
            "image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
        )

    assert pictures(fresh) == pictures(stored)
