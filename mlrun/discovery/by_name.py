"""Finding the rows of a tag from its name alone.

One logistic model, learned on the known tags, weighs what a name says about a row. It sees no row of the new tag.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from mlrun.arrays import Array, Matrix, dense
from mlrun.discovery.inputs import SearchRows
from mlrun.methods.discover.candidates import smooth
from mlrun.methods.discover.estimator import logistic_weights, typical_high
from mlrun.text.names import KINDS, NameMatcher, StemCounts, spoken

MOST_TEACHERS, TEACHER_ROWS = 64, 10  # the known tags that the model learns from, and the fewest rows of each
SAMPLED_PAIRS = 60_000  # of the pairs that have neither the tag nor its name
LEAST_CHANCE = 0.3  # of a proposed row; near half of the usual F1, which is the cut that gives the best F1
LEAST_LIFT = 3.0  # the same, as its odds over those of the median row

# Each kind of evidence, with the weight that it has until the known tags teach another. The regressions of `_evidence`
# each give two: their scores in standard deviations, and as a share of their typical high score.
PRIORS = {
    **dict(zip(KINDS, (-1.5, 0.5, 0.5, 2.7), strict=True)),
    "best match": 1.1,
    "words of matches": 1.1,
    "words of matches, level": -0.9,
    "words of similar spellings": 0.3,
    "words of similar spellings, level": -0.1,
    "constant": -5.2,
}
EMBEDDING_PRIORS = {
    "words of matches": 0.3,
    "meaning": 0.5,
    "vectors of matches": 1.0,
    "vectors of matches, level": 0.1,
}
PRIOR_STRENGTH = 10.0


class NameModel:
    """Scores rows for the `wanted` names. A row is proposed when its log-odds are above the name's item of `cuts`.

    Regressions lead from the rows that match a name to the rows that are like them, but lack the name. They need no
    label, so they are fitted alike for the wanted names and for the known tags that teach the weights.
    """

    def __init__(self, prepared: SearchRows, Y: Array, known: Sequence[str], wanted: Sequence[str], seed: int) -> None:
        random, X = np.random.default_rng(seed), prepared.preparation.X
        counts = prepared.features.shared("stems", lambda: StemCounts(prepared.texts or [], prepared.language))
        teachers = random.permutation(np.flatnonzero(Y.sum(axis=0) >= TEACHER_ROWS))[:MOST_TEACHERS]
        names, self._wanted = [*wanted, *(known[tag] for tag in teachers)], len(wanted)
        self._matcher = replace(NameMatcher.fit(counts, [*known, *wanted]), names=names)
        share, _, _, spelling = map(dense, self._matcher.match(counts))
        self._words, self._best = len(prepared.names), np.maximum(share.max(axis=0), 1e-9)
        matches = (share / self._best) ** 4
        fits = {
            "words of matches": smooth(prepared.features, matches, 10.0),
            "words of similar spellings": smooth(prepared.features, spelling**2, 3.0),
        }
        meanings = prepared.meanings([spoken(name) for name in names])
        if meanings is not None and prepared.vectors is not None:
            fits["vectors of matches"] = smooth(prepared.vectors, matches, 3.0)
            fits["meaning"] = meanings.T, prepared.vectors.X @ meanings.T
        self._regressions = {
            kind: (W, scores.mean(axis=0), scores.std(axis=0) + 1e-9, typical_high(scores) + 1e-9)
            for kind, (W, scores) in fits.items()
        }
        self._weights = PRIORS if meanings is None else PRIORS | EMBEDDING_PRIORS
        if teachers.size:
            self._learn(X, counts, Y[:, teachers], spelling[:, self._wanted :] > 0.5, random)

        odds, is_match = self._log_odds(X, counts), share[:, : self._wanted] > 0.99
        self.cuts = np.minimum(logit(LEAST_CHANCE), odds.max(axis=0) - 1)  # a name that fits no row well shows its best
        for name in np.flatnonzero(is_match.any(axis=0)):  # most rows that have the whole name are always shown
            self.cuts[name] = min(self.cuts[name], np.median(odds[is_match[:, name], name]) - 0.01)
        others = np.ma.median(np.ma.masked_array(odds, is_match), axis=0).filled(-np.inf)
        self.cuts = np.maximum(self.cuts, others + np.log(LEAST_LIFT))

    def margins(self, X: Matrix, texts: Sequence[str] | None) -> Array:
        """Rows x wanted names: the log-odds less the cuts, for prepared rows and their texts."""
        return self._log_odds(X, StemCounts(texts or [], self._matcher.language)) - self.cuts

    def _log_odds(self, X: Matrix, counts: StemCounts) -> Array:
        terms = (self._weights[kind] * values[:, : self._wanted] for kind, values in self._evidence(X, counts))
        return np.asarray(sum(terms))

    def _learn(self, X: Matrix, counts: StemCounts, Y: Array, is_near: Array, random: np.random.Generator) -> None:
        # Most pairs are plain, so a sample of them will do. It adds the log of its rate to the log-odds.
        rate = np.minimum(SAMPLED_PAIRS / Y.size + 0.3 * is_near, 1)
        kept = Y | (random.random(Y.shape) < rate)
        # A name that the tag's own texts do not use, such as a code, has nothing to teach.
        kept &= (is_near & Y).sum(axis=0) > 1 + 2 * is_near.sum(axis=0) * Y.mean(axis=0)
        if not kept.any():
            return
        columns = {kind: values[:, self._wanted :][kept] for kind, values in self._evidence(X, counts)}
        prior = np.array([*(self._weights[kind] for kind in columns), 1])
        penalty = np.append(np.full(len(columns), PRIOR_STRENGTH), 1e12)
        weights = logistic_weights(np.column_stack([*columns.values(), -np.log(rate[kept])]), Y[kept], prior, penalty)
        self._weights = dict(zip(columns, weights[:-1].tolist(), strict=True))

    def _evidence(self, X: Matrix, counts: StemCounts) -> Iterator[tuple[str, Array]]:
        """Yield each kind of evidence, as rows x names."""
        matched = list(map(dense, self._matcher.match(counts)))
        yield from zip(KINDS, matched, strict=True)
        yield "best match", np.minimum(matched[0] / self._best, 1) ** 4
        yield "constant", np.ones_like(matched[0])
        for kind, (W, mean, deviation, high) in self._regressions.items():
            columns = X[:, : self._words] if kind.startswith("words") else X[:, self._words :]
            scores = columns @ W - mean
            if kind == "meaning":
                yield kind, scores / deviation
            else:
                yield kind, np.arcsinh(scores / deviation)
                yield f"{kind}, level", scores / high
