"""`mlrun train`, `evaluate` and `predict`, and the same from Python."""

import io
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from mlrun import DataError, load_dataset
from mlrun.data import make_synthetic
from mlrun.discovery import Model, train
from tests.discovery.saved_models.fixture import questions

TABLE = questions(400)
OLD, NEW = TABLE[:300], TABLE[300:]
FAULTS = Path(__file__).with_name("saved_models")
SAMPLES = Path(__file__).parents[1] / "data/samples"


@pytest.fixture(scope="module")
def model():
    return train(load_dataset(OLD, features="*"), untagged="negative")


@pytest.fixture
def saved(model, mlrun):
    model.save("m.model")
    OLD.to_csv("old.csv", index=False)
    NEW.drop(columns="tags").to_csv("new.csv", index=False)


def test_text_numbers_and_categories_all_count(model):
    predicted = model.predict(NEW)
    for tag in model.tags:
        right = [(tag in tags) == (tag in cell.split("|")) for tags, cell in zip(predicted, NEW.tags, strict=True)]
        assert np.mean(right) > 0.85, tag


def test_a_new_process_predicts_what_the_fitted_model_did(model, saved):
    code = "import numpy, mlrun.discovery as d; numpy.save('scores', d.Model.load('m.model').scores('new.csv'))"
    subprocess.run([sys.executable, "-c", code], check=True)
    np.testing.assert_array_equal(np.load("scores.npy"), model.scores(NEW))


def test_the_commands_give_the_model_and_the_tags_that_python_does(model, saved, mlrun):
    assert "Learned 5 tags from 300 rows" in mlrun("train", "old.csv", "--features", "*", "--out", "again.model")
    mlrun("predict", "again.model", "new.csv", "--top-k", "2")
    best = pd.read_csv(io.StringIO(mlrun.out))
    assert best.id.tolist() == NEW.id.tolist()
    expected = np.sort(model.scores(NEW))[:, :-3:-1]
    np.testing.assert_allclose(best.scores.str.split("; ", expand=True).astype(float), expected, atol=1e-4)
    for _ in range(2):
        mlrun("predict", "m.model", "new.csv", "--out", "tags.csv")
    assert pd.read_csv("tags.csv").fillna("").predicted_tags.tolist() == list(map("; ".join, model.predict(NEW)))


def test_a_row_is_read_as_in_training_whatever_its_company(model, saved):
    NEW[5:6][["shop", "price", "text"]].rename(columns=str.upper).to_csv("one.csv", sep=";", index=False)
    np.testing.assert_allclose(Model.load("m.model").scores("one.csv"), model.scores(NEW)[5:6], atol=1e-6)
    assert np.isfinite(model.scores(NEW[:2].assign(text="", price=None, shop="east"))).all()


@pytest.mark.parametrize("columns", [["text"], ["price"], ["price", "shop"]])
def test_one_kind_of_column_will_do(columns, tmp_path):
    fitted = train(load_dataset(OLD[[*columns, "tags"]], features=[name for name in columns if name != "text"] or None))
    fitted.save(tmp_path / "m")
    scores = Model.load(tmp_path / "m").scores(NEW.text.tolist() if columns == ["text"] else NEW)
    np.testing.assert_array_equal(scores, fitted.scores(NEW))
    if "price" in columns:
        assert np.corrcoef(scores[:, fitted.tags.index("dear")], NEW.price > 140)[0, 1] > 0.8


