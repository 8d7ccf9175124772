"""The trust figure: hide some known labels, search as usual, and count how many come back on held-out rows."""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import hypergeom

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset
from mlrun.discovery.inputs import SearchRows
from mlrun.discovery.search import Search, fit_finder
from mlrun.metrics.classification import f1
from mlrun.metrics.discovery import match
from mlrun.progress import Report, silent
from mlrun.protocol import Split, split_rows
from mlrun.protocol.seeds import generator

MOST_SEARCHES = 5
PARTS = 3  # one part of the rows is held out
LEAST_ROWS = 10  # a rarer label leaves too few held-out rows to judge by
BACK_F1 = 0.4
LUCK = 0.01  # the highest chance allowed that any proposal would overlap the label so much by accident


class Trial(NamedTuple):
    """What became of one hidden label."""

    label: str
    rows: int
    f1: float
    back: bool


def run_trials(data: Dataset, search: Search, report: Report = silent) -> list[Trial]:
    """A trial for each label that was hidden, best first. There are none if the data is too small to spare any."""
    Y = data.recorded_labels
    (n, q), positives = Y.shape, Y.sum(axis=0)
    testable = np.flatnonzero((positives >= LEAST_ROWS) & (n - positives >= LEAST_ROWS))
    if q < 2 or not testable.size:
        return []
    train, test = split_rows(data, Split(folds=PARTS, seed=search.seed))
    prepared = SearchRows(data, train)
    held_out = prepared.preparation.transform(data, test)
    known = np.ones_like(Y) if data.known is None else data.known
    order, size = generator(search.seed, "trust").permutation(testable), math.ceil(q / 10)

    trials, starts = [], range(0, order.size, size)[:MOST_SEARCHES]
    for number, start in enumerate(starts, 1):
        report("Hiding known labels to test the search", number / (len(starts) + 1))
        hidden = order[start : start + size]
        kept = np.setdiff1d(np.arange(q), hidden)
        names = [data.label_names[label] for label in kept]
        # The labels that are really missing still compete, so the hidden ones get places of their own.
        finder = fit_finder(search, prepared, Y[np.ix_(train, kept)], names, extra=hidden.size)
        block = np.ix_(test, hidden)
        outcomes = judge(finder.margins(held_out) > 0, Y[block], known[block])
        trials += [
            Trial(data.label_names[label], int(positives[label]), float(score), bool(back))
            for label, score, back in zip(hidden, *outcomes, strict=True)
        ]
    return sorted(trials, key=lambda trial: -trial.f1)


def judge(proposed: Array, truth: Array, known: Array) -> tuple[Array, Array]:
    """Per hidden label, the F1 of its one-to-one match among the proposals, and whether that brings it back.

    F1 alone would not do: any large set of rows reaches 0.4 on a label that a third of the rows have.
    """
    marks, truth = proposed.T.astype(np.float64), truth & known
    hits, sizes, positives = marks @ truth, marks @ known, truth.sum(axis=0)
    table = f1(hits, sizes, positives)
    pairs = match(table)
    labels = pairs[1]
    luck = hypergeom.sf(hits[pairs] - 1, known.sum(axis=0)[labels], positives[labels], sizes[pairs])
    scores, back = np.zeros(truth.shape[1]), np.zeros(truth.shape[1], dtype=bool)
    scores[labels], back[labels] = table[pairs], (table[pairs] >= BACK_F1) & (luck * len(marks) <= LUCK)
    return scores, back
