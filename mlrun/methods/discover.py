"""Our own discoverer of labels that the data lacks."""

from typing import Literal

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.base import CountOrZero, DiscoveringEstimator, Positive, Seed, estimator
from mlrun.methods.features import Features
from mlrun.methods.ridge import Ridge


@estimator
class Discover(DiscoveringEstimator):
    """Proposes the features whose rows carry fewer observed labels than usual."""

    n_unobserved: CountOrZero | Literal["auto"] = "auto"
    alpha: Positive = 1.0
    random_state: Seed = None

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        count = -(-Y.shape[1] // 9) if self.n_unobserved == "auto" else self.n_unobserved
        ridge = Ridge(features, Y)
        W = ridge.weights(self.alpha)
        seeds = np.zeros((count, features.d))
        seeds[np.arange(count), np.resize(W.sum(axis=1).argsort(), count)] = 1
        self.coef_ = np.vstack([W.T, seeds])
        self.intercept_ = np.concatenate([ridge.intercept(W), np.zeros(count)])
