"""The review file: its lines, and those that the release wrote."""

import shutil
from pathlib import Path

import pandas as pd

from mlrun import load_dataset
from mlrun.discovery import Search, explore, revise, write_review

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
