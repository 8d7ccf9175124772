"""What the name of a tag says about a text: whether the text uses the name's words, where, and how often."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from mlrun.text.tokens import OPENING, Corpus, split, stems

KINDS = "share", "opening", "uses", "spelling"
"""The kinds of evidence, in the order of `NameMatcher.match`."""
SIMILAR_SPELLING = 0.35  # the cosine of two words' runs of letters, from which one may stand for the other
WEAKEST = 0.2  # weaker evidence is dropped, which keeps it sparse with thousands of tags

_BLOCK = 2048  # rows of a sparse product at a time
_SEAM = regex.compile(r"_|(?<=\p{Ll}{2})(?=\p{Lu})")


def name_words(name: str) -> list[str]:
    """The words of a name such as `cast-iron`, `cast_iron` or `CastIron`, in lower case."""
    return [token for token in split(_SEAM.sub(" ", name), prose=True) if token[0].isalnum()] or [name]


def spoken(name: str) -> str:
    """A name as it would stand in a sentence. This is the form to embed."""
    return " ".join(name_words(name))


@dataclass(frozen=True)
class NameMatcher:
    """Compares texts with names. Every field is plain JSON, and none records a single text."""

    names: list[str]
    language: str
    weights: dict[str, float]
    """For each stem in the names, its inverse document frequency, divided by the number of names that have it."""

    @classmethod
    def fit(cls, counts: "StemCounts", names: Sequence[str]) -> "NameMatcher":
        # A word that many names share, like the "use" of `use::editing`, says little about any one of them.
        sharing = Counter(stem for name in names for stem in set(stems(name_words(name), counts.language)))
        wanted = sorted(sharing)
        texts_with_stem = (counts.present @ counts.selector(wanted)).sum(axis=0)
        rarities = (1 + np.log((counts.present.shape[0] + 1) / (texts_with_stem + 1.0))).tolist()
        weights = {stem: round(rarity, 1) / sharing[stem] for stem, rarity in zip(wanted, rarities, strict=True)}
        return cls(list(names), counts.language, weights)

    def match(self, counts: "StemCounts") -> list[sparse.csr_array]:
        """For each of `KINDS`, a matrix of texts x names in float32. It is 0 without a match, and about 1 with one."""
        by_stem = DictVectorizer(dtype=np.float32)
        stems_of = (stems(name_words(name), self.language) for name in self.names)
        weights = by_stem.fit_transform({stem: self.weights.get(stem, 1) for stem in each} for each in stems_of)
        own_stems, shares = by_stem.feature_names_, sparse.csr_array(normalize(weights, "l1").T)
        exact = counts.selector(own_stems) @ shares
        similar = _pruned_product(*_letter_runs(counts.stems, own_stems), SIMILAR_SPELLING)
        # Squared cosines add up, so that "gene" and "expression" together match "geneexpression".
        spelled = _pruned_product(counts.present, similar.power(2), WEAKEST**2).sqrt().minimum(1)
        pairs = (counts.present, exact), (counts.opening, exact), (counts.uses.log1p(), exact), (spelled, shares)
        return [_pruned_product(left, right, WEAKEST) for left, right in pairs]


class StemCounts:
    """Matrices of texts x `stems`. Unlike a vocabulary, they keep every word, however rare or common."""

    def __init__(self, texts: Sequence[str], language: str) -> None:
        corpus, self.language = Corpus.of(texts, prose=True), language
        self._position: dict[str, int] = {}
        numbers = [self._position.setdefault(stem, len(self._position)) for stem in stems(corpus.tokens, language)]
        self.stems = list(self._position)
        columns, shape = np.array(numbers, np.int32)[corpus.sequence], (corpus.size, len(self.stems))
        self.uses = sparse.csr_array((np.ones(columns.size, np.float32), (corpus.rows, columns)), shape)
        self.present = self.uses.sign()
        is_early = (corpus.places() < OPENING).astype(np.float32)
        self.opening = sparse.csr_array((is_early, (corpus.rows, columns)), shape).sign()
        self.opening.eliminate_zeros()

    def selector(self, wanted: list[str]) -> sparse.csr_array:
        """Own stems x wanted stems, with 1 where they are the same."""
        pairs = [(self._position[stem], column) for column, stem in enumerate(wanted) if stem in self._position]
        rows, columns = np.array(pairs, np.int32).reshape(-1, 2).T
        return sparse.csr_array((np.ones(rows.size, np.float32), (rows, columns)), (len(self.stems), len(wanted)))


def _letter_runs(first: list[str], second: list[str]) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Two factors whose product is the cosine of the character 3- and 4-grams of each pair of words."""
    counter = CountVectorizer(analyzer="char_wb", ngram_range=(3, 4), binary=True, dtype=np.float32)
    runs = sparse.csr_array(normalize(counter.fit_transform([*first, *second])))
    return runs[: len(first)], runs[len(first) :].T.tocsr()


def _pruned_product(left: sparse.csr_array, right: sparse.csr_array, least: float) -> sparse.csr_array:
    """The product without its entries under `least`. It is never held whole with them."""
    blocks = []
    for start in range(0, max(left.shape[0], 1), _BLOCK):
        block = left[start : start + _BLOCK] @ right
        block.data[block.data < least] = 0
        block.eliminate_zeros()
        blocks.append(block.copy())  # a copy frees the space of the dropped entries
    return sparse.vstack(blocks, format="csr")
