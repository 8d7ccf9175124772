"""A small basis for the ridge-like problems of one target matrix, where the full spectrum costs too much."""

import numpy as np
from scipy import linalg

from mlrun.arrays import Array
from mlrun.methods.numerics.features import Features

TOLERANCE = 1e-10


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
