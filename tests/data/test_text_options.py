"""`stop_words` and `embed`: from the option to the features."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import normalize

from mlrun import DataError, load_dataset, run
from mlrun.data import load_rows
from mlrun.experiment.config.load import load_config, load_sources
from mlrun.protocol.folds import make_fold
from mlrun.protocol.preparation import Preparation
from mlrun.protocol.settings import Split
from mlrun.text import embedding

WORDS = {"tea": [3, 0, 0], "pot": [0, 4, 0], "oven": [0, 0, 1]}
TEXTS = ["the tea and the pot", "the <b class=oven>tea</b> is hot", "the oven is hot", "nothing is known of the lid"]
EXPECTED = [[0.6, 0.8, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0]]
OWN = np.array([[1.5, 2], [0, -1], [4, 3], [1, 0]])


@pytest.fixture(autouse=True)
def _file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLRUN_DATA", str(tmp_path / "data"))
    embedding.load_encoder.cache_clear()
    pd.DataFrame({"id": list("wxyz"), "text": TEXTS, "tags": ["a", "a|b", "b", "a"]}).to_csv("q.csv", index=False)


def load(**options):
    return load_dataset("q.csv", text="text", **options)


@pytest.mark.parametrize("given", [["Tea", "is"], "tea, is", "stop.txt", Path("stop.txt")])
def test_stop_words_come_as_a_list_or_a_file(given):
    Path("stop.txt").write_bytes("\ufeffTea  # not the\r\n\r\nis\r\n".encode())
    data = load(stop_words=given)
    assert Preparation(data).feature_names == ["hot", "oven", "the"]
    assert data.digest not in (load().digest, load(stop_words=[]).digest)


def test_a_model_gives_the_mean_of_its_tokens_without_markup(embedding_model):
    data = load(embed=embedding_model(WORDS))
    np.testing.assert_allclose(data.vectors, EXPECTED, atol=1e-6)
    assert data.digest != load().digest
    fold = make_fold(data, Split(folds=2))
    assert fold.feature_names[-3:] == ["vector[1]", "vector[2]", "vector[3]"]
    np.testing.assert_allclose(pd.DataFrame(fold.X_test).to_numpy()[:, -3:], data.vectors[fold.test])
    np.testing.assert_array_equal(load_rows("q.csv", data).vectors, data.vectors)


def test_a_model_may_pool_by_its_first_token(embedding_model):
    folder = embedding_model(WORDS | {"the": [0, 0, 2]})
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    assert load(embed=folder).vectors[:3].tolist() == [[0, 0, 1]] * 3


@pytest.mark.parametrize(
    "save",
    [
        lambda name: np.savetxt(name, OWN),
        lambda name: np.savetxt(name, OWN, delimiter=","),
        lambda name: pd.DataFrame(OWN).to_csv(name),
        lambda name: pd.DataFrame(OWN).to_csv(name, index=False, sep="\t", encoding="utf-16"),
        lambda name: pd.DataFrame(OWN, list("wxyz")).to_csv(name, sep=";", decimal=",", lineterminator="\r\n"),
        lambda name: pd.DataFrame(OWN, list("wxyz"))[::-1].to_csv(name, header=False, encoding="utf-8-sig"),
        lambda name: np.save("own.npy", OWN) or Path("own.npy").rename(name),
    ],
)
def test_own_vectors_are_read_however_they_were_saved(save):
    save("own.csv")
    data = load(embed="own.csv")
    np.testing.assert_allclose(data.vectors, normalize(OWN), atol=1e-6)
    with pytest.raises(DataError, match="needs a file of vectors too"):
        load_rows("q.csv", data)
    np.testing.assert_array_equal(load_rows("q.csv", data, vectors="own.csv").vectors, data.vectors)


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (OWN[:3], r"each of the 4 rows.*\(3, 2\)"),
        (OWN[:, 0], "each of the 4 rows"),
        (np.where(OWN == 4, np.nan, OWN), "Vector 3 of own.npy"),
        (np.array([[print, 1]] * 4), "not a file of vectors"),
        (np.array([["a", "b"]] * 4), "not a file of vectors"),
    ],
)
def test_unusable_vectors_are_refused(vectors, message):
    np.save("own.npy", vectors)
    with pytest.raises(DataError, match=message):
        load(embed="own.npy")


def test_what_is_missing_is_named(embedding_model, monkeypatch):
    folder = embedding_model(WORDS)
    (folder / "model.onnx").write_bytes(b"damaged")
    for options, message in [
        ({"embed": "absent.npy"}, "There is no file absent.npy"),
        ({"stop_words": "absent.txt"}, "There is no file absent.txt"),
        ({"embed": "nobody/no-model"}, "MLRUN_OFFLINE is set.\n.*hf download nobody/no-model"),
        ({"embed": "."}, "needs tokenizer.json"),
        ({"embed": folder}, "cannot be used"),
    ]:
        with pytest.raises(DataError, match=message):
            load(**options)
    with pytest.raises(DataError, match="needs a text column"):
        load_dataset("synthetic", embed=True)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(DataError, match=r"onnxruntime.*mlrun-multilabel\[embed\]"):
        load(embed=True)


def test_a_config_finds_both_beside_itself(embedding_model, monkeypatch, tmp_path):
    embedding_model(WORDS)
    Path("stop.txt").write_text("tea")
    entries = "name: a, embed: model, stop_words: stop.txt", "name: b, embed: false, stop_words: [no, 1]"
    datasets = ", ".join(f"{{path: q.csv, text: text, {entry}}}" for entry in entries)
    Path("c.yaml").write_text(f"datasets: [{datasets}]\nmethods: [br]\n")
    monkeypatch.chdir(tmp_path.parent)
    loaded, _ = load_sources(load_config(tmp_path / "c.yaml").datasets)
    assert (loaded["a"].stop_words, loaded["a"].vectors.shape) == (("tea",), (4, 3))
    assert (loaded["b"].stop_words, loaded["b"].vectors) == (("1", "no"), None)


def test_a_run_learns_from_vectors_what_the_words_cannot_tell(embedding_model):
    """No word is used twice, so none helps on a test row."""
    tags = np.arange(60) % 3
    embedding_model({f"word{row}": np.eye(3)[tag] for row, tag in enumerate(tags)})
    texts = [f"question word{row}" for row in range(60)]
    pd.DataFrame({"text": texts, "tags": np.array(list("abc"))[tags]}).to_csv("q.csv", index=False)
    entries = [f"{{path: q.csv, text: text, tags: tags, {entry}}}" for entry in ("name: a, embed: model", "name: b")]
    Path("c.yaml").write_text(
        f"datasets: [{', '.join(entries)}]\nmethods: [br]\ntuning: none\nprotocol: {{folds: 2}}\n"
    )
    run("c.yaml", out="out", jobs=1)
    precision = pd.read_csv("out/folds.csv").groupby("dataset").average_precision.mean()
    assert precision["a"] == 1 > 0.8 > precision["b"]
    assert str(Path.cwd()) not in Path("out/run.json").read_text()
