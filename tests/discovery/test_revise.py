"""From `mlrun discover` through a spreadsheet to `mlrun revise`."""

import shlex
from dataclasses import replace
from itertools import compress
from pathlib import Path

import pandas as pd
import pytest

from mlrun import DataError, load_dataset
from mlrun.arrays import dense
from mlrun.data import make_synthetic
from mlrun.discovery import Search, explore, revise, write_review
from mlrun.discovery.revise import Decisions
from mlrun.discovery.suspects import Suspect

ODD_IDS = ["007", "7", "1e5", "12345678901234567890", "=1+1", "3-4"]
ODD_TAGS = ["1-2", "café", "咖啡"]
# Keys as release 8a81612 wrote them: with a column of labels and an empty category, and with an item of two rows.
EARLIER = [
    (
        "c,main,tags\nred,a,a\n,b,b\nblue,a,a|b\ngreen,b,b\n",
        "missing_066f6a_me_6cc64c2db5a636",
        ",b,b\nblue",
        ",b,b|a\nblue",
    ),
    (
        "id,text,tags\n1,one,a\n1,one,c\n2,two,b\n3,three,a|b\n",
        "missing_f65cb0_mi_0c4a88609ff745",
        "1,one,a\n",
        "1,one,a|b\n",
    ),
]


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A table and its findings, among them some for the odd identifiers and tags."""
    data = make_synthetic(300, 120, 8)
    names, counts = ["", *ODD_TAGS, *data.label_names[4:]], dense(data.X).astype(int)
    table = pd.DataFrame(
        {
            "id": [*ODD_IDS, *(f"Q{row}" for row in range(len(ODD_IDS), 300))],
            "text": ["=x; " + " ".join(pd.Series(data.feature_names).repeat(row)) for row in counts],
            "tags": ["|".join(filter(None, compress(names, row))) for row in data.Y],
        }
    )
    table.loc[: len(ODD_IDS) - 1, "tags"] = names[-1]
    table.to_csv(path := tmp_path_factory.mktemp("searched") / "data.csv", index=False)
    findings = explore(loaded := load_dataset(path), Search(count=2))
    missing = [Suspect(row, loaded.label_names.index(ODD_TAGS[row % 3]), 0.9) for row in range(len(ODD_IDS))]
    wrong = [Suspect(row, loaded.label_names.index(names[-1]), 0.8) for row in (0, 1)]
    return table, replace(findings, missing=missing, wrong=wrong)


@pytest.fixture
def findings(searched):
    return searched[1]


@pytest.fixture
def review(searched, mlrun):
    searched[0].to_csv("data.csv", index=False)
    return read(write_review(searched[1], Path()))


@pytest.fixture
def changes(mlrun):
    """Revises, and gives the (id, tag) pairs that were added and removed."""

    def pairs(table):
        return {(row.id, tag) for row in table.itertuples() for tag in row.tags.split("|") if tag}

    def run(review, data="data.csv"):
        if isinstance(review, pd.DataFrame):
            review.to_csv("review.csv", index=False)
            review = "review.csv"
        run.said = mlrun("revise", data, review, "--out", "out.csv", "--overwrite")
        old, new = read(data), read("out.csv")
        assert old.drop(columns="tags").equals(new.drop(columns="tags"))
        return pairs(new) - pairs(old), pairs(old) - pairs(new)

    return run


@pytest.fixture
def refusal(mlrun):
    def run(review, data="data.csv", out="out.csv", *options):
        review.to_csv("review.csv", index=False)
        before = {path: path.read_bytes() for path in Path().glob("*.*")}
        said = mlrun("revise", data, "review.csv", "--out", out, *options, code=2)
        assert {path: path.read_bytes() for path in Path().glob("*.*")} == before
        return said

    return run


def rows_of(findings, name=None):
    """The first proposal's (id, tag) pairs, best first."""
    proposal = findings.proposals[0]
    return [(findings.data.row_ids[row], name or proposal.name) for row in proposal.rows]


def decide_some(review, findings):
    """Returns what should be added and removed."""
    review.loc[review.kind.isin(["missing", "wrong"]), "decision"] = "accept"
    review.loc[0, "decision"] = "crème"
    review.loc[review.index[review.kind == "new"][1], "decision"] = "reject"
    best, _, *others = rows_of(findings, "crème")
    last = findings.data.label_names[findings.wrong[0].label]
    return {best, *others, *zip(ODD_IDS, ODD_TAGS * 2, strict=True)}, {("007", last), ("7", last)}


def test_the_review_shows_each_suggestion_with_its_row_as_text(review, searched):
    assert list(review) == ["decision", "kind", "tag", "score", "evidence", "id", "present_tags", "text", "key"]
    assert list(dict.fromkeys(review.kind)) == ["new tag", "missing", "wrong", "new"]
    missing = review[review.kind == "missing"]
    assert missing.id.tolist() == ["'007", "7", "'1e5", "'12345678901234567890", "'=1+1", "'3-4"]
    assert missing.tag.tolist() == ["'1-2", "café", "咖啡"] * 2
    assert missing.text.tolist() == ("'" + searched[0].text[:6]).tolist()
    assert missing.present_tags.tolist() == searched[0].tags[:6].tolist()


