import numpy as np
import pytest

from mlrun import DataError, load_dataset

PLAIN = "price,colour,café,b\n1234.5,red,1,0\n-0.25,blue,0,1\n3,red,1,1\n"
ROWS = PLAIN.partition("\n")[2]
SAVED_OTHERWISE = {
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "German thousands": PLAIN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "English thousands": PLAIN.replace("1234.5", '"1,234.5"'),
    "French thousands": PLAIN.replace("1234", "1\u202f234").replace("-", "−"),
    "percent": PLAIN.replace("-0.25", "-25%"),
    "tabs in UTF-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "spaces": PLAIN.replace(",", "  "),
    "Windows": PLAIN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": PLAIN.replace("\n", "\r"),
    "sep line": "\ufeffsep=|\n" + PLAIN.replace(",", "|"),
    "titles": "Survey of 2024\nExported,today,,\n,,,\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n\n,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.splitlines()),
    "padding": PLAIN.replace(",", " , "),
    "repeated header": PLAIN.replace("3,red", "price,colour,café,b\n3,red"),
    "footer": PLAIN + "Total,,2,2\n\nSource: a survey,,,\n",
    "letter case": PLAIN.replace("3,red", "3,RED"),
    "decomposed accent": PLAIN.replace("é", "e\u0301"),
    "words": "price,colour,café,b\n1234.5,red,TRUE,no\n-0.25,blue,false,Yes\n3,red,True,yes\n",
    "ticks": "price,colour,café,b\n1234.5,red,x,\n-0.25,blue,,X\n3,red,x,x\n",
    "pandas index": "".join(f"{i},{line}\n" for i, line in zip(["", 0, 1, 2], PLAIN.splitlines(), strict=True)),
}


def test_plain(load, assert_matrices):
    data = load("a.csv", PLAIN, labels=-2)
    assert_matrices(data, [[1234.5, 1], [-0.25, 0], [3, 1]], [[1, 0], [0, 1], [1, 1]])
    assert (data.feature_names, data.label_names) == (["price", "colour=red"], ["café", "b"])
    assert (data.id_column, data.row_ids, data.notices) == (None, ["2", "3", "4"], ())


@pytest.mark.parametrize("how", SAVED_OTHERWISE)
def test_saved_otherwise(load, how):
    assert load("a.csv", SAVED_OTHERWISE[how], labels=-2).digest == load("a.csv", PLAIN, labels=-2).digest


@pytest.mark.parametrize("labels", [["B", "Café"], "café,b", "-2", ["caf*", "b"]])
def test_ways_to_name_labels(load, labels):
    assert load("a.csv", PLAIN, labels=labels).label_names == ["café", "b"]


def test_a_file_without_a_header_keeps_its_first_row(load):
    data = load("a.csv", ROWS, labels=-2)
    assert (len(data.Y), data.label_names) == (3, ["column3", "column4"])
    assert len(load("a.csv", "NA,2,1\n3,4,0\n", labels=-1).Y) == 2
    assert load("a.csv", "0,1,2\n5,1,0\n6,0,1\n", labels=-2).label_names == ["1", "2"]
    assert load("a.csv", "size,401,402\n5,1,0\n6,0,1\n", labels=-2).label_names == ["401", "402"]


def test_a_doubtful_mark_is_settled_by_the_file_or_the_user(load):
    doubtful = "a;y\n1.234;1\n15;0\n"
    with pytest.raises(DataError, match=r"line 2: column 'a' is 1\.234.*Set `decimal`"):
        load("a.csv", doubtful, labels=-1)
    assert load("a.csv", doubtful, labels=-1, decimal=",").X[0, 0] == 1234
    assert load("a.csv", doubtful, labels=-1, decimal=".").X[0, 0] == 1.234
    assert load("a.csv", 'a,b,y\n1.234,"0,5",1\n', labels=-1).X.tolist() == [[1234, 0.5]]
    assert load("a.csv", "a,y\n1.234,1\n", labels=-1).X[0, 0] == 1.234


def test_missing_values(load, assert_matrices):
    data = load("a.csv", "x,none,p,q\n1,,1,?\nNA,,,0\n,,0,1\n", labels=-2)
    assert_matrices(data, [[1], [np.nan], [np.nan]], [[1, 0], [0, 0], [0, 1]])
    assert data.known.tolist() == [[True, False], [False, True], [True, True]]
    assert "1 empty column" in data.notices[0]


