"""Splitting a text in any script into words and punctuation marks, and reducing words to their stems."""

import html
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import regex
import Stemmer
from icu4py.breakers import WordBreaker

from mlrun.arrays import Array

BREAK = "\n"
"""The token for the end of a line or of a text."""
OPENING = 12
"""The number of tokens that count as the opening of a text: about the length of a title."""

# Unlike `re`, this library counts combining marks, such as the vowel signs of Hindi, as part of a word.
_TOKEN = regex.compile(r"\w+|[^\w\s]|\n")
# Here "c++" and "don't" are one token, and the hyphen of "cast-iron" is a space.
_PROSE_TOKEN = regex.compile(r"\w+(?:'t\b|(?:\+\+|#)(?!\w))?|'(?:ll|re|ve)\b|[^\w\s-]|\n|-(?!\w)")
_ASCII_TOKEN, _ASCII_PROSE_TOKEN = re.compile(_TOKEN.pattern), re.compile(_PROSE_TOKEN.pattern)  # faster
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}ー]+")
_WORD = regex.compile(r"\w[\w+#]+|\p{Lo}")  # one letter is a word only in scripts without case, such as Chinese
_MARKUP = regex.compile(
    r"""
      ```.{0,5000}?``` | <(pre|script|style)\b.{0,5000}?</\1>     # blocks of code
    | </?[a-z][\w:-]*(?:\s[^<>]{0,1000})?/?> | <!--.{0,1000}?-->  # HTML
    | \[/?(?:b|i|u|url|img|quote|code)(?:=[^\]]{0,500})?\]        # BBCode
    | \b(?:https?://|www\.)[^\s<>"]+                              # links
    | \$\$.{0,5000}?\$\$ | \$(?![\s\d])[^$\n]{0,200}[^\s$]\$      # LaTeX, but not prices
    | \\begin\{(\w+\*?)\}.{0,5000}?\\end\{\2\} | \\(?:begin|end)\{\w+\*?\} | \\[a-z]+
    """,
    regex.VERBOSE | regex.DOTALL | regex.IGNORECASE,
)
_MARKUP_SIGNS = "`", "<", "[", "://", "www.", "$", "\\"


def is_word(token: str) -> bool:
    return bool(_WORD.fullmatch(token))


def is_unspaced(token: str) -> bool:
    return bool(_UNSPACED.fullmatch(token))


def without_markup(text: str, mark: str = " ") -> str:
    """The text with `mark` in place of its markup, links, formulas and blocks of code."""
    return html.unescape(_MARKUP.sub(mark, text) if any(sign in text for sign in _MARKUP_SIGNS) else text)


def split(text: str, prose: bool = False) -> list[str]:
    """The tokens of a text, in lower case. As `prose`, it first loses its markup."""
    text = (without_markup(text, BREAK).replace("’", "'") if prose else text).lower()
    if text.isascii():
        return (_ASCII_PROSE_TOKEN if prose else _ASCII_TOKEN).findall(text)
    text = unicodedata.normalize("NFC", text)
    # Chinese, Japanese, Thai and their like have no spaces, so ICU's dictionaries find their words.
    text = _UNSPACED.sub(lambda run: f" {' '.join(WordBreaker(run[0], ''))} ", text)
    return (_PROSE_TOKEN if prose else _TOKEN).findall(text)


def stems(words: Sequence[str], language: str) -> list[str]:
    """The words without their endings, by Snowball's rules. In a language that has none, the words as they are."""
    try:
        return Stemmer.Stemmer(language, 0).stemWords(words)
    except KeyError:
        return list(words)


class Corpus(NamedTuple):
    """Texts as one run of numbered tokens, with a `BREAK` after each text."""

    tokens: list[str]
    """The distinct ones."""
    sequence: Array
    """Positions in `tokens`."""
    rows: Array
    """The text that each item of `sequence` is in."""
    size: int
    """The number of texts."""

    @classmethod
    def of(cls, texts: Iterable[str], prose: bool = False) -> "Corpus":
        numbers: dict[str, int] = defaultdict(count().__next__)
        sequence, lengths = array("i"), []
        for text in texts:
            tokens = [*split(text, prose), BREAK]
            sequence.extend(map(numbers.__getitem__, tokens))
            lengths.append(len(tokens))
        rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        return cls(list(numbers), np.array(sequence, dtype=np.int32), rows, len(lengths))

    def frequencies(self) -> Array:
        return np.bincount(self.sequence, minlength=len(self.tokens))

    def places(self) -> Array:
        """The position of each item of `sequence` within its own text."""
        return np.arange(self.rows.size) - self.rows.searchsorted(np.arange(self.size))[self.rows]
