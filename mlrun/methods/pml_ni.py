"""PML-NI (Xie and Huang, 2022), as its authors' program computes it."""

from collections.abc import Callable

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.base import Count, MultiLabelEstimator, Positive, Weight, estimator
from mlrun.methods.numerics.algebra import prime_blas, soft, svt
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.krylov import Krylov
from mlrun.methods.numerics.ridge import Spectrum

# A Krylov basis has about KRYLOV_DEPTH vectors a label. It is used if the spectrum is larger than that, and not small.
KRYLOV_DEPTH, SMALL_SPECTRUM = 12, 1500

FIRST_MU, GROWTH, LAST_MU = 1e-4, 1.1, 1e10
SETTLED, FEASIBLE = 1e-5, 1e-7


@estimator
class PMLNI(MultiLabelEstimator):
    """Partial multi-label learning with noisy label identification. With W = U + V, minimise

        ½‖Y − XW‖² + (λ₀/2)‖W‖² + β‖U‖_* + γ‖V‖₁

    by alternating directions. X has a constant column. The low-rank U scores the labels, and the sparse V,
    kept as `noise_` (labels x features, then the constant), explains the false candidates.
    """

    ignores_known = True

    lambda0: Positive = 10.0
    beta: Weight = 0.5
    gamma: Weight = 0.5
    max_iter: Count = 500

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        prime_blas()
        fit = self._with_noise if self.gamma < self.beta else self._without_noise
        U, V = fit(features.with_constant(), Y)
        self._keep_weights(U)
        self.noise_, self.n_iter_ = V.T, len(self.objective_)

    def _with_noise(self, features: Features, Y: Array) -> tuple[Array, Array]:
        basis = Spectrum(features, centre=False)

        def solve(R: Array, c: float) -> Array:
            # V leaves the span of X's rows, and outside it XᵀX + cI is just c.
            return (R - basis.lift(basis.project(features.X @ R) / (basis.values + c)[:, None])) / c

        return self._alternate(features.cross(Y), float(Y.sum()), solve)

    def _without_noise(self, features: Features, Y: Array) -> tuple[Array, Array]:
        """With γ ≥ β, V is 0 in every round: no entry of what `svt` leaves over exceeds β/μ.

        Every other update commutes with rotations, so the rounds run in a basis where XᵀX is diagonal.
        """
        large = min(features.n, features.d) > max(SMALL_SPECTRUM, KRYLOV_DEPTH * Y.shape[1])
        basis = Krylov(features, Y, self.lambda0) if large else Spectrum(features, centre=False)
        U, _ = self._alternate(basis.project(Y), float(Y.sum()), lambda R, c: R / (basis.values + c)[:, None])
        return basis.lift(U), np.zeros((features.d, Y.shape[1]))

    def _alternate(self, B: Array, candidates: float, solve: Callable[[Array, float], Array]) -> tuple[Array, Array]:
        """Return U and V, given B = XᵀY, ‖Y‖² and solve(R, c) = (XᵀX + cI)⁻¹R."""
        U = V = total = multiplier = np.zeros_like(B)
        mu, noise_size = FIRST_MU, 0.0
        self.objective_: list[float] = []
        for _ in range(self.max_iter):
            pull = mu * total + multiplier
            W = solve(B + pull, self.lambda0 + mu)
            target, U_before = W - multiplier / mu, U
            if self.gamma < self.beta:
                U, rank_size = svt(target - V, self.beta / mu)
                V = soft(target - U, self.gamma / mu)
                total, noise_size = U + V, abs(V).sum()
            else:
                U, rank_size = svt(target, self.beta / mu)
                total = U
            size = np.linalg.norm(W)
            # W's own equation gives ‖Y − XW‖² + λ₀‖W‖² without a product by X.
            loss = candidates - np.vdot(W, B) + np.vdot(W, pull) - mu * size**2
            self.objective_.append(float(loss / 2 + self.beta * rank_size + self.gamma * noise_size))
            gap = total - W
            if mu * np.linalg.norm(U - U_before) <= SETTLED * size:
                if np.linalg.norm(gap) <= FEASIBLE * size:
                    break
                mu = min(GROWTH * mu, LAST_MU)
            multiplier = multiplier + mu * gap
        return U, V