@pytest.mark.parametrize("lines", [slice(None), slice(0)])
@pytest.mark.parametrize("decision", ["", "reject"])
def test_with_nothing_accepted_the_file_is_the_same(review, changes, decision, lines):
    changes(review.assign(decision=decision)[lines])
    assert Path("out.csv").read_bytes() == Path("data.csv").read_bytes()
    assert ("Save your decisions" in changes.said) == (not decision or lines == slice(0))


SAVINGS = {
    "as it is": lambda review: review,
    "sorted": lambda review: review.sample(frac=1, random_state=0),
    "only decided lines": lambda review: review[review.decision != ""],
    "other columns": lambda review: review[["key", "decision"]].assign(note="hm").rename(columns=str.title),
    "values converted": lambda review: review.replace({"'007": "7", "'1e5": "1.00E+05", "'1-2": "02-Jan"}),
    "semicolons": lambda review: review.to_csv("r.csv", sep=";", index=False, encoding="cp1252", errors="replace"),
    "unicode text": lambda review: review.to_csv("r.csv", sep="\t", index=False, encoding="utf-16"),
    "xlsx": lambda review: review.to_excel("r.xlsx", index=False),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_review_applies_however_it_was_saved(review, findings, changes, saving):
    expected = decide_some(review, findings)
    saved = SAVINGS[saving](review)
    assert changes(next(Path().glob("r.*")) if saved is None else saved) == expected
    assert "New tags: 'crème'" in changes.said


def test_a_row_decides_before_its_tag_and_a_name_replaces(review, findings, changes):
    first, second = review.index[review.kind == "new"][:2]
    wrong, missing = review.index[review.kind == "wrong"][0], review.index[review.kind == "missing"][1]
    review.loc[[0, first, second, wrong, missing], "decision"] = "reject", "accept", "other", "CAFÉ", "other"
    added, removed = changes(review)
    assert added == {rows_of(findings)[0], rows_of(findings, "other")[1], ("007", "café"), ("7", "other")}
    assert removed == {("007", review.tag[wrong])}


def test_rows_whose_lines_were_picked_out_and_deleted_do_not_get_the_tag(review, findings, changes):
    review.loc[0, "decision"] = "accept"
    assert changes(review.drop(review.index[review.kind == "new"][:2]))[0] == set(rows_of(findings)[2:])
    assert "not added to 2 rows" in changes.said


def test_rows_are_found_after_the_data_was_sorted_and_grew(review, findings, changes, searched):
    expected = decide_some(review, findings)
    pd.concat([searched[0][::-1], searched[0][:1].assign(id="new")]).to_csv("later.csv", index=False)
    assert changes(review, "later.csv") == expected
    assert "has changed since the search" in changes.said


@pytest.mark.parametrize("column", ["id", "text", "tags"])
def test_a_changed_row_and_other_data_are_refused(review, findings, refusal, searched, column):
    decide_some(review, findings)
    table = searched[0].copy()
    table.loc[2, column] += "x"
    table.to_csv("later.csv", index=False)
    assert 'row 6 is about id "\'1e5", which is gone from later or has changed' in refusal(review, "later.csv")
    table.assign(**{column: table[column] + "y"}).to_csv("other.csv", index=False)
    assert "review is of other data" in refusal(review.assign(decision=""), "other.csv")


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("decision", "acept", "review.csv row 5: the decision 'acept' is unclear"),
        ("tag", "coffee", "is about the tag 'café', but shows 'coffee'"),
        ("id", "Q9", "shows id 'Q9', but its key is that of '7'"),
        ("key", "", "cannot take lines of your own"),
    ],
)
def test_an_unclear_line_is_named(review, findings, refusal, column, value, message):
    decide_some(review, findings)
    review.loc[3, column] = value
    assert message in refusal(review)


def test_two_decisions_for_one_line_and_a_file_that_is_no_review(review, refusal, searched):
    assert "another decision" in refusal(review.loc[[3, 3]].assign(decision=["accept", "reject"]))
    assert "is not a review" in refusal(searched[0])


def test_no_file_is_overwritten_that_should_not_be(review, refusal):
    Path("soft.csv").symlink_to("data.csv")
    Path("hard.csv").hardlink_to("data.csv")
    Path("mine.csv").write_text("mine")
    Path("folder").mkdir()
    for out in ("data.csv", "folder/../data.csv", "review.csv", "soft.csv", "hard.csv"):
        assert "would overwrite the input" in refusal(review, "data.csv", out, "--overwrite")
    assert "would overwrite the input" in refusal(review, "data.csv", "absent/../data.csv", "--overwrite")
    assert "--overwrite" in refusal(review, out="mine.csv")
    assert "is a folder" in refusal(review, out="folder")
    assert "should end in .csv" in refusal(review, out="out.xlsx")
    assert "can be revised" in refusal(review, "synthetic")


