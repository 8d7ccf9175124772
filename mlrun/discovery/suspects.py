"""Values of existing labels that look mistaken: absent where they should be present, and the reverse."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit

from mlrun.arrays import Array
from mlrun.methods.discover.estimator import logistic_weights

LEAST_ROWS = 5  # of a label, to learn what its rows look like
PREDICTABLE = 0.05  # how far the features must take a label's rows from its prevalence towards 1, for it to be checked
PENALTY = 20.0  # of the regression of each label's errors on the others'
LIFT_STEPS = np.geomspace(1e-5, 1e3, 200)  # of a pair's probability over its label's prevalence
LOWEST = 0.4  # the share of all pairs among which a given label is taken for a mistake
HIGHEST, HIGHEST_PAIRS = 0.1, 60  # the same for an absent label, as a share of the given labels, and at the least
USUAL_FALSE, USUAL_MISSING = 0.1, 0.05  # higher rates of mistakes are believed only as far as they level off
SAMPLED_PAIRS = 4_000_000
_BLOCK_PAIRS = 1 << 19


class Suspect(NamedTuple):
    row: int
    label: int
    score: float
    """The chance that the value is a mistake."""


def expected_labels(confidences: Array, Y: Array, known: Array | None, copies: Array, seed: int) -> Array:
    """Rows x labels: the probability of each value, given the row's features and its other labels but not itself.

    `confidences` are out-of-sample probabilities from the features alone. `copies` counts each row with its equals.
    """
    known = np.broadcast_to(True if known is None else known, Y.shape)
    others = _OtherLabels(confidences, Y, known, copies)
    random, inputs, targets = np.random.default_rng(seed), [], []
    for rows in _blocks(Y, np.sort(random.permutation(len(Y))[: 1 + SAMPLED_PAIRS // Y.shape[1]])):
        # Most absent values are plain, so a sample of them will do. It adds the log of its rate to the log-odds.
        rate = np.minimum(10 * confidences[rows] + 0.02, 1)
        kept = known[rows] & (Y[rows] | (random.random(rate.shape) < rate))
        inputs.append(np.column_stack([others.evidence(rows)[kept], -np.log(rate[kept])]))
        targets.append(Y[rows][kept])
    prior, penalty = np.array([1.0, 0, 0, 0, 0, 1]), np.array([10, 10, 10, 10, 1, 1e12])
    weights = logistic_weights(np.vstack(inputs), np.concatenate(targets), prior, penalty)[:-1]
    expected = np.empty(Y.shape, np.float32)
    for rows in _blocks(Y):
        expected[rows] = expit(others.evidence(rows) @ weights)
    return expected


class _OtherLabels:
    """What a row's other labels say. Where the features fail to predict one label, they often fail on a related one."""

    def __init__(self, confidences: Array, Y: Array, known: Array, copies: Array) -> None:
        self._confidences, self._Y, self._known, self._copies = confidences, Y, known, copies
        gram = sum((errors.T @ errors for errors in map(self._errors, _blocks(Y))), PENALTY * np.eye(Y.shape[1]))
        self._inverse = linalg.inv(gram)

    def evidence(self, rows: Array) -> Array:
        """Rows x labels x kinds of evidence."""
        others = self._Y[rows].sum(axis=1, keepdims=True) - self._Y[rows]
        odds = logit(self._confidences[rows].astype(np.float64).clip(1e-6, 1 - 1e-6))
        kinds = odds, np.arcsinh(30 * self.predicted_errors(rows)), np.log1p(others), others == 0, np.ones_like(odds)
        return np.stack(kinds, axis=-1)

    def predicted_errors(self, rows: Array) -> Array:
        """Predict each label's error from the others' by a ridge regression that omits the row and its copies."""
        errors = self._errors(rows)
        solved = errors @ self._inverse
        residuals = solved / self._inverse.diagonal()
        leverage = (solved * errors).sum(axis=1, keepdims=True) - solved * residuals
        return errors - residuals / np.maximum(1 - self._copies[rows, None] * leverage, 1e-3)

    def _errors(self, rows: Array) -> Array:
        return (self._Y[rows] - self._confidences[rows].astype(np.float64)) * self._known[rows]


def _blocks(Y: Array, rows: Array | None = None) -> Iterator[Array]:
    rows, size = np.arange(len(Y)) if rows is None else rows, 1 + _BLOCK_PAIRS // Y.shape[1]
    return (rows[start : start + size] for start in range(0, len(rows), size))


