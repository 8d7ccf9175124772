"""A file written back differs from the user's own only in its labels."""

import csv
import io
import json
import random
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlrun import DataError, load_dataset
from mlrun.data import rewrite_labels

SAMPLES = Path(__file__).parent / "samples"
CHANGES = {"add": [(1, "a"), (2, "new")], "remove": [(0, "a")]}


def table(cells):
    stream = io.StringIO()
    csv.writer(stream).writerows([("x", "tags"), *enumerate(cells, 5)])
    return stream.getvalue().encode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["a|b", "B", ""], ["b", "B|a", "new"]),
        (["a, b", "b", "-"], ["b", "b, a", "new"]),
        (["a;b;", "b;", "?"], ["b;", "b;a;", "new;?;"]),
        (["a b", "b", ""], ["b", "b a", "new"]),
        (["a\nb", "b", ""], ["b", "b\na", "new"]),
        (["a", "b", ""], ["", "b|a", "new"]),
        (["<a><b>", "<b>", ""], ["<b>", "<b><a>", "<new>"]),
        (['["a","b"]', '["b"]', "[]"], ['["b"]', '["b","a"]', '["new"]']),
        (["['a']", "['b', \"it's\"]", ""], ["[]", "['b', \"it's\", 'a']", "['new']"]),
        (["['a' 'b']", "['b']", "[]"], ["['b']", "['b' 'a']", "['new']"]),
        (["('a', 'b')", "('b',)", "()"], ["('b',)", "('b', 'a')", "('new',)"]),
        (["{'a'}", "{'b'}", "set()"], ["set()", "{'b', 'a'}", "{'new'}"]),
        (["{a,b}", "{b}", "{}"], ["{b}", "{b,a}", "{new}"]),
        (['c("a", "b")', "b", "character(0)"], ['c("b")', 'c("b", "a")', 'c("new")']),
        (["[np.str_('a')]", "[np.str_('b')]", "[]"], ["[]", "[np.str_('b'), np.str_('a')]", "[np.str_('new')]"]),
        (
            ['[{"id": 4, "name": "a"}]', '[{"id": 9, "name": "b"}]', "[]"],
            ["[]", '[{"id": 9, "name": "b"}, {"id": 4, "name": "a"}]', '[{"id": null, "name": "new"}]'],
        ),
        (['{"a": true}', '{"b": true}', "{}"], ["{}", '{"b": true, "a": true}', '{"new": true}']),
    ],
)
def test_each_cell_keeps_its_style(write, before, after):
    assert rewrite_labels(write("a.csv", table(before)), **CHANGES) == table(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["[1, 0, 0]", "[0, 1, 1]"], ["[0, 0, 0, 0]", "[0, 1, 1, 1]"]),
        (["100", "011"], ["0000", "0111"]),
        (["1 0 0", "0 1 1"], ["0 0 0 0", "0 1 1 1"]),
        (["[1. 0. 0.]", "[0. 1. 1.]"], ["[0. 0. 0. 0.]", "[0. 1. 1. 1.]"]),
        (["[True, False]", "[False, True]"], ["[False, False, False]", "[False, True, True]"]),
    ],
)
def test_vectors_grow_by_a_new_label(write, before, after):
    notices = []
    assert rewrite_labels(write("a.csv", table(before)), [(1, "new")], [(0, "label1")], notices=notices) == table(after)
    assert "'new' is written as 'label" in notices[0]


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("TRUE", "FALSE"), ("x", ""), ("1", "-1"), ("ja", "nein")])
def test_label_columns(write, yes, no):
    before = "tag_a;tag_b;x\nY;N;1,5\nN;Y;2\nN;N;3\n".replace("Y", yes).replace("N", no)
    after = "tag_a;tag_b;x;tag_new\nN;N;1,5;N\nY;Y;2;N\nN;N;3;Y\n".replace("Y", yes).replace("N", no)
    assert rewrite_labels(write("a.csv", before), [(1, "tag_a"), (2, "new")], [(0, "tag_a")]) == after.encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_other_byte_stays(write, encoding, end):
    layout = 'sep=;\nExport\n\n;text;tags;n\n;"café;\n""so""";{};1,50\n\n;two ; {} ;2\n;three;{};3\n;Total;;6,5'
    before, after = (layout.format(*cells).replace("\n", end) for cells in (["a|b", "b", ""], ["b", "b|a", "new"]))
    path = write("a.csv", before.encode(encoding))
    assert rewrite_labels(path, **CHANGES) == after.encode(encoding)
    assert rewrite_labels(path) == rewrite_labels(path, [(0, "A")], [(1, "a")]) == path.read_bytes()


