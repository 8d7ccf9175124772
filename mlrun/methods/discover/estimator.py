"""Our own discoverer of labels that the data lacks: it chooses candidates by rehearsal, and then grows them."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit, logit
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from mlrun.arrays import Array
from mlrun.methods.base import CountOrZero, DiscoveringEstimator, Positive, Seed, estimator
from mlrun.methods.discover.candidates import Candidates, smooth
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Ridge
from mlrun.metrics.classification import f1

REHEARSALS = 10  # each observed label is hidden in one of them
FOUND = 0.15  # the quality at which a candidate has found a label,
FOUND_ROWS = 3  # if that much of the label is this many rows: fewer can be a coincidence
SHRINKAGE = 10.0  # the pull towards the candidates' priors, in finds of the best quality
LENIENCE = 0.5  # a label that is really lost may be fainter than any that was rehearsed

SAME = 0.8  # the correlation above which two grown labels are one
BATCH = 32  # labels are grown this many at a time, which bounds the memory
MOST_ROUNDS = 4
LEVELS = np.linspace(0.2, 1.0, 9)
CORE = 0.4  # the level above which rows train the next round
PRACTICE_LABELS = 32
NOTICEABLE = 0.02  # the least difference in F1 that counts

Smoother: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""Fits a linear model to each column of targets, and gives their weights and their scores."""


class NewLabel(NamedTuple):
    """A linear classifier: a row has the label when its score is above the cut."""

    weights: Array
    scores: Array
    """The scores of the training rows."""
    cut: float


@estimator
class Discover(DiscoveringEstimator):
    """Finds labels that Y lacks by rehearsing on the labels that it has.

    1. Every frequent feature, and with `companions` every observed label, seeds a candidate.
    2. The observed labels are hidden a tenth at a time, and a regression learns which statistics mark the
       candidates that match a hidden label.
    3. The best `n_unobserved` candidates are chosen, each unlike those before it. With "auto", the rehearsals
       also say where to stop, which may be at none.
    4. Self-training grows each into a linear classifier, with its own cut in `discovered_thresholds_`.

    The observed labels get a ridge regression with penalty `alpha`.
    """

    ignores_known = True

    n_unobserved: CountOrZero | Literal["auto"] = "auto"
    companions: bool = True
    alpha: Positive = 1.0
    random_state: Seed = None

    def propose(self, candidates: Candidates, smoother: Smoother) -> Iterator[NewLabel]:
        """Yield new labels, best first, each unlike those before it. They are grown only when they are asked for."""
        random, is_auto = check_random_state(self.random_state), self.n_unobserved == "auto"
        picks = _best_candidates(candidates, random, companions=self.companions, only_convincing=is_auto)
        if self.n_unobserved != "auto":  # spare picks replace those that grow into the same label
            picks = islice(picks, 2 * self.n_unobserved)
        rounds, level = _practise(candidates, smoother)
        earlier: list[Array] = []
        while (chosen := np.fromiter(islice(picks, BATCH), int)).size:
            steps = list(islice(_self_train(smoother, candidates.seeds(chosen), candidates.Y), rounds + 1))
            # A companion's seed is a whole label already, and only drifts.
            is_anchor = chosen < candidates.n_anchors
            W, scores = (np.where(is_anchor, last, first) for last, first in zip(steps[-1], steps[0], strict=True))
            for label in map(NewLabel, W.T, scores.T, _cuts(scores, level)):
                direction = normalize(label.scores[None] - label.scores.mean())[0].astype(np.float32)
                if all(direction @ other <= SAME for other in earlier):  # their correlation
                    yield label
                earlier.append(direction)

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        # A few labels cannot vouch for many more.
        most = Y.shape[1] if self.n_unobserved == "auto" else self.n_unobserved
        found = list(islice(self.propose(Candidates(features, Y), partial(smooth, features)), most))
        self.n_unobserved_ = count = len(found) if self.n_unobserved == "auto" else most
        # If the candidates run out, the last labels score 0 everywhere and never pass their cut.
        grown, self.discovered_thresholds_ = np.zeros((count, features.d)), np.zeros(count)
        for number, label in enumerate(found):
            grown[number], self.discovered_thresholds_[number] = label.weights, label.cut

        ridge = Ridge(features, Y)
        W = ridge.weights(self.alpha)
        self.coef_ = np.vstack([W.T, grown])
        self.intercept_ = np.concatenate([ridge.intercept(W), np.zeros(count)])


def _best_candidates(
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


def _practise(candidates: Candidates, smoother: Smoother) -> tuple[int, float]:
    """Grow observed labels from their best anchors, to learn how many rounds help and the level to cut at."""
    quality = candidates.quality[: candidates.n_anchors]
    best = quality.max(axis=0, initial=0)
    labels = np.argsort(-best * np.sqrt(candidates.Y.sum(axis=0)), kind="stable")[:PRACTICE_LABELS]
    labels = labels[best[labels] > 0]
    if not labels.size:
        return 0, CORE
    seeds, truth = candidates.seeds(quality[:, labels].argmax(axis=0)), candidates.Y[:, labels]
    results: list[Array] = []
    for _, scores in islice(_self_train(smoother, seeds, candidates.Y, truth), MOST_ROUNDS + 1):
        predictions = (scores > cuts for cuts in _cuts(scores, LEVELS[:, None]))
        by_level = np.array([f1((each & truth).sum(0), each.sum(0), truth.sum(0)).mean() for each in predictions])
        if results and by_level.max() < results[-1].max() + NOTICEABLE:
            break
        results.append(by_level)
    # Real picks are less sure than these best anchors, so of the levels that do as well, take the strictest.
    return len(results) - 1, LEVELS[results[-1] >= results[-1].max() - NOTICEABLE].max()


def _self_train(smoother: Smoother, targets: Array, Y: Array, hidden: Array | int = 0) -> Iterator[tuple[Array, Array]]:
    """Yield the weights and scores of a regression on the seeds, and then again and again on its own top rows.

    When practising, `hidden` holds the label that each seed stands for, and is left out of its label counts.
    """
    # The fewer labels a row has, the likelier that it lost one.
    lack = 1 / (1 + Y.sum(axis=1, keepdims=True) - hidden)
    while True:
        W, scores = smoother(targets * lack)
        yield W, scores
        targets = scores > _cuts(scores, CORE)


def typical_high(scores: Array) -> Array:
    """Per column, how far a typical high score lies above the mean."""
    excess = np.maximum(scores - scores.mean(axis=0), 0)
    energy = excess * excess
    return (energy * excess).sum(axis=0) / np.maximum(energy.sum(axis=0), 1e-300)


def _cuts(scores: Array, level: float | Array) -> Array:
    """Per column, the score at this level on the way from the mean, 0, to the typical high score, 1."""
    return scores.mean(axis=0) + level * typical_high(scores)