def find_suspects(
    confidences: Array, Y: Array, known: Array | None, copies: Array, seed: int
) -> tuple[list[Suspect], list[Suspect]]:
    """The missing values and the wrong ones that are likelier than not, each likeliest first."""
    expected = expected_labels(confidences, Y, known, copies, seed)
    known = np.broadcast_to(True if known is None else known, Y.shape)
    sizes = Y.sum(axis=0)
    prevalence = sizes / np.maximum(known.sum(axis=0), 1)
    on_own_rows = confidences.sum(axis=0, where=Y) / np.maximum(sizes, 1)
    labels = np.flatnonzero((sizes >= LEAST_ROWS) & (on_own_rows > prevalence + PREDICTABLE * (1 - prevalence)))
    if not labels.size:
        return [], []
    return likely(_missing(expected, Y, known, labels)), likely(_wrong(expected, Y, known, labels, prevalence))


def _missing(expected: Array, Y: Array, known: Array, labels: Array) -> Iterator[Suspect]:
    """If true labels are left out at the rate m, an absent one of probability p is true with chance m/(1−m) · p/(1−p).

    m is the share of absent labels among the most probable pairs.
    """
    # A row's only label would flatter: where every row has a label, it cannot be absent.
    is_fair = known[:, labels] & (Y.sum(axis=1, keepdims=True) > Y[:, labels])
    if not is_fair.any():
        return
    probabilities, given = expected[:, labels][is_fair], Y[:, labels][is_fair]
    count = min(max(int(HIGHEST * given.sum()), HIGHEST_PAIRS), given.sum() // 2 + 1)
    likeliest = np.argsort(-probabilities, kind="stable")[:count]
    rate, _ = _mistake_rate(count, ~given[likeliest], np.ones(likeliest.size), USUAL_MISSING)
    for label in labels:
        rows = np.flatnonzero(~Y[:, label] & (expected[:, label] > 0.5))
        p = expected[rows, label].astype(np.float64).clip(max=1 - 1e-6)
        chances = np.minimum(rate / (1 - rate) * p / (1 - p), p)
        yield from map(Suspect, rows.tolist(), repeat(label), np.where(known[rows, label], chances, p))


def _wrong(expected: Array, Y: Array, known: Array, labels: Array, prevalence: Array) -> Iterator[Suspect]:
    """A pair's lift is its probability over its label's prevalence.

    Let g(lift) be the rate at which such pairs have their label, per unit of prevalence. At the lowest lifts nearly
    all of these are mistakes, which gives their rate ε. A given label is then wrong with chance ε/g.
    """
    given, chance_given = np.zeros((2, LIFT_STEPS.size + 1))
    for label in labels:
        steps = LIFT_STEPS.searchsorted(expected[:, label] / prevalence[label])
        given += np.bincount(steps[Y[:, label]], minlength=given.size)
        chance_given += prevalence[label] * np.bincount(steps[known[:, label]], minlength=given.size)
    used = np.flatnonzero(chance_given)
    rates = isotonic_regression(given[used] / chance_given[used], weights=chance_given[used]).x
    false, least = _mistake_rate(LOWEST * chance_given.sum(), given, chance_given, USUAL_FALSE)
    # Where the rate climbs from the very start, even the lowest lifts hold some true labels.
    rates = np.maximum(rates, least)
    for label in labels:
        rows = np.flatnonzero(Y[:, label] & (expected[:, label] < prevalence[label]))
        lifts = expected[rows, label] / prevalence[label]
        chances = false / np.interp(LIFT_STEPS.searchsorted(lifts), used, rates)
        # The last factor orders equal chances.
        yield from map(Suspect, rows.tolist(), repeat(label), chances * (1 - lifts / 10))


def _mistake_rate(span: float, surprises: Array, exposure: Array, usual: float) -> tuple[float, float]:
    """Return the rate of mistakes within the first `span` of `exposure`, and of all surprises in its less sure half.

    Both arrays have the surest pairs first. Mistakes happen at an even rate. A rate that is above the `usual` one and
    climbs comes from a weak model instead.
    """
    half, whole = np.interp([span / 2, span], np.append(0, exposure.cumsum()), np.append(0, surprises.cumsum()))
    mean, climb = (whole + 1) / (span + 2), max(whole - 2 * half, 0) / (span / 2 + 1)
    return min(mean, max(usual, mean - climb)), mean + climb / 2


def likely(suspects: Iterable[Suspect]) -> list[Suspect]:
    """Keep the suspects that are likelier than not, likeliest first, and each value once."""
    best: dict[tuple[int, int], Suspect] = {}
    for row, label, score in sorted((each for each in suspects if each.score > 0.5), key=lambda each: -each.score):
        best.setdefault((row, label), Suspect(int(row), int(label), float(score)))
    return list(best.values())
