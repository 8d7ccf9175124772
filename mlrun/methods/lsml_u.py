"""LSML-U: LSML on the observed labels and on those that clustering proposes."""

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.base import CountOrZero, DiscoveringEstimator, PathScores, Point, Seed, estimator
from mlrun.methods.lsml import LSML
from mlrun.methods.numerics.algebra import fixed_seed
from mlrun.methods.numerics.clustering import unobserved_labels
from mlrun.methods.numerics.features import Features


@estimator
class LSMLU(LSML, DiscoveringEstimator):
    """Solve S ≈ HHᵀ for the last `n_unobserved` columns of H = [Y, H_u], then fit `LSML` to H."""

    n_unobserved: CountOrZero = 0
    random_state: Seed = None
    _precision = "float32"  # as in the clustering

    def _targets(self, features: Features, Y: Array) -> Array:
        found = unobserved_labels(features, Y, self.n_unobserved, fixed_seed(self.random_state))
        return np.hstack([Y, found], dtype=np.float64)

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """The further columns hardly move the observed labels' scores, so LSML ranks the points, with no clustering."""
        plain = LSML().path(train, Y, known, valid)

        def scores(point: Point) -> Array:
            model = self._at(point)
            if "n_unobserved" in point:
                return model._learn(train, Y, known)._scores(valid)
            return plain({name: getattr(model, name) for name in LSML().get_params()})

        return scores
