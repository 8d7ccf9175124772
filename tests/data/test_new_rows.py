from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mlrun import DataError, load_dataset
from mlrun.arrays import dense
from mlrun.data import load_rows

SAMPLES = Path(__file__).parent / "samples"
TABLE = "id,text,size,colour,ripe,tags\n1,one,1.5,red,yes,a\n2,two,2,green,no,b\n3,three,4,blue,no,a\n"


def test_columns_are_matched_by_name(load, write):
    like = load("a.csv", TABLE, features="*")
    new = load_rows(write("b.csv", "Ripe;extra;colour;size;TEXT;id\nno;?;RED;0,5;four;x\nyes;;pink;;five;y\n"), like)
    assert like.feature_names == ["size", "colour=blue", "colour=green", "colour=red", "ripe"]
    np.testing.assert_array_equal(new.X, [[0.5, 0, 0, 1, 0], [np.nan, 0, 0, 0, 1]])
    assert (new.texts, new.id_column, new.row_ids) == (["four", "five"], "id", ["x", "y"])
    assert new.known.shape == (2, 2)
    assert not new.known.any()


def test_a_lone_text_column_is_not_split(load, write):
    like = load("a.csv", "text,tags\none,a\n")
    new = load_rows(write("b.csv", 'text\nwell, then\n"so, too"\n'), like)
    assert (new.texts, new.X.shape, new.row_ids) == (["well, then", "so, too"], (2, 0), ["2", "3"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", TABLE),
        ("a.svm", "0 1:1 3:2\n1 2:1\n"),
        ("a.arff", "@relation '-C 1'\n@attribute y {0,1}\n@attribute c {a,b,c}\n@attribute d {1,0}\n@data\n1,b,0\n{}"),
    ],
    ids=["csv", "libsvm", "arff"],
)
def test_a_file_matches_itself(load, write, name, content):
    like = load(name, content)
    np.testing.assert_array_equal(dense(load_rows(write(name, content), like).X), dense(like.X))


def test_faults_are_named(load, write):
    like = load("a.csv", TABLE, features="*")
    with pytest.raises(DataError, match="lacks 2 columns of a: 'colour', 'ripe'"):
        load_rows(write("b.csv", "text,size\nfour,1\n"), like)
    with pytest.raises(DataError, match="line 2: column 'size' must hold a number"):
        load_rows(write("b.csv", "text,size,colour,ripe\nfour,big,red,no\n"), like)


def test_the_decimal_mark_of_training_settles_doubt(load, write):
    like = load("a.csv", "a;b;tags\n1.234;7;p\n0,5;8;q\n")
    new = load_rows(write("b.csv", "A,b\n1.234,2.000\n"), like)
    assert new.X.tolist() == [[1234, 2000]]
    assert "the training file's is ','" in new.notices[0]
    assert load_rows(write("b.csv", "a,b\n1.234,0.5\n"), like).X.tolist() == [[1.234, 0.5]]


@pytest.mark.parametrize("rows", ["1,,\n", "1,,\n2,no,yes\n"])
def test_a_blank_means_what_it_did_in_training(load, write, rows):
    like = load("a.csv", "n,tick,answer,tags\n1,x,yes,p\n2,,no,q\n")
    new = load_rows(write("b.csv", "n,tick,answer\n" + rows), like)
    np.testing.assert_array_equal(new.X[0], [1, 0, np.nan])


def test_unseen_categories_are_announced(load, write):
    like = load("a.csv", "size,colour,tags\nbig,red,p\nsmall,green,q\nbig,blue,q\n")
    new = load_rows(write("b.csv", "size,colour\nmedium,pink\nBIG,red\n"), like)
    np.testing.assert_array_equal(new.X, [[np.nan, 0, 0, 0], [0, 0, 0, 1]])
    assert ["'medium'" in new.notices[0], "'pink'" in new.notices[1], len(new.notices)] == [True, True, 2]


ARFF = "@relation '-C -1'\n@attribute id real\n@attribute x real\n@attribute y {0,1}\n@data\n"


