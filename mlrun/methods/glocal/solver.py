"""The updates of Glocal. `mlrun.methods.glocal.estimator` states the objective.

W is held in the principal basis of X, where XᵀX is diagonal. V is the exact solution TA + XB of its own block,
so it appears only through products with few rows and is never formed.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from mlrun.arrays import Array, compact
from mlrun.methods.numerics.algebra import inner, inverse
from mlrun.methods.numerics.products import add_product, product
from mlrun.methods.numerics.ridge import Spectrum

ROWS = 2048  # at a time, where rows are rotated into the principal basis


class Weights(NamedTuple):
    c0: float
    local: float
    whole: float
    V: float
    U: float
    W: float


class Targets:
    """T: the labels as ±1, with the model's latest values in the unobserved entries.

    Filling them in gives an upper bound on the masked loss that touches it, so a round that lowers the loss on
    T lowers the masked loss too.
    """

    def __init__(self, spectrum: Spectrum, Y: Array, known: Array) -> None:
        self.spectrum = spectrum
        self.columns = np.flatnonzero(~known.all(axis=0))
        self.gaps = ~known[:, self.columns]
        self.filled = np.where(self.gaps, 0.0, 2.0 * Y[:, self.columns] - 1)
        self.labels, counts = compact(Y), Y.sum(axis=0)
        self.TT = 4 * product(self.labels.T, self.labels) - 2 * np.add.outer(counts, counts) + len(Y)
        self.XT = 2 * spectrum.project(Y) - spectrum.project(np.ones((len(Y), 1)))
        self._refresh()

    def fill(self, A: Array, B: Array) -> float:
        """Put TA + XB into the gaps of `columns`. Returns the squared size of the change."""
        rest = A.copy()
        rest[self.columns] = 0
        values = 2 * (self.labels @ rest) - rest.sum(axis=0) + self.filled @ A[self.columns] + self.spectrum.apply(B)
        change = np.where(self.gaps, values - self.filled, 0.0)
        self.filled += change
        self._refresh()
        return inner(change, change)

    def _refresh(self) -> None:
        products = 2 * (self.labels.T @ self.filled) - self.filled.sum(axis=0)
        products[self.columns] = self.filled.T @ self.filled
        self.TT[:, self.columns], self.TT[self.columns] = products, products.T
        self.XT[:, self.columns] = self.spectrum.project(self.filled)


class Groups:
    """Each group's share β_m of the rows, and its X_mᵀX_m in the principal basis."""

    def __init__(self, spectrum: Spectrum, groups: Array, count: int, dtype: type[np.floating]) -> None:
        self.shares = [float(np.mean(groups == m)) for m in range(count)]
        self._parts = []  # the Gram matrix, or the rows themselves where they are fewer than its side
        for rows in (np.flatnonzero(groups == m) for m in range(count)):
            blocks = (spectrum.rows(block).astype(dtype) for block in np.array_split(rows, rows.size // ROWS + 1))
            if rows.size < len(spectrum.values):
                self._parts.append(np.vstack(list(blocks)))
            else:
                self._parts.append(np.asarray(sum(X.T @ X for X in blocks)))
        self.nbytes = sum(part.nbytes for part in self._parts)

    def gram(self, m: int, F: Array) -> Array:
        """Return X_mᵀX_mF."""
        part = self._parts[m]
        image = part @ F.astype(part.dtype)
        return image if len(part) == len(F) else part.T @ image


class Solver:
    """U, W and the Z_m, in U's precision. The correlation terms count from the call to `correlate` on."""

    def __init__(self, targets: Targets, weights: Weights, U: Array) -> None:
        self.targets, self.c, self.spectrum = targets, weights, targets.spectrum
        self.values, self.identity = self.spectrum.values[:, None].astype(U.dtype), np.eye(U.shape[1], dtype=U.dtype)
        self.U, self.W = U, np.zeros((len(self.values), U.shape[1]), U.dtype)
        self.Z: Array | None = None

    def correlate(self, groups: Groups, Z: Array) -> None:
        """Switch the correlation terms on. Z is groups x labels x k₂, and is kept as [Z₁, Z₂, ...]."""
        self.groups = groups
        self.Z = np.hstack(list(Z / linalg.norm(Z, axis=2, keepdims=True)), dtype=self.U.dtype)
        self.KF = self._K(self.W @ (self.U.T @ self.Z))

    def round(self) -> float:
        """Update every block once. Returns the objective."""
        self.update_V()
        self.update_U()
        self.update_W()
        if self.Z is not None:
            self.update_Z(self.Z)
        objective = self.objective()
        if self.targets.columns.size:
            back = self.P @ self.U[self.targets.columns].T
            objective -= self.targets.fill(self.U_for_V @ back, self.c.c0 * self.W_for_V @ back) / 2
        return objective

    def update_V(self) -> None:
        """Set V = (TU + c₀XW)P with P = (UᵀU + (c₀ + c_V)I)⁻¹, and keep only TᵀV, XᵀV and VᵀV."""
        U, W, c0, T = self.U, self.W, self.c.c0, self.targets
        self.U_for_V, self.W_for_V, self.P = U, W, inverse(U.T @ U + (c0 + self.c.V) * self.identity)
        TT, XT = T.TT.astype(U.dtype, copy=False), T.XT.astype(U.dtype, copy=False)
        self.TV = (TT @ U + c0 * (XT.T @ W)) @ self.P
        self.XV = add_product(c0 * self.values * W, XT, U) @ self.P
        self.VV = self.P @ (U.T @ self.TV + c0 * (W.T @ self.XV))

    def gradient_U(self) -> Array:
        gradient = self.U @ self.VV + self.c.U * self.U - self.TV
        return gradient if self.Z is None else gradient + self.Z @ (self.KF.T @ self.W)

    def gradient_W(self) -> Array:
        gradient = (self.c.c0 * self.values + self.c.W) * self.W - self.c.c0 * self.XV
        return gradient if self.Z is None else gradient + self.KF @ (self.Z.T @ self.U)

    def gradient_Z(self) -> Array:
        return self.U @ (self.W.T @ self.KF)

    def update_U(self) -> None:
        gradient = self.gradient_U()
        direction = gradient @ inverse(self.VV + self.c.U * self.identity)
        if self.Z is not None:
            direction *= self._step_length(inner(gradient, direction), self.W @ (direction.T @ self.Z))
        self.U = self.U - direction

    def update_W(self) -> None:
        gradient = self.gradient_W()
        direction = gradient / (self.c.c0 * self.values + self.c.W)
        if self.Z is not None:
            direction *= self._step_length(inner(gradient, direction), direction @ (self.U.T @ self.Z))
        self.W = self.W - direction

    def update_Z(self, Z: Array) -> None:
        """Take a gradient step of the safe length 1/‖UWᵀK_mWUᵀ‖, then put the rows back to length 1."""
        scaled = np.sqrt(self.values) * self.W
        bound = (self.c.whole * max(self.groups.shares) + self.c.local) * inner(self.U.T @ self.U, scaled.T @ scaled)
        moved = (Z - self.gradient_Z() / max(bound, 1e-30)).reshape(len(Z), len(self.groups.shares), -1)
        self.Z = (moved / np.maximum(linalg.norm(moved, axis=2, keepdims=True), 1e-30)).reshape(Z.shape)
        self.KF = self._K(self.W @ (self.U.T @ self.Z))

    def objective(self) -> float:
        U, W, c, VV = self.U, self.W, self.c, self.VV
        labels = self.targets.TT.trace() - 2 * inner(self.TV, U) + inner(U @ VV, U)
        latent = VV.trace() - 2 * inner(self.XV, W) + inner(self.values * W, W)
        correlation = 0.0 if self.Z is None else inner(self.W.T @ self.KF, U.T @ self.Z)
        penalties = c.V * VV.trace() + c.U * inner(U, U) + c.W * inner(W, W)
        return float(labels + c.c0 * latent + correlation + penalties) / 2

    def _step_length(self, slope: float, change: Array) -> float:
        """Shorten a step that would be exact without the correlation terms, and bring `KF` up to date.

        Those terms are ½Σ⟨F_m, K_mF_m⟩ with F_m = WUᵀZ_m. The whole step would lower F by `change`.
        """
        K_change = self._K(change)
        length = slope / (slope + inner(change, K_change)) if slope > 0 else 0.0
        self.KF = self.KF - length * K_change
        return length

    def _K(self, F: Array) -> Array:
        """Return K_mF_m for all groups at once."""
        whole, shares = self.c.whole * self.values, self.groups.shares
        parts = enumerate(np.hsplit(F, len(shares)))
        return np.hstack([shares[m] * whole * part + self.c.local * self.groups.gram(m, part) for m, part in parts])
