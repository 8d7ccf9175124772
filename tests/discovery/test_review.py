"""The review file: its cells, keys and lines, and a review that the release wrote."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrun import load_dataset
from mlrun.discovery import Search, explore, revise, write_review
from mlrun.discovery.review import Key, Kind, as_cell, may_show, pack_rows, unpack_rows

VALUES = "007|1e5|123456789012|1.10|3-4|1/2|12:30|5%|(5)|$5|Mar-1|sept2|1 May|2024-01-02T10:00Z|5 pm|TRUE"
RELEASED = Path(__file__).with_name("released-review")


def test_each_line_has_a_chance_and_the_words_that_speak_for_it(tmp_path):
    findings = explore(load_dataset(RELEASED / "questions.csv"), Search(count=1))
    review = pd.read_csv(write_review(findings, tmp_path))
    assert list(review) == ["decision", "kind", "tag", "score", "evidence", "id", "present_tags", "text", "key"]
    assert review.score.between(0, 1).all()
    suspects = review[review.kind.isin(["missing", "wrong"])].set_index("id")
    assert suspects.kind.to_dict() == {"q10": "missing", "q7": "wrong", "q23": "wrong"}
    assert {"oven", "dough"} <= set(suspects.evidence["q10"].split(", "))
    assert {"no oven", "no flour", "no dough"} <= set(suspects.evidence["q7"].split(", "))
    assert all(line.evidence.split(", ")[0] in line.text for line in review[review.kind == "new"].itertuples())


def test_a_review_that_was_decided_under_the_release_still_applies(tmp_path):
    revise(RELEASED / "questions.csv", RELEASED / "review.csv", tmp_path / "revised.csv")
    assert (tmp_path / "revised.csv").read_bytes() == (RELEASED / "revised.csv").read_bytes()


def test_a_review_of_the_release_is_replaced_only_if_it_holds_no_decision(tmp_path):
    findings = explore(load_dataset(RELEASED / "questions.csv"), Search(count=1))
    path = Path(shutil.copy(RELEASED / "review.csv", tmp_path))
    assert write_review(findings, tmp_path).name == "review-2.csv"
    header, *lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([header, *(line for line in lines if line.startswith(b'""'))]))
    assert write_review(findings, tmp_path) == path


@pytest.mark.parametrize("text", [*VALUES.split("|"), "=1+1", "+a", "-a", "@ann", "'quoted"])
def test_what_a_spreadsheet_would_change_gets_an_apostrophe(text):
    assert as_cell(text) == as_cell(f" \t{text}\n") == f"'{text}"


@pytest.mark.parametrize("text", ["7", "12345678901", "Q7", "may", "3d-printing", "c++", "ros2", "e", "咖啡", ""])
def test_other_text_is_left_alone(text):
    assert as_cell(text) == text


@given(st.text("aZ09 _=.é咖😀", min_size=1), st.sampled_from(Kind), st.sets(st.integers(0, 5000), min_size=1))
def test_a_key_is_plain_and_holds_any_tag_and_rows(tag, kind, rows):
    key = Key(kind, "0a1b2c", tag, pack_rows(np.array(list(rows))))
    assert str(key).isascii() and str(key).isidentifier()
    assert Key.parse(str(key)) == key
    assert unpack_rows(key.row) == sorted(rows)
    assert may_show(as_cell(tag), tag)