@pytest.mark.parametrize("options", [{"separator": ";"}, {"decimal": ","}])
def test_the_options_of_a_training_table_do_not_touch_another_format(load, write, options):
    new = load_rows(write("b.arff", ARFF + "1,2.5,1\n"), load("a.arff", ARFF + "1,2,1\n"), **options)
    assert new.X[0, -1] == 2.5


def test_rounded_identifiers_are_not_used(load, write):
    new = load_rows(write("b.arff", ARFF + "1234567890123456789,2,1\n"), load("a.arff", ARFF + "7,2,1\n", id="id"))
    assert (new.id_column, new.row_ids, len(new.notices)) == (None, None, 1)


@pytest.mark.parametrize(
    ("train", "options", "new"),
    [
        ("no_header.tsv", {"header": False, "tags": "column2"}, "one_new_line.tsv"),
        ("no_header.tsv", {"header": False, "tags": "column2"}, "plain_lines.txt"),
        ("tickets.ft.txt", {}, "plain_lines.txt"),
    ],
)
def test_lines_are_read_whole(train, options, new):
    rows = load_rows(SAMPLES / new, load_dataset(SAMPLES / train, **options))
    assert rows.texts == (SAMPLES / new).read_text().splitlines()


def test_a_model_without_a_layout_reads_a_line_whole_too():
    like = replace(load_dataset(SAMPLES / "no_header.tsv", header=False, tags="column2"), layout={})
    assert load_rows(SAMPLES / "one_new_line.tsv", like, header=False).texts[0].endswith("at the depot")


@pytest.mark.parametrize(("features", "width"), [(None, 0), ("milestone", 2)])
def test_the_fields_of_a_null_object_are_empty(features, width):
    like = load_dataset(SAMPLES / "nested_train.jsonl", features=features)
    assert load_rows(SAMPLES / "nested_new.jsonl", like).X.shape == (3, width)


def test_a_vector_of_whole_numbers_is_still_a_vector(load, write):
    like = load("a.jsonl", '{"v": [0.5, 1], "tags": "a"}\n{"v": [1, 2], "tags": "b"}')
    assert load_rows(write("b.jsonl", '{"v": [3, 4]}\n{"v": [5, 6]}'), like).X.tolist() == [[3, 4], [5, 6]]


def test_an_empty_category_is_like_an_unseen_one_except_in_format_1(load, write):
    like, new = load("a.csv", "n,c,tags\n1,red,a\n5,blue,b\n2,green,a\n"), write("b.csv", "n,c\n1,\n1,pink\n")
    assert load_rows(new, like).X.tolist() == [[1, 0, 0, 0]] * 2
    assert np.isnan(load_rows(new, replace(like, layout={})).X[0, 1:]).all()


def test_skipped_rows_and_the_encoding_are_remembered(load, write):
    top = "text,tags\nЧто случилось?,Темы\n"
    like = load("a.csv", (top + "хлеб,a\n").encode("cp1251"), encoding="cp1251", skip_rows=1)
    assert "Что" not in str(like.layout)
    for content in ((top + "суп,\n").encode("cp1251"), "text\nсуп\n"):
        assert load_rows(write("b.csv", content), like).texts == ["суп"]


def test_rows_of_one_item_are_joined_again():
    like = load_dataset(SAMPLES / "variant_rows.csv", id="Handle")
    new = load_rows(SAMPLES / "variant_rows.csv", like)
    assert (new.texts, new.row_ids) == (like.texts, like.row_ids)


def test_plain_lines_suit_any_model_of_one_text(load, write):
    lines, like = ["late, again", "broken, sadly"], load("a.csv", "text,tags\none,a\n")
    new = write("b.txt", "\n".join(lines))
    with pytest.raises(DataError, match="set `header` to false"):
        load_rows(new, like)
    assert load_rows(new, like, header=False).texts == lines
    text_last = load("a.tsv", "a\tone\nb\ttwo\n", header=False, tags="column1", text="column2")
    assert load_rows(new, text_last).texts == lines