def test_quoting_follows_the_column(write):
    path = write("a.csv", '"x","tags"\n1,"a|b"\n2,"b"\n3,\n')
    assert rewrite_labels(path, **CHANGES) == b'"x","tags"\n1,"b"\n2,"b|a"\n3,"new"\n'
    path = write("a.tsv", '"Hi" she said\t["a"]\ntwo\t["b"]\n')
    assert rewrite_labels(path, [(1, "a")], header=False, tags="column2") == b'"Hi" she said\t["a"]\ntwo\t["b", "a"]\n'


def test_a_name_that_the_style_cannot_hold(write):
    with pytest.raises(DataError, match="cannot be written where"):
        rewrite_labels(write("a.csv", table(["a|b", "b"])), [(0, "c|d")])
    with pytest.raises(DataError, match="would be misread"):
        rewrite_labels(write("a.csv", table(["a|b", ""])), [(1, "NA")])
    with pytest.raises(DataError, match="lacks '茶'"):
        rewrite_labels(write("a.csv", "text,tags\ncafé,a\n".encode("cp1252")), [(0, "茶")])
    assert rewrite_labels(write("a.csv", table(["a b", "b a"])), [(1, "c d")]) == table(["a b", "b a c-d"])
    with pytest.raises(DataError, match="is none"):
        rewrite_labels(write("a.svm", "0 1:1\n"))


def test_json_lines_keep_their_spelling(write):
    lines = '{{"n":1.10,"tags":{}}}\r\n\r\n{{ "tags" : {}, "n" : 1e3 }}\r\n{{"n":NaN{}}}'
    path = write("a.jsonl", lines.format('["a","b"]', '[ "b" ]', ""))
    assert rewrite_labels(path, **CHANGES).decode() == lines.format('["b"]', '[ "b", "a" ]', ',"tags":["new"]')


def test_indented_and_nested_json(write):
    def document(*tags):
        return json.dumps({"rows": [{"x": 5, "meta": {"tags": one}} for one in tags]}, indent=2).encode()

    path = write("a.json", document(["a", "b"], ["b"], ["b"]))
    assert rewrite_labels(path, **CHANGES, tags="meta.tags") == document(["b"], ["b", "a"], ["b", "new"])


STORED = {
    "a.xlsx": (lambda table, path: table.to_excel(path, index=False), pd.read_excel),
    "a.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    **{
        f"{orient}.json": (
            lambda table, path, orient=orient: table.to_json(path, orient=orient),
            lambda path, orient=orient: pd.read_json(path, orient=orient),
        )
        for orient in ("records", "columns", "split", "index")
    },
}
COLUMNS = {"a": [1, 0, 0], "b": [1, 1, 0]}, {"a": [0, 1, 0], "b": [1, 1, 0], "new": [0, 0, 1]}


@pytest.mark.parametrize("name", STORED)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"tags": ["a|b", "b", None]}, {"tags": ["b", "b|a", "new"]}),
        ({"tags": [["a", "b"], ["b"], []]}, {"tags": [["b"], ["b", "a"], ["new"]]}),
        COLUMNS,
        [{name: list(map(bool, cells)) for name, cells in columns.items()} for columns in COLUMNS],
    ],
)
def test_stored_tables_keep_their_types(tmp_path, write, name, before, after):
    pytest.importorskip("pyarrow"), pytest.importorskip("openpyxl")
    save, read = STORED[name]
    save(pd.DataFrame({"x": [1.5, 2, 3], **before}), path := tmp_path / name)
    revised = rewrite_labels(path, **CHANGES, labels=None if "tags" in before else "a,b")
    save(pd.DataFrame({"x": [1.5, 2, 3], **after}), path)
    pd.testing.assert_frame_equal(read(write(f"new-{name}", revised)), read(path))


