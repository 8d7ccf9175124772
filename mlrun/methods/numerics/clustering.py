"""Steps towards S ≈ HHᵀ (Eq. 2 of the MCUL paper). MCUL uses them, and LSML-U and Glocal-U start with them."""

import numpy as np

from mlrun.arrays import Array, compact
from mlrun.compiled import compiled
from mlrun.methods.numerics.algebra import Pace, ahead, inner, min_max, norm_bound, prime_blas
from mlrun.methods.numerics.features import Features, fingerprint
from mlrun.methods.numerics.kernel import Kernel, similarity
from mlrun.methods.numerics.products import add_product, product

START_SHARE = 0.06
ROUNDS, TOLERANCE = 100, 1e-4


class Block:
    """Some columns of H, which take accelerated steps together. With `clip`, they are clipped and not rescaled."""

    def __init__(self, kernel: Kernel, H: Array, clip: bool = False) -> None:
        self.kernel, self.clip = kernel, clip
        self.H, self.trial = H, H.copy()
        self.sketch = kernel.sketch(H)
        self._accept(np.zeros_like(H[0]), np.ones_like(H[0]))

    def begin_step(self, theta: float, weight: float) -> None:
        """Extrapolate H to Z, and set `trial` to weight·SZ."""
        self.Z = ahead(self.H, self._H_before, theta)
        self.trial = self.Z * (weight * self.kernel.D[:, None])
        self.kernel.add(self.trial, weight * ahead(self.sketch, self._sketch_before, theta))

    def finish_step(self, step: float) -> None:
        """Move H to step·`trial`, and back into [0, 1]. The caller has made `trial` Z/step less the gradient."""
        low, scale = np.zeros_like(self.H[0]), np.ones_like(self.H[0])
        if not self.clip:
            low, scale = min_max(step * self.trial.min(axis=0), step * self.trial.max(axis=0))
        self._accept(low / step, scale * step)

    def _accept(self, low: Array, scale: Array) -> None:
        squares = np.zeros(len(low))
        diagonal_part, self.squared_change = _rescale(self.trial, low, scale, self.H, self.kernel.D, squares)
        self._H_before, self.H = self.H, self.trial
        self._sketch_before, self.sketch = self.sketch, self.kernel.sketch(self.H)
        self.HSH = self.kernel.quadratic(self.H, self.sketch) + diagonal_part  # ⟨H, SH⟩
        self.HH = self.H.T @ self.H
        np.fill_diagonal(self.HH, squares)  # these were summed in double precision
        self.squared_norm = float(squares.sum())


def random_memberships(n: int, count: int, seed: int) -> Array:
    """Return a start for H_u: uniform on (0, 1) in a few rows of each column, and 0 in the rest.

    All zeros is a stationary point, and a dense start spends a dozen rounds on shrinking.
    """
    share = max(START_SHARE, min(1.0, 10 / n))
    return np.maximum(np.random.RandomState(seed).random_sample((n, count)) - (1 - share), 0) / share


def unobserved_labels(features: Features, Y: Array, count: int, seed: int) -> Array:
    """Return the `count` columns H_u that make HHᵀ ≈ S for H = [Y, H_u]."""
    dtype = np.dtype(np.float32)

    def compute() -> Array:
        kernel = similarity(features, Y, "auto", dtype, seed)
        return factorise(kernel, Y.astype(dtype), random_memberships(len(Y), count, seed).astype(dtype))

    if not count:
        return np.empty((len(Y), 0))
    return features.shared(("unobserved", fingerprint(Y), count, seed), compute)


def factorise(kernel: Kernel, Y: Array, H: Array, rounds: int = ROUNDS) -> Array:
    """Take accelerated steps from H_u = H, along the H_u part of (HHᵀ − S)H. They are bounded and paced as in MCUL."""
    prime_blas()
    labels, block, pace = compact(Y).astype(H.dtype), Block(kernel, H), Pace()
    YY = product(labels.T, labels)
    YSY = kernel.quadratic(Y, kernel.sketch(Y)) + inner(Y, kernel.D[:, None] * Y)
    YY_norm, constant = norm_bound(YY), kernel.squared_norm - 2 * YSY + inner(YY, YY)
    YH = YH_before = product(labels.T, H)
    while len(pace.objective) < rounds and not pace.settled(TOLERANCE):
        block.begin_step(pace.theta, 1.0)
        ZZ = block.Z.T @ block.Z
        curvature = 3 * (YY_norm + norm_bound(ZZ)) + 1e-12
        add_product(block.trial, block.Z, curvature * np.eye(len(ZZ), dtype=ZZ.dtype) - ZZ)
        add_product(block.trial, labels, -ahead(YH, YH_before, pace.theta))
        block.finish_step(1 / curvature)
        YH_before, YH = YH, product(labels.T, block.H)
        pace.record(constant - 2 * block.HSH + 2 * inner(YH, YH) + inner(block.HH, block.HH))
    return block.H


@compiled
def _rescale(H: Array, low: Array, scale: Array, before: Array, D: Array, squares: Array) -> tuple[float, float]:
    """H ← (H − low)·scale, clipped to [0, 1]. Add each column's `squares`, and return ⟨H, DH⟩ and ‖H − before‖²."""
    zero, one = H.dtype.type(0), H.dtype.type(1)
    weighted, change = 0.0, 0.0
    for i in range(len(H)):
        row, old, row_squares, row_change = H[i], before[i], zero, zero
        for k in range(len(row)):
            value = min(max((row[k] - low[k]) * scale[k], zero), one)
            row[k] = value
            squares[k] += value * value
            row_squares += value * value
            row_change += (value - old[k]) * (value - old[k])
        weighted += D[i] * row_squares
        change += row_change
    return weighted, change
