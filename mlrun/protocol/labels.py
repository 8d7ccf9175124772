"""Hiding whole labels, clearing some positives and adding false ones. Test labels are never altered."""

import math
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction

import numpy as np

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset
from mlrun.errors import DataError
from mlrun.protocol.seeds import generator
from mlrun.protocol.settings import Condition, Split


@dataclass(frozen=True, eq=False)
class Labels:
    """One fold's labels under one condition, as masks. A method sees `Y_train` and `known_train` only."""

    observed: Array
    hidden: Array
    Y_train: Array
    known_train: Array | None
    Y_test: Array
    known_test: Array | None


def _exact(rate: float) -> Fraction:
    # As written in decimal: in binary floats, 0.07 * 100 is above 7 and would round up to 8.
    return Fraction(str(rate))


def hidden_labels(data: Dataset, split: Split, condition: Condition) -> Array:
    """The columns that no method sees, in rising order."""
    total = data.Y.shape[1]
    count = math.ceil(_exact(condition.unobserved) * total)
    if condition.hide == "last":
        hidden = np.arange(total - count, total)
    elif condition.hide == "random":
        hidden = generator(split.seed, "hide", split.repeat).permutation(total)[:count]
    else:
        hidden = np.array([_label_index(data, name) for name in condition.hide], dtype=int)
    hidden = np.unique(hidden)
    if hidden.size >= total:
        raise DataError(f"{data.name} has {total} labels, and hiding {hidden.size} leaves none to learn from")
    return hidden


def _label_index(data: Dataset, name: str) -> int:
    if name not in data.label_names:
        hint = "".join(f"; did you mean {near!r}?" for near in get_close_matches(name, data.label_names, 1))
        raise DataError(f"hide: {data.name} has no label {name!r}{hint}")
    return data.label_names.index(name)


def clear_positives(Y: Array, rate: float, random: np.random.RandomState) -> Array:
    """Y without round(rate x positives) of its positives, sparing one per label.

    The order of clearing does not depend on the rate, so a higher rate clears a superset.
    """
    positives = random.permutation(np.flatnonzero(Y))
    count = math.floor(_exact(rate) * positives.size + Fraction(1, 2))
    _, from_end = np.unique(positives[::-1] % Y.shape[1], return_index=True)
    cleared = Y.copy()
    cleared.flat[np.delete(positives, positives.size - 1 - from_end)[:count]] = False
    return cleared


def add_false_labels(Y: Array, count: int, random: np.random.RandomState, known: Array | None = None) -> Array:
    """Y with `count` more labels in each row, or all that it lacks. A higher count adds a superset."""
    absent = ~Y if known is None else known & ~Y
    order = np.where(absent, random.random_sample(Y.shape), 2.0).argsort(axis=1)
    chosen = np.zeros_like(Y)
    np.put_along_axis(chosen, order[:, :count], True, axis=1)
    return Y | (chosen & absent)


def block(mask: Array | None, rows: Array, columns: Array) -> Array | None:
    """Part of a mask that may be absent."""
    return None if mask is None else mask[np.ix_(rows, columns)]


def make_labels(data: Dataset, split: Split, condition: Condition, train: Array, test: Array) -> Labels:
    hidden = hidden_labels(data, split, condition)
    observed = np.setdiff1d(np.arange(data.Y.shape[1]), hidden)
    given = data.Y if data.candidates is None else data.candidates
    Y, known = given[np.ix_(train, observed)] > 0, block(data.known, train, observed)
    if condition.missing_rate:
        Y = clear_positives(Y, condition.missing_rate, generator(split.seed, "missing", split.repeat, split.fold))
    if condition.false_labels:
        random = generator(split.seed, "false", split.repeat, split.fold)
        Y = add_false_labels(Y, condition.false_labels, random, known)
    Y_test = data.Y[np.ix_(test, observed)] > 0
    return Labels(observed, hidden, Y, known, Y_test, block(data.known, test, observed))
