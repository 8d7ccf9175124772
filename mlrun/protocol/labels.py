"""One fold's labels under one condition. Test labels are never altered.

Our kinds of damage and a user's have one form, and are applied in one way.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix
from mlrun.calling import takes
from mlrun.data.dataset import Dataset
from mlrun.errors import DataError
from mlrun.metrics.checks import numbers, zero_one
from mlrun.protocol.preparation import Preparation
from mlrun.protocol.seeds import generator, seed_for, seeded_globals
from mlrun.protocol.settings import Condition, Damage, Split
from mlrun.wording import suggestion

_LARGEST_GRAM = 8000  # rows and columns: 0.5 GB


@dataclass(frozen=True, eq=False)
class Labels:
    """The labels, as masks. A method sees `Y_train` and `known_train` only."""

    observed: Array
    hidden: Array
    Y_train: Array
    known_train: Array | None
    Y_test: Array
    known_test: Array | None

    @property
    def prevalence(self) -> float:
        """The share of positives among the known training entries."""
        known = self.Y_train.size if self.known_train is None else np.count_nonzero(self.known_train)
        return float(np.count_nonzero(self.Y_train) / max(known, 1))


def block(mask: Array | None, rows: Array, columns: Array) -> Array | None:
    """Return part of a mask that may be absent."""
    return None if mask is None else mask[np.ix_(rows, columns)]


def make_labels(
    data: Dataset, split: Split, condition: Condition, train: Array, test: Array, X_train: Matrix | None = None
) -> Labels:
    """Damage the training labels. `X_train` saves preparing their rows again for a damage that looks at them.

    Every kind is drawn from the clean labels, so that a cleared positive never returns as a false one.
    """
    hidden = hidden_labels(data, split, condition)
    observed = np.setdiff1d(np.arange(data.Y.shape[1]), hidden)
    clean = (data.Y if data.candidates is None else data.candidates)[np.ix_(train, observed)] > 0
    known = still_known = block(data.known, train, observed)
    changed = np.zeros_like(clean)
    for stream, function in _kinds(condition):
        names = split.seed, stream, split.repeat, split.fold
        offered: dict[str, Callable[[], Any]] = {
            "X": lambda: (Preparation(data, split.scaling, train).X if X_train is None else X_train).copy(),
            "known": lambda: np.ones_like(clean) if known is None else known.copy(),
            "random": partial(generator, *names),
        }
        arguments = {name: make() for name, make in offered.items() if takes(function, name)}
        with seeded_globals(seed_for(*names, "globals")):
            Y, mask = _checked(function(clean.copy(), **arguments), clean.shape, f"the damage {function}")
        changed |= Y ^ clean
        if mask is not None:
            still_known = mask if still_known is None else still_known & mask
    Y_train = clean ^ changed if still_known is None else (clean ^ changed) & still_known
    Y_test = data.Y[np.ix_(test, observed)] > 0
    return Labels(observed, hidden, Y_train, still_known, Y_test, block(data.known, test, observed))


def _kinds(condition: Condition) -> Iterator[tuple[str, Damage]]:
    """Yield each function, with the name of its stream of random numbers."""
    if condition.missing_rate:
        yield "missing", partial(clear_positives, rate=condition.missing_rate)
    if condition.masked_rate:
        yield "masked", partial(mask_entries, rate=condition.masked_rate)
    if condition.single_positive:
        yield "single", keep_one_positive
    if condition.false_labels and condition.false_kind == "plausible":
        yield "false", partial(add_plausible_labels, count=condition.false_labels)
    elif condition.false_labels:
        yield "false", partial(add_false_labels, count=condition.false_labels)
    if condition.candidates:
        yield "false", partial(fill_candidates, count=condition.candidates)
    if condition.flip_rate:
        yield "flips", partial(flip_negatives, rate=condition.flip_rate)
    if condition.damage is not None:
        yield "own", condition.damage


def _checked(returned: Any, shape: tuple[int, ...], name: str) -> tuple[Array, Array | None]:
    def mask(values: Any, what: str) -> Array:
        if values is None or (array := numbers(values, what)).shape != shape:
            found = "None" if values is None else f"the shape {array.shape}"
            raise ValueError(f"{what} must be a matrix of the shape {shape}, not {found}")
        if (array < 0).any():  # papers write -1 both for absent and for unknown
            raise ValueError(f"{what} must hold only 0 and 1; mark unknown entries with False in `known`")
        return zero_one(array, what)

    Y, known = returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, None)
    try:
        return mask(Y, "Y"), None if known is None else mask(known, "known")
    except ValueError as error:
        raise DataError(f"{name} must return Y or (Y, known): {error}") from None


def hidden_labels(data: Dataset, split: Split, condition: Condition) -> Array:
    """Return the columns that no method sees, in rising order."""
    total = data.Y.shape[1]
    count = math.ceil(exact(condition.unobserved) * total)
    if condition.hide == "last":
        hidden = np.arange(total - count, total)
    elif condition.hide == "random":
        hidden = generator(split.seed, "hide", split.repeat).permutation(total)[:count]
    else:
        for name in (name for name in condition.hide if name not in data.label_names):
            raise DataError(f"hide: {data.name} has no label {name!r}.{suggestion(name, data.label_names)}")
        hidden = np.array([data.label_names.index(name) for name in condition.hide], dtype=int)
    hidden = np.unique(hidden)
    if hidden.size >= total:
        raise DataError(f"{data.name} has {total} labels, and hiding {hidden.size} leaves none to learn from")
    return hidden


def clear_positives(Y: Array, rate: float, random: np.random.RandomState) -> Array:
    """Return Y without round(rate x positives) of its positives, sparing one per label.

    The order of clearing does not depend on the rate, so a higher rate clears a superset.
    """
    positives = random.permutation(np.flatnonzero(Y))
    count = rounded_share(rate, positives.size)
    _, from_end = np.unique(positives[::-1] % Y.shape[1], return_index=True)
    cleared = Y.copy()
    cleared.flat[np.delete(positives, positives.size - 1 - from_end)[:count]] = False
    return cleared


def mask_entries(Y: Array, rate: float, random: np.random.RandomState) -> tuple[Array, Array]:
    """Return Y and `known`, both False at round(rate x entries) random entries. A higher rate masks a superset."""
    known = np.ones(Y.shape, dtype=bool)
    known.flat[random.permutation(Y.size)[: rounded_share(rate, Y.size)]] = False
    return Y & known, known


def keep_one_positive(Y: Array, random: np.random.RandomState) -> Array:
    """Return Y with one positive of each row, chosen uniformly. A row without any stays empty."""
    chosen = np.where(Y, random.random_sample(Y.shape), -1.0).argmax(axis=1)
    return Y & (np.arange(Y.shape[1]) == chosen[:, None])


def add_false_labels(Y: Array, count: int, random: np.random.RandomState, known: Array | None = None) -> Array:
    """Return Y with `count` more labels in each row, or all that it lacks. A higher count adds a superset."""
    return _add_lowest(Y, count, random.random_sample(Y.shape), known)


def add_plausible_labels(Y: Array, count: int, X: Matrix, known: Array | None = None) -> Array:
    """Add to each row the `count` absent labels that a ridge regression from X to Y scores highest."""
    from sklearn.linear_model import Ridge  # slow to import, and needed only here

    # With a constant column in place of an intercept, sparse features can be solved directly, for all labels at once.
    ones = np.ones((len(Y), 1))
    inputs = np.hstack([X, ones]) if isinstance(X, np.ndarray) else sparse.hstack([X, ones], format="csr")
    solver = "cholesky" if min(X.shape) <= _LARGEST_GRAM else "sparse_cg"
    scores = Ridge(1.0, fit_intercept=False, solver=solver).fit(inputs, Y.astype(float)).predict(inputs)
    # Rounded, so that a processor's last bits do not decide between labels that score alike.
    return _add_lowest(Y, count, -scores.reshape(Y.shape).round(9), known)


def fill_candidates(Y: Array, count: int, random: np.random.RandomState, known: Array | None = None) -> Array:
    """Return Y with false labels added to each row until it has `count`. A higher count adds a superset."""
    return _add_lowest(Y, count - Y.sum(axis=1, keepdims=True), random.random_sample(Y.shape), known)


def flip_negatives(Y: Array, rate: float, random: np.random.RandomState) -> Array:
    """Make each absent label a candidate with probability `rate`. A higher rate adds a superset."""
    return Y | (random.random_sample(Y.shape) < rate)


def _add_lowest(Y: Array, count: int | Array, costs: Array, known: Array | None) -> Array:
    absent = ~Y if known is None else known & ~Y
    order = np.where(absent, costs, np.inf).argsort(axis=1, kind="stable")
    chosen = np.zeros_like(Y)
    np.put_along_axis(chosen, order, np.arange(Y.shape[1]) < count, axis=1)
    return Y | (chosen & absent)


def exact(rate: float) -> Fraction:
    # As written in decimal: in binary floats, 0.07 * 100 is above 7 and would round up to 8.
    return Fraction(str(rate))


def rounded_share(rate: float, total: int) -> int:
    """Return rate x total, with halves rounded up."""
    return math.floor(exact(rate) * total + Fraction(1, 2))
