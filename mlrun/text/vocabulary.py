"""The words and phrases that become features: choosing them, counting them, and describing how they are used."""

import tomllib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix, dense
from mlrun.text.tokens import OPENING, Corpus, is_word, split, stems

ENGLISH = "en"
LEAST_SHARE = 0.1  # of all words, that the function words of a language must make up
MOST_WORDS = 5000
MOST_PHRASES = 1000
PHRASE_ROWS = 4  # the fewest texts that a phrase must be in
PHRASE_BOND = 0.3  # its least normalised pointwise mutual information: 0 is chance, 1 is never apart

USAGE_TEXTS = 20_000  # the most that are read to learn how words are used
NEIGHBOURS = 80  # the commonest tokens, mostly articles, prepositions and punctuation
PRIOR_USES = 5  # averages are shrunk as if by this many ordinary uses


@cache
def function_words() -> dict[str, frozenset[str]]:
    """The default stop words of each language, by its ISO code."""
    lists = tomllib.loads((files("mlrun.text") / "function_words.toml").read_text("utf-8"))
    return {language: frozenset(words.split()) for language, words in lists.items()}


def language_of(corpus: Corpus) -> str:
    """The language whose function words are used most. English, if none are used much."""
    uses = {token: count for token, count in zip(corpus.tokens, corpus.frequencies(), strict=True) if is_word(token)}
    used = {language: sum(uses.get(word, 0) for word in words) for language, words in function_words().items()}
    best = max(used, key=used.__getitem__)
    return best if used[best] > max(used[ENGLISH], LEAST_SHARE * sum(uses.values())) else ENGLISH


