"""Growing a chosen candidate into a linear classifier with a cut."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.discover.candidates import Candidates, smoothing_penalty
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Ridge
from mlrun.metrics.classification import f1

MOST_ROUNDS = 4
LEVELS = np.linspace(0.2, 1.0, 9)
CORE = 0.4  # the level above which rows train the next round
PRACTICE_LABELS = 32
NOTICEABLE = 0.02  # the least difference in F1 that counts

Smoother: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""Fits a linear model to each column of targets, and gives their weights and their scores."""


def smooth(features: Features, targets: Array, strength: float = 1.0) -> tuple[Array, Array]:
    W = Ridge(features, targets).weights(strength * smoothing_penalty(features))
    return W, features.X @ W


class NewLabel(NamedTuple):
    """A linear classifier: a row has the label when its score is above the cut."""

    weights: Array
    scores: Array
    """The scores of the training rows."""
    cut: float


class Growth:
    """Self-training, with as many rounds and as strict a cut as work best on the observed labels."""

    def __init__(self, candidates: Candidates, smoother: Smoother) -> None:
        self._candidates, self._smoother = candidates, smoother

    def grow(self, chosen: Array) -> Iterator[NewLabel]:
        rounds, level = self._practice
        steps = self._self_train(self._candidates.seeds(chosen))
        first = last = next(steps)
        for _ in range(rounds):
            last = next(steps)
        # A companion's seed is a whole label already, and only drifts.
        W, scores = (np.where(chosen < self._candidates.n_anchors, *pair) for pair in zip(last, first, strict=True))
        return map(NewLabel, W.T, scores.T, _cuts(scores, level))

    @cached_property
    def _practice(self) -> tuple[int, float]:
        """Grow observed labels from their best anchors, to learn how many rounds help and the level to cut at."""
        candidates = self._candidates
        quality = candidates.quality[: candidates.n_anchors]
        best = quality.max(axis=0, initial=0)
        labels = np.argsort(-best * np.sqrt(candidates.Y.sum(axis=0)), kind="stable")[:PRACTICE_LABELS]
        labels = labels[best[labels] > 0]
        if not labels.size:
            return 0, CORE
        truth = candidates.Y[:, labels]
        steps = self._self_train(candidates.seeds(quality[:, labels].argmax(axis=0)), truth)
        results: list[Array] = []
        for _, scores in islice(steps, MOST_ROUNDS + 1):
            by_level = _f1_by_level(scores, truth)
            if results and by_level.max() < results[-1].max() + NOTICEABLE:
                break
            results.append(by_level)
        # Real picks are less sure than these best anchors, so of the levels that do as well, take the strictest.
        return len(results) - 1, LEVELS[results[-1] >= results[-1].max() - NOTICEABLE].max()

    def _self_train(self, targets: Array, hidden: Array | int = 0) -> Iterator[tuple[Array, Array]]:
        """Weights and scores of a regression on the seeds, and then again and again on its own top rows.

        When practising, `hidden` holds the label that each seed stands for, and is left out of its label counts.
        """
        # The fewer labels a row has, the likelier that it lost one.
        lack = 1 / (1 + self._candidates.Y.sum(axis=1, keepdims=True) - hidden)
        while True:
            W, scores = self._smoother(targets * lack)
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


def _f1_by_level(scores: Array, truth: Array) -> Array:
    predictions = (scores > cuts for cuts in _cuts(scores, LEVELS[:, None]))
    positives = truth.sum(axis=0)
    return np.array([f1((each & truth).sum(axis=0), each.sum(axis=0), positives).mean() for each in predictions])
