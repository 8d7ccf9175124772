"""Small numerical pieces that several methods use."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.utils import check_random_state

from mlrun.arrays import Array

QUIET_ROUNDS = 10  # a few are no sign of the end: the objective is as quiet where it turns from rising to falling
RISING_ROUNDS = 25  # fewer rises in a row are common early on, while H_o finds its level


def soft(A: Array, threshold: float | Array) -> Array:
    """Return sign(A)∘max(|A| − threshold, 0), the proximal map of the ℓ₁ norm."""
    within = np.clip(A, -threshold, threshold)
    return np.subtract(A, within, out=within)


def svt(M: Array, threshold: float) -> tuple[Array, float]:
    """Lower M's singular values by `threshold`. Return the new matrix and the sum of its singular values."""
    if np.linalg.norm(M) <= threshold:
        return np.zeros_like(M), 0.0
    # M is tall, so its small Gram matrix is much cheaper to decompose than M itself.
    squares, vectors = linalg.eigh(M.T @ M, driver="evd", check_finite=False)
    kept = squares > threshold**2
    values, vectors = np.sqrt(squares[kept]), vectors[:, kept]
    return M @ ((vectors * (1 - threshold / values)) @ vectors.T), float((values - threshold).sum())


def laplacian(A: Array) -> Array:
    return np.diag(A.sum(axis=1)) - A


def inner(A: Array, B: Array) -> float:
    """Return ⟨A, B⟩, summed in float64 across rows so that long float32 sums stay accurate."""
    return float(np.einsum("ij,ij->i", A, B).sum(dtype=np.float64))


def inverse(A: Array) -> Array:
    """Invert a positive definite matrix. Multiplying by the inverse is much faster than solving."""
    factor = linalg.cholesky(A.T, lower=True, check_finite=False)
    root = linalg.get_lapack_funcs("trtri", [factor])(factor, lower=True, overwrite_c=True)[0]
    return root.T @ root


def momentum() -> Iterator[float]:
    """Yield FISTA's extrapolation weights (a⁻ − 1)/a: 0, 0, 0.28, 0.43, ... towards 1."""
    previous = current = 1.0
    while True:
        yield (previous - 1) / current
        previous, current = current, (1 + (1 + 4 * current**2) ** 0.5) / 2


def ahead(now: Array, before: Array, theta: float) -> Array:
    """Return the extrapolated point of an accelerated step."""
    point = now - before
    point *= theta
    point += now
    return point


class Pace:
    """The momentum of a descent whose objective can rise, as min-max lets it at any step size. A rise restarts it."""

    def __init__(self) -> None:
        self.objective: list[float] = []
        self._momentum, self._rises = momentum(), 0
        self.theta = next(self._momentum)

    def record(self, objective: float, rounds_back: int = 1) -> None:
        """Note a round's objective. It has risen if it is above that of `rounds_back` rounds ago."""
        rose = bool(self.objective) and objective > self.objective[-rounds_back]
        self._rises = self._rises + 1 if rose else 0
        if self._rises:
            self._momentum = momentum()
        self.objective.append(objective)
        self.theta = next(self._momentum)

    def settled(self, tol: float) -> bool:
        """Tell whether the objective has stayed within `tol` of itself for several rounds, or only rises."""
        last = self.objective[-QUIET_ROUNDS - 1 :]
        quiet = len(last) > QUIET_ROUNDS and max(last) - min(last) < tol * abs(last[-1])
        return quiet or self._rises >= RISING_ROUNDS


def largest_eigenvalue(apply: Callable[[Array], Array], size: int) -> float:
    """Find by Lanczos the top eigenvalue of a positive semidefinite matrix, given as its product with a vector."""
    operator, start = LinearOperator((size, size), apply, dtype=np.float64), np.random.RandomState(0).randn(size)
    return float(eigsh(operator, k=1, v0=start, return_eigenvectors=False)[0])


def conjugate_gradient(
    apply: Callable[[Array], Array], B: Array, most: int | None = None, tol: float = 1e-10
) -> tuple[Array, int]:
    """Solve AW = B for a positive definite A, all columns in the same products. Returns W and the steps taken."""
    W, residual, direction = np.zeros(B.shape), B.copy(), B.copy()
    size, steps = np.einsum("ij,ij->j", B, B), 0
    enough = tol**2 * size
    while (active := size > enough).any() and steps < (10 * len(B) if most is None else most):
        image = apply(direction)
        step = np.divide(size, np.einsum("ij,ij->j", direction, image), out=np.zeros_like(size), where=active)
        residual -= np.multiply(step, image, out=image)
        W += np.multiply(step, direction, out=image)
        previous, size, steps = size, np.einsum("ij,ij->j", residual, residual), steps + 1
        direction *= np.divide(size, previous, out=np.zeros_like(size), where=active)
        direction += residual
    return W, steps


def norm_bound(A: Array) -> float:
    """Bound ‖A‖₂ of a symmetric A from above, with a few products with a vector. The bound is tight when A ≥ 0.

    For any positive v, ‖A‖₂ ≤ max(|A|v / v) (Collatz and Wielandt); power steps bring v near the best one.
    """
    A, v = np.abs(A), np.ones(len(A), A.dtype)
    for _ in range(8):
        v = A @ v
        v = v / (v.max() or 1.0) + 1e-6
    return float((A @ v / v).max())


def fixed_seed(random_state: int | np.random.RandomState | None) -> int:
    """Return the given seed, or draw one as scikit-learn would, so that it can name a shared result."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def min_max(low: Array, high: Array) -> tuple[Array, Array]:
    """Return min-max's shift and scale for columns with these ranges, clipped at 0. A constant column stays."""
    low = np.maximum(low, 0)
    varies = high - low > 1e-12
    return np.where(varies, low, 0), 1 / np.where(varies, high - low, 1)


@cache
def prime_blas() -> None:
    """Have BLAS touch its whole work buffer, once per process.

    OpenBLAS prefetches past the part of the buffer in use. While those pages are unmapped, products with a
    short inner dimension can run at under half speed on virtual machines.
    """
    A = np.ones((800, 800))
    A @ A[:, :200]
    A[:200] @ A
