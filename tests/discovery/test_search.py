"""Proposals from texts: their evidence, their names, and those that repeat a tag."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from mlrun import load_dataset
from mlrun.data import Dataset
from mlrun.data.text_options import with_vectors
from mlrun.discovery import Search, explore
from mlrun.discovery.inputs import PRIORS, LeaveOneOutRidge, SearchRows, TagNames, WordCandidates
from mlrun.discovery.search import fit_finder

TOPICS = {
    "Cast iron": ["cast iron", "skillet", "rust"],
    "Green tea": ["green tea", "leaves", "steep"],
    "Bread": ["bread", "dough", "knead"],
    "Knives": ["knives", "blade", "sharpen"],
    "Sous vide": ["sous vide", "Sous-vide", "sous vide"],
    "Gearing": ["gears", "gear", "gears"],
}


def names(*tags):
    return TagNames(tags, "en", lambda _: None)


@pytest.fixture(scope="module")
def data():
    """Sous vide is no tag, and Gearing is on three of its rows alone."""
    random, filler = np.random.default_rng(0), [f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    topics, phrases = random.integers(6, size=400), list(TOPICS.values())
    texts = [
        ", ".join([*random.choice(phrases[topic], 3), *random.choice(filler, 4)])
        + r" $$\begin{bmatrix} gain \end{bmatrix}$$ <strong>" * (row % 9 == 0)
        for row, topic in enumerate(topics)
    ]
    Y = np.eye(6, dtype=np.int32)[topics]
    Y[np.flatnonzero(topics == 5)[3:], 5] = 0
    tags = [topic for topic in TOPICS if topic != "Sous vide"]
    return Dataset("t", np.empty((400, 0)), np.delete(Y, 4, 1), [], tags, texts=texts)


def test_a_phrase_becomes_a_name_and_a_repeat_becomes_suggestions(data):
    findings = explore(data, Search(count=3))
    assert findings.proposals[0].name == "Sous vide"
    assert all(each.name.startswith("Word") for each in findings.proposals[1:])
    assert not {"bmatrix", "begin", "gain", "strong"} & set(findings.evidence.names)
    lacking = {row for row, text in enumerate(data.texts) if "gear" in text and not data.Y[row, 4]}
    assert {each.row for each in findings.missing if each.label == 4} == lacking


def test_evidence_knows_nothing_of_the_tags_left_out(data, embedding_model):
    words = {word for text in [*data.texts, *data.label_names] for word in text.lower().replace(",", "").split()}
    random = np.random.default_rng(0)
    prepared = SearchRows(with_vectors(data, embedding_model({word: random.normal(size=8) for word in sorted(words)})))

    def evidence(labels, kept):
        tags = TagNames([data.label_names[label] for label in labels], "en", prepared.meanings)
        return WordCandidates(prepared, data.Y[:, labels] > 0, tags).evidence(np.isin(labels, kept))[0]

    masked = evidence([0, 1, 2, 3, 4], [1, 2, 4])
    assert masked.shape[1] == 11 + len(PRIORS)
    np.testing.assert_allclose(masked, evidence([1, 2, 4], [1, 2, 4]), atol=1e-7)


def test_text_beside_other_columns_is_searched_too(data):
    mixed = replace(data, X=np.random.default_rng(0).normal(size=(400, 2)) * 0.1, feature_names=["age", "size"])
    found = fit_finder(Search(count=3), SearchRows(mixed), data.Y > 0, data.label_names)
    assert "Sous vide" in [each.name for each in found.proposals]


def test_the_closed_form_is_a_ridge_without_the_anchor_itself():
    random = np.random.default_rng(0)
    descriptions, target = random.normal(size=(30, 5)), random.random(30)
    D, centred = descriptions - descriptions.mean(axis=0), target - target.mean()
    D /= np.sqrt((D**2).sum(axis=1).mean())
    slow = Ridge(2, fit_intercept=False).fit(D[1:], centred[1:]).predict(D[:1])[0]
    assert LeaveOneOutRidge(descriptions, 2).predict(target)[0] == pytest.approx(slow)


@pytest.mark.parametrize(
    ("term", "tag", "same", "holds", "akin"),
    [
        ("leek", "Leeks", True, True, True),
        ("cast iron", "CastIron", True, True, True),
        ("beaglebones", "beagle_bone", True, True, True),
        ("parchment paper", "parchment", False, True, True),
        ("kalman", "kalman-filter", False, False, True),
        ("servo", "rcservo", False, False, True),
        ("python3", "lang::python", False, False, True),
        ("iphone6", "apple-iphone", False, False, True),
        ("ekf", "extended-kalman-filter", False, False, True),
        ("tea", "steak", False, False, False),
        ("tea", "???", False, False, False),
    ],
)
def test_kinship_of_a_term_and_a_tag(term, tag, same, holds, akin):
    assert [each[0] for each in names(tag, "other").kinship(term)] == [same, holds, akin]


@pytest.mark.parametrize(
    ("tags", "term", "expected"),
    [
        (["tea", "bread"], "sous vide", "sous-vide"),
        (["green_tea", "rye_bread", "x-ray"], "sous vide", "sous_vide"),
        (["Green tea", "Bread"], "sous vide", "Sous vide"),
        (["GREEN_TEA", "BREAD"], "sous vide", "SOUS_VIDE"),
        (["茶"], "浓缩 咖啡", "浓缩咖啡"),
    ],
)
def test_a_name_is_written_like_the_tags(tags, term, expected):
    assert names(*tags).styled(term) == expected


def test_real_tags_come_back_under_their_own_names(tagged_texts):
    data, lost = load_dataset(tagged_texts / "se-cooking.csv"), {"sous-vide", "cast-iron", "coffee", "eggs"}
    kept = [label for label, name in enumerate(data.label_names) if name not in lost and data.Y[:, label].sum() > 50]
    found = fit_finder(
        Search(count=30), SearchRows(data), data.Y[:, kept] > 0, np.take(data.label_names, kept).tolist()
    )
    assert lost <= {each.name for each in found.proposals}
