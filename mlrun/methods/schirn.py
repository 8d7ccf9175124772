"""Schirn (Si, Cui, Yang, Yang and Shen, 2026), as its authors' program computes it, but for one corrected step."""

import numpy as np
from scipy import linalg
from scipy.special import expit

from mlrun.arrays import Array
from mlrun.methods.base import Count, MultiLabelEstimator, Positive, Weight, estimator
from mlrun.methods.numerics.algebra import prime_blas
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Spectrum

FIRST_MU, GROWTH, LAST_MU = 1e-4, 1.1, 10.0
CUT = 0.8


def _raising(gram: Array, amount: float) -> Array:
    """The M for which GM is G with its singular values raised by `amount`, given GᵀG.

    A singular value of 0 has no direction of its own, and stays 0.
    """
    squares, vectors = linalg.eigh(gram, driver="evd", check_finite=False)
    kept = squares > 1e-13 * max(squares[-1], 0.0)
    return np.eye(len(gram)) + (vectors[:, kept] * (amount / np.sqrt(squares[kept]))) @ vectors[:, kept].T


@estimator
class Schirn(MultiLabelEstimator):
    """Sparse label noise under a classifier of high rank. Over W and a 0/1 matrix N ≤ Y of false candidates, minimise

        ‖XW − (Y − N)‖² + α‖N‖₁ − β‖XW‖_* + λ₀‖W‖²

    by `max_iter` rounds of alternating directions, with C standing for XW. A score above 0.8 predicts a label.
    `fit_intercept` gives X a constant column, which the authors' has not. `confidences_` is
    Y∘sigmoid(C − (1 − α)/2): below ½ just where N is 1.
    """

    ignores_known = True

    alpha: Weight = 0.5
    beta: Weight = 0.04
    lambda0: Positive = 0.1
    fit_intercept: bool = True
    max_iter: Count = 100

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        prime_blas()
        basis = Spectrum(features.with_constant() if self.fit_intercept else features, centre=False)
        W, margins = self._alternate(basis, Y)
        self._keep_weights(W, self.fit_intercept)
        self.confidences_, self.n_iter_ = np.zeros(Y.shape), self.max_iter
        self.confidences_[Y] = expit(margins)

    def _own_predictions(self, features: Features, scores: Array) -> Array:
        return scores > CUT

    def _alternate(self, basis: Spectrum, Y: Array) -> tuple[Array, Array]:
        """W, and by how much each candidate escapes removal.

        C, Λ and 2(Y − N) each carry their product with Xᵀ as further rows, in a basis where XᵀX is diagonal. Every
        update is linear in the rows, so XW is a round's only product with all of X.
        """
        n, values, (rows, labels), mu = len(Y), basis.values[:, None], np.nonzero(Y), FIRST_MU
        ones = np.ones(Y.shape)
        C, targets = np.vstack([ones, basis.project(ones)]), 2 * np.vstack([Y, basis.project(Y)])
        multiplier, G, removed = C.copy(), np.empty_like(C), np.zeros(len(rows), dtype=bool)
        for _ in range(self.max_iter):
            W = (mu * C[n:] - multiplier[n:]) / (mu * values + 2 * self.lambda0)
            margins = C[rows, labels] - (1 - self.alpha) / 2
            if (changed := np.unique(rows[(margins < 0) != removed])).size:
                before, removed = targets[changed], margins < 0
                targets[rows, labels] = 2 * ~removed
                targets[n:] += basis.rows(changed).T @ (targets[changed] - before)
            multiplier[:n] += basis.apply(mu * W)
            multiplier[n:] += mu * values * W
            np.add(multiplier, targets, out=G)  # (2 + μ) times the paper's G
            np.matmul(G, _raising(G[:n].T @ G[:n], 2 * self.beta) / (2 + mu), out=C)
            multiplier -= np.multiply(mu, C, out=G)
            mu = min(GROWTH * mu, LAST_MU)
        return basis.lift(W), margins
