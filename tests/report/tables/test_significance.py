"""`mlrun stats`: the right blocks reach the tests, and what cannot be tested is said."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mlrun.errors import DataError
from mlrun.report.stats import Comparison


def stats_csv(mlrun, *words):
    return pd.read_csv(io.StringIO(mlrun("stats", *words, "--format", "csv").stdout))


def test_blocks_are_datasets_and_the_papers_are_labelled(study, mlrun):
    rows = pd.read_csv(study / "folds.csv")
    ours = stats_csv(mlrun, study, "--metric", "ranking_loss").set_index("blocks")
    for blocking, index in (("dataset", "dataset"), ("paper", ["dataset", "condition"])):
        blocks = rows.pivot_table("ranking_loss", index, "method")
        assert tuple(ours.loc[blocking, ["n", "k"]]) == blocks.shape
        assert ours.loc[blocking, "chi2"] == pytest.approx(stats.friedmanchisquare(*blocks.T.to_numpy())[0], 1e-5)
    assert "are not independent" in " ".join(mlrun("stats", study).stdout.split())


def test_the_mcul_paper_is_named_only_under_its_protocol(study, write, tmp_path, mlrun):
    false = [{"name": f"false-{n}", "false_labels": n, "unobserved": 0} for n in (1, 2)]
    assert "The MCUL paper" in mlrun("stats", study).stdout
    text = " ".join(mlrun("stats", write(tmp_path / "run", methods="xyz", conditions=false)).stdout.split())
    assert "are not independent" in text
    assert "MCUL" not in text
    assert "the paper" not in text


def test_controls_never_enter_ranks(study, mlrun):
    assert set(stats_csv(mlrun, study, "--metric", "matched_ap")["k"]) == {1}
    with pytest.raises(DataError, match="enters no test"):
        mlrun("stats", study, "--control", "chance")


@pytest.mark.parametrize(("metric", "sign"), [("ranking_loss", -1), ("macro_auc", 1)])
def test_a_control_gets_wilcoxon_and_the_corrected_t_test(study, mlrun, metric, sign):
    ours = stats_csv(mlrun, study, "--metric", metric, "--control", "br").set_index("method")
    folds = sign * pd.read_csv(study / "folds.csv").pivot_table(metric, ["dataset", "condition", "fold"], "method")
    assert list(ours.index) == ["mcul", "ecc", "mlknn"]
    for method, row in ours.iterrows():
        lead = folds["br"] - folds[method]
        assert row["p"] == pytest.approx(stats.wilcoxon(lead.groupby("dataset").mean()).pvalue)
        within = lead.groupby(["dataset", "condition"])
        t, critical = within.mean() / np.sqrt((1 / 4 + 1 / 3) * within.var()), stats.t.ppf(0.975, 3)
        assert list(row[["wins", "ties", "losses"]]) == [sum(t > critical), sum(abs(t) <= critical), sum(t < -critical)]
    assert "Holm p cannot fall below 0.0938" in " ".join(mlrun("stats", study, "--control", "br").stdout.split())


def test_nemenyi_concludes_nothing_unless_friedman_rejects(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", rates=[0.1])
    rows = pd.read_csv(folder / "folds.csv")
    rows["coverage"] = np.random.default_rng(0).random(len(rows)) + 0 * rows["coverage"]
    rows.to_csv(folder / "folds.csv", index=False)
    text = " ".join(mlrun("stats", folder, "--metric", "coverage").stdout.split())
    assert "Friedman's test does not reject" in text
    assert "Nemenyi p-values" not in text
    assert "Nemenyi p-values" in mlrun("stats", folder, "--metric", "one_error").stdout


def test_a_pair_beyond_the_critical_difference_does_not_differ_unless_friedman_rejects():
    rotations = [np.roll(np.arange(1.0, 11), shift) for shift in range(10)]
    gains = np.array(rotations * 3)
    gains[:10, :2] = 11, 0
    comparison = Comparison(None, "dataset", list("abcdefghij"), gains)
    p, differ = comparison.nemenyi(0, 1)
    assert (p < 0.05, comparison.rejects, differ) == (True, False, False)


def test_a_metric_with_two_competitors_leaves_the_others_their_contests(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", methods=["mcul", "discover", "br"])
    text = " ".join(mlrun("stats", folder, "--metric", "ranking,matched_ap").stdout.split())
    for said in ("Win/tie/loss against the other methods", "Wilcoxon p", "Only two methods have discovery results"):
        assert said in text


@pytest.mark.parametrize(
    ("shape", "said", "unsaid"),
    [
        ({"datasets": ["a"]}, "One dataset cannot show that a method is better in general", "Friedman test"),
        ({"keep": lambda c: c["fold"] < 2 or c["dataset"] == "d0"}, "leaves out 10 of 12", "There is no"),
        ({"keep": lambda c: c["fold"] < 2}, "rest on only 2 of 4 folds", "against the other methods"),
        ({"methods": ["mcul", "br"]}, "Wilcoxon p", "Friedman test"),
        ({"methods": ["br"]}, "nothing to test", "Win/tie/loss"),
        ({"datasets": ["a", "b"]}, "2 datasets are too few for 4 methods", "One dataset"),
        ({"split": "given", "folds": 1, "repeats": 3}, "There is no win/tie/loss", "Win/tie/loss"),
        ({"split": "holdout", "folds": 1, "repeats": 3}, "Win/tie/loss", "There is no win/tie/loss"),
        ({"keep": lambda c: (c["dataset"], c["method"]) != ("d2", "br")}, "no result there: d2 (missing-10%)", "d1 (m"),
        ({"keep": lambda c: c["method"] != "br"}, "having no results: br", "no result there"),
        (
            {"keep": lambda c: (c["dataset"] == "d0") != (c["method"] == "br")},
            "no rank test is possible",
            "Friedman test",
        ),
    ],
)
def test_what_cannot_be_tested_is_said(write, tmp_path, mlrun, shape, said, unsaid):
    folder = write(tmp_path / "run", **shape)
    text = " ".join(mlrun("stats", folder, "--metric", "one_error").stdout.split())
    assert said in text
    assert unsaid not in text
    assert mlrun("stats", folder, "--metric", "one_error", "--control", "br").exit_code == 0


def tables_of(result):
    """The Markdown tables by title, each as its rows by their first cell."""
    found = re.findall(r"(?m)^\*\*(.*)\*\*\n\n((?:\|.*\n)+)", result.stdout)
    split = {title: [line[2:-2].split(" | ") for line in body.splitlines()] for title, body in found}
    return {title: {name: cells for name, *cells in rows} for title, rows in split.items()}


@pytest.mark.parametrize(("test", "widening"), [("corrected", 1 + 5 / 4), ("paired", 1)])
def test_one_table_has_the_controls_record_for_each_metric_and_rival(own_levels, mlrun, test, widening):
    result = mlrun("stats", own_levels, "--control", "nlr", "--test", test, "--format", "markdown")
    table, rows = tables_of(result)["Win/tie/loss of NLR"], pd.read_csv(own_levels / "folds.csv")
    outcomes = []
    for metric, sign in (("ranking_loss", -1), ("average_precision", 1)):
        folds = sign * rows.pivot_table(metric, ["dataset", "condition", "fold"], "method", sort=False)
        leads = folds.drop(columns="nlr").rsub(folds["nlr"], axis=0).to_numpy().reshape(12, 5, 5)
        t = stats.ttest_1samp(leads, 0, axis=1).statistic / np.sqrt(widening)
        outcomes.append(np.sign(t) * (abs(t) > stats.t.ppf(0.975, 4)))
    for name, each in zip(
        ["Ranking loss", "Average precision", "Total"], [*outcomes, np.vstack(outcomes)], strict=True
    ):
        assert table[name] == ["/".join(str((part == o).sum()) for o in (1, 0, -1)) for part in (*each.T, each)]
    assert ("too generous" in result.stdout) == (test == "paired")


def test_bonferroni_dunn_has_demsars_critical_value_and_marks_what_lies_beyond(own_levels, mlrun):
    tables = tables_of(mlrun("stats", own_levels, "--control", "Mine", "--format", "markdown"))
    for blocks, n in (("a block per dataset", 4), ("a block per dataset and condition", 12)):
        table = tables[f"Bonferroni-Dunn test of Mine, {blocks}"]
        cd = 2.576 * np.sqrt(6 * 7 / (6 * n))  # Demšar 2006, Table 5(b), for six methods
        assert table["CD"] == [f"{cd:.2f}"] * 2
        cells = [table[name][0] for name in ("PML-NI", "PML-CC", "NLR", "BR", "ML-kNN")]
        beyond = [float(cell[:4]) - float(table["Mine"][0]) > cd for cell in cells]
        assert ["•" in cell for cell in cells] == beyond
        assert 0 < sum(beyond) < 5
