"""`mlrun discover` on a CSV of texts and tags, as a new user meets it."""

import csv
import re
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mlrun import DataError, load_dataset
from mlrun.data import load_rows, make_synthetic
from mlrun.text import DEFAULT_MODEL

DATA = make_synthetic(700, 200, 12)
FAULTS = Path(__file__).with_name("faults")
KNOWN_ROWS = 600
LOST = DATA.label_names.index("plumbing")
PLUMBING = {"pipe", "leak", "drain", "faucet", "valve", "sink", "toilet", "clog"}


def write_questions(name, rows, X=None, columns=("id", "text", "tags"), suffix=""):
    counts = (DATA.X.toarray() if X is None else X).astype(int)
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        for row in rows:
            tags = "|".join(tag + suffix for tag in compress(DATA.label_names, DATA.Y[row]) if tag != "plumbing")
            text = suffix + " ".join(np.repeat(DATA.feature_names, counts[row]))
            writer.writerow({"id": f"Q{row}", "text": text, "tags": tags})


@pytest.fixture
def discover(mlrun):
    write_questions("questions.csv", range(KNOWN_ROWS))

    def run(*arguments, code=0):
        mlrun("discover", *arguments, code=code)
        return " ".join(mlrun.out.split()), mlrun.err

    return run


def f1_of_plumbing(marks, rows):
    truth = DATA.Y[rows, LOST]
    return 2 * (marks @ truth) / (marks.sum() + truth.sum())


def test_one_command_names_the_lost_tag_and_writes_files_that_join_back(discover):
    out, err = discover("questions.csv")
    folder = Path("discovered/questions")
    proposal = pd.read_csv(folder / "proposals.csv").iloc[0]
    assert proposal["name"] in PLUMBING
    assert f"1. {proposal['name']} {proposal['rows']} {proposal.nearest_label} " in out
    assert str(folder) in err

    questions = pd.read_csv("questions.csv")
    joined = questions.merge(pd.read_csv(folder / "proposed-rows.csv"), on="id", validate="1:1")
    assert joined.new_1.sum() == proposal["rows"]
    assert (joined.new_1 == (joined.new_1_score > 0)).all()
    assert f1_of_plumbing(joined.new_1, slice(KNOWN_ROWS)) > 0.7

    missing = pd.read_csv(folder / "missing-labels.csv").merge(questions.fillna(""), on="id")
    assert len(missing) and not any(row.missing_label in row.tags.split("|") for row in missing.itertuples())
    assert f"labels Trust: {pd.read_csv(folder / 'trust.csv').came_back.mean():.0%} (high)" in out


def test_a_wrong_tag_is_listed_and_all_fits_one_screen(discover, mlrun):
    table = pd.read_csv("questions.csv").fillna("")
    row = (table.text.str.count("flight|airline") * (table.tags == "flights")).argmax()
    table.loc[row, "tags"] += "|" + DATA.label_names[0]
    table.to_csv("questions.csv", index=False)
    discover("questions.csv", "--count", "12", "--out", ".")
    wrong = pd.read_csv("wrong-labels.csv")
    assert list(wrong) == ["id", "wrong_label", "score"]
    assert wrong.score.is_monotonic_decreasing
    assert [f"Q{row}", DATA.label_names[0]] in wrong.iloc[:, :2].to_numpy().tolist()
    assert mlrun.out.count("\n") <= 21
    assert max(map(len, mlrun.out.splitlines())) <= 80


@pytest.mark.parametrize("own", [False, True])
def test_vectors_find_the_rows_that_words_cannot(discover, embedding_model, own):
    """Each new row says plumbing in a word that no known row has."""
    topics = np.corrcoef(DATA.X.toarray().T, DATA.Y.T)[: len(DATA.feature_names), -len(DATA.label_names) :]
    meanings = dict(zip(DATA.feature_names, np.nan_to_num(topics), strict=True))
    folder = embedding_model(meanings | {"spigot": meanings["pipe"], "bagel": meanings["flour"]})
    Path("new.csv").write_text("id,text\na,spigot spigot\nb,bagel bagel\n")
    options = ["--embed", str(folder)]
    if own:
        known = load_dataset("questions.csv", embed=folder)
        np.save("known.npy", known.vectors)
        np.save("new.npy", load_rows("new.csv", known).vectors)
        options = ["--embed", "known.npy", "--apply-vectors", "new.npy"]
    discover("questions.csv", *options, "--apply", "new.csv", "--out", ".")
    assert pd.read_csv("proposals.csv").name[0] in PLUMBING
    assert pd.read_csv("applied.csv").new_1.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        ("questions.csv --embed", DEFAULT_MODEL),
        ("--embed questions.csv --count 2", DEFAULT_MODEL),
        ("questions.csv --embed --count 2", DEFAULT_MODEL),
        ("--embed a/b questions.csv", "a/b"),
        ("questions.csv --embed=a/b", "a/b"),
    ],
)
def test_embed_may_stand_alone(discover, monkeypatch, arguments, model):
    def refuse(model, offline):
        raise DataError(f"asked for {model}.")

    monkeypatch.setattr("mlrun.text.embedding.load_encoder", refuse)
    assert f"asked for {model}." in discover(*arguments.split(), code=2)[1]


