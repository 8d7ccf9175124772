"""The names of a user's tags: comparing words with them, and writing a new one in their style."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from mlrun.arrays import Array
from mlrun.text import tokens as languages
from mlrun.text.tokens import is_unspaced, split

LEAST_PIECE = 4  # the fewest letters that count when one name is found inside another
SIMILAR = 0.65  # the cosine from which two names are akin
_SEAM = regex.compile(r"_|(?<=\p{Ll}{2})(?=\p{Lu})")
_BETWEEN_WORDS = regex.compile(r"(?<=\w)[-_ ](?=\w)")


class _Name(NamedTuple):
    """A name such as `cast-iron`, `cast_irons` or `CastIron`, in the forms that are compared."""

    spoken: str
    stems: frozenset[str]
    joined: str
    """The stem of all its words as one, which is the same for `beagle-bone` and `beaglebones`."""
    bare: str
    """The same without a version, such as the 3 of `python3`."""
    initials: str

    def equals(self, other: "_Name") -> bool:
        return self.stems == other.stems or self.joined == other.joined

    def holds(self, other: "_Name") -> bool:
        return other.stems <= self.stems or (len(other.joined) >= LEAST_PIECE and self.joined.startswith(other.joined))

    def is_piece_of(self, other: "_Name") -> bool:
        short = self.initials in other.stems or self.spoken == other.initials
        inside = len(self.bare) >= LEAST_PIECE and (self.bare in other.stems or self.bare in other.joined)
        return short or inside or self.stems <= other.stems


@lru_cache(maxsize=1 << 14)
def _parse(name: str, language: str) -> _Name:
    words = [token for token in split(_SEAM.sub(" ", name), prose=True) if token[0].isalnum()] or [name]
    *stems, joined, bare = languages.stems([*words, "".join(words), "".join(words).rstrip("0123456789")], language)
    initials = "".join(word[0] for word in words) if len(words) > 1 else ""
    return _Name(" ".join(words), frozenset(stems), joined, bare, initials)


class TagNames:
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
                same[row, column] = term.equals(self._tags[column])
                within[row, column] = term.stems < self._tags[column].stems
        return same, within

    def kinship(self, term: str) -> tuple[Array, Array, Array]:
        """Per tag: whether the term is its name, whether it holds its name, and whether the two are akin in any way."""
        name = _parse(term, self._language)
        same, holds, piece = np.array(
            [(name.equals(tag), name.holds(tag), name.is_piece_of(tag)) for tag in self._tags]
        ).T
        akin = same | holds | piece
        if self.meanings is not None and (meaning := self._meanings_of([term])) is not None:
            akin |= self.meanings @ meaning[0] >= SIMILAR
        return same, holds, akin

    def styled(self, term: str) -> str:
        """A term with the case of most tags, and with what they put between their words."""
        words = term.split()
        name = ("" if all(map(is_unspaced, words)) else self._space).join(words)
        return name.upper() if self._upper else name[:1].upper() + name[1:] if self._capital else name
