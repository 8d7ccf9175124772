import io
import json
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

from mlrun.errors import DataError
from mlrun.report.tables.frames import write_tables

KEYS = ["dataset", "condition", "method"]


def frame(result):
    return pd.read_csv(io.StringIO(result.stdout))


def prose(result):
    return " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("options", "column", "ascending"),
    [
        (["--metric", "ranking_loss"], "ranking_loss", True),
        (["--metric", "Average-Precision"], "average_precision", False),
        (["--metric", "macro_auc", "--convention", "huang"], "pooled_auc", False),
        (["--metric", "huang_coverage"], "huang_coverage", True),
    ],
)
def test_means_deviations_and_ranks_are_a_plain_groupby(study, mlrun, options, column, ascending):
    ours = frame(mlrun("table", study, "--format", "csv", *options)).set_index(KEYS).sort_index()
    plain = pd.read_csv(study / "folds.csv").groupby(KEYS)[column].agg(["mean", "std"]).dropna()
    plain["rank"] = plain.groupby(KEYS[:2])["mean"].rank(ascending=ascending)
    pd.testing.assert_frame_equal(ours[list(plain)], plain, check_dtype=False)
    assert set(ours["metric"]) == {column}


@pytest.mark.parametrize(("metric", "best"), [("ranking_loss", min), ("macro_auc", max), ("matched_ap", max)])
def test_the_best_competitor_is_marked(write, tmp_path, mlrun, metric, best):
    folder = write(tmp_path / "run", ["a"], ["discover", "mcul", "br", "supervised"], [0.1])
    means = pd.read_csv(folder / "folds.csv").groupby("method")[metric].mean().dropna()
    winner = best(means.index.drop("supervised", errors="ignore"), key=means.get)
    marked = re.findall(
        r"\| (\S+) \| \*\*(\S+)", mlrun("table", folder, "--metric", metric, "--format", "markdown").stdout
    )
    assert [(name.lower(), mean) for name, mean in marked] == [(winner, f"{means[winner]:.3f}")]


def test_gap_closed_is_taken_per_dataset_then_averaged(study, mlrun):
    rows = pd.read_csv(study / "folds.csv").query("condition == 'missing-10%'")
    means = rows.pivot_table("matched_ap", "dataset", "method")
    gap = (means["mcul"] - means["chance"]) / (means["supervised"] - means["chance"])
    # The filter names no control, and they are kept all the same.
    options = ["--metric", "gap_closed", "--condition", "missing-10%", "--methods", "mcul"]
    np.testing.assert_allclose(frame(mlrun("table", study, *options, "--format", "csv"))["mean"], gap, rtol=1e-5)
    assert f"{gap.mean():.1%} {gap.median():.1%}" in prose(mlrun("table", study, *options))


