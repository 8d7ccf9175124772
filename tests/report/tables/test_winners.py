import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from mlrun.metrics.catalogue import METRICS
from mlrun.report.results import load_run
from mlrun.report.scores import score
from mlrun.report.tables import winners
from mlrun.report.tables.means import sweep_table
from mlrun.report.verdict import answer

TEN = [f"d{i}" for i in range(10)]


@pytest.fixture
def run(write, tmp_path):
    """A run whose only metric is `value` of each row, plus a little that varies with the fold."""

    def made(value, datasets=("a",), methods=("x", "y", "z"), rates=(0.1,), metric="average_precision", **shape):
        folder = write(tmp_path / "run", datasets, methods, rates, columns=[metric], folds=5, **shape)
        rows = pd.read_csv(folder / "folds.csv")
        rows[metric] = [value(row) + row.fold / 1000 for row in rows.itertuples()]
        rows.to_csv(folder / "folds.csv", index=False)
        return load_run(folder)

    return made


def first_row(found):
    return [cell.text for cell in winners.winners_table(found).rows[0][1:]]


def test_winners_leads_and_tests_are_those_of_a_plain_calculation(write, tmp_path):
    folder = write(tmp_path / "run", TEN, [f"m{i}" for i in range(9)], folds=2)
    rows, found = pd.read_csv(folder / "folds.csv"), answer(load_run(folder))
    assert len(found.verdicts) == 5
    for verdict in found.verdicts:
        sign = 1 if verdict.metric.higher_is_better else -1
        gains = sign * rows.pivot_table(verdict.metric.name, "dataset", "method")
        best, *others = gains.mean().sort_values(ascending=False).index
        assert (verdict.winner, verdict.lead) == (best, pytest.approx((gains[best] - gains[others[0]]).mean()))
        beaten = multipletests([stats.wilcoxon(gains[best], gains[name]).pvalue for name in others], method="holm")[0]
        assert verdict.unbeaten == list(np.array(others)[~beaten])


@pytest.mark.parametrize(
    ("datasets", "headline", "said", "test"),
    [
        (["a"], "The lead is significant on this data.", "Yes, on this data.", "t-test"),
        (TEN[:6], "The lead is significant on this data.", "Yes, on this data.", "t-test"),
        (TEN[:7], "The lead is significant.", "Yes.", "Wilcoxon"),
    ],
)
def test_only_enough_datasets_allow_a_general_claim(run, datasets, headline, said, test):
    found = answer(run(lambda row: {"x": 0.5, "y": 0.7, "z": 0.6}[row.method], datasets))
    assert winners.headline(found) == f"y is best on average precision. {headline}"
    assert first_row(found) == ["y", "0.702", "z", "0.100", f"{len(datasets)}/0/0", said]
    assert test in winners.significance_notes(found)[0]


def test_a_loss_is_won_by_the_lowest(run):
    found = answer(run(lambda row: {"x": 0.5, "y": 0.7, "z": 0.50004}[row.method], metric="coverage"))
    assert first_row(found)[:4] == ["x", "0.502", "z", "0.00004"]


def test_beating_the_runner_up_is_not_enough(run):
    found = answer(run(lambda row: {"x": 0.7, "y": 0.69, "z": 0.2 + 0.2 * row.fold}[row.method]))
    assert first_row(found)[2:] == ["y", "0.010", "1/0/0", "No, not over z."]


def test_a_tie_has_no_winner(run):
    found = answer(run(lambda row: 0.4 if row.method == "x" else 0.5))
    assert winners.headline(found) == "First place is tied on average precision."
    assert first_row(found) == ["2 tied", "0.502", "–", "–", "–", "No: y and z tie."]


def test_one_method_wins_nothing(run):
    found = answer(run(lambda row: 0.5, methods=["x"]))
    assert "nothing is compared" in winners.headline(found)
    assert first_row(found)[-1] == "No other method has this metric."


def test_a_mean_that_one_dataset_decides_is_not_called_significant(run):
    def value(row):
        return {"x": 0.9 if row.dataset == "d0" else 0.49, "y": 0.5, "z": 0.3}[row.method]

    found = answer(run(value, TEN))
    assert first_row(found)[-2:] == ["1/0/9", "No, not over y. y has the best average rank."]
    assert winners.other_winners(found) == ["Best by average rank instead: y on average precision."]


def test_conditions_may_have_different_winners(run):
    def value(row):
        return {"x": 0.9 - 2 * row.missing_rate, "y": 0.55, "z": 0.1}[row.method]

    found = answer(run(value, rates=(0.1, 0.2)))
    assert first_row(found)[-2:] == ["1/0/1", "Only in 1 of 2 cases (datasets × conditions)."]
    assert winners.headline(found).endswith("No lead is significant throughout.")
    assert found.depends_on_condition
    assert [row[1].text for row in winners.condition_table(found)[0].rows] == ["x", "y"]
    assert "y in missing-20%" in winners.other_winners(found)[0]


def test_an_unfinished_run_says_what_counts_and_who_is_absent(run):
    def keep(cell):
        return cell["method"] != "z" and cell["fold"] < 2 and (cell["dataset"], cell["method"]) != ("b", "y")

    found = answer(run(lambda row: 0.9 if row.dataset == "b" else 0.5 + (row.method == "y") / 10, "ab", keep=keep))
    assert winners.headline(found).startswith("So far, y is best")
    assert first_row(found)[-1].startswith("Not tested")
    assert first_row(found)[-1].endswith("Counts only 1 of 2 datasets, 1 condition and 2 of 5 folds.")
    assert winners.warnings(found, found.run)[0] == "Left out, having no results: z."


def test_methods_that_never_met_have_no_winner(run):
    found = answer(run(lambda row: 0.5, "xy", "xy", keep=lambda cell: cell["dataset"] == cell["method"]))
    assert winners.headline(found) == first_row(found)[-1] == "No dataset has results for every method."


@pytest.mark.parametrize(
    ("controls", "metric", "said"),
    [
        ({"chance": 0.4, "supervised": 0.9}, "gap_closed", "better than chance"),
        ({"chance": 0.9, "supervised": 0.8}, "matched_ap", "Supervised does not beat chance"),
        ({"supervised": 0.9}, "matched_ap", "run the controls"),
    ],
)
def test_a_control_never_wins_and_noise_is_not_passed_off_as_discovery(run, controls, metric, said):
    values = {"mcul": 0.2, "discover": 0.3} | controls
    found = answer(run(lambda row: values[row.method], methods=list(values), metric="matched_ap"))
    assert [(each.metric.name, each.winner) for each in found.verdicts] == [(metric, "discover")]
    assert said in winners.warnings(found, found.run)[0]


def test_a_sweep_compares_its_values_where_they_all_have_results(run):
    values = {"mcul[k=1]": 0.3, "mcul[k=2]": 0.5, "mcul[k=3]": 0.4}
    swept = run(
        lambda row: values[row.method] + (row.dataset == "b"),
        "ab",
        list(values),
        keep=lambda cell: (cell["dataset"], cell["method"]) != ("b", "mcul[k=2]"),
    )
    ((row,),) = (table.rows for table in sweep_table(score(swept, METRICS["average_precision"])))
    assert [cell.text for cell in row] == ["mcul: k", "3", "2", "0.502", "0.302"]
