"""Excel, Parquet, JSON and DataFrames give what the same table gives as CSV."""

import importlib.util
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mlrun import DataError, load_dataset
from mlrun.data import load_rows

openpyxl = pytest.importorskip("openpyxl")
pytest.importorskip("pyarrow")

TABLE = pd.DataFrame(
    {
        "id": ["007", "8", "x9", "10"],
        "text": ["the kettle leaks", "café, late", 'a "dent"\nin it', "NA it is"],
        "size": [1.234, np.nan, 2.0, -5.125],
        "count": [3, 1, 4, 1],
        "colour": ["red", "blue", None, "green"],
        "ripe": [True, False, False, True],
        "day": pd.to_datetime(["2024-01-02"] * 4),
        "tags": ["a|b", "b", None, "c"],
    }
)
WRITERS = {
    "a.xlsx": lambda table, path: table.to_excel(path, index=False),
    "a.parquet": lambda table, path: table.to_parquet(path),
    "a.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso"),
    **{
        f"{orient}.json": lambda table, path, orient=orient: table.to_json(path, orient=orient, date_format="iso")
        for orient in ("records", "columns", "index", "split", "table")
    },
}


def save(folder, name, table=TABLE):
    WRITERS[name](table, folder / name)
    return folder / name


@pytest.fixture
def as_csv(load):
    return load("a.csv", TABLE.to_csv(index=False), features="*")


def assert_same(data, expected):
    np.testing.assert_array_equal(data.X, expected.X)
    np.testing.assert_array_equal(data.Y, expected.Y)
    for field in ("feature_names", "label_names", "texts", "categories"):
        assert getattr(data, field) == getattr(expected, field)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_dataset(tmp_path, as_csv, name):
    data = load_dataset(path := save(tmp_path, name), id="id", features="*")
    assert_same(data, as_csv)
    assert (data.digest, data.row_ids) == (as_csv.digest, ["007", "8", "x9", "10"])
    np.testing.assert_array_equal(load_rows(path, as_csv).X, as_csv.X)


def test_a_data_frame(as_csv):
    assert as_csv.feature_names == ["size", "count", "colour=blue", "colour=green", "colour=red", "ripe"]
    before = TABLE.copy()
    for table in (TABLE, TABLE.convert_dtypes(), TABLE.astype({"colour": "category", "size": "float32"})):
        assert_same(load_dataset(table, features="*"), as_csv)
    assert load_dataset(TABLE[:2], test=TABLE[2:].iloc[:, ::-1]).train_rows == 2
    assert load_rows(TABLE.drop(columns="tags"), as_csv).texts == as_csv.texts
    pd.testing.assert_frame_equal(TABLE, before)


def test_the_index_names_the_rows():
    data = load_dataset(TABLE.set_index("id"), id="id")
    assert (data.id_column, data.row_ids) == ("id", ["007", "8", "x9", "10"])
    assert load_dataset(TABLE.drop(columns="id").iloc[[3, 0]]).row_ids == ["3", "0"]


@pytest.mark.parametrize("kind", [list, tuple, set, lambda tags: np.array(tags, dtype=object)])
def test_lists_of_tags(tmp_path, as_csv, kind):
    table = TABLE.assign(tags=[kind(["a", "b"]), kind(["b"]), kind([]), kind(["c"])])
    assert_same(load_dataset(table, features="*"), as_csv)
    assert_same(load_dataset(save(tmp_path, "a.parquet", table), features="*"), as_csv)


def test_json_lines(load):
    rows = [["leak"], ["late", "dent"], ["late"], ["dent"]]
    data = load("a.jsonl", "\n\n".join(json.dumps({"text": f"text {row}", "labels": row}) for row in rows))
    assert data.label_names == ["dent", "late", "leak"]
    assert (data.Y.tolist(), data.row_ids) == ([[0, 0, 1], [1, 1, 0], [0, 1, 0], [1, 0, 0]], ["1", "3", "5", "7"])


def test_one_row_whose_tags_are_objects(load):
    assert load("a.jsonl", '{"text": "one", "tags": [{"name": "a"}]}').label_names == ["a"]