def test_no_gap_is_closed_where_supervised_does_not_beat_chance(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", ["a", "b"], ["mcul", "chance", "supervised"], [0.1])
    rows = pd.read_csv(folder / "folds.csv")
    rows.loc[(rows["dataset"] == "a") & (rows["method"] == "supervised"), "matched_ap"] = 0.01
    rows.to_csv(folder / "folds.csv", index=False)
    assert "Left out of the mean and median: a." in prose(mlrun("table", folder, "--metric", "gap_closed"))


def test_a_partial_run_compares_methods_on_the_folds_they_share(write, tmp_path, mlrun):
    def keep(cell):
        return cell["method"] != "ecc" and (cell["dataset"], cell["method"], cell["fold"]) != ("a", "br", 3)

    folder = write(tmp_path / "run", ["a", "b"], ["mcul", "br", "ecc"], [0.1], keep=keep)
    ours = frame(mlrun("table", folder, "--metric", "coverage", "--format", "csv")).set_index(KEYS).sort_index()
    shared = pd.read_csv(folder / "folds.csv").query("dataset == 'b' or fold < 3")
    np.testing.assert_allclose(ours["mean"], shared.groupby(KEYS)["coverage"].mean(), rtol=1e-5)
    text = prose(mlrun("table", folder, "--metric", "coverage"))
    for said in ("ecc – – –", "Folds 3 of 4 4 of 4", "15 of 24 cells", "missing for br and ecc, on a and b"):
        assert said in text
    assert "over 4 folds" not in text


@pytest.mark.parametrize(
    ("alpha", "flag"),
    [
        (lambda cell: 10 if cell["dataset"] == "b" else 1, "its largest alpha (10) on b."),
        (lambda cell: 0.1, "its smallest alpha (0.1) on every dataset."),
        (lambda cell: [0.1, 1, 10, 10][cell["fold"]], None),
    ],
)
def test_a_method_that_keeps_choosing_an_edge_is_flagged(write, tmp_path, mlrun, alpha, flag):
    text = prose(mlrun("table", write(tmp_path / "run", ["a", "b"], ["mcul", "br"], alpha=alpha)))
    assert ("br†" in text) == bool(flag)
    assert flag is None or flag in text


@pytest.mark.parametrize(
    ("recorded", "flagged"),
    [
        ({}, True),
        ({"walks_from": {"alpha": 1}}, True),
        ({"walks_from": {"alpha": 10}}, False),
        ({"walks_from": {"alpha": 10}, "grid": {"alpha": [0.1, 1, 10]}}, False),
        ({"dataset_params": {"a": {"alpha": 10}}}, False),
    ],
)
def test_a_value_that_tuning_never_chose_is_not_flagged(write, tmp_path, mlrun, recorded, flagged):
    folder = write(tmp_path / "run", ["a"], ["br"], alpha=lambda cell: 10)
    record = json.loads((folder / "run.json").read_text())
    record["methods"][0] |= {"grid": {"first": [1, 2], "alpha": [0.1, 1, 10]}, **recorded}
    (folder / "run.json").write_text(json.dumps(record))
    assert ("br†" in mlrun("table", folder).stdout) == flagged


@pytest.mark.parametrize("form", ["rich", "markdown", "latex"])
def test_generated_data_is_always_shown_as_such(write, tmp_path, mlrun, form):
    folder = write(tmp_path / "run", ["real", "made"], synthetic=["made"])
    assert "(synthetic)" in mlrun("table", folder, "--metric", "f_u", "--format", form).stdout
    assert "Generated data" in mlrun("stats", folder, "--format", form).stdout
    flags = frame(mlrun("table", folder, "--format", "csv")).groupby("dataset")["synthetic"].all()
    assert flags.to_dict() == {"made": True, "real": False}


def test_cleaning_is_shown_for_the_methods_that_clean(write, tmp_path, mlrun):
    false = [{"name": "false-2", "false_labels": 2, "unobserved": 0}]
    folder = write(tmp_path / "run", ["a"], ["pml-cc", "pml-ni", "br"], conditions=false)
    rows = frame(mlrun("table", folder, "--format", "csv"))
    assert list(rows.query("metric == 'cleaning_ap'")["method"]) == ["pml-cc", "pml-ni"]
    with pytest.raises(DataError, match="no values of f_u: discovery metrics need hidden labels"):
        mlrun("table", folder, "--metric", "f_u")


def test_filters_choose_and_order(study, mlrun):
    options = ["--methods", "ecc,MCUL", "--datasets", "d3", "--datasets", "d1", "--condition", "missing-20%"]
    rows = frame(mlrun("table", study, "--metric", "one_error", "--format", "csv", *options))
    assert rows[KEYS].to_numpy().tolist() == [[d, "missing-20%", m] for d in ("d3", "d1") for m in ("ecc", "mcul")]


@pytest.mark.parametrize(
    ("option", "typed", "meant"),
    [
        ("--methods", "mlkn", "mlknn"),
        ("--metric", "rank_loss", "ranking_loss"),
        ("--condition", "missing10", "missing-10%"),
    ],
)
def test_a_mistyped_name_gets_a_suggestion(study, mlrun, option, typed, meant):
    with pytest.raises(DataError, match=f"Did you mean '{meant}'"):
        mlrun("table", study, option, typed)


def test_a_wide_table_loses_no_figure_in_80_columns(write, tmp_path, mlrun):
    datasets = [f"stackex-philosophy{i}" for i in range(10)]
    folder = write(tmp_path / "run", datasets, [f"method-{i}" for i in range(12)], [0.1], folds=2)
    text = mlrun("table", folder, "--metric", "coverage").stdout
    rows = frame(mlrun("table", folder, "--metric", "coverage", "--format", "csv"))
    assert sorted(re.findall(r"(0\.\d+)±0\.\d{3}", text)) == sorted(f"{mean:.3f}" for mean in rows["mean"])
    text += mlrun("stats", folder, "--metric", "coverage").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text


def test_every_run_writes_its_tables(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", ["a", "b", "c"], rates=[0.1])
    write_tables(folder)
    friedman = pd.read_csv(folder / "tables" / "friedman.csv").set_index("metric")
    printed = frame(mlrun("stats", folder, "--format", "csv", "--convention", "huang")).set_index("metric")
    pd.testing.assert_frame_equal(friedman.loc[printed.index], printed)
    assert len(pd.read_csv(folder / "tables" / "nemenyi.csv")) == 10 * 6
    assert {"gap_closed", "pooled_auc"} <= set(pd.read_csv(folder / "tables" / "summary.csv")["metric"])
    assert "only 3 datasets" in (folder / "tables" / "notes.txt").read_text()


def test_skipped_rows_are_mentioned_only_beside_the_metrics_that_skip_them(study, mlrun):
    assert "skip test rows" in prose(mlrun("table", study, "--metric", "coverage"))
    assert "skip test rows" not in prose(mlrun("table", study, "--metric", "coverage", "--convention", "huang"))
    assert "skip test rows" not in prose(mlrun("stats", study, "--metric", "micro_f1"))


def test_a_metric_of_predictions_comes_with_each_methods_rule(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", ["a", "b"], ["mcul", "br", "ecc", "mlknn"], [0.1])
    assert "threshold" not in frame(mlrun("table", folder, "--metric", "micro_f1", "--format", "csv"))
    rules = {"mcul": "fitted", "br": "0.5", "ecc": "own", "mlknn": ""}
    rows = pd.read_csv(folder / "folds.csv", dtype={"key": str})
    rows.assign(threshold=rows["method"].map(rules)).to_csv(folder / "folds.csv", index=False)
    said = "0/1 rule: a cut fitted on held-out training scores for mcul; a cut at 0.5 for br; the method's own for ecc;"
    for command, form in product(["table", "stats"], ["rich", "markdown", "latex", "csv"]):
        result = mlrun(command, folder, "--metric", "micro_f1", "--format", form)
        assert said in " ".join((result.stderr if form == "csv" else result.stdout).lower().split())
    assert "0/1 rule" not in mlrun("table", folder).stdout
    write_tables(folder)
    summary = pd.read_csv(folder / "tables/summary.csv", keep_default_na=False).set_index(["metric", "method"])
    assert summary["threshold"].sort_index()["hamming_loss"].to_dict() == rules
    assert not summary["threshold"].sort_index()["coverage"].any()


def test_a_stacked_table_has_a_row_for_each_pair_that_exists(own_levels, mlrun):
    text = mlrun("table", own_levels, "--metric", "ranking_loss", "--stack", "--format", "markdown").stdout
    header, _, *rows, ranks = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in re.findall(r"(?m)^\|.*", text)
    )
    assert header[:4] == ["Dataset", "Candidates", "Mine", "PML-NI"]
    assert [row[:2] for row in rows[:4]] == [["emotions", "3"], ["", "4"], ["", "5"], ["scene", "2"]]
    means = pd.read_csv(own_levels / "folds.csv").groupby(KEYS, sort=False)["ranking_loss"].mean()
    assert [row[3].strip("*")[:5] for row in rows] == [f"{mean:.3f}" for mean in means.xs("pml-ni", level="method")]
    expected = means.groupby(KEYS[:2]).rank().groupby("method", sort=False).mean()
    assert [cell.strip("*") for cell in ranks[2:]] == [f"{rank:.2f}" for rank in expected]
    assert not re.search("Unfinished|no result", text)
