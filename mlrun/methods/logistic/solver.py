"""Newton's method for many logistic regressions on one X. The labels share every product by X, and nothing else.

Weights are (features + 1) x labels, with the intercepts in the last row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.products import product

LinearMap: TypeAlias = Callable[[Array], Array]

FORCING = 0.3  # conjugate gradients shrink the residual of Newton's equation by this factor
MOST_INNER_STEPS, MOST_HALVINGS = 100, 30
LARGEST_MARGIN = 40.0  # beyond it the loss is linear to 17 digits, and exp would soon give slow subnormal numbers


def _dots(A: Array, B: Array) -> Array:
    return np.einsum("ij,ij->j", A, B)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


class Design:
    """X with a last column of ones, in the solver's precision. A dense X is centred, which keeps more digits."""

    def __init__(self, features: Features, dtype: type) -> None:
        self.dtype = dtype
        if sparse.issparse(features.X):
            self.centre = np.zeros(features.d)
            self.X: Matrix = features.with_constant().X.astype(dtype)
        else:
            self.centre = features.mean()
            self.X = np.hstack([features.X - self.centre, np.ones((features.n, 1))], dtype=dtype)
        self.squares = self.X * self.X


@dataclass(frozen=True)
class Objective:
    """Per label, Σ cost·log(1 + exp(−sign·z)) + ½Σ penalty·w², where z = XW are the log-odds."""

    design: Design
    signs: Array
    """Rows x labels: 1 for a positive and −1 for a negative."""
    costs: Array
    """Rows x labels: the weight of each entry's loss."""
    penalty: Array
    """A column with a value for each row of the weights."""

    def of_labels(self, kept: Array) -> Self:
        return type(self)(self.design, self.signs.compress(kept, 1), self.costs.compress(kept, 1), self.penalty)

    def value(self, W: Array, Z: Array) -> tuple[Array, Array]:
        """Return the objective, and the odds against each entry's class, from which the derivatives follow."""
        margins = self.signs * Z
        odds = np.clip(margins, -LARGEST_MARGIN, LARGEST_MARGIN)
        np.exp(np.negative(odds, out=odds), out=odds)
        losses = np.log1p(odds)
        np.maximum(losses, np.negative(margins, out=margins), out=losses)
        losses *= self.costs
        return losses.sum(axis=0, dtype=np.float64) + _dots(W, self.penalty * W) / 2, odds

    def derivatives(self, W: Array, odds: Array) -> tuple[Array, Array]:
        """Return the gradient, and the curvature of each entry's loss."""
        right = 1 / (1 + odds)
        slopes = odds * right
        slopes *= self.costs
        curvature = slopes * right
        slopes *= self.signs
        return self.penalty * W - product(self.design.X.T, slopes), curvature

    def hessian(self, curvature: Array, V: Array) -> Array:
        """Multiply the Hessian by V."""
        image = product(self.design.X, V)
        image *= curvature
        return product(self.design.X.T, image) + self.penalty * V

    def preconditioner(self, curvature: Array) -> LinearMap:
        """Return a product with the inverse that the Hessian would have if the centred features were uncorrelated."""
        sums = product(self.design.X.T, curvature)
        total = sums[-1].copy()
        means = sums / total
        spread = np.maximum(product(self.design.squares.T, curvature) - sums * means, 0) + self.penalty
        spread[-1], means[-1] = total, 0

        def apply(R: Array) -> Array:
            V = (R - means * R[-1]) / spread
            V[-1] -= _dots(means, V)
            return V

        return apply


def minimise(objective: Objective, W: Array, tol: float, max_iter: int) -> tuple[Array, int, bool]:
    """Return the weights, the Newton steps taken, and whether every label converged.

    A label has converged, and leaves the solve, when a further step promises less than `tol` of its objective.
    """
    result, labels = W.copy(), np.arange(W.shape[1])
    Z = product(objective.design.X, W)
    value, odds = objective.value(W, Z)
    for steps in range(1, max_iter + 1):
        gradient, curvature = objective.derivatives(W, odds)
        direction = _newton_direction(objective, gradient, curvature)
        slope = _dots(gradient, direction)
        W, Z, value, odds = _line_search(objective, W, Z, value, direction, slope)
        result[:, labels] = W
        moving = -slope / 2 > tol * value
        if not moving.any():
            return result, steps, True
        if not moving.all():
            objective, labels, value = objective.of_labels(moving), labels[moving], value[moving]
            W, Z, odds = (A.compress(moving, axis=1) for A in (W, Z, odds))
    return result, max_iter, False


def _newton_direction(objective: Objective, gradient: Array, curvature: Array) -> Array:
    """Approximate −H⁻¹g by preconditioned conjugate gradients."""
    precondition = objective.preconditioner(curvature)
    direction, residual = np.zeros_like(gradient), -gradient
    search = precondition(residual)
    size = _dots(residual, search)
    enough = FORCING**2 * size
    for _ in range(MOST_INNER_STEPS):
        image = objective.hessian(curvature, search)
        step = _ratio(size, _dots(search, image))
        direction += step * search
        residual -= step * image
        scaled = precondition(residual)
        previous, size = size, _dots(residual, scaled)
        size[size <= enough] = 0  # a label that is done takes no more steps, so it never depends on the others
        if not size.any():
            break
        search = scaled + _ratio(size, previous) * search
    return direction


def _line_search(
    objective: Objective, W: Array, Z: Array, value: Array, direction: Array, slope: Array
) -> tuple[Array, Array, Array, Array]:
    """Halve each label's step until it gains a tenth of what its slope promises. Return W, Z, value and odds."""
    image, step = product(objective.design.X, direction), np.ones_like(slope)
    rounding = 8 * np.finfo(W.dtype).eps * value
    for _ in range(MOST_HALVINGS):
        W_new, Z_new = W + step * direction, Z + step * image
        value_new, odds = objective.value(W_new, Z_new)
        too_long = value_new > value + step * slope / 10 + rounding
        if not too_long.any():
            break
        step[too_long] /= 2
    return W_new, Z_new, value_new, odds
