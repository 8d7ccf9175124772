"""From texts in any script to counts of words and phrases."""

import json
import unicodedata
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from mlrun.text.tokens import is_word, split
from mlrun.text.vocabulary import Vocabulary

FILLER = [f"the {letter}word is a {letter}thing" for letter in "abcdefghij"] * 2


def words(text, prose=False):
    return [token for token in split(text, prose) if is_word(token)]


def counted(vocabulary, text):
    counts = vocabulary.count([text]).toarray()[0]
    return {name: count for name, count in zip(vocabulary.names, counts, strict=True) if count}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("कॉफी पीसना, झाग?", "कॉफी पीसना झाग"),
        ("காபி அரைப்பது", "காபி அரைப்பது"),
        ("قَهْوَة طازجة", "قَهْوَة طازجة"),
        ("咖啡研磨和茶", "咖啡 研磨 和 茶"),
        ("コーヒーの豆をUSBで", "コーヒー の 豆 を usb で"),
        ("ฉันชอบดื่มกาแฟ", "ฉัน ชอบ ดื่ม กาแฟ"),
        ("커피 차", "커피 차"),
        (unicodedata.normalize("NFD", "Café MÜHLE a"), "café mühle"),
    ],
)
@pytest.mark.parametrize("prose", [False, True])
def test_words_stay_whole_in_any_script(text, expected, prose):
    assert words(text, prose) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<P class="big">Salt &amp; pepper</P><pre>x = foo()</pre>', "salt pepper"),
        (r"gain $\alpha_{max}$ of \begin{bmatrix} aa \\ bb \end{bmatrix} and $$ cc $$ \frac", "gain of and"),
        ("see [this](https://example.org/a_b) or www.example.org", "see this or"),
        ("run ```make all``` [b]now[/b]", "run now"),
        ("costs $50 or even $60", "costs 50 or even 60"),
        ("if aa < bb and cc > dd", "if aa bb and cc dd"),
        ("C++ isn’t C#, I've cast-iron", "c++ c# cast iron"),
    ],
)
def test_prose_loses_its_markup(text, expected):
    assert words(text, prose=True) == expected.split()


@given(st.lists(st.text("abcé Z_9,'-\n", max_size=30), min_size=1, max_size=8))
def test_plain_words_are_those_of_scikit_learn(texts):
    texts = [*texts, "the oven", "the oven"]
    peer, (vocabulary, counts) = (
        CountVectorizer(stop_words=["the"], min_df=2).fit(texts),
        Vocabulary.learn(texts, ["the"]),
    )
    assert vocabulary.names == peer.get_feature_names_out().tolist()
    np.testing.assert_array_equal(counts.toarray(), peer.transform(texts).toarray())


@given(st.lists(st.text(max_size=40), max_size=6), st.booleans())
def test_any_texts_are_counted_the_same_when_they_come_again(texts, terms):
    vocabulary, counts = Vocabulary.learn(texts * 4, terms=terms)
    assert counts.shape == (4 * len(texts), len(vocabulary.names))
    np.testing.assert_array_equal(vocabulary.count(texts).toarray(), counts[: len(texts)].toarray())


def test_stop_words_are_those_of_the_language_unless_given():
    texts = ["der Kaffee ist nicht für die Mühle"] * 2
    assert Vocabulary.learn(texts)[0].names == ["kaffee", "mühle"]
    assert Vocabulary.learn(texts, ["Der", "KAFFEE", "ist", "nicht"])[0].names == ["die", "für", "mühle"]
    assert len(Vocabulary.learn(texts, [])[0].names) == 7
    assert Vocabulary.learn(["robots arm", "robot arm"], ["robot"], terms=True)[0].names == ["arm"]


@pytest.mark.parametrize(
    ("language", "text", "subjects"),
    [
        ("en", "who has the bill for the fire in our system", "bill fire system"),
        ("de", "das Recht auf Zeit ist für den Menschen", "menschen recht zeit"),
        ("es", "el trabajo en el estado y su valor", "estado trabajo valor"),
        ("it", "il governo non è nella casa del ministro", "casa governo ministro"),
        ("fr", "une personne dans cet état est une valeur", "personne valeur état"),
        ("ru", "это не время для жизни и он без работы", "время жизни работы"),
    ],
)
def test_a_word_that_can_name_a_subject_is_no_stop_word(language, text, subjects):
    vocabulary, _ = Vocabulary.learn([text] * 2)
    assert (vocabulary.language, vocabulary.names) == (language, subjects.split())


def test_terms_fold_inflections_and_find_phrases():
    texts = ["Sous vide gears", "sous-vide gear 12", "the gears, sous vide", "sous vide geared 12", *FILLER]
    vocabulary, _ = Vocabulary.learn(texts, terms=True)
    assert counted(vocabulary, "a gear and 12 gears, SOUS VIDE") == {"gears": 2, "sous": 1, "vide": 1, "sous vide": 1}
    assert "sous vide" not in counted(vocabulary, "sous. Vide") | counted(vocabulary, "vide sous")
    assert vocabulary.count(["sous", "vide"])[:, [vocabulary.names.index("sous vide")]].sum() == 0


def test_a_vocabulary_is_plain_json():
    texts = ["sous vide gears", "sous vide gear"] * 2 + FILLER
    vocabulary, counts = Vocabulary.learn(texts, terms=True)
    restored = Vocabulary(**json.loads(json.dumps(asdict(vocabulary))))
    assert restored == vocabulary
    assert (restored.count(texts) != counts).nnz == 0


def test_only_the_commonest_words_are_kept(monkeypatch):
    monkeypatch.setattr("mlrun.text.vocabulary.MOST_WORDS", 2)
    assert Vocabulary.learn(["zz zz yy yy xx", "zz yy xx ww ww ww ww"])[0].names == ["yy", "zz"]


def test_usage_tells_where_words_stand_and_next_to_what():
    texts = ["oven " + "and " * 20 + "the pot or the pan"] * 50
    vocabulary, _ = Vocabulary.learn(texts, terms=True)
    statistics, neighbours = vocabulary.usage(texts)
    oven, pan, pot = map(vocabulary.names.index, ["oven", "pan", "pot"])
    assert statistics["position"][oven] < 0.1 < 0.8 < statistics["position"][pot] < statistics["position"][pan]
    assert statistics["opening"][oven] > np.log(0.9) > np.log(0.1) > statistics["opening"][pan]
    assert neighbours[pot] @ neighbours[pan] > 0.9 > neighbours[pot] @ neighbours[oven]
