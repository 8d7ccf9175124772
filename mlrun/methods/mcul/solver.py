"""The updates of MCUL. `mlrun.methods.mcul.estimator` states the objective.

The observed labels' columns of H and of W settle long before the unobserved labels' do. They then sit out some
rounds, and take the usual step in the others, so the fixed points stay the same.
"""

import math
from copy import copy
from itertools import islice
from typing import NamedTuple

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.numerics.algebra import (
    QUIET_ROUNDS,
    Pace,
    ahead,
    inner,
    inverse,
    laplacian,
    largest_eigenvalue,
    momentum,
    norm_bound,
    soft,
)
from mlrun.methods.numerics.clustering import Block
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.kernel import Kernel
from mlrun.methods.numerics.products import add_product, product

LONGEST_REST = QUIET_ROUNDS - 1  # so that every block moves in the rounds that end a fit
H_SLACK, W_SLACK = 4.0, 0.5  # how far H_o and W_o may fall behind in a rest, in units of √tol times their norm


class Lambdas(NamedTuple):
    kernel: float  # λ₀
    observed: float  # λ₁
    reconstruction: float  # λ₂
    correlation: float  # λ₃
    sparsity: float  # λ₄


def _diagonal_bound(features: Features) -> Array:
    """Return c·diag(XᵀX), with the least c for which it is at least XᵀX."""
    X = features.X
    diagonal = np.maximum((X * X).sum(axis=0), 1e-12)
    scale = diagonal**-0.5
    return diagonal * largest_eigenvalue(lambda v: scale * (X.T @ (X @ (scale * v))), features.d)


class Regression:
    """W and C = I + E. They see H only through XᵀH, HᵀH and L, so nothing here has n rows. A stands for XᵀX."""

    def __init__(self, features: Features, W: Array, lambdas: Lambdas) -> None:
        self.X, self.normal, self.lambdas = features.typed(W.dtype), features.normal(W.dtype), lambdas
        self.curvature = features.shared("diagonal bound", lambda: _diagonal_bound(features)).astype(W.dtype)[:, None]
        self.W = self.W_before = W
        self.AW = self.AW_before = self.normal(W)
        self.XH = np.zeros_like(W)
        self.E, self.HH, self.L = np.zeros((3, W.shape[1], W.shape[1]), W.dtype)
        self.nbytes = 5 * W.nbytes + 3 * self.E.nbytes + 8 * self.X.size * W.itemsize  # roughly, for the cache

    def XHC(self, first: int) -> Array:
        """Return the columns of XᵀHC from `first` on."""
        return add_product(self.XH[:, first:].copy(), self.XH, self.E[:, first:])

    def update_W(self, theta: float, XHC: Array, first: int) -> None:
        """Eq. 10-13, from column `first` on: from the extrapolated V, step along Xᵀ(XV − HC) + λ₃VL, then threshold.

        Each weight has its own step size, so that the constant column does not hold back the rare words.
        """
        L = self.lambdas.correlation * self.L
        curvature = self.curvature + 2 * np.abs(L.diagonal()[first:])  # L is at most twice its diagonal
        V = ahead(self.W, self.W_before, theta)
        gradient = ahead(self.AW[:, first:], self.AW_before[:, first:], theta)
        gradient -= XHC
        add_product(gradient, V, L[:, first:])
        moved = soft(curvature * V[:, first:] - gradient, self.lambdas.sparsity)
        moved /= curvature
        self.W_before, self.W = self.W, np.hstack([self.W[:, :first], moved])
        self.AW_before, self.AW = self.AW, np.hstack([self.AW[:, :first], self.normal(moved)])

    def update_C(self, HXW: Array) -> None:
        """Eq. 16, solved for E so that an empty column of H keeps its row of the identity."""
        ridge = np.diag(1e-4 * self.HH.diagonal() + 1e-6)  # HᵀH is singular if a column is empty or two are equal
        self.E = inverse(self.HH + ridge) @ (HXW - self.HH) / (1 + self.lambdas.reconstruction)

    def refit(self, lambdas: Lambdas, rounds: int, C_every: int) -> Array:
        """Return W after further rounds under other λ₂, λ₃ and λ₄, with H held. This object stays as it is."""
        other = copy(self)
        other.lambdas = lambdas
        for count, theta in enumerate(islice(momentum(), rounds)):
            if count % C_every == 0:
                other.update_C(self.XH.T @ other.W)
                XHC = other.XHC(0)
            other.update_W(theta, XHC, 0)
        return other.W


