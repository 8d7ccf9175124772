"""Learning what a lost label looks like in this data, by hiding the observed labels a few at a time."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from mlrun.arrays import Array
from mlrun.methods.discover.candidates import Candidates

REHEARSALS = 10  # each observed label is hidden in one of them
FOUND = 0.15  # the quality at which a candidate has found a label,
FOUND_ROWS = 3  # if that much of the label is this many rows: fewer can be a coincidence
SHRINKAGE = 10.0  # the pull towards the candidates' priors, in finds of the best quality
LENIENCE = 0.5  # a label that is really lost may be fainter than any that was rehearsed


def logistic_weights(A: Array, target: Array, prior: Array, penalty: Array) -> Array:
    """Minimise the cross-entropy of expit(Aw) against a target in [0, 1], plus ½Σ penalty∘(w − prior)²."""
    w = prior.copy()
    for _ in range(50):
        p = expit(A @ w)
        step = np.linalg.solve((A.T * (p * (1 - p))) @ A + np.diag(penalty), A.T @ (target - p) - penalty * (w - prior))
        reach = np.abs(A @ step).max()
        w += step / max(1, reach / 4)  # far from the optimum, Newton's full step overshoots
        if reach < 1e-3:
            break
    return w


def _expected_worth(evidence: list[Array], worth: list[Array], prior: tuple[float, ...]) -> list[Array]:
    """Regress the rehearsals' worth on their evidence, and predict it for each table, the real last one included."""
    seen, target = np.vstack(evidence[:-1]), np.concatenate(worth) + 1e-9
    if not target.size:
        return [np.zeros(len(table)) for table in evidence]
    mean, deviation = seen.mean(axis=0), seen.std(axis=0) + 0.01
    tables = [np.column_stack([(table - mean) / deviation, np.ones(len(table))]) for table in evidence]
    penalty = target.max() * np.append(np.full(len(prior), SHRINKAGE), 1e-6)
    weights = logistic_weights(np.vstack(tables[:-1]), target, np.append(prior, logit(target.mean())), penalty)
    return [expit(table @ weights) for table in tables]


def best_candidates(
    candidates: Candidates, random: np.random.RandomState, *, companions: bool, only_convincing: bool
) -> Iterator[int]:
    """Rank the candidates by the worth that evidence like theirs had while observed labels were hidden.

    One is convincing if its value comes near the cut that best told finds from misses in those rehearsals.
    """
    d, q = candidates.n_anchors, candidates.Y.shape[1]
    groups = random.permutation(q) % REHEARSALS
    hidden = [groups == group for group in range(min(q, REHEARSALS))]
    kept = [~labels for labels in hidden] + [np.ones(q, dtype=bool)]
    offered = [np.concatenate([np.ones(d, dtype=bool), labels & companions]) for labels in kept]

    worth = [candidates.worth(*pair).max(axis=1) for pair in zip(offered, hidden, strict=False)]
    of_anchors, of_companions = zip(*map(candidates.evidence, kept), strict=True)
    values = np.zeros((len(kept), d + q))  # a row for each rehearsal, and the last for the real search
    values[:, :d] = _expected_worth(list(of_anchors), [each[:d] for each in worth], candidates.anchor_prior)
    if companions:
        expected = _expected_worth(list(of_companions), [each[d:] for each in worth], candidates.companion_prior)
        values[:, d:][np.array(kept)] = np.concatenate(expected)

    cut = 0.0
    if only_convincing:
        trials = [trial for pair in zip(values, hidden, strict=False) for trial in _outcomes(candidates, *pair)]
        tried, found = np.array(sorted(trials, reverse=True)).reshape(-1, 2).T
        if not found.any():
            return iter(())
        # By F2, which favours recall: a pick that found a label which is really lost was counted as a miss.
        cut = LENIENCE * tried[(found.cumsum() / (np.arange(1, found.size + 1) + 4 * found.sum())).argmax()]
    return (pick for pick, _ in _picks(candidates, values[-1], cut))


def _picks(candidates: Candidates, values: Array, cut: float = 0.0) -> Iterator[tuple[int, float]]:
    """Yield candidates with their values, greedily. Each pick discounts the rest by the variance that it shares."""
    values = values.copy()
    while values.max() > 0 and values.max() >= cut:
        pick = int(values.argmax())
        yield pick, values[pick]
        values *= 1 - candidates.similarity(pick).clip(0, 1) ** 2
        values[pick] = 0


def _outcomes(candidates: Candidates, values: Array, hidden: Array) -> Iterator[tuple[float, bool]]:
    """Yield the value of each of a rehearsal's leading picks, and whether it found a hidden label not yet found."""
    sought, positives = hidden.copy(), candidates.rows[candidates.n_anchors :]
    # The labels that are really lost compete in every rehearsal, so leave room for them.
    for pick, value in islice(_picks(candidates, values), 3 * hidden.sum() + 5):
        quality = candidates.quality[pick]
        quality = quality * (sought & (quality * positives >= FOUND_ROWS))
        found = quality.max() >= FOUND
        sought[quality.argmax()] &= not found
        yield value, found