def test_a_workbook_keeps_its_other_parts(tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for sheet in ("old", "data"):
            pd.DataFrame({"x": [5, 6, 7], "tags": ["a|b", "b", None]}).to_excel(book, sheet_name=sheet, startrow=2)
    old, new = zipfile.ZipFile(path), zipfile.ZipFile(io.BytesIO(rewrite_labels(path, [(2, "=1+1")], sheet="data")))
    assert [name for name in old.namelist() if old.read(name) != new.read(name)] == ["xl/worksheets/sheet2.xml"]
    assert b"<t>=1+1</t>" in new.read("xl/worksheets/sheet2.xml")


NAMES = st.sets(st.sampled_from(["a", "b c", "it's", 'say "x"', "p, q", "[r]", "é\\", "7"]), max_size=3)


@settings(max_examples=30)
@given(st.lists(st.tuples(NAMES, NAMES), max_size=3), st.sampled_from([repr, json.dumps]))
def test_any_change_to_lists_reads_back(tmp_path_factory, rows, dump):
    rows = [({"a"}, {"a"}), *rows]
    path = tmp_path_factory.mktemp("lists") / "a.csv"
    path.write_bytes(table([dump(sorted(old)) for old, _ in rows]))
    add = [(row, name) for row, (_, new) in enumerate(rows) for name in new]
    remove = [(row, name) for row, (old, new) in enumerate(rows) for name in old - new]
    path.write_bytes(rewrite_labels(path, add, remove))
    data = load_dataset(path)
    assert [{data.label_names[label] for label in y.nonzero()[0]} for y in data.Y] == [new for _, new in rows]


def states(data):
    """Each row's present and unknown tags."""
    unknown = data.Y < 0 if data.known is None else ~data.known
    return [
        {(row, data.label_names[label]) for row, label in zip(*m.nonzero(), strict=True)} for m in (data.Y, unknown)
    ]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("row_per_tag.csv", {}),
        ("variant_rows.csv", {"id": "Handle"}),
        ("second_header.xlsx", {"tags": "Q2", "skip_rows": 1}),
        ("choices_or_word.csv", {"tags": "topic"}),
        ("comma_in_option.csv", {}),
        ("wrapped_tags.json", {"tags": "annotations.result.value.choices"}),
        ("uri_objects.jsonl", {"tags": "subjects.uri"}),
        ("repeated_tag_columns.csv", {}),
        ("repeated_other_columns.csv", {}),
        ("tag_slots.csv", {"tags": "tag*"}),
        ("ticked_by_name.csv", {"tags": "Q3_*"}),
        ("null_and_empty.jsonl", {}),
        ("partial_flags.jsonl", {}),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_any_change_to_any_dialect_reads_back(write, name, options, seed):
    old, generator = load_dataset(SAMPLES / name, **options), random.Random(seed)
    present, unknown = states(old)
    add = {(generator.randrange(len(old.Y)), generator.choice([*old.label_names, "Fresh"])) for _ in range(15)}
    remove = set(generator.sample(sorted(present), 15)) - add
    path = write(name, rewrite_labels(SAMPLES / name, sorted(add), sorted(remove), **options))
    new = load_dataset(path, **options)
    assert (states(new)[0], new.texts) == ((present | add) - remove, old.texts)
    assert {pair for pair in states(new)[1] if pair[1] != "Fresh"} == unknown - add


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["a|b", "?"], ["a|b", "a|?"]),
        (["<a><b>", "NA"], ["<a><b>", "<a><?>"]),
        (["['a', 'b']", "", "[]"], ["['a', 'b']", "['a', '?']", "[]"]),
    ],
)
def test_the_other_tags_of_an_unknown_row_stay_unknown(write, before, after):
    assert rewrite_labels(write("a.csv", table(before)), [(1, "a")]) == table(after)
    assert load_dataset(write("b.csv", table(after))).known[1].tolist() == [True, False]


def test_an_unknown_row_stays_so_in_vectors_and_in_a_new_column(write):
    path = write("a.csv", table(["[1, 0, 0]", "?"]))
    assert rewrite_labels(path, [(1, "label2")]) == table(["[1, 0, 0]", "[null, 1, null]"])
    path = write("a.csv", "x,tag_a,tag_b\n5,1,0\n6,?,?\n7,0,1\n")
    assert rewrite_labels(path, [(0, "c")]) == b"x,tag_a,tag_b,tag_c\n5,1,0,1\n6,?,?,?\n7,0,1,0\n"


