"""What a search works from: the prepared rows, and the names of the known tags."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import regex

from mlrun.arrays import Array, compact, dense, row_groups
from mlrun.data.dataset import Dataset
from mlrun.data.text_options import vectors_of
from mlrun.methods.discover.candidates import smooth
from mlrun.methods.numerics.features import Features
from mlrun.protocol.folds import equal_rows
from mlrun.protocol.preparation import Preparation
from mlrun.text.names import StemCounts, name_words, spoken
from mlrun.text.tokens import is_unspaced, stems
from mlrun.text.vocabulary import ENGLISH

TEXT_SMOOTHING = 3.0  # a tag is broader than the word that gives it away
VECTOR_SHARE = 0.7  # of a proposal's scores, against the words'
LEAST_PIECE = 4  # the fewest letters that count when one name is found inside another
SIMILAR = 0.65  # the cosine from which two names are akin
_BETWEEN_WORDS = regex.compile(r"(?<=\w)[-_ ](?=\w)")


class SearchRows:
    """Some rows of a dataset (default: all) as features, with all that can be known of them without their labels."""

    def __init__(self, data: Dataset, rows: Array | None = None) -> None:
        self.preparation = preparation = Preparation(data, rows=rows, terms=True)
        self.texts = data.texts if rows is None or data.texts is None else [data.texts[row] for row in rows]
        self.language = preparation.vocabulary.language if preparation.vocabulary else ENGLISH
        self.embedder = data.embedder
        count = len(preparation.feature_names) - preparation.dimensions
        self.names = preparation.feature_names[:count]
        self.features = Features(preparation.X if data.vectors is None else compact(preparation.X[:, :count]))
        """The features that have `names`, and so can name a proposal: all but the vectors."""
        self.vectors = None if data.vectors is None else Features(dense(preparation.X[:, count:]))
        self.signed = dense(self.features.X.min(axis=0)).ravel() < 0
        """The features for which a low value says as much as a high one: measurements, unlike words."""

    @cached_property
    def phrases(self) -> dict[int, list[int]]:
        """For each feature that is a phrase, the features that are its words."""
        if (vocabulary := self.preparation.vocabulary) is None:
            return {}
        start = len(self.names) - len(vocabulary.names)
        pairs = [[start + word for word in phrase] for phrase in vocabulary.phrases]
        return dict(enumerate(pairs, start + len(vocabulary.words)))

    @cached_property
    def stem_counts(self) -> StemCounts:
        return StemCounts(self.texts or [], self.language)

    def meanings(self, names: Sequence[str]) -> Array | None:
        """The vectors of words or of tags' names, if the rows' vectors came from a model."""
        return None if self.embedder is None else vectors_of(names, self.embedder).astype(np.float64)

    def smooth(self, targets: Array) -> tuple[Array, Array]:
        """Weights of all prepared features for each column of targets, and the scores that they give."""
        strength = 1.0 if self.texts is None else TEXT_SMOOTHING
        W, scores = smooth(self.features, targets, strength)
        if self.vectors is None:
            return W, scores
        # Fitted apart: in one regression the seed's own word would explain it all, and leave nothing to the vectors.
        V, more = smooth(self.vectors, targets, strength)
        scale = VECTOR_SHARE / (1 - VECTOR_SHARE) * scores.std(axis=0) / (more.std(axis=0) + 1e-12)
        return np.vstack([W, scale * V]), scores + scale * more


class _Name(NamedTuple):
    """A name such as `cast-iron`, `cast_irons` or `CastIron`, in the forms that are compared."""

    spoken: str
    stems: frozenset[str]
    joined: str
    """The stem of all its words as one, which is the same for `beagle-bone` and `beaglebones`."""
    bare: str
    """The same without a version, such as the 3 of `python3`."""
    initials: str


@lru_cache(maxsize=1 << 14)
def _parse(name: str, language: str) -> _Name:
    words = name_words(name)
    *word_stems, joined, bare = stems([*words, "".join(words), "".join(words).rstrip("0123456789")], language)
    initials = "".join(word[0] for word in words) if len(words) > 1 else ""
    return _Name(spoken(name), frozenset(word_stems), joined, bare, initials)


class TagNames:
    """Compares words with the names of the known tags, and writes a new name in their style."""

    def __init__(self, names: Sequence[str], language: str, meanings: Callable[[list[str]], Array | None]) -> None:
        self.names, self._language, self._meanings_of = list(names), language, meanings
        self._tags = [_parse(name, language) for name in names]
        self.meanings = meanings([tag.spoken for tag in self._tags])
        marks = Counter(mark for name in names for mark in set(_BETWEEN_WORDS.findall(name)))
        self._space = max("-_ ", key=marks.__getitem__)
        self._upper = 2 * sum(name.isupper() for name in names) > len(names)
        self._capital = 2 * sum(name[:1].isupper() for name in names) > len(names)

    def compare(self, terms: Sequence[str]) -> tuple[Array, Array]:
        """Terms x tags: whether the term is the tag's name, and whether it is some of the name's words."""
        same, within = np.zeros((2, len(terms), len(self._tags)), dtype=bool)
        having: dict[str, list[int]] = {}
        for column, tag in enumerate(self._tags):
            for stem in (*tag.stems, tag.joined):
                having.setdefault(stem, []).append(column)
        for row, term in enumerate(_parse(term, self._language) for term in terms):
            for column in {column for stem in (*term.stems, term.joined) for column in having.get(stem, [])}:
                tag = self._tags[column]
                same[row, column] = term.stems == tag.stems or term.joined == tag.joined
                within[row, column] = term.stems < tag.stems
        return same, within

    def kinship(self, term: str) -> tuple[Array, Array, Array]:
        """Per tag: whether the term is its name, whether it holds its name, and whether the two are akin in any way."""
        name, (same, holds, akin) = _parse(term, self._language), np.zeros((3, len(self._tags)), dtype=bool)
        for column, tag in enumerate(self._tags):
            same[column] = name.stems == tag.stems or name.joined == tag.joined
            starts_with_it = len(tag.joined) >= LEAST_PIECE and name.joined.startswith(tag.joined)
            holds[column] = tag.stems <= name.stems or starts_with_it
            is_abbreviation = name.initials in tag.stems or name.spoken == tag.initials
            is_piece = len(name.bare) >= LEAST_PIECE and (name.bare in tag.stems or name.bare in tag.joined)
            akin[column] = same[column] or holds[column] or is_abbreviation or is_piece or name.stems <= tag.stems
        if self.meanings is not None and (meaning := self._meanings_of([term])) is not None:
            akin |= self.meanings @ meaning[0] >= SIMILAR
        return same, holds, akin

    def styled(self, term: str) -> str:
        """A term with the case of most tags, and with what they put between their words."""
        words = term.split()
        name = ("" if all(map(is_unspaced, words)) else self._space).join(words)
        if self._upper:
            return name.upper()
        return name[:1].upper() + name[1:] if self._capital else name


def equal_records(data: Dataset) -> Array:
    """A number for each row, which it shares with the rows that have the same content and the same labels."""
    return row_groups(data.recorded_labels, equal_rows(data) + 1)