def test_text_tags_and_identifier_are_found_and_announced(load):
    data = load("a.csv", 'ID,Title,Body,Tags\n007,Flat loaf,"Why,\nthough?",Bread|yeast\n8,Sour,Too much,bread\n')
    assert data.texts == ["Flat loaf\nWhy,\nthough?", "Sour\nToo much"]
    assert (data.X.shape, data.Y.tolist()) == ((2, 0), [[1, 1], [1, 0]])
    assert (data.id_column, data.row_ids, data.text_columns) == ("ID", ["007", "8"], ("Title", "Body"))
    assert all(word in " ".join(data.notices) for word in ("'Tags' as the tags", "as the text", "letter case"))


def test_texts_of_many_lines_do_not_hide_the_separator(load):
    text = "\n".join(["one, two"] * 9)
    assert load("a.csv", f'text;tags\n"{text}";a\n"{text}!";b\n').texts == [text, text + "!"]


def test_unquoted_tsv_keeps_its_quotes(load):
    assert load("a.tsv", 'text\ttags\n"Hi" she said\ta\n5" nail\tb\n').texts == ['"Hi" she said', '5" nail']


@pytest.mark.parametrize(
    "cells",
    [("b, a", "b"), ("b;a;", "b"), ("b a", "b"), ("<b><a>", "<b>"), ("['b', 'a']", "['b']"), ("b\na", "b")],
)
def test_tag_styles(load, cells):
    data = load("a.csv", 'x,tags\n1,"{}"\n2,"{}"\n3,\n4,?\n'.format(*cells))
    assert (data.label_names, data.Y.tolist()) == (["a", "b"], [[1, 1], [0, 1], [0, 0], [0, 0]])
    assert data.known.all(axis=1).tolist() == [True, True, True, False]


def test_json_escapes_and_numbered_tags(load):
    data = load("a.tsv", 'x\ttags\n1\t["caf\\u00e9", "a, b", "\\ud83d\\ude00"]\n2\t[10, 9]\n3\t[]\n')
    assert data.label_names == ["9", "10", "a, b", "café", "😀"]


def test_options_settle_what_cannot_be_told(load):
    text = "key:о чём:rank:about\nk1:хлеб:1:food, drink/travel\nk2:суп:2:travel\n".encode("cp1251")
    options = {"separator": ":", "tag_separator": "/", "encoding": "cp1251"}
    data = load("a.csv", text, tags="about", text="о чём", id="key", ignore="rank", **options)
    assert (data.label_names, data.texts, data.row_ids) == (["food, drink", "travel"], ["хлеб", "суп"], ["k1", "k2"])
    assert data.feature_names == []


def test_parts_share_tags_and_categories_and_drop_restarted_numbering(write):
    train = write("train.csv", "id,c,tags\n1,red,a\n2,red,a\n3,blue,a\n")
    data = load_dataset(train, test=write("test.csv", "ID;c;tags\n1;green;b\n2;red;a\n"))
    assert (data.feature_names, data.label_names) == (["c=blue", "c=green", "c=red"], ["a", "b"])
    assert (data.train_rows, data.id_column) == (3, None)
    with pytest.raises(DataError, match="only one has 'c'"):
        load_dataset(train, test=write("test.csv", "id,tags\n1,b\n"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PLAIN, {}, "give `labels` as -2"),
        (PLAIN + "4,red,1\n", {"labels": -2}, "line 5 has 3 cells, but the header has 4"),
        (PLAIN + "4,5,red,1,0\n", {"labels": -2}, "line 5 has 5 cells"),
        (PLAIN + '4,"red,1,0\n5,red,1,0\n', {"labels": -2}, "line 5 opens a quote"),
        (PLAIN + "#DIV/0!,red,1,0\n", {"labels": -2}, "line 5: column 'price' holds numbers, but '#DIV/0!'"),
        (PLAIN + "1e999,red,1,0\n", {"labels": -2}, "finite"),
        (PLAIN + '"2,5",red,1,0\n', {"labels": -2}, "with the decimal mark '.'"),
        (PLAIN + "4,red,2,0\n", {"labels": -2}, "line 5: label 'café' is '2'"),
        (PLAIN + "4,red,-1,0\n", {"labels": -2}, "absent or unknown"),
        ("x,y\n1,-1.0\n2,0.0\n3,1.0\n", {"labels": -1}, "absent or unknown"),
        ("x\ttags\n1\t['a', 'b']\n2\tc\n3\tc\n", {}, "line 3 has the tags 'c'"),
        ("x\ttags\n1\t[1, 2]\n2\t[2]\n3\tc\n", {}, "line 4 has the tags 'c'"),
        ("x,tags\n1,<a><b>\n2,c\n", {}, "line 3 has the tags 'c'"),
        ("x,tags\n1,a and b\n", {"tag_separator": "and"}, "other than letters and digits"),
        ("x,label_a,label_b\n2,1,0\n", {"tag_separator": ";"}, "`tag_separator` does not apply"),
        ("p,y\n$5,1\n$6,0\n", {"labels": -1}, r"'\$5' is not a plain"),
        ("a,y,y\n2,0,1\n", {"labels": -2}, "two columns named 'y'"),
        ("a,y\n", {"labels": -1}, "a header and no rows"),
        ('x,tags\n1,"a,b"\n2,a;b\n', {}, "Set `tag_separator`"),
        ("x,tags\n1,machine learning\n2,fine art\n", {}, "has spaces"),
        ("x,tags,labels\n1,a,b\n", {}, "Choose with `tags`"),
        (PLAIN, {"labels": -2, "tags": "colour"}, "not both"),
        (PLAIN, {"labels": -2, "text": "b"}, "both `labels` and `text`"),
        (PLAIN, {"labels": -2, "encoding": "klingon"}, "no encoding named"),
    ],
)
def test_faults_are_named(load, text, options, message):
    with pytest.raises(DataError, match=message):
        load("a.csv", text, **options)


