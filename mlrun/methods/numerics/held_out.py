"""Ridge regression's score of each training row when that row is left out, in closed form."""

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.products import product
from mlrun.methods.numerics.ridge import LARGEST_SPECTRUM, Ridge, Spectrum

PENALTIES = 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0  # in units of the features' total variance
ROWS = 2000  # at a time


def held_out_scores(features: Features, Y: Array, alpha: float | None = None) -> Array:
    """Leave-one-out scores, at `alpha` or else at the one of `PENALTIES` with the least squared error.

    Data too large to factorise gets plain training scores at the middle penalty.
    """
    variance = max(features.variance(), 1e-300)
    penalties = np.multiply(variance, PENALTIES) if alpha is None else np.array([alpha])
    if min(features.n, features.d) > LARGEST_SPECTRUM or features.n == 1:
        ridge = Ridge(features, Y)
        W = ridge.weights(float(np.median(penalties)))
        return features.X @ W + ridge.intercept(W)
    ridge = Ridge(features, Y, spectrum_up_to=LARGEST_SPECTRUM)
    leverages = features.shared(("leverages", alpha), lambda: _leverages(features, penalties))

    def scores(rows: slice, which: int) -> Array:
        W, leverage = ridge.weights(penalties[which]), leverages[rows, which, None]
        fitted = product(features.X[rows], W)
        fitted += ridge.intercept(W)
        fitted -= leverage * Y[rows]
        fitted /= 1 - leverage
        return fitted

    sample = slice(None, None, -(-features.n // ROWS))
    best = min(range(len(penalties)), key=lambda which: np.linalg.norm(scores(sample, which) - Y[sample]))
    return scores(slice(None), best)


def _leverages(features: Features, penalties: Array) -> Array:
    """The weight of each row's own target in its score: rows x penalties."""
    basis = Spectrum(features, centre=True)
    shrinkage = 1 / np.add.outer(basis.values, penalties)
    blocks = np.split(np.arange(features.n), range(ROWS, features.n, ROWS))
    return np.vstack([basis.rows(rows) ** 2 @ shrinkage for rows in blocks]) + 1 / features.n
