"""A config's `metrics`: a user's function in rows and in tuning, and rows that lack a metric."""

import csv
import json

import pytest

OWN = "metrics: [{function: own.py:spread, better: lower}]"


@pytest.fixture
def lab(lab):
    write(lab, "return scores.std()")
    return lab


def write(lab, body, arguments="Y, scores"):
    (lab.folder / "own.py").write_text(f"def spread({arguments}):\n    {body}\n")


def column(lab, name):
    return [row[name] for row in lab.rows()]


def rewrite(lab, rows):
    with (lab.folder / "results/trial/folds.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def test_adding_a_metric_keeps_the_keys_and_editing_it_leaves_no_stale_value(lab):
    lab.config()
    lab.run()
    rewrite(lab, [{"note": "mine"} | row for row in lab.rows()])
    keys = column(lab, "key")
    lab.config(more=OWN)
    assert "Computed 3 cells" in lab.run().err
    assert all(0 < float(value) < 1 for value in column(lab, "spread"))
    manifest = json.loads((lab.folder / "results/trial/run.json").read_text())
    assert manifest["metrics"] == [{"name": "spread", "better": "lower", "predictions": False}]
    assert "Computed" not in lab.run().err

    write(lab, "return 7 if scores.min() >= 0 else 1 / 0")  # passes the trial, and fails in the cells
    assert "own.py:spread raised ZeroDivisionError" in lab.run(code=1).err
    assert column(lab, "spread") == [""] * 3
    write(lab, "return 7")
    lab.run()
    assert (column(lab, "spread"), column(lab, "key"), column(lab, "note")) == (["7.0"] * 3, keys, ["mine"] * 3)
    assert not lab.rows("superseded.csv")


def test_older_rows_are_computed_again_only_for_a_metric_that_is_asked_for(lab):
    lab.config()
    lab.run()
    values = column(lab, "p_at_3")
    rewrite(lab, [{name: value for name, value in row.items() if name != "p_at_3"} for row in lab.rows()])
    lab.config(more="metrics: [map]")
    assert "Computed" not in lab.run().err
    lab.config(more="metrics: [P_at_3, cleaning_ap]")
    assert "Computed 3 cells" in lab.run().err
    assert column(lab, "p_at_3") == values
    assert "Computed" not in lab.run().err  # although cleaning_ap does not apply


def test_a_reused_row_brings_a_metric_only_if_it_is_asked_for_and_the_same(lab):
    lab.config(more=OWN)
    lab.run("--out", "old")
    lab.config(more=f"{OWN}\nreuse: old")
    assert "Computed" not in lab.run("--out", "same").err
    lab.config(more="reuse: old")
    lab.run()
    lab.config(more=OWN)
    lab.run()
    assert column(lab, "spread") == [row["spread"] for row in lab.rows(folder="old")]

    write(lab, "return 7")
    lab.config(more=f"{OWN}\nreuse: old")
    said = lab.run("--out", "edited").err
    assert ("Reusing" in said, "cannot be reused: they lack one of the config's `metrics`" in said) == (False, True)


def test_a_deleted_column_is_computed_again(lab):
    lab.config(more=OWN)
    lab.run()
    values = column(lab, "spread")
    rewrite(lab, [{name: value for name, value in row.items() if name != "spread"} for row in lab.rows()])
    lab.run()
    assert column(lab, "spread") == values


def test_an_outdated_row_that_is_kept_loses_the_value_of_an_edited_metric(lab):
    lab.config("[br, ecc]", more=OWN)
    lab.run()
    write(lab, "return 7")
    lab.config("[br, {name: ecc, params: {alpha: 9}}]", more=OWN)
    lab.run("--methods", "br")
    assert column(lab, "spread") == ["7.0"] * 3 + [""] * 3


def test_tuning_follows_a_users_metric_whose_code_is_then_in_the_key(lab):
    def chosen(better):
        methods = "[{name: br, grid: {alpha: [1, 1000]}}, {name: mlknn, grid: {}}]"
        lab.config(methods, tuning="{metric: spread, folds: 2}", more=OWN.replace("lower", better))
        lab.run()
        return json.loads(lab.rows()[0]["params"])["alpha"], column(lab, "key")

    (low, keys), (high, _) = chosen("lower"), chosen("higher")
    write(lab, "return scores.var()")
    _, edited = chosen("lower")
    assert (low, high) == (1000, 1)
    assert [one == other for one, other in zip(keys, edited, strict=True)] == [False] * 3 + [True] * 3


def test_our_metrics_are_functions_like_a_users(lab):
    write(lab, "return (predictions != Y)[known].mean()", "Y, scores, known, predictions")
    ours = "{function: mlrun.metrics.psp_at_k, params: {k: 3}, name: again, better: higher}"
    lab.config(protocol="masked_rates: 0.3", tuning="{metric: psp_at_3, folds: 2}", more=f"{OWN[:-1]}, {ours}]")
    lab.run()
    assert column(lab, "again") == column(lab, "psp_at_3")
    assert column(lab, "spread") == column(lab, "hamming_loss")


def test_a_metric_that_cannot_see_the_mask_is_refused_where_tuning_would_need_it(lab):
    lab.config(protocol="masked_rates: 0.3", tuning="{metric: spread, folds: 2}", more=OWN)
    assert "spread needs a parameter `known`" in lab.run("--dry-run", code=2).err
    lab.config(protocol="masked_rates: 0.3", more=OWN)
    lab.run()


@pytest.mark.parametrize(
    ("body", "more", "message"),
    [
        ("return {}['a']", OWN, "own.py:spread raised KeyError: 'a' (own.py, line 2)"),
        ("return '0.5'", OWN, "must return one finite number, or NaN for none; it returned '0.5'"),
        ("pass", OWN, "it returned None"),
        ("return scores.std(axis=0)", OWN, "an array of the shape (5,)"),
        ("return float('inf')", OWN, "it returned inf"),
        ("return 1", "metrics: own.py:spread", "say which is better"),
        ("return 1", OWN.replace("lower", "lowest"), "did you mean 'lower'"),
        ("return 1", OWN.replace("lower", "lower, name: coverage"), "give yours a `name`"),
        ("return 1", OWN.replace("lower", "lower, name: params"), "already has a column"),
        ("return 1", "metrics: [p_at3x]", "did you mean 'p_at_3'"),
    ],
)
def test_a_faulty_metric_stops_the_run_before_any_work(lab, body, more, message):
    write(lab, body)
    lab.config(more=more)
    assert message in lab.run("--dry-run", code=2).err
