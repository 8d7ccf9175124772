"""Unobserved labels from clustering alone (Eq. 2 of the MCUL paper): the first step of LSML-U and Glocal-U."""

import numpy as np

from mlrun.arrays import Array, compact
from mlrun.methods.numerics.algebra import Pace, ahead, inner, min_max, norm_bound, prime_blas
from mlrun.methods.numerics.features import Features, fingerprint
from mlrun.methods.numerics.kernel import Kernel, similarity
from mlrun.methods.numerics.products import add_product, product

START_SHARE = 0.06
ROUNDS, TOLERANCE = 100, 1e-4


def random_memberships(n: int, count: int, seed: int) -> Array:
    """A start for H_u: uniform on (0, 1) in a few rows of each column, and 0 in the rest.

    All zeros is a stationary point, and from uniform values in every row a dozen rounds go on shrinking them.
    """
    share = max(START_SHARE, min(1.0, 10 / n))
    return np.maximum(np.random.RandomState(seed).random_sample((n, count)) - (1 - share), 0) / share


def unobserved_labels(features: Features, Y: Array, count: int, seed: int) -> Array:
    """H_u, of `count` columns, that makes HHᵀ ≈ S for H = [Y, H_u]."""
    dtype = np.dtype(np.float32)

    def compute() -> Array:
        kernel = similarity(features, Y, "auto", dtype, seed)
        return factorise(kernel, Y.astype(dtype), random_memberships(len(Y), count, seed).astype(dtype))

    if not count:
        return np.empty((len(Y), 0))
    return features.shared(("unobserved", fingerprint(Y), count, seed), compute)


def factorise(kernel: Kernel, Y: Array, H: Array, rounds: int = ROUNDS) -> Array:
    """Extrapolated steps along the H_u part of (HHᵀ − S)H; clipped, rescaled and paced as in MCUL."""
    prime_blas()
    labels, pace = compact(Y).astype(H.dtype), Pace()
    YY = product(labels.T, labels)
    size, D = norm_bound(YY), kernel.D[:, None]
    rest = kernel.squared_norm - 2 * (kernel.quadratic(Y, kernel.sketch(Y)) + inner(Y, D * Y)) + inner(YY, YY)
    now = before = H, kernel.sketch(H), product(labels.T, H)  # all linear in H
    while len(pace.objective) < rounds and not pace.settled(TOLERANCE):
        Z, sketch, YZ = (ahead(*pair, pace.theta) for pair in zip(now, before, strict=True))
        ZZ = Z.T @ Z
        gradient = add_product(Z @ ZZ - D * Z, labels, YZ)
        kernel.add(gradient, -sketch)
        H = Z - gradient / (3 * (size + norm_bound(ZZ)) + 1e-12)
        low, scale = min_max(H.min(axis=0), H.max(axis=0))
        H = ((H - low) * scale).clip(0, 1)
        sketch, YH, HH = kernel.sketch(H), product(labels.T, H), H.T @ H
        now, before = (H, sketch, YH), now
        pace.record(rest - 2 * (kernel.quadratic(H, sketch) + inner(H, D * H)) + 2 * inner(YH, YH) + inner(HH, HH))
    return H
