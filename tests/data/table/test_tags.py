"""What a cell of tags may hold, and what is refused or warned of because it would give wrong labels."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from mlrun import DataError, load_dataset

TEXTS = ["the kettle leaks at the base", "parcel came late and dented", "refund has not come", "lid cracked at once"]
VECTORS = [[1, 0, 0], [0, 1, 1], [0, 0, 1], [1, 1, 0]]


@pytest.fixture
def tags(load):
    def tags(cells, **options):
        stream = io.StringIO()
        csv.writer(stream).writerows([("text", "labels"), *zip(TEXTS * 9, cells, strict=False)])
        return load("a.csv", stream.getvalue(), **options)

    return tags


def rows(data):
    return ["".join(map(str, row)) for row in data.Y]


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda v: "".join(map(str, v)),
        lambda v: " ".join(map(str, v)),
        lambda v: ",".join(map(str, v)),
        lambda v: "|".join(map(str, v)),
        lambda v: str(tuple(v)),
        lambda v: str([2 * item - 1 for item in v]),
        lambda v: str(list(map(str, v))),
        lambda v: str(list(map(bool, v))),
        lambda v: str(list(map(bool, v))).lower(),
        lambda v: str(np.array(v)),
        lambda v: str(np.array(v, dtype=float)),
        lambda v: str(np.array(v, dtype=bool)),
        lambda v: repr(np.array(v, dtype=np.int8)),
        lambda v: repr(list(np.array(v))),
        lambda v: repr(list(np.array(v, dtype=bool))),
        lambda v: f"tensor({v})",
        lambda v: f"c{tuple(v)}",
    ],
)
def test_vectors(tags, spell):
    data = tags(map(spell, VECTORS))
    assert (rows(data), data.label_names) == (["100", "011", "001", "110"], ["label1", "label2", "label3"])


def test_a_vector_may_be_empty_or_unknown(tags):
    data = tags(["[1, 0, NaN]", "[]", "?", "[0, 1, 1]"])
    assert rows(data) == ["100", "000", "000", "011"]
    assert data.known.sum(axis=1).tolist() == [2, 3, 0, 3]


@pytest.mark.parametrize(
    ("cells", "as_vectors", "as_tags"),
    [
        (["[0, 1]", "[1, 0]"], ["01", "10"], ["11", "11"]),
        (["100", "11", "1"], ["100", "011", "001"], ["001", "010", "100"]),
        (["10", "11"], ["10", "11"], ["10", "01"]),
    ],
)
def test_what_could_be_a_vector_or_tag_numbers_is_asked(tags, cells, as_vectors, as_tags):
    with pytest.raises(DataError, match=r"two ways.*`labels`.*`tag_separator`"):
        tags(cells)
    assert rows(tags(cells, labels="labels")) == as_vectors
    assert rows(tags(cells, tag_separator=",")) == as_tags


@pytest.mark.parametrize("cells", [["[0, 1]", "[1]"], ["0,2", "1,2"], ["[3, 1]", "[2, 0]"], ["1", "10", "2"]])
def test_tag_numbers_stay_tags(tags, cells):
    assert all(map(str.isdigit, tags(cells).label_names))


@pytest.mark.parametrize(
    "cells",
    [
        ["[1, 0, 0]", "[0, 1]", "[0, 0, 1]"],
        ["[0.9, 0.1]", "[0.2, 0.7]"],
        ["[2, 0, 0]", "[0, 1, 1]"],
        ["[1, 0, -1]", "[0, 1, 1]"],
        ["['a', 'b', ..., 'z']", "['a']"],
        ["['a', 'b]", "['a']"],
        ["a, b", "#VALUE!"],
        ["['a', 'b", "['a', 'c"],
        ['[[0, 5, "ORG"]]', '[[1, 2, "LOC"]]'],
        ['{"a": 0.9}', '{"b": 0.2}'],
        ['[{"id": 4}]', '[{"id": 5}]'],
        ['[{"name": "a", "value": false}]', '[{"name": "b", "value": true}]'],
        ["[__import__('os').getcwd()]", "['a']"],
    ],
)
def test_cells_that_are_not_plainly_tags_are_refused(tags, cells):
    with pytest.raises(DataError, match=r"line [23]|absent or unknown"):
        tags(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ['[{"id": 4, "name": "leak"}, {"id": 9, "name": "late, very"}]', '[{"id": 4, "name": "leak"}]', "[]"],
        ["[{'Label': 'leak', 'x': None}, {'Label': 'late, very'}]", "{'Label': 'leak'}", "[]"],
        ['{"leak": 1, "late, very": true}', '{"leak": 1.0, "late, very": 0}', "{}"],
        ["[np.str_('leak'), np.str_('late, very')]", "[np.str_('leak')]", "[]"],
        ["['leak' 'late, very']", "['leak']", "[]"],
        ["['leak'\n 'late, very']", "['leak', nan]", "[None]"],
        ["array(['leak', 'late, very'], dtype=object)", "array(['leak'], dtype='<U4')", "array([], dtype=object)"],
        ["frozenset({'leak', 'late, very'})", "frozenset({'leak'})", "frozenset()"],
        ["[b'leak', u'late, very']", "('leak',)", "None"],
        ['{leak,"late, very"}', "{leak}", "{}"],
        ["'leak', 'late, very'", "'leak'", ""],
        ['"[\\"leak\\", \\"late, very\\"]"', '"[\\"leak\\"]"', '"[]"'],
    ],
)
def test_lists_and_objects(tags, cells):
    data = tags(cells)
    assert (data.label_names, rows(data)) == (["late, very", "leak"], ["11", "01", "00"])


@pytest.mark.parametrize("placeholder", ["-", "—", "None", "none", "(none)", "no tags", "(no genres listed)"])
def test_placeholders_are_no_tags(tags, placeholder):
    data = tags(["a, b", placeholder, "b", "nan"])
    assert (data.label_names, rows(data)) == (["a", "b"], ["11", "00", "01", "00"])
    assert data.known.all(axis=1).tolist() == [True, True, True, False]
    assert any(f"{placeholder!r} in column 'labels' as no tags" in notice for notice in data.notices)


def test_a_word_beside_other_tags_is_a_tag(tags):
    assert tags(["none|python", "none"]).label_names == ["none", "python"]


def test_padding_is_no_tag(tags):
    assert tags(["[3, 5, -1]", "[2, -1, -1]", "[1, 2, 3]"]).label_names == ["1", "2", "3", "5"]
    assert tags(["a|-", "a|b"]).label_names == ["a", "b"]


def test_an_unusual_separator_is_asked_about(tags):
    with pytest.raises(DataError, match='`tag_separator` to "/"'):
        tags(["a / b", "a", "b"])
    assert tags(["tcp/ip", "tcp", "c++"]).label_names == ["c++", "tcp", "tcp/ip"]


def test_sharepoints_separator_is_asked_about(tags):
    with pytest.raises(DataError, match=r'line 2.*`tag_separator` to ";#"'):
        tags(["a;#b", "b", "c;#a;#b"])
    assert tags(["a;#b", "b", "c;#a;#b"], tag_separator=";#").label_names == ["a", "b", "c"]
    assert tags(["#a;#b", "#b"]).label_names == ["#a", "#b"]


@pytest.mark.parametrize("cell", ["a, b and c", "a, b, and c", "a, b & c", "a; b And c"])
def test_a_list_in_words_is_asked_about(tags, cell):
    with pytest.raises(DataError, match=r"line 3.*conjunction"):
        tags(["c", cell, "a and b"])


def test_a_tag_may_hold_a_conjunction(tags):
    assert tags(["jazz, rock and roll", "jazz"]).label_names == ["jazz", "rock and roll"]
    assert tags(["jazz, rock and roll", "jazz, rock"]).label_names == ["jazz", "rock", "rock and roll"]


def test_separators_of_other_scripts(tags):
    assert tags(["茶、咖啡", "茶"]).label_names == ["咖啡", "茶"]


def test_a_table_without_a_header(load):
    cells = ["2", "0,2", "1", "0,1,2"]
    text = "".join(f"{TEXTS[row]}\t{cells[row]}\tk{row}x\n" for row in range(4))
    data = load("a.tsv", text, header=False, tags="column2", id="column3")
    assert (data.label_names, rows(data), data.texts) == (["0", "1", "2"], ["001", "101", "010", "111"], TEXTS)
    for options in ({}, {"tags": "column2"}):
        with pytest.raises(DataError, match="`header` to false"):
            load("a.tsv", text, **options)
    assert load("a.csv", "7,0,1\n5,1,0\n6,0,1\n", header=True, labels=-2).feature_names == ["7"]


def test_train_and_test_columns_are_matched_by_name(write):
    train, test = write("a.csv", "text,rude,spam\none,1,0\ntwo,0,0\n"), write("b.csv", "Spam,rude,text\n1,0,three\n")
    data = load_dataset(train, test=test, labels=-2)
    assert (data.texts, rows(data), data.train_rows) == (["one", "two", "three"], ["10", "00", "01"], 2)


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["a|b"] * 3, "every row has the same labels"),
        (["a|b", ""] * 15, "every row that has labels has the same"),
        (["a|b", "a"] * 15, "every row has 'a'"),
        (["a|b"] * 35 + ["a|c"], "every row has 'a'"),
        ([f"t{row}|u{row}" for row in range(30)], "on one row only"),
        (["a/b", "a", "c"] * 10, "no row has more than one"),
        (["a|b", "a", "b"] * 10, None),
    ],
)
def test_degenerate_labels_get_a_warning(tags, cells, warning):
    found = [notice for notice in tags(cells).notices if notice.startswith("Warning")]
    assert [warning in notice for notice in found] == [True] * bool(warning)


def test_the_warning_holds_for_every_format(load):
    assert "every row has the same labels" in load("a.svm", "0,1 1:1\n0,1 2:1\n" * 2).notices[-1]
    assert "no row has a label" in load("a.csv", "x,y\n2,0\n3,0\n", labels=-1).notices[-1]


@pytest.mark.parametrize(
    "cells",
    [
        ["T,F,F", "F,T,T"],
        ["Y|N|N", "N|Y|Y"],
        ["{t,f,f}", "{f,t,t}"],
        ["[1L, 0L, 0L]", "[0L, 1L, 1L]"],
        ["[[1 0 0]]", "[[0 1 1]]"],
    ],
)
def test_vectors_as_other_programs_print_them(tags, cells):
    assert rows(tags(cells)) == ["100", "011"]


def test_minus_100_in_a_vector_is_unknown(tags):
    data = tags(["[1, 0, -100]", "[0, 1, 1]"])
    assert (rows(data), data.known.sum(axis=1).tolist()) == (["100", "011"], [2, 3])


@pytest.mark.parametrize(
    ("cells", "question"),
    [
        (["Fruit (apple, pear), Nuts", "Nuts"], "pieces such as 'Fruit"),
        (["WrappedArray(a, b)", "WrappedArray(a)"], "pieces"),
        (["tf.Tensor([1 0], shape=(2,), dtype=int64)", "tf.Tensor([0 1], shape=(2,), dtype=int64)"], "pieces"),
        (["<QuerySet [<Tag: a>, <Tag: b>]>", "<QuerySet [<Tag: a>]>"], "pieces"),
        (['c,"a, b"', "c"], "pieces"),
        (["&lt;a&gt;&lt;b&gt;", "&lt;a&gt;"], "pieces"),
        (["a=1;b=0", "a=0;b=1"], "each name a value"),
        (["{a=true, b=false}", "{a=false, b=true}"], "each name a value"),
        (["a:0.9, b:0.2", "a:0.3"], "each name a value"),
        *(
            ([one, other], "like vectors")
            for one, other in [
                ("1-0-0", "0-1-1"),
                ("100.0", "11.0"),
                ('="10"', '="01"'),
                ("YNN", "NYY"),
                ("1.1E+11", "10"),
            ]
        ),
        *(([f"a{joint}b", "a", "b"], "parts alone") for joint in ["\t", "::", "<br>", " and ", " • ", "\\n"]),
        (["['a, b']", "['a']", "['b']"], "parts alone"),
    ],
)
def test_what_would_give_false_tags_is_asked_about(tags, cells, question):
    with pytest.raises(DataError, match=f"line 2.*{question}.*`tag_separator`"):
        tags(cells)
    assert tags(cells, tag_separator="@").Y.any()


@pytest.mark.parametrize(
    "cells",
    [["a (x), b", "b"], [":), b", ":(", "b"], ['12", b', "b"], ["v:1, v:2", "v:3"], ["x, y", "y, x"], ["10, 11", "10"]],
)
def test_odd_tags_are_still_tags(tags, cells):
    assert set(tags(cells).label_names) == {tag for cell in cells for tag in cell.split(", ")}


def test_numbers_as_r_and_pandas_print_them(tags):
    assert rows(tags(["1:3", "c(1, 3)", "2", "integer(0)"])) == ["111", "101", "010", "000"]
    assert rows(tags(['list("a", "b")', 'list("a")', "list()"])) == ["11", "10", "00"]
    assert rows(tags(["3,5", "3.0", "5"])) == ["11", "10", "01"]


@pytest.mark.parametrize("cell", ["0", "FALSE", "-999", "[]", '""', "???", "undefined", "nan, nan"])
def test_what_programs_write_for_no_tags(tags, cell):
    data = tags(["a, b", cell, "b"])
    assert (data.label_names, rows(data), len(data.notices)) == (["a", "b"], ["11", "00", "01"], 3)


@pytest.mark.parametrize("word", ["unknown", "b, nan"])
def test_a_tag_that_may_mean_none_is_kept_aloud(tags, word):
    data = tags(["a, b", word])
    assert len(data.label_names) == 3
    assert any(notice.startswith("Kept") for notice in data.notices)


def test_cells_may_be_series_and_excel_may_escape_a_line_end(tmp_path):
    table = pd.DataFrame({"text": TEXTS})
    assert load_dataset(table.assign(labels=list(map(pd.Series, VECTORS)))).Y.tolist() == VECTORS
    pytest.importorskip("openpyxl")
    table.assign(tags=["a_x000D_\nb", "a", "b", "a"]).to_excel(tmp_path / "a.xlsx", index=False)
    assert load_dataset(tmp_path / "a.xlsx").label_names == ["a", "b"]
