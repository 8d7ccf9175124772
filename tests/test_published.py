"""The published runs, and the comparison of a new run with them."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import mlrun
from benchmarks import findings
from benchmarks.archive import archive
from benchmarks.findings import observed, reading
from benchmarks.findings.runs import RUNS
from benchmarks.published import main, read_rows
from mlrun import revisions
from mlrun.experiment.config.load import load_config
from mlrun.experiment.keys import mixed
from mlrun.experiment.plan import plan
from mlrun.report.tables.frames import write_tables
from mlrun.result_files import read_manifest

PUBLISHED = Path(__file__).parents[1] / "results"


@pytest.fixture
def compare(tmp_path, capsys):
    """Compare the published rows on medical, as if of today's revision, with a changed copy."""
    rows = pd.read_csv(PUBLISHED / "paper/folds.csv").query("dataset == 'medical'")
    rows[list(revisions.COLUMNS)] = [revisions.current(name) for name in rows.estimator]

    def compare(change):
        for name, folds in (("run", change(rows.copy())), ("published", rows)):
            (tmp_path / name).mkdir()
            folds.to_csv(tmp_path / name / "folds.csv", index=False)
        return main(tmp_path / "run", tmp_path / "published"), capsys.readouterr().out

    return compare


def shifted(by, method="mcul"):
    return lambda rows: rows.assign(ranking_loss=rows.ranking_loss + by * (rows.method == method))


@pytest.mark.parametrize(
    ("method", "shift", "status"), [("mcul", 0.001, 0), ("mcul", 0.003, 1), ("stack", 0.003, 0), ("stack", 0.02, 1)]
)
def test_a_mean_beyond_the_tolerance_fails(compare, method, shift, status):
    code, said = compare(shifted(shift, method))
    assert (code, "ranking_loss" in said) == (status, bool(status))


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(coverage=rows.coverage.iloc[1:]),
        lambda rows: rows.assign(dataset="another"),
    ],
    ids=["a value", "every cell"],
)
def test_a_run_that_lost_something_fails(compare, change):
    assert compare(change)[0] == 1


@pytest.mark.parametrize(
    ("small", "published"), [("small", "paper"), ("small-partial", "partial"), ("small-particle", "partial/particle")]
)
def test_make_reproduce_reaches_every_published_method(small, published):
    config = load_config(PUBLISHED.parent / "configs" / f"{small}.yaml")
    rows = read_rows(PUBLISHED / published).reset_index()
    reached = rows[rows.dataset.isin(config.datasets) & rows.method.isin(each.method.label for each in config.variants)]
    assert set(reached.method) == set(rows.method)


def test_no_run_fails(tmp_path):
    assert main(tmp_path, PUBLISHED / "paper") == 1


def test_rows_of_an_older_revision_are_a_failure(compare, monkeypatch):
    monkeypatch.setitem(revisions.METHODS, "mcul", 99)
    code, said = compare(shifted(0))
    assert (code, "45 rows of mcul are of an older revision" in said) == (1, True)


def test_comparing_nothing_is_a_failure(compare, monkeypatch):
    monkeypatch.setattr(revisions, "PROTOCOL", 99)
    code, said = compare(shifted(0))
    assert (code, "Nothing was compared" in said) == (1, True)


@pytest.mark.parametrize("name", RUNS)
def test_published_rows_are_of_todays_revision_and_have_the_keys_that_their_config_plans(name):
    config = load_config(PUBLISHED.parent / "configs" / f"{Path(name).name}.yaml")
    recorded = {record["name"]: record for record in read_manifest(PUBLISHED / name)["datasets"]}
    rows = read_rows(PUBLISHED / name)
    planned = {task.key for task in plan(config, {dataset: recorded[dataset] for dataset in config.datasets}, {})}
    assert not rows.older.any(), "run the config and publish it again"
    keys = {mixed(*pair) for pair in rows.reindex(columns=["key", "dependencies"]).fillna("").itertuples(index=False)}
    assert keys == planned, "a grid or a config has changed: raise the method's revision"


def test_methods_beyond_the_paper_change_no_verdict_on_it(monkeypatch):
    study = reading.published("paper")
    ridge = next(entry for entry in study.methods if entry.label == "br")
    winner = study.cells.query("method == 'br'").assign(method="winner", average_precision=1.0, ranking_loss=0.0)
    wider = replace(
        study, methods=[replace(ridge, label="winner"), *study.methods], cells=pd.concat([study.cells, winner])
    )
    tables = observed.standard_means, observed.significance, observed.trends
    before = [list(table()) for table in tables]
    monkeypatch.setattr(observed, "published", lambda folder: wider)
    assert [list(table()) for table in tables] == before


def test_the_manual_shows_the_tables_of_the_published_results():
    pages = dict(findings.pages())
    assert {name for text in pages.values() for name in findings.PLACE.findall(text)} == set(findings.TABLES)
    for page, text in pages.items():
        assert page.read_text(encoding="utf-8") == text, "run `python -m benchmarks.findings`"


@pytest.mark.parametrize("name", RUNS)
def test_published_results_open_and_give_their_tables(name, tmp_path):
    for file in ("folds.csv", "run.json"):
        (tmp_path / file).write_bytes((PUBLISHED / name / file).read_bytes())
    write_tables(tmp_path)
    tables = sorted((PUBLISHED / name / "tables").glob("*.csv"))
    assert bool(tables) == ("/" not in name), "a study keeps its tables, and a side run does not"
    for table in tables:
        ours, published = pd.read_csv(tmp_path / "tables" / table.name), pd.read_csv(table)
        pd.testing.assert_frame_equal(ours, published, rtol=1e-4)


def test_the_published_runs_take_under_12_mb():
    kept = ("folds.csv", "run.json", "tables/*", "artifacts/*")
    assert sum(path.stat().st_size for name in RUNS for each in kept for path in (PUBLISHED / name).glob(each)) < 12e6


def test_an_archived_run_keeps_its_numbers_and_is_not_computed_again(tmp_path):
    config = {"datasets": ["synthetic"], "methods": ["lsml"], "protocol": {"repeats": 1, "folds": 2}, "tuning": "none"}
    run, study = tmp_path / "run", tmp_path / "study"
    mlrun.run(config, out=run, jobs=1, fold=[0])
    with pytest.raises(SystemExit, match="not finished"):
        archive(run, study)
    mlrun.run(config, out=run, jobs=1)
    archive(run, study)
    archive(run, study / "side")

    assert {path.name for path in (study / "side").iterdir()} == {"folds.csv", "run.json", "failures.csv"}
    assert len(list(study.glob("artifacts/*"))) == 1
    exact, kept = (read_rows(folder).drop(columns=["tune_seconds", "fit_seconds"]) for folder in (run, study))
    pd.testing.assert_frame_equal(exact, kept, rtol=1e-4, check_dtype=False)
    rows = read_rows(study)
    mlrun.run(config, out=study, jobs=1)
    pd.testing.assert_frame_equal(read_rows(study), rows)
