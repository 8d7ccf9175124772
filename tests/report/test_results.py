import csv
import io
import json
import re
import subprocess
import sys

import pandas as pd
import pytest
from rich.console import Console

from mlrun.errors import DataError
from mlrun.report.results import load_run, read_results
from mlrun.report.screen import print_summary
from mlrun.report.tables.caveats import caveats
from mlrun.report.tables.frames import write_tables
from mlrun.result_files import read_rows


@pytest.fixture
def small(write, tmp_path):
    return write(tmp_path / "small", ["NA", "001"], ["mcul", "br", "chance"], [0.1])


def edit(path, change):
    path.write_text(change(path.read_text()))


def edit_record(folder, **changes):
    edit(folder / "run.json", lambda text: json.dumps(json.loads(text) | changes))


def test_names_that_look_like_numbers_stay_names(small):
    run = load_run(small)
    assert run.datasets == ["NA", "001"]
    assert run.finished.all()


@pytest.mark.parametrize("lost", [2, 12, 60])
def test_a_torn_last_line_is_a_missing_cell(small, lost):
    edit(small / "folds.csv", lambda text: text[:-lost])
    assert "23 of 24 cells are done" in caveats(load_run(small), [])[0]


def spreadsheet_copies(text):
    header, *lines = text.splitlines()
    noted = [f"{header},note", *(f"{line},café" for line in lines)]
    rows = list(csv.reader(noted))
    semicolons = io.StringIO()
    csv.writer(semicolons, delimiter=";").writerows([re.sub(r"^(\d)\.", r"\1,", cell) for cell in row] for row in rows)
    return {
        "windows-1252, no final newline": "\r\n".join(noted).encode("cp1252"),
        "semicolons and decimal commas": semicolons.getvalue().encode("utf-8-sig"),
        "unicode text": "".join("\t".join(row) + "\r\n" for row in rows).encode("utf-16"),
        "line break": "\n".join(noted).replace("café", '"café\nau lait"').encode(),
        "repeated header, empty rows": "\n".join([*noted[:5], ",,,", "\ufeff" + noted[0], *noted[5:], "\n"]).encode(),
        "torn within a letter": ("\n".join(noted) + "\nकॉफी").encode()[:-1],
    }


def test_a_file_that_a_spreadsheet_saved_again_has_the_same_rows(small):
    path = small / "folds.csv"
    rows = read_rows(path)
    for way, content in spreadsheet_copies(path.read_text()).items():
        path.write_bytes(content)
        again = read_rows(path)
        assert {row.pop("note")[:4] for row in again} == {"café"}, way
        assert again == rows, way
    path.write_bytes(b"dataset,condition,method,repeat,fold,key\nd,c,m,0,0," + b"a" * 20)
    assert len(read_rows(path)) == 1


def test_rows_of_another_run_are_refused_and_mere_copies_are_not(small, mlrun):
    before, text = mlrun("table", small).stdout, (small / "folds.csv").read_text()
    edit(small / "folds.csv", lambda text: text * 2)
    assert mlrun("table", small).stdout == before
    edit(small / "folds.csv", lambda _: text + text.replace(",0000", ",ffff"))
    for command in ("table", "stats", "report"):
        with pytest.raises(DataError, match=r"same cell.*NA, missing-10%, mcul, repeat 0, fold 0; .* and 21 more"):
            mlrun(command, small)


def test_columns_go_by_name_and_unknown_ones_are_ignored(small, mlrun):
    before = mlrun("table", small).stdout
    rows = pd.read_csv(small / "folds.csv", dtype=str, keep_default_na=False)
    rows.assign(novelty="x").iloc[:, ::-1].to_csv(small / "folds.csv", index=False)
    assert mlrun("table", small).stdout == before


def test_without_a_record_the_rows_can_be_read_but_not_tested(small, mlrun):
    (small / "run.json").unlink()
    assert len(read_results(small)) == 24
    with pytest.raises(DataError, match=r"has no run\.json; restore it"):
        mlrun("table", small)


def test_rows_outside_the_plan_never_enter_a_table(small):
    edit_record(small, folds=3)
    run = load_run(small)
    assert len(run.cells) == 18
    assert "Left out 6 rows of folds.csv" in caveats(run, [])[0]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("run.json", lambda text: text.replace('"format_version": 1', '"format_version": 2'), "version 2.*upgrade"),
        ("run.json", lambda text: text[:50], "run.json is not a run's record"),
        ("run.json", lambda text: "[]", "no format_version"),
        ("run.json", lambda text: '{"format_version": 1}', "not a run's record.*datasets"),
        ("folds.csv", lambda text: text.replace("method", "learner", 1), "lacks the column method"),
        ("folds.csv", lambda text: text.replace(",95,", ",many,"), "column rows_scored.*many"),
        ("folds.csv", lambda text: text.replace("br,0,1,", "br,0,-1,"), "whole numbers"),
    ],
)
def test_a_bad_file_is_refused_for_its_cause(small, name, change, message):
    edit(small / name, change)
    with pytest.raises(DataError, match=message):
        load_run(small)


def test_a_folder_without_results_is_refused(tmp_path, mlrun):
    with pytest.raises(DataError, match="holds no results"):
        mlrun("table", tmp_path)
    with pytest.raises(DataError, match="is not a folder"):
        mlrun("stats", tmp_path / "absent")


def test_failures_and_skipped_datasets_are_named(write, tmp_path):
    folder = write(tmp_path / "run", ["a"], ["mcul", "br"], [0.1], keep=lambda cell: cell["method"] == "br")
    (folder / "failures.csv").write_text(
        "dataset,condition,method,repeat,fold,error\na,missing-10%,mcul,0,0,MemoryError\na,missing-10%,br,0,0,mended\n"
    )
    edit_record(folder, skipped={"bibtex": "offline"})
    notes = " ".join(caveats(load_run(folder), []))
    assert "mcul failed in 1 cell of a: MemoryError" in notes
    assert "Skipped bibtex: offline" in notes
    assert "mended" not in notes


def test_a_run_with_no_finished_cell_still_ends_well(write, tmp_path, mlrun, capsys):
    folder = write(tmp_path / "run", ["a"], ["br"], [0.1], keep=lambda cell: False)
    write_tables(folder)
    print_summary(folder, Console())
    assert "0 of 4 cells are done" in capsys.readouterr().out
    assert pd.read_csv(folder / "tables" / "summary.csv").empty
    with pytest.raises(DataError, match="no finished cells yet"):
        mlrun("table", folder)


def test_the_summary_loads_nothing_slow(small):
    code = (
        "import sys; from mlrun.console import err; from mlrun.report.screen import print_summary; "
        "from mlrun.report.tables.frames import write_tables; "
        "write_tables(sys.argv[1]); print_summary(sys.argv[1], err); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code, small], capture_output=True, text=True, check=True).stdout
    assert not {"matplotlib", "sklearn", "mlrun.experiment"} & set(loaded.split())


def test_a_line_that_was_cut_short_is_refused(small):
    lines = (small / "folds.csv").read_text().splitlines()
    lines[3] = lines[3][:60]
    (small / "folds.csv").write_text("\n".join(lines) + "\n")
    with pytest.raises(DataError, match="line 4 is damaged"):
        load_run(small)