def test_objects_and_vectors_are_spread_over_columns(load):
    rows = [{"meta": {"id": 2**60 + row, "n": 5}, "v": [row / 2, 1], "cats": {"a": row, "b": 1}} for row in (0, 1)]
    data = load("a.json", json.dumps({"version": 2, "rows": rows}))
    assert (data.feature_names, data.X.tolist()) == (["meta.n", "v.0", "v.1"], [[5, 0, 1], [5, 0.5, 1]])
    assert (data.Y.tolist(), data.row_ids) == ([[0, 1], [1, 1]], [str(2**60), str(2**60 + 1)])


def test_a_stored_number_has_no_doubtful_mark():
    table = pd.DataFrame({"a": [1.234, 2.0], "b": ["0,5", "1.000"], "tags": ["p", "q"]})
    assert load_dataset(table).X.tolist() == [[1.234, 0.5], [2, 1000]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('{"x": 1, "tags": "a"}\n{"x": 2, "tags": \'b\'}\n', {}, "line 2 is not valid JSON"),
        ('{"x": 1, "tags": "a"}\n[2]\n', {}, "line 2 is not a row"),
        ('{"x": 1, "tags": "a", "tags": "b"}\n', {}, "two fields named 'tags'"),
        ('{"train": [{"x": 1}], "test": [{"x": 2}]}', {}, "several tables"),
        ('{"x": 1, "tags": "a"}\n{"x": "many", "tags": "b"}\n', {}, "line 2: column 'x' holds numbers"),
        ('{"x": 1, "tags": "a"}\n', {"separator": ";"}, "`separator` does not apply"),
        ("[" * 100_000, {}, "nested too deeply"),
    ],
    ids=range(7),
)
def test_faults_in_json(load, text, options, message):
    with pytest.raises(DataError, match=message):
        load("a.json", text, **options)


def workbook(path, merge=None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(path)
    return path


ROWS = [["x", "tags"], [1.5, "a|b"], [2, "b"]]


def test_sheets(tmp_path):
    path = workbook(tmp_path / "a.xlsx", cover=[["Survey"]], data=[["Title"], [], *ROWS], merge="A1:B1")
    data = load_dataset(path)
    assert (data.X.tolist(), data.row_ids) == ([[1.5], [2]], ["4", "5"])
    workbook(path, one=ROWS, two=ROWS[1:])
    with pytest.raises(DataError, match=r"'one', 'two'. Choose one with `sheet`"):
        load_dataset(path)
    assert len(load_dataset(path, sheet="Two", header=False, tags="column2").Y) == 2

    from mlrun.cli.datasets import app

    result = CliRunner().invoke(app, ["info", str(path), "--sheet", "two", "--no-header", "--tags", "column2"])
    assert result.exit_code == 0


def test_cells_that_only_look_empty(tmp_path):
    with pytest.raises(DataError, match="merged cells B2:B3"):
        load_dataset(workbook(tmp_path / "a.xlsx", data=ROWS, merge="B2:B3"))
    with pytest.raises(DataError, match="cell A4 has a formula and no value"):
        load_dataset(workbook(tmp_path / "a.xlsx", data=[*ROWS, ["=A2+A3", "a"]]))
    assert "#DIV/0!" in load_dataset(workbook(tmp_path / "a.xlsx", data=[*ROWS, ["#DIV/0!", "a"]])).notices[0]


@pytest.mark.parametrize(("name", "package"), [("a.xlsx", "openpyxl"), ("a.parquet", "pyarrow")])
def test_a_missing_reader_is_named(tmp_path, monkeypatch, name, package):
    path, find_spec = save(tmp_path, name), importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == package else find_spec(name))
    with pytest.raises(DataError, match=f"package {package}.*`formats` extra"):
        load_dataset(path)


def test_a_stray_cell_far_away_is_refused_at_once(tmp_path):
    book = openpyxl.Workbook()
    book.active["XFD1000000"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="past the limit"):
        load_dataset(tmp_path / "a.xlsx")


def test_absent_fields_and_merged_spellings_are_announced(load):
    data = load("a.jsonl", '{"c": "red", "tags": "a"}\n{"c": "Red."}\n{"c": "blue", "tags": "a.|b"}')
    assert (data.X.tolist(), data.Y.tolist()) == ([[1], [1], [0]], [[1, 0], [0, 0], [1, 1]])
    assert all(words in " ".join(data.notices) for words in ("lack 'tags'", "'Red.'", "'a.'"))
