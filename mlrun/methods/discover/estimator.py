"""Our own discoverer of labels that the data lacks, and how it grows a candidate into a classifier."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from mlrun.arrays import Array
from mlrun.methods.base import CountOrZero, DiscoveringEstimator, Positive, Seed, estimator
from mlrun.methods.discover.candidates import Candidates, smooth
from mlrun.methods.discover.rehearsal import best_candidates
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Ridge
from mlrun.metrics.classification import f1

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
        picks = best_candidates(candidates, random, companions=self.companions, only_convincing=is_auto)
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
