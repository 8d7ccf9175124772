"""What counts as evidence: repeats of given folds do not, and neither do swept points."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from mlrun.errors import DataError
from mlrun.report.results import load_run
from mlrun.report.scores import choose_metrics, score
from mlrun.report.screen import print_summary
from mlrun.report.stats import against_control, compare
from mlrun.report.tables.frames import write_tables

COLUMNS = ["average_precision", "coverage"]


def screen(folder):
    print_summary(folder, Console(file=(text := io.StringIO()), width=100))
    return text.getvalue().replace(str(folder), "")


def written(folder, *names):
    write_tables(folder)
    return [(folder / "tables" / f"{name}.csv").read_text() for name in names]


def test_ten_repeats_of_given_folds_say_what_one_does(write, tmp_path, mlrun):
    shape = {"datasets": ["a", "b"], "methods": [f"m{i}" for i in range(9)], "folds": 3, "split": "given"}
    once, often = (write(tmp_path / f"r{n}", **shape, columns=COLUMNS, repeats=n) for n in (1, 10))
    rows = pd.read_csv(once / "folds.csv")
    pd.concat(rows.assign(repeat=repeat) for repeat in range(10)).to_csv(often / "folds.csv", index=False)
    assert screen(often) == screen(once)
    assert written(often, "summary", "friedman") == written(once, "summary", "friedman")
    for command in ("table", "stats"):
        first, second = (mlrun(command, each, "--control", "m1", "--format", "csv").stdout for each in (once, often))
        assert first == second
    assert "over 3 folds, each the mean of its repeats" in mlrun("table", often).stdout


def test_a_given_fold_has_the_mean_of_its_finished_repeats(write, tmp_path, mlrun):
    def keep(cell):
        return (cell["repeat"], cell["fold"]) != (2, 0)

    folder = write(tmp_path / "run", ["a"], ["br"], [0.1], split="given", repeats=3, keep=keep)
    folds = pd.read_csv(folder / "folds.csv").groupby("fold")["coverage"].mean()
    row = pd.read_csv(io.StringIO(mlrun("table", folder, "--metric", "coverage", "--format", "csv").stdout)).iloc[0]
    assert list(row[["mean", "std", "folds"]]) == pytest.approx([folds.mean(), folds.std(), 4], rel=1e-5)


def test_repeats_of_a_given_split_are_called_so_and_test_nothing(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", ["a"], ["mcul", "br"], [0.1], split="given", repeats=10, folds=1)
    assert re.search(r"Significant( +no test){5}", screen(folder))
    assert "10 same-split repeats" in screen(folder)
    assert "over 10 same-split repeats" in mlrun("table", folder).stdout


@pytest.fixture
def swept(write, tmp_path):
    """A run whose swept points are best, and the same run without them."""
    seeds = [{"name": f"clean,seed={seed}", "sweep": {"parameter": "seed", "value": seed}} for seed in (1, 2)]
    methods = ["br[alpha=1]", "br[alpha=2]", "br", "ecc", "mlknn"]
    folder = write(tmp_path / "swept", "abc", methods, conditions=[{"name": "clean"}, *seeds], columns=COLUMNS)
    plain = write(tmp_path / "plain", "abc", methods[2:], conditions=[{"name": "clean"}], columns=COLUMNS)
    rows = pd.read_csv(folder / "folds.csv")
    rows[(rows.condition == "clean") & rows.method.isin(methods[2:])].to_csv(plain / "folds.csv", index=False)
    return folder, plain


def test_swept_points_change_no_test(swept, mlrun):
    folder, plain = swept
    assert written(folder, "ranks", "friedman", "nemenyi") == written(plain, "ranks", "friedman", "nemenyi")
    for options in ([], ["--control", "br"], ["--metric", "coverage"]):
        first, second = (mlrun("stats", each, *options, "--format", "latex").stdout for each in swept)
        assert first == second
    with pytest.raises(DataError, match="is a swept point and enters no test"):
        mlrun("stats", folder, "--control", "br[alpha=1]")


def test_tables_show_swept_points_but_do_not_rank_or_mark_them(swept, mlrun):
    options = ["--metric", "coverage", "--control", "ecc", "--format", "markdown"]
    for datasets in ("a", "a,b,c"):
        both, plain = (mlrun("table", each, *options, "--datasets", datasets).stdout.splitlines() for each in swept)
        assert {line for line in plain if line.startswith("|")} < set(both)
        points = [line for line in both if "alpha=" in line]
        assert points
        assert not re.search("[*•○]", "".join(points))


@pytest.mark.parametrize("only", [["--methods", "br[alpha=1],br[alpha=2]"], ["--condition", "clean,seed=1"]])
def test_swept_points_can_be_shown_by_themselves(swept, mlrun, only):
    assert "alpha=2" in mlrun("table", swept[0], *only).stdout
    said = "nothing to test" if only[0] == "--methods" else "Friedman test"
    assert said in mlrun("stats", swept[0], *only).stdout


def test_a_published_row_ties_with_the_same_row_run_again(write, tmp_path):
    folder = write(tmp_path / "run", methods=("br", "twin"), folds=5)
    rows = pd.read_csv(folder / "folds.csv")
    published = np.random.default_rng(0).integers(10000, 99999, len(rows) // 2) / 1e5
    rows.loc[rows.method == "br", "ranking_loss"] = published
    rows.loc[rows.method == "twin", "ranking_loss"] = published + 4e-6
    rows.to_csv(folder / "folds.csv", index=False)
    scores = score(load_run(folder), *choose_metrics(["ranking_loss"]))
    (duel,) = against_control(compare(scores, "dataset"), "br")
    assert (duel.record.tolist(), duel.p) == ([0, 12, 0], 1)
    assert (scores.ranks == 1.5).all()
    assert not scores.best.any()
