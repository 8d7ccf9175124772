"""Ensembles of classifier chains (Read, Pfahringer, Holmes and Frank, 2009)."""

from typing import Self

import numpy as np
from scipy import linalg
from sklearn.utils import check_random_state

from mlrun.arrays import Array
from mlrun.compiled import compiled
from mlrun.methods.base import Count, MultiLabelEstimator, PathScores, Positive, Seed, estimator
from mlrun.methods.numerics.features import Features, label_scatter
from mlrun.methods.numerics.ridge import Ridge

PATH_CHAINS = 3  # the same few chains at every alpha are enough to compare alphas
ROWS = 256  # at a time, so that they stay in cache through all chains


@estimator
class ECC(MultiLabelEstimator):
    """The mean score of random chains, each link a ridge regression on X and the earlier labels.

    No link is fitted by itself. With centred data, let B be ridge's weights for Y and Σ = YᵀY + αI − YᵀXB.
    Factor Σ in a chain's order as LDLᵀ with unit L. Then the chain's scores are

        (ridge's scores)L⁻ᵀ + Ŷ(I − L⁻¹)ᵀ,

    where Ŷ holds the earlier links' scores cut at 0.5. `coef_` is B, and `links_` holds L⁻¹ per chain.
    """

    ignores_known = True

    alpha: Positive = 1.0
    n_chains: Count = 15
    random_state: Seed = None

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        self._solve(Ridge(features, Y), label_scatter(Y))

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        ridge, scatter = Ridge(train, Y, many_alphas=True), label_scatter(Y)
        fewer = {"n_chains": min(self.n_chains, PATH_CHAINS)}
        return lambda point: self._at(fewer | point)._solve(ridge, scatter)._scores(valid)

    def _solve(self, ridge: Ridge, scatter: Array) -> Self:
        B, q = ridge.weights(self.alpha), len(scatter)
        self.coef_, self.intercept_, self.n_labels_ = B.T, ridge.intercept(B), q
        sigma = scatter + self.alpha * np.eye(q) - ridge.cross.T @ B
        random = check_random_state(self.random_state)
        self.orders_ = np.array([random.permutation(q) for _ in range(self.n_chains)])
        self.links_ = [_inverse_unit_factor(sigma.take(order, axis=0).take(order, axis=1)) for order in self.orders_]
        return self

    def _scores(self, features: Features) -> Array:
        scores = super()._scores(features)
        for start in range(0, len(scores), ROWS):
            ridge_scores = scores[start : start + ROWS]
            total = np.zeros(ridge_scores.shape)
            for order, links in zip(self.orders_, self.links_, strict=True):
                chain = linalg.blas.dtrmm(1.0, links, ridge_scores.take(order, axis=1).T, lower=1, overwrite_b=1).T
                _finish_chain(total, chain, order, links)
            np.divide(total, len(self.orders_), out=ridge_scores)
        return scores


def _inverse_unit_factor(sigma: Array) -> Array:
    factor = linalg.cholesky(sigma, lower=True, check_finite=False)
    return linalg.lapack.dtrtri(factor / np.diag(factor), lower=True, overwrite_c=True)[0]


@compiled
def _finish_chain(total: Array, scores: Array, order: Array, effects: Array) -> None:
    """Pass each prediction of 1 down a classifier chain, and add the `scores`, which are in `order`, to `total`."""
    for i in range(len(scores)):
        row = scores[i]
        for link in range(len(row)):
            total[i, np.uint64(order[link])] += row[link]
            if row[link] > 0.5:
                for later in range(link + 1, len(row)):
                    row[later] -= effects[later, link]
