"""Small numerical pieces that several methods use."""

from collections.abc import Callable, Iterator

import numpy as np

from mlrun.arrays import Array


def soft(A: Array, threshold: float | Array) -> Array:
    """sign(A)∘max(|A| − threshold, 0), the proximal map of the ℓ₁ norm."""
    return A - np.minimum(np.maximum(A, -threshold), threshold)


def laplacian(A: Array) -> Array:
    return np.diag(A.sum(axis=1)) - A


def inner(A: Array, B: Array) -> float:
    """⟨A, B⟩, summed in float64 across rows so that long float32 sums stay accurate."""
    return float(np.einsum("ij,ij->i", A, B).sum(dtype=np.float64))


def momentum() -> Iterator[float]:
    """FISTA's extrapolation weights (a⁻ − 1)/a: 0, 0, 0.28, 0.43, ... towards 1."""
    previous = current = 1.0
    while True:
        yield (previous - 1) / current
        previous, current = current, (1 + (1 + 4 * current**2) ** 0.5) / 2


def conjugate_gradient(apply: Callable[[Array], Array], B: Array, tol: float = 1e-10) -> Array:
    """Solve AW = B for a positive definite A, with every column of B advancing in the same product."""
    W, residual, direction = np.zeros_like(B), B.copy(), B.copy()
    size = (B * B).sum(axis=0)
    enough = tol**2 * size
    for _ in range(10 * len(B)):
        active = size > enough
        if not active.any():
            break
        image = apply(direction)
        step = np.divide(size, (direction * image).sum(axis=0), out=np.zeros_like(size), where=active)
        W += step * direction
        residual -= step * image
        previous, size = size, (residual * residual).sum(axis=0)
        direction = residual + np.divide(size, previous, out=np.zeros_like(size), where=active) * direction
    return W
