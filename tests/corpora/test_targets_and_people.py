"""Targets and ids that were once misread in silence."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbafe.core.config.loading import parse_assignments
from rbafe.core.config.settings import DataSettings
from rbafe.core.data.missing import suspect_numbers
from rbafe.core.data.targets import impossible_ages, read_targets
from rbafe.core.utils.errors import InputError
from tests.corpora.makers import load, said, write
from tests.corpora.test_audit import targets

SCORES = list(range(22))


def column(folder, name, values, *assignments):
    settings = parse_assignments(assignments)
    rows = "".join(f"{n}.wav,p{n},{value}\n" for n, value in enumerate(values))
    corpus = load(write(folder / "m.csv", f"path,speaker,{name}\n{rows}"), **settings)
    return read_targets(corpus, DataSettings(**settings))


@pytest.mark.parametrize("code", [999, -9, -1, 99, 88, 9998, -999, 999.9, 1000])
@pytest.mark.parametrize("more", [[], ["cutoff=10"]])
def test_a_code_among_scores_is_refused_until_it_is_settled(tmp_path, code, more):
    values = [*SCORES, code, code]
    with pytest.raises(InputError, match=f'row 24 and 1 more: score "{code}".*missing=.*score_range'):
        column(tmp_path, "score", values, *more)
    assert (
        np.isnan(column(tmp_path, "score", values, f"missing={code}", *more)[1]).tolist() == [False] * 22 + [True] * 2
    )
    assert not np.isnan(column(tmp_path, "score", values, "score_range=[-1000,10000]", *more)[1]).any()


@given(st.integers(0, 10_000), st.sampled_from([(0, 27), (0, 63), (25, 100), (-10, 10), (0, 120)]))
def test_ordinary_scores_are_not_suspected(seed, ends):
    random = np.random.default_rng(seed)
    assert not suspect_numbers(random.integers(*ends, 60, endpoint=True).astype(float))
    assert not suspect_numbers(random.normal(size=30))


@pytest.mark.parametrize("odd", ["UNK", "missing", "#NULL!", "depresed", "Not assessed", "ausstehend", "999", "ctrol"])
def test_a_code_or_a_slip_makes_no_class(tmp_path, odd):
    values = ["depressed", "control"] * 8 + [odd] * 3
    with pytest.raises(InputError, match=f'row 18 and 2 more: label "{odd}"'):
        column(tmp_path, "label", values)
    assert column(tmp_path, "label", values, f"missing=[-9, {odd}]")[0].classes == ("control", "depressed")
    assert len(column(tmp_path, "label", values, f"classes=[depressed,control,{odd}]")[0].classes) == 3


@pytest.mark.parametrize("name", ["label", "dx"])
@pytest.mark.parametrize("code", [999, 9, -1])
def test_zero_one_and_a_code_are_two_classes(tmp_path, name, code):
    values = [0, 1] * 8 + [code] * 2
    with pytest.raises(InputError, match=f'"{code}"'):
        column(tmp_path, name, values, f"target={name}")
    assert column(tmp_path, name, values, f"target={name}", f"missing={code}")[0].classes == ("0", "1")


@pytest.mark.parametrize("classes", [("AD", "HC", "MCI"), ("high", "low", "mid"), ("0", "1", "2"), ("a", "b", "c")])
def test_a_smaller_third_class_is_a_class(tmp_path, classes):
    assert column(tmp_path, "label", [*classes[:2] * 8, *classes[2:] * 3])[0].classes == classes


def test_plus_and_minus_are_classes(tmp_path):
    task, values = column(tmp_path, "label", ["+", "-", "–", "", "+"])
    assert task.classes == ("-", "+")
    np.testing.assert_array_equal(values, [1, 0, 0, np.nan, 1])


@pytest.mark.parametrize(("name", "scale"), [("score", "MMSE"), ("moca_total", None), ("mmse2", None)])
def test_below_the_cutoff_is_positive_where_low_is_worse(name, scale):
    task, values = targets(["20", "28", "24"], name, {"scale": scale}, target=name, cutoff=24)
    assert (task.classes, values.tolist()) == (("1", "0"), [1, 0, 0])


def test_a_code_among_ages_is_refused(tmp_path):
    path = write(tmp_path / "m.csv", "path,speaker,age\na,a,70\nb,b,999\n")
    assert said(impossible_ages(load(path)), "row 3", '"999"') and not impossible_ages(load(path, missing=999))


def id_problems(folder, ids, **settings):
    rows = "".join(f'{n}.wav,"{each}",{n % 2}\n' for n, each in enumerate(ids))
    return load(write(folder / "m.csv", f"path,speaker,label\n{rows}"), **settings).problems


@pytest.mark.parametrize("mangled", ["2.02401E+11", "2,02401E+11", "1e+15", "1-Mar", "Sep-02", "#NAME?", "unknown"])
def test_an_id_that_a_spreadsheet_has_mangled_is_refused(tmp_path, mangled):
    assert said(id_problems(tmp_path, ["p1", mangled]), "row 3")


@pytest.mark.parametrize(
    "form",
    [
        *[("p0{}_visit1", "p0{}_visit2"), ("{}-pre", "{}-post"), ("T1_S{}", "T2_S{}"), ("00{}-0", "00{}-1")],
        *[("sub-{}_ses-01", "sub-{}_ses-02"), ("p{}v1", "p{}v2"), ("id{}", "id{} follow-up")],
    ],
)
def test_visits_do_not_pass_as_people(tmp_path, form):
    ids = [each.format(n) for n in range(1, 7) for each in form]
    assert said(id_problems(tmp_path, ids), "row 3", "one person", '"session"')
    assert not id_problems(tmp_path, ids, trust_ids=True)


@pytest.mark.parametrize(
    "form", [("site1_t{}", "site2_t{}"), ("01-00{}", "02-00{}"), ("t_{}", "v_{}"), ("{}_C", "{}_P")]
)
def test_sites_and_groups_do(tmp_path, form):
    assert not id_problems(tmp_path, [each.format(n) for n in range(1, 7) for each in form])


def test_a_row_that_starts_with_a_hash_does_not_vanish(tmp_path):
    corpus = load(write(tmp_path / "m.csv", "speaker,path,label\n# 1,a.wav,0\n# 2,b.wav,1\n"))
    assert [each.speaker for each in corpus.recordings] == ["# 1", "# 2"] and not corpus.problems
    corpus = load(write(tmp_path / "m.csv", "speaker,path,label\n1,a.wav,0\n# 2,b.wav,1\n# checked\n"))
    assert len(corpus.recordings) == 2 and said(corpus.problems, "row 3", "data or a comment")


@pytest.mark.parametrize(
    ("name", "form", "refused"),
    [("record_id", "{}", True), ("MRN", "{}", True), ("teilnehmer", "TN{}", True), ("site_id", "{}", False)],
)
def test_one_recording_each_is_not_believed_beside_an_id_that_repeats(tmp_path, name, form, refused):
    rows = "".join(f"{n}.wav,{form.format(n // 2)},{60 + n // 3}\n" for n in range(12))
    corpus = load(write(tmp_path / "m.csv", f"path,{name},age\n{rows}"), one_recording_per_speaker=True)
    assert said(corpus.problems, "row 3", "row 2", "several recordings") == refused == bool(corpus.problems)
