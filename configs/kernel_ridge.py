"""The baseline of partial.yaml for methods that owe something to a kernel."""

import numpy as np
from scipy import linalg
from sklearn.metrics.pairwise import euclidean_distances

from mlrun.arrays import Array
from mlrun.methods.base import MultiLabelEstimator, Positive, estimator
from mlrun.methods.numerics.features import Features


@estimator
class KernelRidge(MultiLabelEstimator):
    """Ridge regression on the centred labels, with the exact kernel exp(−gamma‖x − z‖²/m).

    m is the mean squared distance between training rows. All the points of a grid share the distances.
    """

    ignores_known = True

    alpha: Positive = 1.0
    gamma: Positive = 1.0

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        self.train_, self.intercept_ = features, Y.mean(axis=0)
        K = self._kernel(features)
        K[np.diag_indices_from(K)] += self.alpha
        factor = linalg.cho_factor(K.T, lower=True, overwrite_a=True, check_finite=False)
        self.dual_coef_ = linalg.cho_solve(factor, Y - self.intercept_, check_finite=False)

    def _scores(self, features: Features) -> Array:
        return self._kernel(features) @ self.dual_coef_ + self.intercept_

    def _kernel(self, features: Features) -> Array:
        train = self.train_
        distances = features.shared(
            ("squared distances", train.name), lambda: euclidean_distances(features.X, train.X, squared=True)
        )
        K = distances * (-self.gamma / (2 * train.variance() or 1))
        return np.exp(K, out=K)
