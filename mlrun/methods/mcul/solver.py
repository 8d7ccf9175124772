"""The updates of MCUL. `mlrun.methods.mcul.estimator` states the objective."""

from copy import copy
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mlrun.arrays import Array
from mlrun.compiled import compiled
from mlrun.methods.numerics.algebra import (
    Pace,
    ahead,
    inner,
    inverse,
    laplacian,
    largest_eigenvalue,
    min_max,
    momentum,
    norm_bound,
    soft,
)
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.kernel import Kernel
from mlrun.methods.numerics.products import add_product, product


class Lambdas(NamedTuple):
    kernel: float  # λ₀
    observed: float  # λ₁
    reconstruction: float  # λ₂
    correlation: float  # λ₃
    sparsity: float  # λ₄


class Design:
    """X with its constant column, in the working precision, and a diagonal matrix that bounds XᵀX."""

    def __init__(self, features: Features, dtype: np.dtype) -> None:
        self.X, self.normal = features.typed(dtype), features.normal(dtype)
        self.curvature = _diagonal_bound(features).astype(dtype)[:, None]
        self.nbytes = 8 * self.X.size * dtype.itemsize  # roughly: X, and a Gram matrix if that is small


def _diagonal_bound(features: Features) -> Array:
    """c·diag(XᵀX), with the least c for which it is at least XᵀX."""
    X = features.X
    diagonal = np.maximum((X * X).sum(axis=0), 1e-12)
    scale = diagonal**-0.5
    return diagonal * largest_eigenvalue(lambda v: scale * (X.T @ (X @ (scale * v))), features.d)


