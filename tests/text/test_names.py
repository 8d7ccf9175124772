"""The evidence from a tag's name."""

import json
from dataclasses import asdict

import numpy as np
import pytest

from mlrun.text import names
from mlrun.text.names import KINDS, NameMatcher, StemCounts, spoken

TEXTS = ["Cast iron pans, cast irons", "an iron " + "and " * 20 + "a cast", "gene expression", "iron", "", "C++ in R"]
NAMES = ["CastIron", "geneexpression", "c++", "r", "???"]
COUNTS = StemCounts(TEXTS, "en")


def evidence():
    return dict(zip(KINDS, (each.toarray() for each in NameMatcher.fit(COUNTS, NAMES).match(COUNTS)), strict=True))


def test_rare_words_of_a_name_weigh_most():
    found, cast, iron = evidence(), round(1 + np.log(7 / 3), 1), round(1 + np.log(7 / 4), 1)
    assert found["share"][:, 0] == pytest.approx([1, 1, 0, iron / (cast + iron), 0, 0])
    assert found["opening"][:2, 0] == pytest.approx([1, iron / (cast + iron)])
    assert found["uses"][:2, 0] == pytest.approx(np.log([3, 2]))
    assert found["share"][5].tolist() == [0, 0, 1, 1, 0]


def test_a_name_written_as_one_word_matches_by_its_spelling():
    found = evidence()
    assert not found["share"][:, 1].any()
    assert (found["spelling"][:, 1] > 0.6).tolist() == [False, False, True, False, False, False]


def test_a_stored_matcher_gives_each_text_the_same_evidence_in_any_company(monkeypatch):
    matcher = NameMatcher.fit(COUNTS, NAMES)
    together = matcher.match(COUNTS)
    monkeypatch.setattr(names, "_BLOCK", 2)
    restored = NameMatcher(**json.loads(json.dumps(asdict(matcher))))
    for row, text in enumerate(TEXTS):
        for alone, among in zip(restored.match(StemCounts([text], "en")), together, strict=True):
            np.testing.assert_allclose(alone.toarray(), among[[row]].toarray(), atol=1e-6)
    assert [each.shape for each in restored.match(StemCounts([], "en"))] == [(0, len(NAMES))] * len(KINDS)


def test_a_name_is_spoken_as_its_words():
    assert [spoken(name) for name in ("CastIron", "use::game_playing", "???")] == [
        "cast iron",
        "use game playing",
        "???",
    ]
