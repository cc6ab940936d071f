import json
import os
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from rbafe.core.report.figures import new_axes
from rbafe.core.report.page import Section, to_latex, without_folders, write_page
from rbafe.core.report.run_report import write_report
from tests.evaluation.made_up import answered, corpus, judged

SCRIPT = "<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.text, self.sources = set(), "", []
        self.feed((folder / "report.html").read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text(tmp_path):
    classes = [SCRIPT, r"$\nosuch$ 抑郁", "=1+1"]
    columns = {"speaker": [SCRIPT, *"abcdefghijklmnopq"], "label": classes * 6, "sex": ["<b>", "f"] * 9}
    job, before = corpus(tmp_path / "data", columns, folds=2), matplotlib.rcParams.copy()
    rows = answered(job, np.random.default_rng(0).dirichlet([1, 1, 1], 18))
    write_report(tmp_path, judged(job, rows), rows, job)
    page = Page(tmp_path)
    assert not page.tags & {"script", "b"}
    assert SCRIPT in page.text.split("Speakers")[-1]
    drawn = ElementTree.parse(tmp_path / "figures" / "confusion.svg").getroot().itertext()
    assert set(classes) <= set(drawn)
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_tables_are_safe_in_spreadsheets_and_latex(tmp_path):
    write_page(tmp_path, "", "", [Section("../A table", table=pd.DataFrame({"a_b": ["=1+1"], "x": [0.12345]}))])
    assert (tmp_path / "tables" / "a_table.csv").read_text() == "a_b,x\n'=1+1,0.123450\n"
    assert "a\\_b & x \\\\\n\\midrule\n=1+1 & 0.123 \\\\" in (tmp_path / "tables" / "a_table.tex").read_text()
    assert r"\textbackslash{}input\{x\} 5\% \& \$" in to_latex(pd.DataFrame({"a": [r"\input{x} 5% & $"]}))


def test_a_new_page_takes_away_only_its_predecessors_files(tmp_path):
    write_page(tmp_path, "", "", [Section("Old", figure=new_axes()[0])])
    (tmp_path / "figures" / "mine.svg").touch()
    write_page(tmp_path, "", "", [Section("New", figure=new_axes()[0]), Section("New", figure=new_axes()[0])])
    assert sorted(path.stem for path in (tmp_path / "figures").iterdir()) == ["mine", "new", "new_2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("row 2 (/home/jo doe/data/a.wav): clipped", "row 2 (a.wav): clipped"),
        (r"its transcript, C:\Users\Jo\a.txt, is missing", "its transcript, a.txt, is missing"),
        (r"\\server\clinic\a.wav", "a.wav"),
        ("/data/a.wav, /data/b.wav", "a.wav, b.wav"),
        ("audio/p1/a.wav and/or 107 / 35 / 47", "audio/p1/a.wav and/or 107 / 35 / 47"),
    ],
)
def test_absolute_paths_lose_their_folders(text, expected):
    assert without_folders(text) == expected


def test_a_trained_run_has_its_verdict_and_an_offline_report(demo_training):
    folder, printed = demo_training
    record, page = json.loads((folder / "metrics.json").read_text()), Page(folder)
    assert record["verdict"]["beats_chance"] is True
    assert "Verdict: The model beats chance" in printed.stdout and "synthetic" in printed.stdout
    assert re.search("Verdict.*Data.*Metrics.*Baselines.*ROC.*Calibration.*Learning.*Gate.*Methods", page.text, re.S)
    assert page.sources and all(source.startswith("data:image/svg+xml") for source in page.sources)
    assert str(folder.parents[2]) not in page.text


def test_a_report_names_no_folder_and_only_its_owner_can_read_it(tmp_path):
    job = corpus(tmp_path / "data", {"score": range(12)}, cutoff=6, folds=2)
    path = r"Jane Doe/first visit\a.wav"
    job = replace(job, audit=replace(job.audit, loaded=((replace(job.audit.loaded[0][0], name=path), 1.0),)))
    rows = answered(job, np.linspace(0.1, 0.9, 12))
    notes = {"warnings": [f"row 2 ({path}): clipped"], "notes": ["Left out row 3: Doe/a.txt is missing."]}
    write_report(tmp_path / "run", judged(job, rows) | notes, rows, job)
    text = Page(tmp_path / "run").text
    assert "row 2 (a.wav)" in text and "Doe" not in text
    assert '"1" means score at or above the cutoff, 6' in text
    assert os.name == "nt" or not any(each.stat().st_mode & 0o077 for each in (tmp_path / "run").glob("**/*"))
