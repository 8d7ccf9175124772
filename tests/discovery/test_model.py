"""`mlrun train` and `mlrun predict`, and the same from Python."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mlrun import DataError, load_dataset
from mlrun.discovery import Model, train
from tests.discovery.saved_models.fixture import questions

TABLE = questions(400)
OLD, NEW = TABLE[:300], TABLE[300:]


@pytest.fixture(scope="module")
def model():
    return train(load_dataset(OLD))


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
    assert "Learned 5 tags from 300 rows" in mlrun("train", "old.csv", "--out", "again.model")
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
    fitted = train(load_dataset(OLD[[*columns, "tags"]]))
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


def test_rows_of_another_shape_are_refused(model):
    with pytest.raises(DataError, match="model of text alone"):
        model.predict(["a text"])
    with pytest.raises(DataError, match="other features"):
        model.predict(load_dataset(NEW, ignore="shop"))