def test_embeddings_come_from_the_same_model_or_from_the_user(mlrun, embedding_model):
    meanings = {"pipe": [1, 0, 0], "spigot": [1, 0, 0], "flour": [0, 1, 0], "bagel": [0, 1, 0], "any": [0, 0, 1]}
    folder, other = embedding_model(meanings | {"sentence": [1, 1, 1]}), embedding_model({"sentence": [1, 0, 0]}, "b")
    Path("old.csv").write_text("text,tags\n" + "any pipe,water\nany flour,bread\n" * 30)
    Path("new.csv").write_text("text\nany spigot\nany bagel\n")

    def tags(*options):
        mlrun("predict", "m", "new.csv", "--top-k", "1", *options)
        return pd.read_csv(io.StringIO(mlrun.out)).predicted_tags.tolist()

    mlrun("train", "old.csv", "--text", "text", "--out", "m", "--embed", folder)
    assert tags() == ["water", "bread"]
    np.save("old.npy", load_dataset("old.csv", text="text", embed=folder).vectors)
    np.save("new.npy", Model.load("m").read("new.csv").vectors)
    assert tags("--embed", folder.rename("moved")) == ["water", "bread"]
    assert "does not give the embeddings" in mlrun("predict", "m", "new.csv", "--embed", other, code=2)
    mlrun("train", "old.csv", "--text", "text", "--out", "m", "--embed", "old.npy")
    assert "your own vectors" in mlrun("predict", "m", "new.csv", code=2)
    assert tags("--embed", "new.npy") == ["water", "bread"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train old.csv --out old.csv", "mlrun did not write it"),
        ("train old.csv --out absent/../new.csv", "mlrun did not write it"),
        ("train old.csv --out .", "is a folder"),
        ("train absent.csv --out old.csv/m", "cannot write to"),
        ("evaluate m.model old.csv --out new.csv", "mlrun did not write it"),
        ("evaluate m.model old.csv --tags shop", "has one of the model's tags"),
        ("predict m.model new.csv --precision 80", "such as 0.8"),
        ("predict m.model new.csv --threshold nan", "from 0 to 1"),
        ("predict m.model new.csv --threshold 0.5 --top-k 2", "only one of"),
        ("predict m.model new.csv --out new.csv", "would overwrite the input"),
        ("predict m.model new.csv --out m.model", "would overwrite the input"),
        ("predict m.model new.csv --out old.csv", "mlrun did not write it"),
        ("predict m.model new.csv --out tags.xlsx", "should end in .csv"),
        ("predict m.model new.csv --embed a/b", "trained without embeddings"),
        ("predict m.model short.csv", "lacks 2 columns of the model: 'price', 'shop'"),
        ("predict new.csv m.model", "is not a model"),
        ("predict absent.model new.csv", "There is no file"),
    ],
)
def test_bad_input_gets_one_message_and_nothing_is_written(saved, mlrun, command, message):
    NEW[["id", "text"]].to_csv("short.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in mlrun(*command.split(), code=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_backlog_gives_the_model_that_its_tagged_rows_alone_give(mlrun):
    assert "240 untagged rows: taken as not yet tagged" in mlrun("train", FAULTS / "backlog.csv", "--out", "m")
    alone = train(load_dataset(pd.read_csv(FAULTS / "backlog.csv").dropna()))
    assert Model.load("m").predict(FAULTS / "new.csv") == alone.predict(FAULTS / "new.csv")
    assert alone.evaluate(FAULTS / "new.csv").f1 > 0.6
    assert "from 400 rows" in mlrun("train", FAULTS / "backlog.csv", "--out", "m", "--untagged", "negative")


def test_copies_of_rows_with_random_tags_do_not_flatter_the_figures():
    model = train(load_dataset(FAULTS / "every_row_twice.csv"))
    assert model.best_is_right < 0.45
    assert model.quality.precision < 0.45
    with pytest.raises(DataError, match="No cut reached a precision"):
        model.predict(["a text"], precision=0.9)


def test_a_row_without_a_known_word_gets_no_tag_unless_it_names_one(mlrun):
    mlrun("train", FAULTS / "new.csv", "--out", "m")
    assert "no word or value in 3 rows" in mlrun("predict", "m", FAULTS / "no_known_word.csv")
    assert pd.read_csv(io.StringIO(mlrun.out)).predicted_tags.isna().all()
    assert Model.load("m").blank(["sizing", "", "zzkq"]).tolist() == [False, True, True]


def test_a_model_holds_nothing_that_only_one_row_has(tmp_path):
    text = f"zebrafish quagga {OLD.text[0]} {OLD.text[1]}"
    private = pd.DataFrame({"text": [text, text, "okapi"], "tags": ["lone", "lone", "?"]})
    table = pd.concat([OLD[["text", "tags"]], private, private[2:].assign(text="okapi again")], ignore_index=True)
    model = train(load_dataset(table))
    model.save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as members:
        assert not any(word in members.read("model.json") for word in (b"zebrafish", b"quagga", b"okapi"))
    assert not any("neighbours" in name for name in model.stack.to_arrays())
    assert not model.stack.evidence_.words.keywords.together[:, model.tags.index("lone")].any()
    assert "'lone'" in model.quality.notices[-1]


def test_texts_that_share_no_word_are_refused():
    texts = [f"{letter * 5}x {letter * 6}y" for letter in "abcdefghijkl"]
    with pytest.raises(DataError, match="No word is in two"):
        train(load_dataset(pd.DataFrame({"text": texts, "tags": ["a", "b"] * 6}), text="text", tags="tags"))


def test_evaluate_counts_what_predict_gives(model, saved, mlrun):
    table = NEW.assign(tags=[*NEW.tags[:-2], "novel", "?"])
    table.to_csv("tagged.csv", index=False)
    printed = mlrun("evaluate", "m.model", "tagged.csv", "--threshold", "0.3", "--untagged=negative", "--out", "q.csv")
    figures = pd.read_csv("q.csv", index_col="tag").fillna(0)
    truth = [[tag in cell.split("|") for tag in figures.index] for cell in table.tags[:-1]]
    predicted = [[tag in tags for tag in figures.index] for tags in model.predict(table[:-1], threshold=0.3)]
    expected = precision_recall_fscore_support(truth, predicted, zero_division=0)
    np.testing.assert_allclose(figures[["precision", "recall", "f1", "rows"]].T, expected, atol=1e-3)
    precision, recall, f1, _ = precision_recall_fscore_support(truth, predicted, average="micro")
    assert f"On 99 rows: precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}." in printed
    assert "lacks 1 tag" in printed


def test_evaluate_finds_the_tags_as_training_did(mlrun):
    table = OLD[["text", "tags"]].assign(other="a|b")
    table.to_csv("old.tsv", sep="\t", index=False, header=False)
    mlrun("train", "old.tsv", "--no-header", "--tags", "column2", "--out", "m")
    assert pd.read_csv("m.quality.csv").rows.sum() == load_dataset(OLD).Y.sum()
    assert "precision 0." in mlrun("evaluate", "m", "old.tsv")


@pytest.mark.parametrize("has_the_habit", [True, False])
@pytest.mark.parametrize("habit", ["--skip-rows=1", "--encoding=cp1251", "--tag-separator=;"])
def test_evaluate_reads_a_file_with_or_without_the_habits_of_the_training_file(mlrun, habit, has_the_habit):
    def write(name, table, habit):
        table = table[["text", "tags"]].assign(tags=table.tags.str.replace("baking", "хлеб")).query("tags != ''")
        if "skip" in habit:
            table = pd.concat([pd.DataFrame({"text": ["What happened?"], "tags": ["Which topics?"]}), table])
        table.tags = table.tags.str.replace("|", ";" if "separator" in habit else "|")
        table.to_csv(name, index=False, encoding="cp1251" if "encoding" in habit else "utf-8")

    write("old.csv", OLD, habit)
    write("new.csv", NEW, habit if has_the_habit else "")
    mlrun("train", "old.csv", habit, "--out", "m")
    told = mlrun("evaluate", "m", "new.csv", *([habit] if has_the_habit else []))
    assert mlrun("evaluate", "m", "new.csv").startswith(told)
    assert "lacks" not in mlrun.err
    assert f"On {(NEW.tags != '').sum()} rows" in mlrun.out


def test_evaluate_knows_a_tag_in_other_capitals(model):
    assert model.evaluate(NEW.assign(tags=NEW.tags.str.upper())).f1 == model.evaluate(NEW).f1


@pytest.mark.parametrize(
    ("old", "options", "new", "tags"),
    [
        ("tickets.ft.txt", [], "plain_lines.txt", ["shipping", "billing", "login"]),
        ("no_header.tsv", ["--no-header", "--tags", "column2"], "one_new_line.tsv", ["shipping"]),
        ("nested_train.jsonl", [], "nested_new.jsonl", ["billing damage", "billing shipping", "damage"]),
    ],
)
def test_a_small_vocabulary_gives_short_new_rows_their_own_tags(mlrun, old, options, new, tags):
    mlrun("train", SAMPLES / old, *options, "--out", "m")
    assert [" ".join(sorted(each)) for each in Model.load("m").predict(SAMPLES / new)] == tags


def test_the_held_out_figures_and_a_wanted_precision_hold_on_new_rows():
    data = make_synthetic(2400, 200, 12)
    old, new = (replace(data, X=data.X[rows], Y=data.Y[rows]) for rows in (slice(1200), slice(1200, None)))
    model = train(old, untagged="negative")
    assert model.evaluate(new, untagged="negative").f1 == pytest.approx(model.quality.f1, abs=0.04)
    for precision in (0.5, 0.8, 0.9):
        assert model.evaluate(new, None, precision, untagged="negative").precision == pytest.approx(precision, abs=0.05)


@pytest.mark.parametrize("tags", [list("abcdefghijkl"), ["a"] * 12, ["a"] * 11 + ["b"]])
@pytest.mark.parametrize("columns", [["text"], ["price"]])
def test_tags_that_nothing_can_be_learned_about_do_no_harm(tags, columns):
    model = train(load_dataset(OLD[columns][:12].assign(tags=tags), tags="tags"))
    assert np.isfinite(model.scores(NEW)).all()
    assert 0 <= model.quality.f1 <= 1


def test_huge_values_are_learned_from_and_scored():
    table = OLD[["price", "tags"]].assign(price=OLD.price * 1e17)
    model = train(load_dataset(table))
    assert "dear" in model.predict(pd.DataFrame({"price": [190e17]}))[0]
    assert np.isfinite(train(load_dataset(OLD[["price", "tags"]])).scores(pd.DataFrame({"price": [1e30]}))).all()


def test_rows_of_another_shape_are_refused(model):
    with pytest.raises(DataError, match="model of text alone"):
        model.predict(["a text"])
    with pytest.raises(DataError, match="other features"):
        model.predict(load_dataset(NEW, features="price"))
