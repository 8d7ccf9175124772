"""A result folder of release 0.1.0 opens and resumes, and none of its rows is ever lost."""

import csv
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from mlrun import load_dataset, revisions
from mlrun.metrics import average_precision, ranking_loss
from tests.command import call

RELEASE = Path(__file__).parent / "0.1.0"
RUN = "run", "study.yaml", "--out", "study", "--jobs", "1"


def read(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


RELEASED = read(RELEASE / "study" / "folds.csv")


def kept(rows):
    """The released rows that stand among these, with every value that they had."""
    return [old for old in RELEASED if any(old.items() <= row.items() for row in rows)]


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """The command, in a copy of the released folder."""
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "copy"))
    return partial(call, capfd)


@pytest.fixture
def first_revisions(monkeypatch):
    monkeypatch.setattr(revisions, "PROTOCOL", 1)
    monkeypatch.setattr(revisions, "METHODS", dict.fromkeys(revisions.METHODS, 1))


def test_it_opens_in_table_stats_and_report(cli):
    br = np.mean([float(row["average_precision"]) for row in RELEASED if row["method"] == "br"])
    assert f"{br:.3f}"[1:] in cli("table", "study", "--format", "markdown").out
    assert cli("stats", "study").out
    cli("report", "study")
    assert "Centroid" in Path("study/report.html").read_text(encoding="utf-8")
    assert read("study/folds.csv") == RELEASED


def test_at_the_first_revisions_nothing_is_computed(cli, first_revisions):
    assert "Computed" not in cli(*RUN).err
    assert kept(read("study/folds.csv")) == RELEASED


@pytest.mark.parametrize("raised", ["br", "protocol"])
def test_rows_of_older_revisions_are_set_aside_and_none_is_lost(cli, first_revisions, monkeypatch, raised):
    if raised == "protocol":
        monkeypatch.setattr(revisions, "PROTOCOL", 2)
    else:
        monkeypatch.setitem(revisions.METHODS, raised, 2)
    older = [row for row in RELEASED if raised in ("protocol", row["estimator"])]
    assert f"Computed {len(older)} cells" in cli(*RUN).err
    assert kept(read("study/superseded.csv")) == older
    assert kept(read("study/folds.csv")) == [row for row in RELEASED if row not in older]
    assert len(read("study/folds.csv")) == len(RELEASED)


def test_todays_code_ranks_as_the_release_did_under_new_keys(cli):
    """The revisions since the release move only MCUL's scores and the thresholds on this data."""
    cli(*RUN, "--fresh")
    for old, new in zip(RELEASED, read("study/folds.csv"), strict=True):
        assert old["key"] != new["key"]
        for metric in () if old["method"] == "mcul" else ("average_precision", "macro_auc"):
            assert float(new[metric]) == pytest.approx(float(old[metric]), abs=1e-3), old["method"]


def test_its_saved_scores_still_give_its_metrics():
    Y = load_dataset(RELEASE / "questions.csv", labels="tag_*").Y[:, :-1]
    for row in RELEASED:
        with np.load(RELEASE / "study" / "artifacts" / f"{row['key']}.npz") as saved:
            for metric in (average_precision, ranking_loss):
                assert metric(Y[saved["rows"]], saved["scores"]) == pytest.approx(float(row[metric.__name__]))


def test_bad_input_is_one_message_and_status_2(cli):
    printed = cli("run", "absent.yaml", code=2)
    assert (printed.out, printed.err.count("error:")) == ("", 1)