class Solver:
    """H, W and C = I + E, with the products that the updates and the objective share. A stands for XᵀX."""

    def __init__(
        self, design: Design, kernel: Kernel, Y: Array, H: Array, W: Array, lambdas: Lambdas, *, clip: bool
    ) -> None:
        self.design, self.kernel, self.lambdas, self.clip, self.pace = design, kernel, lambdas, clip, Pace()
        self.q, self.positives, self.always = Y.shape[1], np.nonzero(Y), np.flatnonzero(Y.all(axis=0))
        self.diagonal = np.diag_indices(H.shape[1])
        self.H, self.H_before, self._spare = H, H.copy(), np.empty_like(H)
        self._rescale_H(np.zeros_like(H[0]), np.ones_like(H[0]))
        self.HH_before = self.HH
        self.sketch = self.sketch_before = kernel.sketch(H)
        self.W = self.W_before = W
        self.AW = self.AW_before = design.normal(W)
        self.E = np.zeros_like(self.HH)

    def round(self) -> None:
        self.update_H()
        self.update_W(self.pace.theta)
        self.update_C()
        self.pace.record(self.objective())

    def settled(self, tol: float) -> bool:
        change = self.W - self.W_before
        return self.pace.settled(tol) and inner(change, change) <= tol * inner(self.W, self.W)

    def update_H(self) -> None:
        """Eq. 7-8: from the extrapolated Z, a step along ZM − XWCᵀ − λ₀SZ − λ₁[Y, 0], then back into [0, 1].

        M = CCᵀ + λ₂EEᵀ + λ₀ZᵀZ + λ₁PPᵀ. Only H_o's step counts λ₁, or a large one would hold H_u still.
        ZᵀZ is extrapolated from the last two HᵀH. That is exact to first order, and so moves no fixed point.
        """
        (lambda0, lambda1, lambda2, _, _), E, Z = self.lambdas, self.E, self.H_before
        theta, held = self.pace.theta, np.where(np.arange(len(E)) < self.q, lambda1, 0).astype(Z.dtype)
        M = (1 + lambda2) * (E @ E.T) + E + E.T
        M[self.diagonal] += 1
        step = 1 / (3 * lambda0 * norm_bound(self.HH) + norm_bound(M) + held)
        # H is Z/step less the gradient until `_rescale_H`, which multiplies by the step in passing.
        H = self._spare
        _extrapolate(self.H, Z, Z.dtype.type(theta), lambda0 * self.kernel.D, H)
        M += lambda0 * ahead(self.HH, self.HH_before, theta)
        M[self.diagonal] += held - 1 / step
        add_product(H, Z, -M)
        add_product(H, self.design.X, add_product(self.W.copy(), self.W, E.T))
        self.kernel.add(H, lambda0 * ahead(self.sketch, self.sketch_before, theta))
        H[self.positives] += lambda1
        H[:, self.always] = 2 / step[self.always]  # min-max would force a 0 into a label that every row has

        low, scale = np.zeros_like(step), np.ones_like(step)
        if not self.clip:
            low, high = H[0].copy(), H[0].copy()
            _column_ranges(H, low, high)
            low, scale = min_max(step * low, step * high)
        self.H, self.H_before, self._spare = H, self.H, Z
        self.HH_before = self.HH
        self._rescale_H(low / step, scale * step)
        self.sketch, self.sketch_before = self.kernel.sketch(H), self.sketch
        self._summarise_H()

    def _rescale_H(self, low: Array, scale: Array) -> None:
        self.row_squares, self.column_squares = np.empty(len(self.H), self.H.dtype), np.zeros(len(low))
        _rescale(self.H, low, scale, self.row_squares, self.column_squares)
        self.HH = self.H.T @ self.H
        self.HH[self.diagonal] = self.column_squares

    def _summarise_H(self) -> None:
        self.XH = product(self.design.X.T, self.H)
        self.XHC = add_product(self.XH.copy(), self.XH, self.E)
        lengths = np.sqrt(np.maximum(self.HH.diagonal(), 1e-12))
        self.L = laplacian(self.HH / lengths / lengths[:, None])
        # HᵀH is singular when a column is empty or two are equal.
        self.padding = 1e-4 * self.HH.diagonal() + 1e-6
        self.HH_inverse = inverse(self.HH + np.diag(self.padding))

    def update_W(self, theta: float) -> None:
        """Eq. 10-13: from the extrapolated V, a step along Xᵀ(XV − HC) + λ₃VL, then soft thresholding.

        Each weight has its own step size. One for all would be set by the constant column, and rare words
        would take hundreds of steps to move.
        """
        L = self.lambdas.correlation * self.L
        curvature = self.design.curvature + 2 * np.abs(L.diagonal())  # a Laplacian is at most twice its diagonal
        V, gradient = ahead(self.W, self.W_before, theta), ahead(self.AW, self.AW_before, theta)
        gradient -= self.XHC
        add_product(gradient, V, L)
        V *= curvature
        V -= gradient
        self.W_before, self.W = self.W, soft(V, self.lambdas.sparsity)
        self.W /= curvature
        self.AW_before, self.AW = self.AW, self.design.normal(self.W)

    def update_C(self) -> None:
        """Eq. 16, solved for E so that an empty column of H keeps its row of the identity."""
        self.misfit = self.XH.T @ self.W - self.HH  # Hᵀ(XW − H)
        self.E = self.HH_inverse @ self.misfit / (1 + self.lambdas.reconstruction)

    def refit_W(self, lambdas: Lambdas, rounds: int, C_every: int) -> Array:
        """W after further rounds under other λ₂, λ₃ and λ₄, with H held. This solver stays as it is."""
        solver = copy(self)
        solver.lambdas = lambdas
        for count, theta in enumerate(islice(momentum(), rounds)):
            if count % C_every == 0:
                solver.update_C()
                solver.XHC = add_product(self.XH.copy(), self.XH, solver.E)
            solver.update_W(theta)
        return solver.W

    def objective(self) -> float:
        """Eq. 5, with ‖S − HHᵀ‖² = ‖S‖² − 2⟨H, SH⟩ + ‖HᵀH‖² and the other norms expanded likewise."""
        W, E, HH, squares = self.W, self.E, self.HH, self.column_squares
        reconstruction = inner(E, self.misfit / (1 + self.lambdas.reconstruction) - self.padding[:, None] * E)
        XW_less_H = inner(W, self.AW) - 2 * self.misfit.trace(dtype=np.float64) - squares.sum()
        fit = XW_less_H - 2 * inner(self.misfit, E) + reconstruction
        HSH = self.kernel.quadratic(self.H, self.sketch) + (self.kernel.D * self.row_squares).sum(dtype=np.float64)
        kernel = self.kernel.squared_norm - 2 * HSH + inner(HH, HH)
        ones = self.H[self.positives]
        observed = squares[: self.q].sum() - 2 * ones.sum(dtype=np.float64) + ones.size
        terms = kernel / 4, observed / 2, reconstruction / 2, inner(W.T @ W, self.L) / 2, np.abs(W).sum()
        return float(fit / 2 + np.dot(self.lambdas, terms))


@compiled
def _extrapolate(H: Array, Z: Array, theta: Any, by_row: Array, scaled: Array) -> None:
    """Z ← H + θ(H − Z), and `scaled` ← diag(`by_row`)Z."""
    for i in range(len(H)):
        now, row, out, gain = H[i], Z[i], scaled[i], by_row[i]
        for k in range(len(row)):
            row[k] = value = now[k] + theta * (now[k] - row[k])
            out[k] = gain * value


@compiled
def _column_ranges(H: Array, low: Array, high: Array) -> None:
    for i in range(len(H)):
        row = H[i]
        for k in range(len(row)):
            low[k], high[k] = min(low[k], row[k]), max(high[k], row[k])


@compiled
def _rescale(H: Array, low: Array, scale: Array, of_rows: Array, of_columns: Array) -> None:
    """H ← (H − low)·scale, clipped to [0, 1]. Sums its squares by row and by column."""
    zero, one = H.dtype.type(0), H.dtype.type(1)
    for i in range(len(H)):
        row, total = H[i], zero
        for k in range(len(row)):
            row[k] = value = min(max((row[k] - low[k]) * scale[k], zero), one)
            of_columns[k] += value * value
            total += value * value
        of_rows[i] = total
