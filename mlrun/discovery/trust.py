"""The trust figure: hide some known labels, search as usual, and count how many come back on held-out rows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from scipy.stats import hypergeom

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset
from mlrun.discovery.inputs import SearchRows, equal_records
from mlrun.discovery.search import Search, fit_finder
from mlrun.methods.discover.estimator import logistic_weights
from mlrun.metrics.classification import f1
from mlrun.metrics.discovery import match
from mlrun.progress import Report, silent
from mlrun.protocol.folds import equal_rows, kfold
from mlrun.protocol.seeds import generator

MOST_SEARCHES = 5
MOST_NAMES = 20  # that are hidden in one search by names
PARTS = 3  # one part of the rows is held out
LEAST_ROWS = 10  # a rarer label leaves too few held-out rows to judge by
BACK_F1 = 0.4
PRIOR = np.array([1.0, -1.0])  # of `chance_of`: about 0.3 for a typical row, until trials say more
LUCK = 0.01  # the highest chance allowed that any proposal would overlap the label so much by accident


class Trial(NamedTuple):
    """What became of one hidden label."""

    label: str
    rows: int
    f1: float
    back: bool


def run_trials(data: Dataset, search: Search, report: Report = silent) -> tuple[list[Trial], Array]:
    """Search several times, each time without some known labels. A search by names is given the hidden names.

    Returns the trials, best first, and the calibration for `chance_of`. Data that can spare no label has no trials.
    """
    Y = data.recorded_labels
    known = np.ones_like(Y) if data.known is None else data.known
    train, test = _split(data, known, search.seed)
    rows, q = np.concatenate([train, test]), Y.shape[1]
    positives, negatives = Y[rows].sum(axis=0), (known & ~Y)[rows].sum(axis=0)
    testable = np.flatnonzero((positives >= LEAST_ROWS) & (negatives >= LEAST_ROWS))
    if search.find:
        testable = testable[[any(map(str.isalnum, data.label_names[label])) for label in testable]]
    if q < 2 or not (testable.size and train.size and test.size):
        return [], PRIOR
    prepared, texts = SearchRows(data, train), data.texts and [data.texts[row] for row in test]
    held_out = prepared.preparation.transform(data, test)
    order, size = generator(search.seed, "trust").permutation(testable), math.ceil(q / 10)
    if search.find:
        size = min(size, MOST_NAMES)

    outcomes, margins, right, starts = [], [], [], range(0, order.size, size)[:MOST_SEARCHES]
    for number, start in enumerate(starts, 1):
        report("Hiding known labels to test the search", number / (len(starts) + 1))
        hidden = order[start : start + size]
        kept = np.setdiff1d(np.arange(q), hidden)
        names = [data.label_names[label] for label in kept]
        if search.find:
            search = replace(search, find=[data.label_names[label] for label in hidden])
        # The labels that are really missing still compete, so the hidden ones get places of their own.
        finder = fit_finder(search, prepared, Y[np.ix_(train, kept)], names, extra=hidden.size)
        found, block = finder.margins(held_out, texts), np.ix_(test, hidden)
        for label, (proposal, score, back) in zip(hidden, judge(found > 0, Y[block], known[block]), strict=True):
            outcomes.append(Trial(data.label_names[label], int(Y[:, label].sum()), score, back))
            if score:
                proposed = (found[:, proposal] > 0) & known[test, label]
                margins += found[proposed, proposal].tolist()
                right += (Y[test[proposed], label] & back).tolist()
    return sorted(outcomes, key=lambda trial: -trial.f1), calibrate(np.array(margins), np.array(right))


def calibrate(margins: Array, right: Array) -> Array:
    """Fit a logistic curve to whether the proposed rows with these margins had a hidden label that came back."""
    inputs = np.column_stack([np.log(margins + 0.25), np.ones(margins.size)])
    return logistic_weights(inputs, right, PRIOR, np.array([10.0, 0.5])) if right.size else PRIOR


def chance_of(margins: Array, calibration: Array) -> Array:
    """How often a proposed row with each of these margins was right."""
    return expit(calibration[0] * np.log(np.maximum(margins, 0) + 0.25) + calibration[1])


def _split(data: Dataset, known: Array, seed: int) -> tuple[Array, Array]:
    """Training and held-out rows. Equal rows stay together, and a mere copy or a row without labels is in neither."""
    rows = np.unique(equal_records(data), return_index=True)[1]
    rows = rows[known[rows].any(axis=1)]
    groups = np.unique(equal_rows(data)[rows], return_inverse=True)[1]
    train, test = kfold(groups, PARTS, 0, generator(seed, "rows", 0))
    return rows[train], rows[test]


def judge(proposed: Array, truth: Array, known: Array) -> list[tuple[int, float, bool]]:
    """Per hidden label: its one-to-one match among the proposals, their F1, and whether the label is back.

    F1 alone would not do: any large set of rows reaches 0.4 on a label that a third of the rows have.
    """
    marks, truth = proposed.T.astype(np.float64), truth & known
    hits, sizes, positives = marks @ truth, marks @ known, truth.sum(axis=0)
    table, verdicts = f1(hits, sizes, positives), [(0, 0.0, False)] * truth.shape[1]
    for proposal, label in zip(*match(table), strict=True):
        luck = hypergeom.sf(hits[proposal, label] - 1, known[:, label].sum(), positives[label], sizes[proposal, label])
        score = float(table[proposal, label])
        verdicts[label] = proposal, score, bool(score >= BACK_F1 and luck * len(marks) <= LUCK)
    return verdicts
