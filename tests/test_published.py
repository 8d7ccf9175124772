"""The published runs, and the comparison of a new run with them."""

from pathlib import Path

import pandas as pd
import pytest

from benchmarks.published import main
from mlrun.report import write_tables

PUBLISHED = Path(__file__).parents[1] / "results"


@pytest.mark.parametrize(("shift", "status"), [(0.004, 0), (0.02, 1)])
def test_a_mean_beyond_the_tolerance_fails(shift, status, tmp_path, capsys):
    folds = pd.read_csv(PUBLISHED / "paper/folds.csv").query("dataset == 'medical'")
    folds.loc[folds.method == "mcul", "ranking_loss"] += shift
    folds.to_csv(tmp_path / "folds.csv", index=False)
    assert main(tmp_path, PUBLISHED / "paper") == status
    assert ("ranking_loss" in capsys.readouterr().out) == bool(status)


@pytest.mark.parametrize("name", ["paper", "partial"])
def test_published_results_open_and_give_their_tables(name, tmp_path):
    for file in ("folds.csv", "run.json"):
        (tmp_path / file).write_bytes((PUBLISHED / name / file).read_bytes())
    write_tables(tmp_path)
    tables = sorted((PUBLISHED / name / "tables").glob("*.csv"))
    assert tables
    for table in tables:
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "tables" / table.name), pd.read_csv(table), rtol=1e-4)
