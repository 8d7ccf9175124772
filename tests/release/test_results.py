"""A result folder of release 0.1.0 opens and resumes, and none of its rows is ever lost."""

import csv
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from mlrun import load_dataset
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


def test_it_opens_in_table_stats_and_report(cli):
    br = np.mean([float(row["average_precision"]) for row in RELEASED if row["method"] == "br"])
    assert f"{br:.3f}"[1:] in cli("table", "study", "--format", "markdown").out
    assert cli("stats", "study").out
    cli("report", "study")
    assert "Centroid" in Path("study/report.html").read_text(encoding="utf-8")
    assert read("study/folds.csv") == RELEASED


def test_a_run_sets_its_rows_aside_and_loses_none(cli):
    assert f"Computed {len(RELEASED)} cells" in cli(*RUN).err
    assert kept(read("study/superseded.csv")) == RELEASED
    assert len(read("study/folds.csv")) == len(RELEASED)


def test_its_saved_scores_still_give_its_metrics():
    Y = load_dataset(RELEASE / "questions.csv", labels="tag_*").Y[:, :-1]
    for row in RELEASED:
        with np.load(RELEASE / "study" / "artifacts" / f"{row['key']}.npz") as saved:
            for metric in (average_precision, ranking_loss):
                assert metric(Y[saved["rows"]], saved["scores"]) == pytest.approx(float(row[metric.__name__]))