@pytest.mark.parametrize(
    ("language", "words"),
    [("hindi", "कॉफी पीसना झाग"), ("chinese", "咖啡 研磨 浓缩"), ("german", "kaffee mühle espresso")],
)
def test_coffee_is_found_once_in_any_language(discover, language, words):
    discover(str(Path(__file__).with_name("languages") / f"{language}.csv"), "--out", ".")
    (proposal,) = pd.read_csv("proposals.csv").itertuples()
    features = proposal.top_features.split("; ")
    assert proposal.name in features[:3]
    assert set(features[:3]) == set(words.split())
    assert not {"der", "für", "nicht", "है", "的"} & set(features)


def test_apply_gives_unseen_rows_old_and_new_labels(discover):
    write_questions("new.csv", range(KNOWN_ROWS, 700), columns=("text", "id"))
    discover("questions.csv", "--apply", "new.csv", "--out", "here")
    applied = pd.read_csv("here/applied.csv").fillna("")
    assert applied.id.tolist() == [f"Q{row}" for row in range(KNOWN_ROWS, 700)]
    assert f1_of_plumbing(applied.new_1, slice(KNOWN_ROWS, None)) > 0.7
    assert (applied.labels.str.contains("baking") == DATA.Y[KNOWN_ROWS:, 0]).mean() > 0.9
    assert "earlier search" in discover("questions.csv", "--out", "here")[1]


def test_duplicate_rows_are_one_example(discover):
    write_questions("twice.csv", [*range(200), *range(200)], columns=("text", "tags"))
    discover("twice.csv", "--count", "1", "--out", ".")
    examples = pd.read_csv("proposals.csv").example_rows[0].split("; ")
    assert len({int(row) % 200 for row in examples}) == 5


def test_rows_without_an_id_join_by_spreadsheet_row_number(discover):
    write_questions("plain.csv", range(200), columns=("text", "tags"))
    discover("plain.csv")
    assert pd.read_csv("discovered/plain/proposed-rows.csv").row.tolist() == list(range(2, 202))


@pytest.mark.parametrize(("method", "count", "proposed"), [("discover", "4", 4), ("mcul", "2", 2), ("MCUL", "auto", 1)])
def test_method_and_count(discover, method, count, proposed):
    discover("questions.csv", "--method", method, "--count", count, "--out", ".")
    assert len(pd.read_csv("proposals.csv")) == proposed


def test_shuffled_features_give_nothing_trustworthy(discover):
    write_questions("noise.csv", range(KNOWN_ROWS), np.random.default_rng(0).permuted(DATA.X.toarray(), axis=0))
    out, _ = discover("noise.csv")
    assert "Found nothing trustworthy." in out
    assert "Trust: 0% (none)" in out
    assert pd.read_csv("discovered/noise/proposals.csv").empty
    assert "may well be noise" in discover("noise.csv", "--count", "2")[0]


def test_generated_data_is_marked_and_shown_by_its_features(discover):
    out, _ = discover("synthetic")
    assert "(synthetic: generated, not real data)" in out
    assert "No new label stands out." in out
    assert re.search(r"row \d+ lacks \w+: \w+, \w+", out)


