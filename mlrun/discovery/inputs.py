"""What a search works from: the prepared rows, the known tags' names, and the clues that both give to a lost tag."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import regex
from scipy import linalg
from scipy.special import ndtr
from sklearn.preprocessing import normalize

from mlrun.arrays import Array, compact, csr, dense, row_groups
from mlrun.data.dataset import Dataset
from mlrun.data.text_options import vectors_of
from mlrun.methods.discover.candidates import Candidates, anchors_of, smooth
from mlrun.methods.numerics.features import Features
from mlrun.protocol.folds import equal_rows
from mlrun.protocol.preparation import Preparation
from mlrun.text.names import name_words, spoken
from mlrun.text.tokens import is_unspaced, stems
from mlrun.text.vocabulary import ENGLISH

TEXT_SMOOTHING = 3.0  # a tag is broader than the word that gives it away
VECTOR_SHARE = 0.7  # of a proposal's scores, against the words'
PHRASE_SHARE = 0.6  # of a proposal's rows with its top word, that must have a phrase of it for that to be the name
LEAST_PIECE = 4  # the fewest letters that count when one name is found inside another
SIMILAR = 0.65  # the cosine from which two names are akin
_BETWEEN_WORDS = regex.compile(r"(?<=\w)[-_ ](?=\w)")
ENDINGS = 40  # the commonest pairs of last letters, which hint at a word's part of speech
NEARLY_SAME = 0.7  # the cosine from which two names mean nearly the same

# Each kind of evidence, with the weight that it has until the rehearsals teach another.
PRIORS = {
    "size": 0.4,  # it is in as many rows as a tag is
    "taken": -0.25,  # it is the word that gives a tag away
    "untagged": 0.2,  # its rows have no tag at all
    "a name": -0.1,
    "part of a name": -0.1,
    "position": -0.1,  # from 0 at the start of a text to 1 at its end
    "opening": 0.15,
    "bond": -0.1,  # the share of its rarer word's uses that a phrase accounts for
    "phrase": 0.05,
    "used like tags' words": 0.2,
    "used like tags' names": 0.2,
    "coherence": 0.5,  # its rows' vectors are alike
    "aptness": 0.25,  # its own vector is near theirs
    "means like tags' words": 0.2,
    "nearest name": -0.1,
    "nearly a name": -0.15,
}
PLAIN_PRIORS = (0.1, -0.4, 0.25, 0.5, -0.3, -0.15, 0.15, 0.25, 0.3, 0.1, 0.15)  # for `Candidates.evidence`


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

    def phrase_of(self, feature: int, rows: Array) -> str | None:
        """Return the phrase in which these rows mostly use a word, as "sous vide" is for "vide"."""
        if (vocabulary := self.preparation.vocabulary) is None:
            return None
        start = len(self.names) - len(vocabulary.names)
        numbered = enumerate(vocabulary.phrases, start + len(vocabulary.words))
        phrases = [phrase for phrase, words in numbered if feature - start in words]
        alone, *together = np.count_nonzero(dense(self.features.X[rows][:, [feature, *phrases]]), axis=0)
        is_usual = max(together, default=0) >= PHRASE_SHARE * alone > 0
        return self.names[phrases[np.argmax(together)]] if is_usual else None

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


class _Name:
    """A name such as `cast-iron`, `cast_irons` or `CastIron`, in the forms that are compared."""

    def __init__(self, name: str, language: str) -> None:
        words = name_words(name)
        self.spoken, self.stems = spoken(name), frozenset(stems(words, language))
        self.initials = "".join(word[0] for word in words) if len(words) > 1 else ""
        # `joined` is the same for beagle-bone and beaglebones. `bare` also lacks a version, such as the 3 of python3.
        self.joined, self.bare = stems(["".join(words), "".join(words).rstrip("0123456789")], language)


_parse = lru_cache(maxsize=1 << 14)(_Name)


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


class LeaveOneOutRidge:
    """Ridge regression from descriptions of the anchors, in which no anchor's own target counts."""

    def __init__(self, descriptions: Array, penalty: float) -> None:
        centred = descriptions - descriptions.mean(axis=0)
        U, values, _ = linalg.svd(centred, full_matrices=False)
        variances = values**2 / ((values**2).sum() / len(centred) + 1e-12)
        self._basis = U * np.sqrt(variances / (variances + penalty))
        self._leverage = (self._basis**2).sum(axis=1)

    def predict(self, target: Array) -> Array:
        target = target - target.mean()
        return (self._basis @ (self._basis.T @ target) - self._leverage * target) / (1 - self._leverage)


