"""What a paper needs: marked tables, titles, captions, references, and a user's own metrics."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from scipy import stats

from mlrun import revisions
from mlrun.data.catalogue.entries import entries
from mlrun.errors import DataError
from mlrun.methods.registry import REGISTRY
from mlrun.report.screen import print_summary
from mlrun.report.tables.frames import write_tables
from mlrun.report.tables.papers import OURS, TITLES, in_words, references


def said(result):
    return " ".join((result.stdout + result.stderr).split())


def grid(result):
    """The one Markdown table, by row and column."""
    header, _, *rows = (line.strip("|").split("|") for line in result.stdout.splitlines() if line.startswith("|"))
    cells = [[cell.strip() for cell in row] for row in rows]
    return pd.DataFrame(cells, columns=[title.strip() for title in header]).set_index(header[0].strip())


def change(folder, **columns):
    pd.read_csv(folder / "folds.csv", dtype={"key": str}).assign(**columns).to_csv(folder / "folds.csv", index=False)


def record(folder, **changes):
    (folder / "run.json").write_text(json.dumps(json.loads((folder / "run.json").read_text()) | changes))


@pytest.fixture
def small(write, tmp_path):
    return write(tmp_path / "small", ["a", "b", "c"], ["mcul", "br", "mlknn"], [0.1])


@pytest.mark.parametrize(("metric", "sign"), [("ranking_loss", -1), ("macro_auc", 1)])
def test_marks_and_totals_follow_the_corrected_t_test(study, mlrun, metric, sign):
    options = [study, "--metric", metric, "--condition", "missing-10%", "--control", "br"]
    rows = pd.read_csv(study / "folds.csv").query("condition == 'missing-10%'")
    folds = sign * rows.pivot_table(metric, ["dataset", "fold"], "method")
    lead = folds.drop(columns="br").rsub(folds["br"], axis=0).groupby("dataset")
    t = lead.mean() / np.sqrt((1 / 4 + 1 / 3) * lead.var())
    outcomes = (np.sign(t) * (abs(t) > stats.t.ppf(0.975, 3))).rename(columns=TITLES)
    assert set(outcomes.stack()) == {1, 0, -1}

    def totals(values):
        return "/".join(str((values == outcome).sum()) for outcome in (1, 0, -1))

    table = grid(mlrun("table", *options, "--format", "markdown"))
    marks = table.loc[outcomes.columns, outcomes.index].T.map(lambda cell: ("•" in cell) - ("○" in cell))
    assert (marks.to_numpy() == outcomes.to_numpy()).all()
    assert list(table.loc["Win/tie/loss", outcomes.index]) == list(outcomes.apply(totals, axis=1))
    turned = grid(mlrun("table", *options, "--format", "markdown", "--transpose"))
    assert list(turned.loc["Win/tie/loss", outcomes.columns]) == list(outcomes.apply(totals))
    assert turned.T.to_numpy().tolist() == table.drop("Win/tie/loss").to_numpy().tolist()
    long = pd.read_csv(io.StringIO(mlrun("table", *options, "--format", "csv").stdout))
    assert (
        (long["control"] == "win").sum()
        == (outcomes == 1).sum().sum()
        == mlrun("table", *options).stdout.count("•") - 1
    )


def test_without_random_splits_nothing_is_marked(write, tmp_path, mlrun):
    text = said(mlrun("table", write(tmp_path / "run", split="given", folds=1), "--control", "mcul"))
    assert "Nothing is tested against mcul" in text
    assert "•" not in text


def test_latex_has_titles_labels_and_no_advice_in_its_captions(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", ["a", "b"], ["mcul", "br", "mlknn", "ecc", "ECC"], alpha=lambda cell: 10)
    text = mlrun("table", folder, "--metric", "coverage,f_u", "--format", "latex").stdout
    assert re.findall(r"(?m)^(\S+) & \S*\d", text)[:5] == ["MCUL", "BR", "ML-kNN", "ecc", "ECC"]
    assert re.findall(r"\\label\{(.*?)\}", text)[:2] == ["tab:coverage-missing-10", "tab:coverage-missing-20"]
    captions = re.findall(r"\\caption\{(.*)\}", text)
    assert captions[0].startswith(r"Coverage (lower is better, best in bold) with 10\% missing labels. Mean")
    assert not re.search("grid|run the", "".join(captions))
    assert "dagger" not in text
    assert "% Noise scores well" in text
    assert in_words("masked-5%+false-2,seed=1") == "5% masked labels and 2 false labels per row, seed=1"


def test_every_method_has_a_title_and_everything_published_a_reference():
    cited = {name for names, _ in references() for name in names}
    assert set(TITLES) == set(REGISTRY)
    assert cited == {*REGISTRY, *entries()} - {*OURS, "synthetic"}


def test_cite_gives_each_reference_once_and_names_what_it_lacks(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", ["scene", "medical"], ["mcul", "mcul-o", "br", "pml-cc", "Mine", "chance"], [0.1])
    record(folder, config={"datasets": [{"name": "scene"}, {"name": "medical", "path": "medical.csv"}]})
    result = mlrun("cite", folder)
    assert re.findall(r"@\w+\{(\w+),", result.stdout) == ["huang2021mcul", "pmlcc", "boutell2004scene"]
    assert "no reference for medical and Mine" in result.stderr


def test_a_users_metric_is_treated_like_ours(small, mlrun):
    change(small, mine=lambda rows: rows["coverage"])
    record(small, metrics=[{"name": "mine", "better": "lower"}])
    write_tables(small)
    for name in ("summary", "ranks", "friedman", "nemenyi"):
        table = pd.read_csv(small / "tables" / f"{name}.csv").set_index("metric")
        assert table.loc[["mine"]].to_csv(index=False) == table.loc[["coverage"]].to_csv(index=False)
    print_summary(small, Console(file=(summary := io.StringIO()), width=200))
    for text in (summary.getvalue(), mlrun("table", small).stdout, mlrun("stats", small).stdout):
        assert "mine ↓" in text


def test_an_added_column_is_read_in_the_direction_given(small, mlrun):
    change(small, **{"My-Cost": lambda rows: rows["coverage"], "note": "fine"})

    def ranks(metric):
        return pd.read_csv(io.StringIO(mlrun("table", small, "--metric", metric, "--format", "csv").stdout))["rank"]

    assert list(ranks("my-cost:lower")) == list(ranks("coverage")) == list(4 - ranks("My-Cost"))
    assert "Higher My-Cost is taken as better; --metric My-Cost:lower" in said(
        mlrun("stats", small, "--metric", "My-Cost")
    )
    assert "fit_seconds ↓" in said(mlrun("table", small, "--metric", "fit_seconds"))
    with pytest.raises(DataError, match=r"column note.*'fine'"):
        mlrun("table", small, "--metric", "note")


def test_older_rows_say_what_they_lack(small, mlrun):
    older = dict.fromkeys(
        ("map", "map_frequent", "map_rare"), lambda rows: rows["coverage"].mask(rows["method"] == "br")
    )
    change(small, **older, **{f"{name}_at_{k}": None for name in ("p", "ndcg", "psp") for k in (1, 3, 5)})
    text = said(mlrun("table", small, "--metric", "map,p_at_1"))
    assert "br – – –" in text
    assert "All rows are of an older revision" in text
    with pytest.raises(DataError, match="no values of p_at_1: their rows are older"):
        mlrun("table", small, "--metric", "P@1")


def test_older_revisions_and_ignored_masks_are_said(small, mlrun, monkeypatch):
    monkeypatch.setattr(revisions, "current", lambda name: (2, 2 if name == "mcul" else 1))
    assert "All rows are of an older revision" in said(mlrun("table", small))
    change(small, protocol_revision=2, ignored_mask=lambda rows: (rows["method"] != "mcul") * 1)
    assert "12 of the rows (mcul) are of an older revision" in said(mlrun("stats", small))
    assert "BR and ML-kNN ignored the mask" in mlrun("table", small, "--format", "latex").stdout
    change(small, method_revision=2)
    print_summary(small, Console(file=(summary := io.StringIO())))
    assert "br and mlknn ignored the mask" in summary.getvalue()
    assert "older revision" not in summary.getvalue()
