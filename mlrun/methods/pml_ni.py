"""PML-NI (Xie and Huang, 2022), as its authors' program computes it."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from mlrun.arrays import Array
from mlrun.methods.base import Count, MultiLabelEstimator, Positive, Weight, estimator
from mlrun.methods.numerics.algebra import prime_blas, soft, svt
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Spectrum

# A Krylov basis has about KRYLOV_DEPTH vectors a label. It is used if the spectrum is larger than that, and not small.
KRYLOV_DEPTH, SMALL_SPECTRUM = 12, 1500

FIRST_MU, GROWTH, LAST_MU = 1e-4, 1.1, 1e10
SETTLED, FEASIBLE = 1e-5, 1e-7
TOLERANCE = 1e-10  # of the Krylov basis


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


def _next_block(image: Array, blocks: list[Array]) -> Array:
    """Return an orthonormal basis of what `image` adds to `blocks`."""
    Z = image.copy()
    for block in blocks[-2:]:  # in exact arithmetic it is orthogonal to the earlier ones already
        Z -= block @ (block.T @ Z)
    Q, R, _ = linalg.qr(Z, mode="economic", pivoting=True, check_finite=False)
    Z = Q[:, : np.count_nonzero(abs(R.diagonal()) > 1e-14 * np.linalg.norm(image))]  # the rest is rounding error
    for block in blocks:
        Z -= block @ (block.T @ Z)
    sizes, directions = np.linalg.eigh(Z.T @ Z)
    new = sizes > 0.01
    return Z @ (directions[:, new] / np.sqrt(sizes[new]))


class Krylov:
    """Like an uncentred `Spectrum`, on span{B, AB, A²B, ...} only, with A = XᵀX and B = XᵀY.

    Block Lanczos grows the span until it holds the ridge solution (A + alpha I)⁻¹B to a relative residual
    of `TOLERANCE`. Stronger penalties converge sooner, so it holds their solutions too.
    """

    def __init__(self, features: Features, Y: Array, alpha: float) -> None:
        B = features.cross(Y)
        blocks: list[Array] = []
        diagonal, below = [], []  # of the block tridiagonal QᵀAQ
        image, residual = B, np.eye(B.shape[1])
        inverse = np.eye(B.shape[1])  # of the last pivot, in the block elimination of QᵀAQ + alpha I
        while (block := _next_block(image, blocks)).size:
            link = block.T @ image
            residual = link @ inverse @ residual
            if np.linalg.norm(residual) <= TOLERANCE * np.linalg.norm(B):
                break
            image = features.cross(features.X @ block)
            diagonal.append(block.T @ image)
            pivot = diagonal[-1] + alpha * np.eye(block.shape[1])
            inverse = np.linalg.inv(pivot - link @ inverse @ link.T if blocks else pivot)
            below.append(link)
            blocks.append(block)
        self.features = features
        self._basis = np.hstack([B[:, :0], *blocks])
        self.values, self._vectors = linalg.eigh(_lower_half(diagonal, below[1:]), driver="evd")

    def project(self, Y: Array) -> Array:
        """Return (XQ)ᵀY."""
        return self._vectors.T @ (self._basis.T @ self.features.cross(Y))

    def lift(self, W: Array) -> Array:
        """Return QW, which turns weights in this basis into weights of the original features."""
        return self._basis @ (self._vectors @ W)


def _lower_half(diagonal: list[Array], below: list[Array]) -> Array:
    T = linalg.block_diag(np.empty((0, 0)), *diagonal)
    if below:
        T[len(diagonal[0]) :, : -len(diagonal[-1])] += linalg.block_diag(*below)
    return T