@dataclass(frozen=True)
class Vocabulary:
    """The words, and after them the phrases. Every field is plain JSON, and counting needs nothing else."""

    words: list[list[str]]
    """The forms of each word, commonest first."""
    phrases: list[list[int]]
    """The positions in `words` of each phrase's two words."""
    names: list[str]
    """Each word and phrase as it is most often written."""
    language: str
    terms: bool
    """Whether markup and numbers are left out, inflections are one word, and there are phrases."""

    @classmethod
    def learn(
        cls, texts: Iterable[str], stop_words: Collection[str] | None = None, terms: bool = False
    ) -> tuple["Vocabulary", Matrix]:
        """Return the commonest words of the texts, and their counts. The default `stop_words` are function words."""
        corpus = Corpus.of(texts, terms)
        language = language_of(corpus)
        usual = function_words()[language] if stop_words is None else ()
        by_use = [corpus.tokens[token] for token in np.argsort(-corpus.frequencies(), kind="stable")]
        forms = [form for form in by_use if is_word(form) and form not in usual]
        forms = [form for form in forms if any(map(str.isalpha, form))] if terms else forms
        groups: dict[str, list[str]] = {}
        fold = partial(stems, language=language) if terms else list
        for form, stem in zip(forms, fold(forms), strict=True):
            groups.setdefault(stem, []).append(form)
        for stem in fold([token for word in stop_words or () for token in split(word, terms)]):
            groups.pop(stem, None)
        words = _commonest(sorted(groups.values()), corpus)
        phrases = dict(_phrases(words, corpus)) if terms else {}
        vocabulary = cls(words, list(phrases.values()), [word[0] for word in words] + list(phrases), language, terms)
        return vocabulary, vocabulary._count(corpus)

    def count(self, texts: Iterable[str]) -> Matrix:
        """Texts x features."""
        return self._count(Corpus.of(texts, self.terms))

    def _count(self, corpus: Corpus) -> Matrix:
        features, starts, _ = self.find(corpus)
        return _counts(corpus.rows[starts], features, (corpus.size, len(self.names)))

    def find(self, corpus: Corpus) -> tuple[Array, Array, Array]:
        """Every use of a word or phrase: its feature, and the positions of its first and last token."""
        sequence, size = _as_words(self.words, corpus), len(self.words)
        singles, (starts, pairs) = np.flatnonzero(sequence >= 0), _pairs(sequence, size)
        known = np.array([first * size + second for first, second in self.phrases], dtype=np.int64)
        is_phrase = np.isin(pairs, known)
        starts, order = starts[is_phrase], known.argsort()
        phrases = size + order[np.searchsorted(known[order], pairs[is_phrase])]
        parts = (sequence[singles], phrases), (singles, starts), (singles, starts + 1)
        features, first, last = (np.concatenate(part, dtype=np.int32) for part in parts)
        return features, first, last

    def usage(self, texts: Sequence[str]) -> tuple[dict[str, Array], Array]:
        """Return statistics of where each feature stands, and the shares of the tokens before and after it.

        In any language, those neighbours tell nouns from other words.
        """
        corpus, size = Corpus.of(texts[:: 1 + len(texts) // USAGE_TEXTS], self.terms), len(self.names)
        features, first, last = self.find(corpus)
        uses, places = np.bincount(features, minlength=size), corpus.places()[first]

        def mean(values: Array) -> Array:
            usual = (values.sum() + 0.5) / (values.size + 1)
            return (np.bincount(features, values, size) + PRIOR_USES * usual) / (uses + PRIOR_USES)

        rarer_word = uses[np.array(self.phrases, int).reshape(-1, 2)].min(axis=1)
        statistics = {
            "position": mean((places + 0.5) / np.bincount(corpus.rows)[corpus.rows[first]]),
            "opening": np.log(mean(places < OPENING)),
            "bond": np.append(np.zeros(len(self.words)), uses[len(self.words) :] / np.maximum(rarer_word, 1)),
        }
        # Tokens other than the commonest are of two kinds: those that are features, and the rest.
        kinds = np.full(len(corpus.tokens), NEIGHBOURS)
        kinds[corpus.sequence[first]] = NEIGHBOURS + 1
        commonest = np.argsort(-corpus.frequencies(), kind="stable")[:NEIGHBOURS]
        kinds[commonest] = np.arange(commonest.size)
        sides = []
        for neighbours in (first - 1, last + 1):
            counts = dense(_counts(features, kinds[corpus.sequence[neighbours]], (size, NEIGHBOURS + 2)))
            counts += 2 * (counts.sum(axis=0) + 0.01) / (counts.sum() + 1)
            sides.append(counts / counts.sum(axis=1, keepdims=True))
        return statistics, np.hstack(sides)


def _counts(rows: Array, columns: Array, shape: tuple[int, int]) -> Matrix:
    return sparse.csr_array((np.ones(rows.size), (rows, columns.astype(np.int32))), shape=shape)


def _as_words(words: list[list[str]], corpus: Corpus) -> Array:
    """The corpus's sequence as positions in `words`, with -1 for every other token."""
    position = {form: number for number, word in enumerate(words) for form in word}
    return np.array([position.get(token, -1) for token in corpus.tokens], dtype=np.int32)[corpus.sequence]


def _pairs(sequence: Array, size: int) -> tuple[Array, Array]:
    """Where two different words are neighbours, and one number for each such pair."""
    first, second = sequence[:-1], sequence[1:]
    starts = np.flatnonzero((first >= 0) & (second >= 0) & (first != second))
    return starts, first[starts].astype(np.int64) * size + second[starts]


def _commonest(words: list[list[str]], corpus: Corpus) -> list[list[str]]:
    sequence = _as_words(words, corpus)
    counts = _counts(corpus.rows[sequence >= 0], sequence[sequence >= 0], (corpus.size, len(words)))
    # Words of one text cannot generalise, but in a tiny collection they may be all there is.
    shared = (counts > 0).sum(axis=0) > 1
    usable = np.flatnonzero(shared) if shared.any() else np.arange(len(words))
    kept = usable[np.argsort(-counts.sum(axis=0)[usable], kind="stable")[:MOST_WORDS]]
    return [words[word] for word in np.sort(kept)]


def _phrases(words: list[list[str]], corpus: Corpus) -> Iterator[tuple[str, list[int]]]:
    """The pairs of words that stand together far more often than by chance, each with its usual spelling."""
    sequence, size = _as_words(words, corpus), len(words)
    starts, pairs = _pairs(sequence, size)
    pairs, which, uses = np.unique(pairs, return_inverse=True, return_counts=True)
    rows = (_counts(corpus.rows[starts], which, (corpus.size, pairs.size)) > 0).sum(axis=0)
    alone, total = np.bincount(sequence[sequence >= 0], minlength=size), np.count_nonzero(sequence >= 0)
    first, second = np.divmod(pairs, max(size, 1))
    bond = np.log(uses / alone[first] * total / alone[second]) / np.log(total / uses)
    bound = np.flatnonzero((rows >= PHRASE_ROWS) & (bond >= PHRASE_BOND))
    kept = np.sort(bound[np.argsort(-rows[bound], kind="stable")[:MOST_PHRASES]])
    is_kept = np.isin(which, kept)
    starts, which = starts[is_kept], which[is_kept]
    for pair in kept:
        at = starts[which == pair]
        spellings, counts = np.unique(corpus.sequence[np.column_stack([at, at + 1])], axis=0, return_counts=True)
        name = " ".join(corpus.tokens[token] for token in spellings[counts.argmax()])
        yield name, [int(first[pair]), int(second[pair])]