def test_empty_cells_stay_unknown_when_the_last_empty_list_is_filled(write):
    path = write("a.csv", table(["['a', 'b']", "[]", ""]))
    assert rewrite_labels(path, [(1, "a")]) == table(["['a', 'b']", "['a']", "['?']"])


def test_a_bare_tag_among_lists(write):
    assert rewrite_labels(write("a.csv", table(["['a', 'b']", "b"])), [(1, "a")]) == table(["['a', 'b']", "['b', 'a']"])


def test_empty_cells_do_not_become_unknown(write):
    path = write("a.csv", table(["['a']", "['a', 'b']", ""]))
    assert rewrite_labels(path, remove=[(0, "a")]) == table(["", "['a', 'b']", ""])


def test_a_tag_with_a_comma_among_bars_reads_back_or_is_refused(write):
    path = write("a.csv", table(["x|y", "y"]))
    assert load_dataset(write("b.csv", rewrite_labels(path, [(1, "a, b")]))).label_names == ["a, b", "x", "y"]
    with pytest.raises(DataError, match=r"would not read back.*`tag_separator`"):
        rewrite_labels(path, [(1, "x, z")])
    assert rewrite_labels(path, [(1, "x, z")], tag_separator="|") == table(["x|y", "y|x, z"])


def test_numbered_tags_take_only_numbers():
    with pytest.raises(DataError, match="Give it a number"):
        rewrite_labels(SAMPLES / "numbered_tags.jsonl", [(2, "today")])
    assert b'"labels": [3, 7]' in rewrite_labels(SAMPLES / "numbered_tags.jsonl", [(2, "7")])


def test_a_count_of_labels_that_no_longer_fits_is_pointed_out(write):
    notices = []
    rewrite_labels(write("a.csv", "x,a,b\n5,1,0\n6,0,1\n"), [(0, "c")], labels=-2, notices=notices)
    assert notices == ["To read the new file, `labels` must also name 'c'."]


def test_far_dates_keep_their_value_and_type():
    parquet = pytest.importorskip("pyarrow.parquet")
    files = SAMPLES / "far_dates.parquet", io.BytesIO(rewrite_labels(SAMPLES / "far_dates.parquet", [(0, "login")]))
    old, new = (parquet.ParquetFile(file, coerce_int96_timestamp_unit="ms") for file in files)
    assert new.read()["valid_to"].equals(old.read()["valid_to"])
    assert (new.read()["valid_to"][0].as_py().year, new.schema.column(2).physical_type) == (9999, "INT96")


def test_formulas_are_computed_again_and_a_table_takes_in_a_new_column():
    openpyxl = pytest.importorskip("openpyxl")
    revised = zipfile.ZipFile(io.BytesIO(rewrite_labels(SAMPLES / "sum_of_labels.xlsx", [(0, "tag_a")])))
    assert b'fullCalcOnLoad="1"' in revised.read("xl/workbook.xml")
    book = openpyxl.load_workbook(io.BytesIO(rewrite_labels(SAMPLES / "excel_table.xlsx", [(0, "tag_new")])))
    area = book.active.tables["T"]
    assert (area.ref, area.autoFilter.ref, area.column_names[-1]) == ("A1:D13", "A1:D13", "tag_new")


def test_stored_numbers_stay_numbers(write):
    with pytest.raises(DataError, match="Give it a number"):
        rewrite_labels(SAMPLES / "numbered_tags.jsonl", [(2, "07")])
    with pytest.raises(DataError, match="one number a row"):
        rewrite_labels(write("a.jsonl", '{"x": 5, "label": 2}\n{"x": 6, "label": 3}'), [(0, "3")])


def test_a_padded_row_that_loses_its_tags_does_not_become_unknown(write):
    path = write("a.csv", "x,t1,t2\n5,a,NA\n6,a,b\n7,b,NA\n")
    assert rewrite_labels(path, remove=[(0, "a")], tags="t?") == b"x,t1,t2\n5,,\n6,a,b\n7,b,NA\n"


def test_an_object_of_flags_in_parquet_takes_a_new_tag(tmp_path, write):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"x": [5, 6], "cats": [{"a": 1, "b": 0}, {"a": 0, "b": 1}]}).to_parquet(path := tmp_path / "a.parquet")
    assert load_dataset(write("b.parquet", rewrite_labels(path, [(1, "c")]))).Y.tolist() == [[1, 0, 0], [0, 1, 1]]
