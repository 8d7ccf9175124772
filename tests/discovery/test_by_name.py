"""Finding a tag's rows from its name alone."""

from dataclasses import replace

import numpy as np
import pytest

from mlrun import DataError
from mlrun.data import Dataset, make_synthetic
from mlrun.data.text_options import with_vectors
from mlrun.discovery import Search, explore

TOPICS = {
    "cast-iron": "skillet rust",
    "green-tea": "leaves steep",
    "bread": "dough knead",
    "knives": "blade sharpen",
    "coffee": "beans grinder",
    "rice": "basmati sticky",
    "eggs": "yolk omelette",
    "sous vide": "bath vacuum",
}
TOPIC = np.arange(480) % 8
IS_NAMED = np.arange(480) % 3 > 0
IS_WANTED = TOPIC == 7


@pytest.fixture(scope="module")
def data():
    """Sous vide is no tag. A third of the texts have only the other words of their topic."""
    random, names = np.random.default_rng(0), list(TOPICS)
    texts = []
    for topic, is_named in zip(TOPIC, IS_NAMED, strict=True):
        filler = [f"word{letter}" for letter in random.choice(list("abcdefghijklmnopqrst"), 3)]
        texts.append(" ".join([names[topic] if is_named else "", TOPICS[names[topic]], *filler]))
    return Dataset("t", np.empty((480, 0)), np.eye(8, dtype=np.int32)[TOPIC, :7], [], names[:7], texts=texts)


def test_rows_are_found_with_and_without_the_name_and_new_rows_are_scored_alike(data):
    findings = explore(data, Search(find=["Sous Vide", "quantum physics", "Bread"]))
    wanted, absent, existing = findings.proposals
    assert [wanted.name, absent.name, existing.name] == ["Sous Vide", "quantum physics", "bread"]
    assert sorted(wanted.rows) == np.flatnonzero(IS_WANTED).tolist()
    assert wanted.chances.mean() > 0.8
    assert not absent.rows.size
    assert findings.trust == 1
    X = findings.tagger.steps.apply(data)
    np.testing.assert_allclose(findings.finder.margins(X[:9], data.texts[:9]), findings.margins[:9], atol=1e-4)


def test_tags_that_are_mere_codes_do_not_hide_a_name(data):
    coded = replace(data, label_names=[f"T{number}" for number in range(7)])
    (wanted,) = explore(coded, Search(find="sous vide")).proposals
    assert set(np.flatnonzero(IS_WANTED & IS_NAMED)) <= set(wanted.rows) <= set(np.flatnonzero(IS_WANTED))


def test_an_embedding_finds_a_name_that_no_text_uses(data, embedding_model):
    axes = np.eye(8)
    words = {
        word: axes[topic]
        for topic, (name, text) in enumerate(TOPICS.items())
        for word in f"{name.replace('-', ' ')} {text}".split()
    }
    embedded = with_vectors(data, embedding_model(words | {"immersion": axes[7]}))
    (wanted,) = explore(embedded, Search(find=["immersion"])).proposals
    assert sorted(wanted.rows) == np.flatnonzero(IS_WANTED).tolist()


def test_a_name_needs_texts():
    with pytest.raises(DataError, match="no text column"):
        explore(make_synthetic(40, 40, 4), Search(find=["leak"]))