class _AnchorWords:
    """What is known of the anchors without any label."""

    def __init__(self, prepared: SearchRows) -> None:
        anchors, columns = anchors_of(prepared.features)
        self.names, self.marks = [prepared.names[column] for column in columns], csr(anchors.X > 0)
        self.evidence: dict[str, Array] = {}
        endings = [name[-2:] for name in self.names]
        use = 0.3 * np.equal.outer(endings, [ending for ending, _ in Counter(endings).most_common(ENDINGS)])
        if (vocabulary := prepared.preparation.vocabulary) is not None and prepared.texts is not None:
            statistics, neighbours = vocabulary.usage(prepared.texts)
            # A table's other columns come first, and count as the average word.
            others = len(prepared.names) - len(vocabulary.names)
            self.evidence = {kind: np.pad(values, (others, 0), "mean")[columns] for kind, values in statistics.items()}
            self.evidence["phrase"] = columns >= others + len(vocabulary.words)
            use = np.hstack([use, np.sqrt(np.pad(neighbours, ((others, 0), (0, 0)), "mean")[columns])])
        self.meanings = meanings = prepared.meanings(self.names)
        if prepared.vectors is not None:
            centred = prepared.vectors.X - prepared.vectors.mean()
            rows, sums = self.marks.sum(axis=0), self.marks.T @ centred
            pairs = (sums**2).sum(axis=1) - self.marks.T @ (centred**2).sum(axis=1)
            self.evidence["coherence"] = np.log(np.maximum(pairs, 0) / (rows * (rows - 1) + 6) + 0.02)
            if meanings is not None:
                self.evidence["aptness"] = (normalize(meanings - meanings.mean(axis=0)) * sums).sum(axis=1) / rows
        self.use = LeaveOneOutRidge(use, 30)
        self.meaning = None if meanings is None else LeaveOneOutRidge(meanings, 10)


class WordCandidates(Candidates):
    """Candidates with the further evidence of `PRIORS`, as far as the rows offer it."""

    sharpness = 6

    def __init__(self, prepared: SearchRows, Y: Array, tags: TagNames, fewest_labels: int = 0) -> None:
        super().__init__(prepared.features, Y, fewest_labels)
        self._words = words = prepared.features.shared("anchor words", lambda: _AnchorWords(prepared))
        self._is_name, self._is_part = tags.compare(words.names)
        self._cosines = None if words.meanings is None or tags.meanings is None else words.meanings @ tags.meanings.T
        self._worths = self.worth(np.arange(self.rows.size) < self.n_anchors, np.ones(Y.shape[1], dtype=bool))
        sizes = np.log(self.rows + 0.5)
        self._larger = ndtr(2 * (sizes[: self.n_anchors, None] - sizes[self.n_anchors :]))
        self.anchor_prior = PLAIN_PRIORS + tuple(PRIORS[kind] for kind in self._clues(np.ones(Y.shape[1], dtype=bool)))

    def evidence(self, kept: Array) -> tuple[Array, Array]:
        of_anchors, of_companions = super().evidence(kept)
        return np.column_stack([of_anchors, *self._clues(kept).values()]), of_companions

    def _clues(self, kept: Array) -> dict[str, Array]:
        words, rows = self._words, self.rows[: self.n_anchors]
        taken = self._worths.max(axis=1, where=kept, initial=0)
        is_name, is_part = (np.asarray(marks[:, kept].any(axis=1)) for marks in (self._is_name, self._is_part))
        untagged = (self._labels @ kept == 0) & (self._fewest_labels == 0)
        clues: dict[str, Array] = words.evidence | {
            "size": np.log(self._larger @ kept / max(kept.sum(), 1) + 0.003),
            "taken": taken,
            "untagged": np.log((words.marks.T @ untagged + 5 * untagged.mean() + 0.1) / (rows + 5)),
            "a name": is_name,
            "part of a name": is_part,
            "used like tags' words": words.use.predict(np.sqrt(taken)),
            "used like tags' names": words.use.predict(is_name | is_part),
        }
        clues["untagged"] -= np.log(untagged.mean() + 0.01)
        if words.meaning is not None and self._cosines is not None:
            nearest = self._cosines.max(axis=1, where=kept, initial=0)
            clues["means like tags' words"] = words.meaning.predict(np.sqrt(taken))
            clues["nearest name"], clues["nearly a name"] = nearest, np.maximum(nearest - NEARLY_SAME, 0)
        return clues


def equal_records(data: Dataset) -> Array:
    """A number for each row, which it shares with the rows that have the same content and the same labels."""
    return row_groups(data.recorded_labels, equal_rows(data) + 1)
