"""NLR (Yang, Jia, Liu, Dong and Hou, 2024), as its authors' program computes it."""

import numpy as np
from scipy.special import expit

from mlrun.arrays import Array
from mlrun.methods.base import Count, MultiLabelEstimator, Positive, Weight, estimator
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Spectrum


@estimator
class NLR(MultiLabelEstimator):
    """Noisy label removal. P predicts a label's presence, Q its absence, and N marks the candidates judged false.

    With K = (1 + β)XᵀX + γI, and all three 0 at first, each of `max_iter` rounds sets

        P = K⁻¹Xᵀ(Y − N + β(1 − XQ)),  Q = K⁻¹Xᵀ(1 − Y + N + β(1 − XP)),  N = Y∘[1 − X(P − Q) > λ₀/2].

    The scores are xP, and a higher `lambda0` removes fewer candidates. `fit_intercept` gives X a constant column,
    which the authors' has not. `confidences_` is Y∘sigmoid(λ₀/2 − 1 + X(P − Q)): below ½ just where N is 1.
    """

    ignores_known = True

    beta: Weight = 100.0
    gamma: Positive = 10.0
    lambda0: Weight = 2.1
    fit_intercept: bool = True
    max_iter: Count = 100

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        basis = Spectrum(features.with_constant() if self.fit_intercept else features, centre=False)
        sums = basis.project(np.ones((features.n, 1)))[:, 0]
        P, self.confidences_ = np.empty((len(sums), Y.shape[1])), np.zeros(Y.shape)
        for label, column in enumerate(Y.T):
            rows = np.flatnonzero(column)
            P[:, label], margins = self._one_label(basis.rows(rows), basis.values, sums)
            self.confidences_[rows, label] = expit(margins)
        W, self.n_iter_ = basis.lift(P), self.max_iter
        self._keep_weights(W, self.fit_intercept)

    def _one_label(self, candidates: Array, values: Array, sums: Array) -> tuple[Array, Array]:
        """Return a column of P, and each candidate's margin, which is negative if the candidate is removed.

        The rounds run in a basis where XᵀX = diag(`values`) and Xᵀ1 = `sums`. Y − N is 0 off the label's
        `candidates`, so they read no other row of X.
        """
        K = (1 + self.beta) * values + self.gamma
        coupling = self.beta * values / K
        removed = np.zeros(len(candidates), dtype=bool)
        present, absent = candidates.sum(axis=0) / K, (sums - candidates.sum(axis=0)) / K
        agreement, q = self.beta * sums / K, np.zeros_like(K)
        for _ in range(self.max_iter):
            p = present + agreement - coupling * q
            q = absent + agreement - coupling * p
            margins = candidates @ (p - q) + (self.lambda0 / 2 - 1)
            changed = np.flatnonzero((margins < 0) != removed)
            if changed.size:
                removed[changed] ^= True
                moved = np.where(removed[changed], 1.0, -1.0) @ candidates[changed] / K
                present, absent = present - moved, absent + moved
        return p, margins
