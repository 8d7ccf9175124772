"""Glocal: multi-label learning with global and local label correlation (Zhu, Kwok and Zhou, 2018)."""

import warnings
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from mlrun.arrays import Array
from mlrun.methods.base import Count, MultiLabelEstimator, PathScores, Point, Positive, Seed, Weight, estimator
from mlrun.methods.glocal.solver import Groups, Solver, Targets, Weights
from mlrun.methods.numerics.algebra import fixed_seed, prime_blas
from mlrun.methods.numerics.features import Features, fingerprint
from mlrun.methods.numerics.ridge import Spectrum


@estimator
class Glocal(MultiLabelEstimator):
    """With Y as ±1 and J the mask of its observed entries, minimise over U, V, W and Z_m with unit rows

        ½‖J∘(Y − VUᵀ)‖² + (c₀/2)‖V − XW‖² + ½Σ_m tr(Z_mZ_mᵀUWᵀK_mWUᵀ) + (c_V/2)‖V‖² + (c_U/2)‖U‖² + (c_W/2)‖W‖².

    k-means divides the rows into `n_groups` groups X_m with shares β_m, and K_m = c_glob β_m XᵀX + c_loc X_mᵀX_m.
    The c are `lambda0` to `lambda5`, rescaled as in the authors' program. `k` is the latent size: a count, or as
    a float a share of the labels. The authors' default of 20 was set for 26 labels, and is weak on hundreds.
    Up to `max_iter` rounds run without the Z terms, and as many with them. `objective_` records the latter.

    The authors use no intercept, so their model must imitate the −1 of every absent label from the features.
    `fit_intercept` adds a constant column for that. Scores are xWUᵀ, moved from ±1 to the 0/1 scale.
    """

    k: Count | Annotated[float, Field(gt=0, le=1)] = 1.0
    k2: Count = 20
    n_groups: Count = 3
    lambda0: Positive = 1.0
    lambda1: Weight = 1e-5
    lambda2: Weight = 1e-3
    lambda3: Positive = 0.125
    lambda4: Positive = 0.125
    lambda5: Positive = 0.125
    max_iter: Count = 15
    tol: Weight = 5e-3
    fit_intercept: bool = True
    random_state: Seed = None

    def _targets(self, features: Features, Y: Array, known: Array) -> tuple[Array, Array]:
        """Return the labels to learn and their mask. Both may have further columns after the observed labels."""
        return Y, known

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        self._solve(features, Y, known, np.float64)

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        """Make whole fits, and keep their scores for Glocal-U, which is tuned on the same ones."""
        labels = fingerprint(Y), None if known is None else fingerprint(known)

        def scores(point: Point) -> Array:
            model = self._at(point)
            model.set_params(k=model._latent_size(Y.shape[1]), random_state=fixed_seed(model.random_state))
            name: tuple[object, ...] = "path", type(self), valid.name, labels, repr(model.get_params())
            # Single precision is enough to choose among points, unless weak penalties or many labels magnify errors.
            safe = min(model.lambda0, model.lambda3, model.lambda4, model.lambda5) >= 0.1 and Y.shape[1] <= 1000
            dtype = np.float32 if safe else np.float64
            return train.shared(name, lambda: model._solve(train, Y, known, dtype)._scores(valid))

        return scores

    def magnitude(self, name: str, value: Any, n_labels: int) -> Any:
        return value * n_labels if name == "k" and isinstance(value, float | np.floating) else value

    def _latent_size(self, q: int) -> int:
        return min(max(round(self.magnitude("k", self.k, q)), 1), q)

    def _solve(self, features: Features, Y: Array, known: Array | None, dtype: type[np.floating]) -> Self:
        prime_blas()
        self.n_labels_ = Y.shape[1]
        Y, known = self._targets(features, Y, np.ones_like(Y) if known is None else known)
        spectrum = Spectrum(features.with_constant() if self.fit_intercept else features, centre=False)
        q, groups, seed = Y.shape[1], min(self.n_groups, features.n), fixed_seed(self.random_state)
        k, random = self._latent_size(q), np.random.RandomState(seed)
        weights = self._weights(max(int(known.sum()), 1), features.n, features.d, q, k, groups)
        solver = Solver(Targets(spectrum, Y, known), weights, random.random_sample((q, k)).astype(dtype))
        self._descend(solver)
        solver.correlate(_groups(features, spectrum, groups, seed), random.random_sample((groups, q, min(self.k2, q))))
        self.objective_ = self._descend(solver)
        self.n_iter_ = len(self.objective_)
        W = spectrum.lift(solver.W) @ solver.U.T / 2
        self._keep_weights(W, self.fit_intercept)
        self.intercept_ += 0.5
        return self

    def _descend(self, solver: Solver) -> list[float]:
        history = [solver.round()]
        while len(history) < self.max_iter:
            history.append(solver.round())
            if history[-2] - history[-1] <= self.tol * history[-1]:
                break
        return history

    def _weights(self, observed: int, n: int, d: int, q: int, k: int, groups: int) -> Weights:
        lambdas = self.lambda0, self.lambda1, self.lambda2, self.lambda3, self.lambda4, self.lambda5
        sizes = n * k, (n / groups) ** 2, n**2, n * k, q * k, d * k
        return Weights(*(float(weight * observed / size) for weight, size in zip(lambdas, sizes, strict=True)))


def _groups(features: Features, spectrum: Spectrum, count: int, seed: int) -> Groups:
    def cluster() -> Array:
        with warnings.catch_warnings():
            # With fewer distinct rows than groups some groups are empty, which does no harm.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return KMeans(count, n_init=1, max_iter=100, random_state=seed).fit_predict(features.X)

    return spectrum.features.shared(("groups", count, seed), lambda: Groups(spectrum, cluster(), count, np.float32))
