"""The general rules for tables: which columns, which rows, unknown is not absent, and features are chosen."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mlrun import DataError, load_dataset
from mlrun.arrays import dense
from mlrun.data import load_rows, rewrite_labels
from tests.data.archives import unzipped, zipped

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture(scope="module")
def truth():
    data = load_dataset(SAMPLES / "repeated_other_columns.csv")
    assert data.label_names == ["billing", "damage", "login", "shipping"]
    assert (data.X.shape, round(data.cardinality, 3)) == ((30, 0), 1.933)
    return data


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("row_per_tag.csv", {}),
        ("row_per_tag.csv", {"id": "id"}),
        ("variant_rows.csv", {"id": "Handle"}),
        ("second_header.xlsx", {"tags": "Q2", "skip_rows": 1}),
        ("choices_or_word.csv", {"tags": "topic"}),
        ("choices_or_word.csv", {"tags": "topic.choices"}),
        ("wrapped_tags.json", {"tags": "annotations.result.value.choices"}),
        ("repeated_tag_columns.csv", {}),
        ("repeated_tag_columns.csv", {"tags": "Labels"}),
        ("tag_slots.csv", {"tags": "tag*"}),
        ("tag_slots.csv", {"tags": ["tag1", "tag2", "tag3"]}),
        ("ticked_by_name.csv", {"tags": "Q3_*"}),
        ("empty_last_columns.csv", {"tags": "Subjects"}),
    ],
)
def test_every_dialect_gives_the_same_dataset(truth, name, options):
    data = load_dataset(SAMPLES / name, **options)
    assert (data.label_names, data.texts, data.digest) == (truth.label_names, truth.texts, truth.digest)


def test_a_path_passes_through_lists(truth):
    data = load_dataset(SAMPLES / "uri_objects.jsonl", tags="subjects.uri")
    assert (data.digest, data.label_names[0]) == (truth.digest, "http://example.org/billing")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("second_header.xlsx", {"tags": "Q2"}, "row 2 .*`skip_rows`"),
        ("codes_as_decimals.xlsx", {}, "row 2 .*spreadsheet.*'1.1', '1.3'"),
        ("prefixed_merged.xlsx", {"labels": "tag_*"}, "merged cells B3:B5"),
        ("wrapped_tags.json", {}, "dotted path: 'annotations.result.value.choices'"),
        ("wrapped_tags.json", {"tags": "annotations"}, "dotted path: 'annotations.result.value.choices'"),
        ("wrapped_tags.json", {"tags": "annotations.results"}, "dotted path: 'annotations.result.value.choices'"),
        ("uri_objects.jsonl", {}, "dotted path: 'subjects.uri'"),
        ("uri_objects.jsonl", {"tags": "subjects"}, "dotted path: 'subjects.uri'"),
        ("tag_slots.csv", {"labels": "tag*"}, "named with `tags`"),
        ("empty_last_columns.csv", {}, "no labels in the last 3 columns"),
        ("empty_last_columns.csv", {"labels": -3}, "no labels"),
        ("trn_X_Y.txt", {}, "one half of a pair"),
        ("cells.mat", {}, "holds cell arrays"),
        ("variant_rows.csv", {"id": "Handle", "features": "Price"}, "differ in 'Price'"),
        ("tickets.csv", {"features": "tags"}, "`features` names 'tags'"),
        ("tickets.csv", {"skip_rows": -1}, "`skip_rows` is -1"),
    ],
)
def test_a_refusal_names_the_cause(name, options, message):
    with pytest.raises(DataError, match=message):
        load_dataset(SAMPLES / name, **options)


def test_rows_that_continue_an_item_are_pointed_out():
    assert any(
        "'Handle'" in notice and "`id`" in notice for notice in load_dataset(SAMPLES / "variant_rows.csv").notices
    )


def test_rows_of_one_author_are_not_one_item(load):
    assert len(load("a.csv", "user_id,text,tags\n7,one,a\n7,two,b\n8,three,a\n").Y) == 3


def test_a_slip_in_one_text_does_not_undo_the_items(load, truth):
    data = load("a.csv", (SAMPLES / "row_per_tag.csv").read_text().replace("receipt", "reciept", 1))
    assert data.Y.tolist() == truth.Y.tolist()


def test_an_item_keeps_all_its_texts_and_stays_in_its_part(write):
    train, test = (
        write("a.csv", "k,text,tags\np,one,a\nq,two,?\np,more,b\nq,,\n"),
        write("b.csv", "k,text,tags\np,x,b\n"),
    )
    data = load_dataset(train, test=test, id="k")
    assert (data.texts, data.Y.tolist(), data.train_rows) == (["one\nmore", "two", "x"], [[1, 1], [0, 0], [0, 1]], 2)
    assert data.known.all(axis=1).tolist() == [True, False, True]


def test_three_header_rows_of_a_survey(load):
    rows = 'Q1,Q2\nWhat happened?,Which topics?\n"{""Id"":""1""}","{""Id"":""2""}"\n'
    rows += "".join(f'it broke on day {day},"{tags}"\n' for day, tags in enumerate(["a,b", "a", "b"] * 4))
    for skip in (None, 1):
        with pytest.raises(DataError, match="`skip_rows`"):
            load("a.csv", rows, tags="Q2", skip_rows=skip)
    assert load("a.csv", rows, tags="Q2", skip_rows=2).Y.shape == (12, 2)


def test_pieces_that_only_stand_together(load):
    data = load_dataset(SAMPLES / "comma_in_option.csv")
    assert data.label_names == ["Damage", "Fees, charges or refunds", "Late, lost or misrouted parcels", "Signing in"]
    lower = (SAMPLES / "comma_in_option.csv").read_text().lower()
    with pytest.raises(DataError, match="'fees' and 'charges or refunds', which only ever stand together"):
        load("a.csv", lower)
    assert len(load("a.csv", lower, tag_separator=",").label_names) == 6


def test_slots_hold_whole_names_and_may_be_padded(load):
    data = load("a.csv", "x,t1,t2\n5,fine art,NA\n6,jazz,fine art\n7,NA,NA\n8,,\n", tags="t*")
    assert (data.label_names, data.known.all(axis=1).tolist()) == (["fine art", "jazz"], [True, True, False, True])
    with pytest.raises(DataError, match="Give them as `labels`"):
        load("a.csv", "x,t1,t2\n5,1,0\n6,0,1\n", tags="t*")


def test_a_null_beside_an_empty_list_is_unknown():
    rows = list(map(json.loads, (SAMPLES / "null_and_empty.jsonl").read_text().splitlines()))
    known = load_dataset(SAMPLES / "null_and_empty.jsonl").known
    assert known.tolist() == [[row["labels"] is not None] * 4 for row in rows]


def test_a_name_left_out_beside_zeros_is_unknown():
    rows = list(map(json.loads, (SAMPLES / "partial_flags.jsonl").read_text().splitlines()))
    data = load_dataset(SAMPLES / "partial_flags.jsonl")
    assert data.known.tolist() == [[name in row["cats"] for name in data.label_names] for row in rows]


@pytest.mark.parametrize(
    ("cells", "known"),
    [(["a|b", "0", ""], [2, 2, 0]), (["a|b", "-", ""], [2, 2, 2]), (["a|b", "?|a", "?"], [2, 1, 0])],
)
def test_what_is_unknown_among_separated_tags(load, cells, known):
    data = load("a.csv", "x,tags\n5,{}\n6,{}\n7,{}\n".format(*cells))
    assert data.label_names == ["a", "b"]
    assert ([2] * 3 if data.known is None else data.known.sum(axis=1).tolist()) == known


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    Y = random.integers(2, size=(60, 3))
    tags = [list(np.compress(row, ["late", "leak", "dent"])) for row in Y]
    return pd.DataFrame({"x": random.normal(size=60), "kind": random.integers(8, size=60), "tags": tags})


@pytest.mark.parametrize(
    ("features", "expected"), [(None, []), ("*", ["x", "kind"]), ("kind", ["kind"]), (["k*", "x"], ["x", "kind"])]
)
def test_beside_a_text_features_are_chosen(table, features, expected):
    data = load_dataset(table.assign(text="some words", id=range(60)), features=features)
    assert (data.feature_names, data.id_column) == (expected, "id")
    assert any("Left out 'x', 'kind'" in notice for notice in data.notices) == (features is None)


@pytest.mark.parametrize(
    "make",
    [
        lambda tags: "late" in tags,
        lambda tags: "bad" if "late" in tags else "good",
        lambda tags: tags[0] if tags else "",
        lambda tags: " ".join(tags).upper(),
        lambda tags: sum(len(tag) * ord(tag[1]) + ord(tag[0]) ** 2 for tag in tags),
    ],
)
def test_a_column_that_gives_the_labels_away_is_a_feature_only_by_name(table, make):
    table["copy"] = table.tags.map(make)
    assert load_dataset(table).digest == load_dataset(table, ignore="copy").digest
    named = load_dataset(table, features=["x", "copy"])
    assert named.feature_names[1].startswith("copy")
    assert any(notice.startswith("Warning: the labels can be read from 'copy'") for notice in named.notices)


def test_a_rating_may_use_the_numbers_of_the_tags(table):
    table["tags"] = [[kind, 8 + row % 2] for row, kind in enumerate(table.kind[::-1])]
    assert load_dataset(table).feature_names == ["x", "kind"]


def test_an_empty_category_is_none_of_the_values(load):
    assert dense(load("a.csv", "c,tags\nred,a\nblue,b\ngreen,a\n,b\n").X)[3].tolist() == [0, 0, 0]


def test_a_row_with_neither_identifier_nor_text_continues_the_item_above(write):
    path = write("a.csv", "key,text,tag\np,one,a\n,,b\nq,two,b\n,three,a\n")
    data = load_dataset(path, id="key")
    assert (data.texts, data.Y.tolist()) == (["one", "two", "three"], [[1, 1], [0, 1], [1, 0]])
    assert load_rows(path, data).texts == data.texts
    assert rewrite_labels(path, remove=[(0, "b")], id="key") == path.read_bytes().replace(b",,b", b",,")


@pytest.mark.parametrize("second", ["tags.1", "tags2", "tags_2"])
def test_numbered_columns_beside_the_tags_are_not_passed_over(load, second):
    table = f"text,tags,{second}\none,a,b\ntwo,b,\n"
    with pytest.raises(DataError, match="Choose with `tags`"):
        load("a.csv", table)
    assert load("a.csv", table, tags=f"tags,{second}").Y.tolist() == [[1, 1], [0, 1]]


def test_a_pattern_may_hold_brackets(load):
    assert load("a.csv", "text,Q[1],Q[2]\none,a,b\ntwo,b,\n", tags="Q[*]").Y.tolist() == [[1, 1], [0, 1]]


def test_the_fields_of_an_object_of_tags_can_be_the_labels(load):
    rows = '{"x": 5, "cats": {"a": 1, "b": 0}}\n{"x": 7, "cats": {"a": 0, "b": 1}}'
    assert load("a.jsonl", rows, labels="cats.*").label_names == ["cats.a", "cats.b"]


@pytest.mark.parametrize(("cells", "none"), [(["a|b"], "[]"), (['{"a": 1}', '{"b": 1}'], "{}")])
def test_any_empty_collection_makes_an_empty_cell_unknown(cells, none):
    data = load_dataset(pd.DataFrame({"text": "word", "tags": [*cells, none, None]}))
    assert data.known.all(axis=1).tolist()[-2:] == [True, False]


@pytest.mark.parametrize("cells", [["101,102,103", "101102"], ["1,2,3", "1-Mar"], ["1,2,3", "Jan-03"]])
def test_codes_that_a_spreadsheet_made_one_number_or_a_date_are_refused(cells):
    with pytest.raises(DataError, match=f"spreadsheet seems to have made '{cells[1]}'"):
        load_dataset(pd.DataFrame({"text": "word", "tags": cells}))


def test_options_may_share_their_start():
    options = ["Other", "Yes, often", "Yes, rarely"]
    cells = [*options, "Yes, often, Other", "Other, Yes, rarely"]
    assert load_dataset(pd.DataFrame({"text": "word", "tags": cells})).label_names == options
    keywords = pd.DataFrame({"text": "word", "tags": ["Climate, policy", "Climate, ocean"]})
    assert load_dataset(keywords).label_names == ["Climate", "ocean", "policy"]


def test_a_few_names_that_share_words_are_not_split():
    table = pd.DataFrame({"text": "word", "tags": ["late parcel", "wrong parcel", "late refund", "wrong refund"] * 5})
    with pytest.raises(DataError, match="has spaces"):
        load_dataset(table)
    assert len(load_dataset(table, tag_separator=",").label_names[0].split()) == 2


def test_merged_cells_are_noticed_in_either_quotes(load):
    members = unzipped((SAMPLES / "prefixed_merged.xlsx").read_bytes())
    content = zipped({name: xml.replace(b'"B3:B5"', b"'B3:B5'") for name, xml in members.items()})
    with pytest.raises(DataError, match="merged cells B3:B5"):
        load("a.xlsx", content, labels="tag_*")