class Rest:
    """The rounds that a block sits out after a step. There are more of them the less that step changed it."""

    def __init__(self, slack: float) -> None:
        self.slack, self.length, self.taken = slack, 0, 0

    def is_over(self) -> bool:
        return self.taken == self.length

    def begin(self, squared_change: float, squared_norm: float) -> None:
        """Rest for as many rounds as such changes need to add up to `slack` of the block's norm."""
        steps = self.slack * math.sqrt(squared_norm / max(squared_change, 1e-30))
        self.length, self.taken = int(min(LONGEST_REST, steps)), 0


class Solver:
    """H = [H_o, H_u] and the regression on it, with the products that the updates and the objective share."""

    def __init__(self, regression: Regression, kernel: Kernel, Y: Array, H_u: Array, *, clip: bool, tol: float) -> None:
        self.regression, self.kernel, self.tol, self.pace = regression, kernel, tol, Pace()
        self.lambdas, self.X, dtype = regression.lambdas, regression.X, regression.W.dtype
        self.q, self.positives, self.always = Y.shape[1], np.nonzero(Y), np.flatnonzero(Y.all(axis=0))
        self.observed = Block(kernel, Y.astype(dtype, order="C"), clip)
        self.columns = {self.observed: slice(self.q)}
        if H_u.size:
            self.columns[Block(kernel, H_u.astype(dtype), clip)] = slice(self.q, None)
        self.H_rest, self.W_rest = Rest(H_SLACK * math.sqrt(tol)), Rest(W_SLACK * math.sqrt(tol))
        self.EE, self.HXW, self.WW = np.zeros((3, *regression.E.shape), dtype)
        self._summarise_H(list(self.columns))
        self.HH_before = regression.HH

    def round(self) -> None:
        """Update H, W and C, but for the parts that rest. W_o moves whenever H_o does, and C whenever W_o does."""
        H_o_moves = self.H_rest.is_over()
        W_o_moves = H_o_moves or self.W_rest.is_over()
        # Min-max can make H_o's step raise the objective. H_u loses its momentum only if that undoes the rest's gain.
        rounds_back = 1 + self.H_rest.length if H_o_moves else 1
        moving = [block for block in self.columns if H_o_moves or block is not self.observed]
        self.H_rest.taken += 1
        self.W_rest.taken += 1
        if moving:
            self.update_H(moving)
        if moving or W_o_moves:
            self.update_W_and_C(0 if W_o_moves else self.q)
            self.pace.record(self.objective(), rounds_back)
        else:
            self.pace.record(self.pace.objective[-1])

    def settled(self) -> bool:
        change = self.regression.W - self.regression.W_before
        return self.pace.settled(self.tol) and inner(change, change) <= self.tol * self.WW.trace()

    def update_H(self, moving: list[Block]) -> None:
        """Eq. 7-8: from the extrapolated Z, step along ZM − XWCᵀ − λ₀SZ − λ₁[Y, 0], then go back into [0, 1].

        M = CCᵀ + λ₂EEᵀ + λ₀ZᵀZ + λ₁PPᵀ. Only H_o's step counts λ₁, or a large one would hold H_u still.
        ZᵀZ is extrapolated from the last two HᵀH. That is exact to first order, and so moves no fixed point.
        """
        lambda0, lambda1, lambda2, _, _ = self.lambdas
        W, E, HH, theta = self.regression.W, self.regression.E, self.regression.HH, self.pace.theta
        identity = np.eye(len(E), dtype=E.dtype)
        coupling = (1 + lambda2) * self.EE + E + E.T + identity
        curvature = 3 * lambda0 * norm_bound(HH) + norm_bound(coupling)
        # Each block's `trial` collects Z/step less the gradient, in which λ₁Z cancels.
        pull = curvature * identity - coupling - lambda0 * ahead(HH, self.HH_before, theta)
        for block in moving:
            rested = block is self.observed and self.H_rest.length > 0
            block.begin_step(0.0 if rested else theta, lambda0)
        for block in moving:
            columns = self.columns[block]
            for other, rows in self.columns.items():
                add_product(block.trial, other.Z if other in moving else other.H, pull[rows, columns])
            add_product(block.trial, self.X, add_product(W[:, columns].copy(), W, E[columns].T))
        for block in moving:
            if block is self.observed:
                self._finish_observed(1 / (curvature + lambda1))
            else:
                block.finish_step(1 / curvature)
        self.HH_before = HH
        self._summarise_H(moving)

    def _finish_observed(self, step: float) -> None:
        block, lambda1 = self.observed, self.lambdas.observed
        block.trial[self.positives] += lambda1
        block.trial[:, self.always] = 2 / step  # min-max would force a 0 into a label that every row has
        block.finish_step(step)
        # A step closes about λ₁·step of H_o's distance from its limit, and that distance decides the rest.
        self.H_rest.begin(block.squared_change / (lambda1 * step) ** 2, block.squared_norm)

    def _summarise_H(self, moved: list[Block]) -> None:
        """Bring XᵀH, HᵀH and L up to date."""
        HH, q = self.regression.HH.copy(), self.q
        for block in moved:
            columns = self.columns[block]
            self.regression.XH[:, columns] = product(self.X.T, block.H)
            HH[columns, columns] = block.HH
            if block is not self.observed:
                HH[q:, :q] = block.H.T @ self.observed.H
                HH[:q, q:] = HH[q:, :q].T
        lengths = np.sqrt(np.maximum(HH.diagonal(), 1e-12))
        self.regression.HH, self.regression.L = HH, laplacian(HH / lengths / lengths[:, None])

    def update_W_and_C(self, first: int) -> None:
        """Update W from column `first` on, then HᵀXW and WᵀW. If that was all of W, update C too."""
        regression, q = self.regression, self.q
        regression.update_W(self.pace.theta, regression.XHC(first), first)
        W = regression.W
        for result, left in ((self.HXW, regression.XH), (self.WW, W)):
            result[:, first:] = left.T @ W[:, first:]
            result[first:, :first] = left[:, first:].T @ W[:, :first]
        if first == 0:
            regression.update_C(self.HXW)
            self.EE = regression.E @ regression.E.T
            change = W[:, :q] - regression.W_before[:, :q]
            self.W_rest.begin(inner(change, change), self.WW[:q, :q].trace())

    def objective(self) -> float:
        """Eq. 5, with ‖S − HHᵀ‖² = ‖S‖² − 2⟨H, SH⟩ + ‖HᵀH‖² and the other norms expanded likewise."""
        regression, HH = self.regression, self.regression.HH
        reconstruction = inner(HH, self.EE)
        XW_less_H = inner(regression.W, regression.AW) + (HH - 2 * self.HXW).trace(dtype=np.float64)
        fit = XW_less_H - 2 * inner(self.HXW - HH, regression.E) + reconstruction
        kernel = self.kernel.squared_norm - 2 * sum(block.HSH for block in self.columns) + inner(HH, HH)
        ones = self.observed.H[self.positives]
        observed = self.observed.squared_norm - 2 * ones.sum(dtype=np.float64) + ones.size
        correlation, sparsity = inner(self.WW, regression.L), np.abs(regression.W).sum()
        terms = kernel / 4, observed / 2, reconstruction / 2, correlation / 2, sparsity
        return float(fit / 2 + np.dot(self.lambdas, terms))