@pytest.mark.parametrize("title", ["", "Export\n"])
def test_stray_quotes_do_not_merge_tsv_rows(load, title):
    data = load("a.tsv", title + 'text\ttags\n"Open quote\ta\nmiddle\tb\nnail of 5"\tc\n')
    assert data.texts == ['"Open quote', "middle", 'nail of 5"']
    assert "ordinary characters" in data.notices[0]


def test_tsv_cells_may_span_lines(load):
    data = load("a.tsv", 'text\ttags\n"one\ntwo"\ta\nthree\tb\n', text="text", tags="tags")
    assert (data.texts, data.notices) == (["one\ntwo", "three"], ())
    assert "ordinary characters" in load("a.tsv", 'text\ttags\n"Hi" she said\ta\n').notices[0]


@pytest.mark.parametrize(
    "cells",
    [
        ("{'1', '2'}", "{'2'}", "set()"),
        ('c("1","2")', "['2']", "[]"),
        ('c("1", "2")', "2", "character(0)"),
        ("[1 2]", "[ 2]", "[]"),
    ],
)
def test_lists_of_tags(load, cells):
    data = load("a.tsv", "x\ttags\n1\t{}\n2\t{}\n3\t{}\n".format(*cells))
    assert (data.label_names, data.Y.tolist()) == (["1", "2"], [[1, 1], [0, 1], [0, 0]])


def test_a_tag_in_brackets_is_not_a_list(load):
    assert load("a.csv", "x,tags\n1,a|b\n2,(misc)\n3,b\n").label_names == ["(misc)", "a", "b"]


def test_splitting_tags_at_spaces_is_announced(load):
    text = "x,tags\n1,non fiction\n2,science fiction\n3,fiction\n"
    assert "`tag_separator`" in load("a.csv", text).notices[-1]
    assert load("a.csv", text, tags="tags", tag_separator="space").notices == ()


@pytest.mark.parametrize(("word", "mark"), [("tab", "\t"), ("comma", ",")])
def test_spelled_tag_separators(load, word, mark):
    assert load("a.csv", f'x,tags\n1,"cat{mark}boat"\n', tag_separator=word).label_names == ["boat", "cat"]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("text,tags\none,a\ntwo,b\n\nthree,\nfour,\n", 4),
        ("text,tags\none,a\ntwo,b\nTotal,\n", 3),
        ("text,label_a,label_b\none,1,0\ntwo,0,1\nsum,1,0\n", 3),
        ("text,label_a,label_b\none,1,0\ntwo,1,1\nsum,2,1\n\nA survey,,\n", 2),
        ("text,tags\none,a\ntwo,b\n\nthree,\n\nSource: a survey,\n", 3),
        ("text,tags\none,a\ntwo,b\n\nA survey\n", 2),
        ("x,tags\n1,a\n2,b\nTotal,\n\nA survey,\n", 2),
    ],
)
def test_footers_are_told_from_rows(load, text, rows):
    assert len(load("a.csv", text).Y) == rows


