"""Glocal-U: Glocal on the observed labels and on those that clustering proposes."""

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.base import CountOrZero, DiscoveringEstimator, PathScores, Point, estimator
from mlrun.methods.glocal.estimator import Glocal
from mlrun.methods.numerics.algebra import fixed_seed
from mlrun.methods.numerics.clustering import unobserved_labels
from mlrun.methods.numerics.features import Features


@estimator
class GlocalU(Glocal, DiscoveringEstimator):
    """Solve S ≈ HHᵀ for the last `n_unobserved` columns of H = [Y, H_u], then fit `Glocal` to H.

    An entry of H_u above 0.5 is an observed positive, and the others are unobserved.
    """

    n_unobserved: CountOrZero = 0

    def _targets(self, features: Features, Y: Array, known: Array) -> tuple[Array, Array]:
        found = unobserved_labels(features, Y, self.n_unobserved, fixed_seed(self.random_state)) > 0.5
        return np.hstack([Y, found]), np.hstack([known, found])

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """Glocal with as many latent labels ranks points nearly alike, and needs no clustering."""
        plain = Glocal().path(train, Y, known, valid)

        def scores(point: Point) -> Array:
            model = self._at(point)
            if "n_unobserved" in point:
                return model._learn(train, Y, known)._scores(valid)
            settings = {name: getattr(model, name) for name in Glocal().get_params()}
            return plain(settings | {"k": model._latent_size(Y.shape[1] + self.n_unobserved)})

        return scores