def test_text_from_the_file_is_never_markup_or_a_terminal_command(discover):
    write_questions("odd.csv", range(300), suffix="[/b]\x1b[2J ")
    out, _ = discover("odd.csv", "--tag-separator", "|")
    assert "[/b]" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--count", "0"], "whole number from 1, or auto"),
        (["--count", "many"], "whole number from 1, or auto"),
        (["--count", "601"], "number of rows, 600"),
        (["--apply", "nowhere.csv"], "nowhere.csv"),
        (["--out", "questions.csv"], "Not a directory"),
        (["--out", "questions.csv/inside"], "Not a directory"),
        (["--apply", "applied.csv", "--out", "."], "would overwrite the input applied.csv"),
        (["--apply", "questions.csv", "--out", "."], "mlrun did not write it"),
        (["--find", " ? "], "name of a tag, in words"),
        (["--find", "leak", "--count", "3"], "does not go with --count"),
        (["--apply-vectors", "new.npy"], "goes with --apply and --embed"),
    ],
)
def test_bad_input_gets_one_message_and_nothing_is_written(discover, arguments, message):
    write_questions("applied.csv", range(30))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    out, err = discover("questions.csv", *arguments, code=2)
    assert message in err
    assert not out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_names_never_become_spreadsheet_formulas_and_identifiers_still_join(discover):
    write_questions("odd.csv", range(200))
    table = pd.read_csv("odd.csv").dropna()
    table.assign(id="@" + table.id, tags="=" + table.tags.str.replace("|", "|=")).to_csv("odd.csv", index=False)
    discover("odd.csv", "--tag-separator", "|", "--count", "1", "--out", ".")
    rows = pd.read_csv("proposed-rows.csv")
    assert rows.labels.str.startswith("'=").all()
    assert rows.id.tolist() == ("@" + table.id).tolist()
    assert rows.new_1_score.dtype == float


def test_find_gives_the_names_in_order_and_they_reach_the_revised_file(discover, mlrun):
    out, err = discover("questions.csv", "--find", "zzzq", "--find", "Leak", "--find", "leak", "--out", ".")
    assert pd.read_csv("proposals.csv").name.tolist() == ["zzzq", "Leak"]
    assert "2 labels found by name" in out
    assert "No row looks like 'zzzq'" in err
    review = pd.read_csv("review.csv", dtype=str, keep_default_na=False)
    review.loc[review.kind == "new tag", "decision"] = "accept"
    review.to_csv("review.csv", index=False)
    mlrun("revise", "questions.csv", "review.csv", "--out", "revised.csv")
    assert f1_of_plumbing(pd.read_csv("revised.csv").tags.fillna("").str.contains("Leak"), slice(KNOWN_ROWS)) > 0.6


def test_the_screen_says_how_untagged_rows_were_taken_and_how_many_lines_to_believe(discover):
    out, err = discover("questions.csv", "--untagged", "unknown", "--count", "1", "--out", ".")
    assert "untagged rows: taken as not yet tagged." in err
    scores = pd.read_csv("review.csv").groupby("kind").score.sum()
    assert f"expect about {scores['wrong']:.0f} to be really wrong" in out
    assert f" {scores['new']:.0f} " in out


def test_a_search_that_is_killed_while_writing_leaves_no_file_of_the_one_before(discover, monkeypatch):
    discover("questions.csv", "--count", "2", "--out", "here")

    def write_one(path, content):
        if path.name != "proposed-rows.csv":
            raise KeyboardInterrupt
        path.write_bytes(content)

    monkeypatch.setattr("mlrun.discovery.results.write_atomically", write_one)
    discover("questions.csv", "--count", "1", "--out", "here", code=130)
    assert [path.name for path in Path("here").iterdir()] == ["proposed-rows.csv"]
    assert "new_2" not in pd.read_csv("here/proposed-rows.csv")
    monkeypatch.setattr("mlrun.discovery.results.write_atomically", Path.write_bytes)
    discover("questions.csv", "--count", "1", "--out", "here")


def test_a_folder_that_cannot_be_written_to_is_noticed_before_the_data_is_read(discover):
    # Unlike permissions, a file in the way stops the superuser too.
    assert "cannot write to" in discover("absent.csv", "--out", "questions.csv/here", code=2)[1]
    Path("link").symlink_to("elsewhere")
    discover("questions.csv", "--out", "link/here")
    assert Path("elsewhere/here/review.csv").exists()


def test_right_uses_of_a_common_tag_are_not_suspected(discover):
    out, _ = discover(str(FAULTS / "common_tag.csv"), "--out", ".")
    assert "No existing label looks wrong on any row." in out


def test_a_subject_that_other_stop_lists_hold_decides_a_tag(mlrun):
    Path("new.csv").write_text("text\nabout the bill\nabout the fire\n")
    mlrun("train", FAULTS / "stop_words.csv", "--out", "tags.model")
    assert re.search("about-money.*about-safety", mlrun("predict", "tags.model", "new.csv", "--top-k", "1"))
