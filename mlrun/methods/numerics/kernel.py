"""MCUL's similarity of rows, S_ij = exp(−‖z_i − z_j‖²/2) with z = [features, observed labels].

A kernel is used through `sketch(H)`, which is linear in H: the sketch of an extrapolated H then costs nothing.
Its diagonal part `D` is left to the caller, who has a pass over H to put it in.
"""

import math
from typing import Literal, TypeAlias

import numpy as np
from scipy import linalg

from mlrun.arrays import Array, Matrix, dense
from mlrun.methods.numerics.algebra import inner
from mlrun.methods.numerics.features import Features, beside, fingerprint
from mlrun.methods.numerics.products import add_product, product

KernelKind: TypeAlias = Literal["auto", "exact", "nystrom"]

LANDMARKS, RANK = 512, 96
_ROWS = 2048


def _points(features: Features, Y: Array) -> Matrix:
    """Return z, with the features at mean squared row length 1. On raw counts S would be nearly the identity."""
    return beside(features.X / math.sqrt(features.squared_lengths().mean() or 1.0), Y)


def _gaussian(Z: Matrix, columns: Array, dtype: np.dtype) -> Array:
    """Return S[:, columns]."""
    if not isinstance(Z, np.ndarray):  # dense features may lie far from 0, and need double precision
        Z = Z.astype(dtype)
    half = (Z * Z).sum(axis=1) / 2
    others = Z[columns].T if isinstance(Z, np.ndarray) else Z[columns].T.tocsr()
    if Z.shape[1] * columns.size < 1 << 22:
        others = np.ascontiguousarray(dense(others))
    S = np.empty((Z.shape[0], columns.size), dtype)
    for start in range(0, len(S), _ROWS):
        rows = slice(start, start + _ROWS)
        exponent = product(Z[rows], others)
        exponent -= half[rows, None]
        exponent -= half[columns]
        # The floor keeps subnormal numbers, which are very slow, out of later products.
        np.exp(exponent.clip(-30, 0, out=exponent), out=S[rows])
    return S


class ExactKernel:
    """S itself: n x n."""

    def __init__(self, Z: Matrix, dtype: np.dtype) -> None:
        self.S = _gaussian(Z, np.arange(Z.shape[0]), dtype)
        self.squared_norm, self.nbytes = inner(self.S, self.S), self.S.nbytes
        self.D = np.zeros(len(self.S), dtype)

    def sketch(self, H: Array) -> Array:
        return self.S @ H

    def add(self, out: Array, sketch: Array) -> None:
        """Add (S − D)H to `out`, given the sketch of H."""
        out += sketch

    def quadratic(self, H: Array, sketch: Array) -> float:
        """Return ⟨H, (S − D)H⟩."""
        return inner(H, sketch)


class NystromKernel:
    """S ≈ FFᵀ + D from random landmark rows, with the diagonal D making the diagonal of S exact.

    F keeps only its `rank` leading directions, so more landmarks bring it closer to S and make no product slower.
    """

    def __init__(self, Z: Matrix, dtype: np.dtype, landmarks: Array, rank: int) -> None:
        among_landmarks = _gaussian(Z[landmarks], np.arange(landmarks.size), np.dtype(np.float64))
        values, vectors = linalg.eigh(among_landmarks, driver="evd")
        kept = values > 1e-6 * values[-1]  # duplicate rows make the landmarks' kernel singular
        F = _gaussian(Z, landmarks, dtype) @ (vectors[:, kept] / np.sqrt(values[kept])).astype(dtype)
        values, vectors = linalg.eigh((F.T @ F).astype(np.float64), driver="evd")
        self.F = F @ vectors[:, -rank:].astype(dtype)
        explained = np.einsum("ij,ij->i", self.F, self.F)
        self.D = np.maximum(1 - explained, 0)
        self.squared_norm = float((values[-rank:] ** 2).sum() + self.D @ (2 * explained + self.D))
        self.nbytes = self.F.nbytes

    def sketch(self, H: Array) -> Array:
        return self.F.T @ H

    def add(self, out: Array, sketch: Array) -> None:
        add_product(out, self.F, sketch)

    def quadratic(self, H: Array, sketch: Array) -> float:
        return inner(sketch, sketch)


Kernel: TypeAlias = ExactKernel | NystromKernel


def similarity(
    features: Features,
    Y: Array,
    kind: KernelKind,
    dtype: np.dtype,
    seed: int,
    landmarks: int = LANDMARKS,
    rank: int = RANK,
) -> Kernel:
    """Return the kernel of these rows. `auto` is exact up to twice as many rows as landmarks."""
    name = "kernel", fingerprint(Y), dtype
    if kind == "exact" or (kind == "auto" and features.n <= 2 * landmarks):
        return features.shared(name, lambda: ExactKernel(_points(features, Y), dtype))
    rows = np.random.RandomState(seed).permutation(features.n)[:landmarks]
    return features.shared(
        (*name, seed, landmarks, rank), lambda: NystromKernel(_points(features, Y), dtype, rows, rank)
    )