def test_a_sparse_first_row_is_not_a_title(load):
    rows = "red,,,1\nblue,2,3,0\nred,4,5,1\n"
    assert len(load("a.csv", rows, labels=-1).Y) == len(load("a.csv", "Exported,today,,\n" + rows, labels=-1).Y) == 3


@pytest.mark.parametrize("text", ["x,y\n2,1\n3,0\n", "positive,negative\nyes,no\nno,yes\n"])
def test_a_header_may_use_words_for_yes_and_no(load, text):
    assert len(load("a.csv", text, labels=-1).Y) == 2


@pytest.mark.parametrize("option", ["ignore", "id", "text"])
@pytest.mark.parametrize("column", ["label_count", "tags"])
def test_columns_with_a_role_are_not_guessed_as_labels(load, option, column):
    data = load("a.csv", f"x,{column},label_a,label_b\n5,2,1,1\n6,1,0,1\n", features="x", **{option: column})
    assert (data.feature_names, data.label_names) == (["x"], ["label_a", "label_b"])


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "#", "index"])
@pytest.mark.parametrize("parts", [2, 4])
def test_an_index_that_starts_again_is_dropped(load, name, parts):
    data = load("a.csv", f"{name},x,y\n" + "0,5,1\n1,7,0\n2,6,1\n" * parts, labels=-1)
    assert (data.feature_names, data.id_column) == (["x"], None)
    assert "1 identifier column" in data.notices[0]


def test_counts_and_measurements_are_not_identifiers(load):
    rows = "".join(f"{count},{row}.5,1\n" for row, count in enumerate([0, 0, 2, 1, 0, 0, 1, 0]))
    assert load("a.csv", "#,index,y\n" + rows, labels=-1).feature_names == ["#", "index"]


@pytest.mark.parametrize("name", ["HITId", "URLId", "PMID", "userid", "idUser", "IDNumber", "S.No", "row_num"])
def test_identifiers_by_name(load, name):
    data = load("a.csv", f"{name},x,tags\n0,5,a|b\n1,5,b\n2,7,a\n3,1,b\n")
    assert (data.id_column, data.feature_names) == (name, ["x"])


@pytest.mark.parametrize("name", ["paid", "uric_acid", "bid", "number", "idle"])
def test_measurements_with_similar_names(load, name):
    assert load("a.csv", f"{name},tags\n40,a|b\n17,b\n25,a\n3,b\n").feature_names == [name]


def test_an_identifier_may_repeat_once_across_train_and_test(write):
    train, test = write("a.csv", "id,x,tags\nk1,1,a\nk2,5,b\n"), write("b.csv", "id,x,tags\nk2,2,a\nk3,2,b\n")
    assert load_dataset(train, test=test).feature_names == ["x"]
    levels = ",".join(f"p{row}" for row in range(24))
    head = f"@relation '-C -1'\n@attribute protein {{{levels}}}\n@attribute x real\n@attribute y {{0,1}}\n@data\n"
    parts = [head + "".join(f"p{row},1,{row % 2}\n" for row in part) for part in (range(12), range(11, 24))]
    assert load_dataset(write("a.arff", parts[0]), test=write("b.arff", parts[1])).feature_names == ["x"]


@pytest.mark.parametrize("name", ["X", "...1", "_c0", "level_0", "__index_level_0__", "rownames", "Unnamed: 0_x"])
def test_row_numbers_as_programs_name_them(load, name):
    assert load("a.csv", f"{name},y,tags\n1,5,a|b\n2,5,b\n3,7,a\n4,1,b\n").feature_names == ["y"]


@pytest.mark.parametrize(
    "text",
    [
        '"x"\t"tags"\n"1"\t5\t"a|b"\n"2"\t7\t"b"\n',
        '"x" "tags"\n"1" 5 "a b"\n"2" 7 "b"\n',
        "| x | tags |\n|---|:---:|\n| 5 | a, b |\n| 7 | b |\n",
    ],
)
def test_headers_of_r_and_markdown(load, assert_matrices, text):
    assert_matrices(load("a.txt", text), [[5], [7]], [[1, 1], [0, 1]])