@pytest.mark.parametrize("work", [(b'\r\n""', b'\r\n"accept"'), (b'"key"', b'"key","note"'), (b'","', b'";"')])
def test_a_later_search_keeps_a_review_that_was_worked_on(review, findings, work):
    path = Path("review.csv")
    assert write_review(findings, Path()) == path
    path.write_bytes(edited := path.read_bytes().replace(*work, 1))
    assert write_review(findings, Path()) == write_review(findings, Path()) == Path("review-2.csv")
    assert path.read_bytes() == edited


def test_the_printed_command_runs_on_a_table_of_numbers_without_identifiers(mlrun):
    data = make_synthetic(200, 60, 6)
    table = pd.DataFrame(dense(data.X), columns=data.feature_names).assign(spare=range(200))
    table["my topics"] = ["/".join(compress(data.label_names[1:], row[1:])) for row in data.Y]
    pd.concat([table, table]).to_csv("my data.csv", index=False)
    options = "--tags", "my topics", "--tag-separator", "/", "--ignore", "spare"
    command = mlrun("discover", "my data.csv", "--count", "1", *options).partition("then: mlrun ")[2]
    review = read(path := "discovered/my data/review.csv")
    twin = review[review.kind == "new"].row.astype(int).idxmax()
    review.loc[twin, "decision"] = "zebra"
    review.to_csv(path, index=False)
    mlrun(*shlex.split(command))
    has_it = read("my data-revised.csv")["my topics"].str.endswith("zebra")
    assert has_it.index[has_it].tolist() == [int(review.row[twin]) - 2]
    done = revise("my data.csv", path, "again.csv", tags="my topics", tag_separator="/", ignore="spare")
    assert done.new_tags == {"zebra": 1}


def decision(cell):
    return Decisions(["sous-vide", "accent", "r", "no", "2024"]).read(cell, "row 2")


@pytest.mark.parametrize(
    ("cell", "meaning"),
    [
        *[(cell, True) for cell in ("accept", " Accept ", "ACCEPTED", "accept.", "yes", "TRUE", "1")],
        *[(cell, False) for cell in ("reject", "Rejected", "n", "0")],
        *[(cell, cell) for cell in ("accent", "r", "2024", "recipes", "cast iron", "c++", "3d-printing", "咖啡")],
        ("Sous-Vide", "sous-vide"),
        ("tag: project", "project"),
        (" ", None),
    ],
)
def test_decisions(cell, meaning):
    assert (decision(cell), type(decision(cell))) == (meaning, type(meaning))


def slips(word):
    for at in range(len(word)):
        yield word[:at] + word[at + 1 :]
        yield word[:at] + "x" + word[at + 1 :]
        yield word[:at] + word[at] + word[at:]
        yield word[:at] + word[at + 1 : at + 2] + word[at] + word[at + 2 :]


def test_no_slip_and_no_remark_becomes_a_tag():
    remarks = "x|a|?|???|✓|-|maybe|keep|remove|ja|accept all|not sure|accept?|sous vide|no|a, b|45000|=A1|#NAME?|N/A"
    for cell in {*slips("accept"), *slips("reject"), *remarks.split("|")} - {"accept", "reject"}:
        with pytest.raises(DataError, match=r"row 2: the decision .* is unclear"):
            decision(cell)


def test_a_decision_keeps_its_capitals(review, findings, changes):
    review.loc[0, "decision"] = name = findings.proposals[0].name.upper()
    assert changes(review)[0] == set(rows_of(findings, name))


def test_a_proposal_may_take_a_name_close_to_its_own(review, findings, changes):
    review.loc[0, "decision"] = name = findings.proposals[0].name + "s"
    assert changes(review)[0] == set(rows_of(findings, name))


def test_the_table_is_parsed_once_and_read_back_once(review, findings, monkeypatch):
    from mlrun.data.table import reader

    decide_some(review, findings)
    review.to_csv("review.csv", index=False)
    parsed, parse = [], reader.read_delimited
    monkeypatch.setattr(
        reader, "read_delimited", lambda source, *rest: parsed.append(source.name) or parse(source, *rest)
    )
    revise("data.csv", "review.csv", "out.csv")
    assert parsed.count("data.csv") == 2


@pytest.mark.parametrize(("table", "key", "before", "after"), EARLIER)
def test_an_earlier_review_applies_to_a_table_that_is_now_read_otherwise(tmp_path, table, key, before, after):
    (tmp_path / "a.csv").write_text(table)
    (tmp_path / "review.csv").write_text(f"decision,key\naccept,{key}\n")
    revise(tmp_path / "a.csv", tmp_path / "review.csv", tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text() == table.replace(before, after)
