"""Ridge regression's score of each training row when that row is left out."""

import math

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.products import product
from mlrun.methods.numerics.ridge import LARGEST_SPECTRUM, Ridge, Spectrum

PENALTIES = 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0  # in units of the features' total variance
ROWS = 2000  # at a time
FOLDS = 3


def held_out_scores(features: Features, Y: Array, alpha: float | None = None, own_weight: float = 0.0) -> Array:
    """Return leave-one-out scores, at `alpha` or else at the one of `PENALTIES` with the least squared error.

    With `own_weight`, a row is not left out of the fit that scores it, but has that weight, where the others have 1.
    Data too large to factorise is scored in `FOLDS` folds, at the middle penalty and with no weight of its own.
    """
    variance = max(features.variance(), 1e-300)
    penalties = np.multiply(variance, PENALTIES) if alpha is None else np.array([alpha])
    if features.n == 1:
        return Y.astype(np.float64)
    if min(features.n, features.d) > LARGEST_SPECTRUM:
        return _by_folds(features, Y, float(np.median(penalties)))
    ridge = Ridge(features, Y, spectrum_up_to=LARGEST_SPECTRUM)
    leverages = features.shared(("leverages", alpha), lambda: _leverages(features, penalties))

    def scores(rows: slice, which: int, weight: float) -> Array:
        W = ridge.weights(penalties[which])
        removed = (1 - weight) * leverages[rows, which, None]
        fitted = product(features.X[rows], W)
        fitted += ridge.intercept(W)
        fitted -= removed * Y[rows]
        fitted /= 1 - removed
        return fitted

    sample = slice(None, None, math.ceil(features.n / ROWS))
    errors = [np.linalg.norm(scores(sample, which, 0.0) - Y[sample]) for which in range(len(penalties))]
    return scores(slice(None), int(np.argmin(errors)), own_weight)


def _by_folds(features: Features, Y: Array, alpha: float) -> Array:
    scores, folds = np.empty(Y.shape), np.random.default_rng(0).permutation(features.n) % FOLDS
    for fold in range(FOLDS):
        inside, outside = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        ridge = Ridge(Features(features.X[outside]), Y[outside])
        W = ridge.weights(alpha)
        scores[inside] = product(features.X[inside], W) + ridge.intercept(W)
    return scores


def _leverages(features: Features, penalties: Array) -> Array:
    """Return the weight of each row's own target in its score: rows x penalties."""
    basis = Spectrum(features, centre=True)
    shrinkage = 1 / np.add.outer(basis.values, penalties)
    blocks = np.split(np.arange(features.n), range(ROWS, features.n, ROWS))
    return np.vstack([basis.rows(rows) ** 2 @ shrinkage for rows in blocks]) + 1 / features.n
