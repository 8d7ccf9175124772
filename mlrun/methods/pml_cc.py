"""PML-CC ("Partial Multi-label Learning via Constraint Clustering"): a reconstruction.

`centres` and `memberships` are the paper's Eq. 17, 12 and 14. We have only its abstract and appendix, so
the loop around them and the predictor are this project's own.
"""

from functools import lru_cache
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from pydantic import Field

from mlrun.arrays import Array
from mlrun.methods.base import Count, MultiLabelEstimator, PathScores, Point, Positive, Weight, estimator
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.held_out import held_out_scores
from mlrun.methods.numerics.products import product
from mlrun.methods.numerics.ridge import LARGEST_SPECTRUM, Ridge

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]

CLUSTERING = "a1", "a2", "a3", "promote_above", "n_rounds", "max_iter", "tol", "cluster_weight"
FLOOR_QUANTILE = 0.25  # of the scores; this share of the entries can be candidates by chance alone
OWN_WEIGHT = 0.1  # of a row in the ridge that scores it; at 0, a rare label has too few rows left to learn from
RELATED_LABELS = 1000  # only this many of the most common labels support each other, which bounds the work
RELATED_PENALTY = 0.1  # for each row, in the ridge that relates the labels
FIT_WEIGHT = 0.5  # of `_row_fit` in a candidate's score
SHARPNESS = 3  # the power in `_doubts`; `discard` takes back what is too much


class Group(NamedTuple):
    """A constraint group per label: a mask of its `rows` (rows x labels), and what each counts for in Eq. 14."""

    rows: Array
    weight: Array


def centres(features: Features, U: Array) -> tuple[Array, Array]:
    """Return Eq. 17's z₀ and z₁ (features x labels), the means of the rows under the memberships 1 − U and U."""
    mass, sums = U.sum(axis=0, dtype=np.float64), product(features.typed(U.dtype).T, U)
    rest = features.n * features.mean()[:, None] - sums
    return rest / np.maximum(features.n - mass, 1e-9), sums / np.maximum(mass, 1e-9)


def distance_gap(features: Features, Z0: Array, Z1: Array, dtype: DTypeLike = np.float64) -> Array:
    """Return ‖x − z₀‖² − ‖x − z₁‖² for every row and label. ‖x‖² cancels, which leaves one product."""
    gap = product(features.typed(dtype), (2 * (Z1 - Z0)).astype(dtype))
    gap -= ((Z1 - Z0) * (Z1 + Z0)).sum(axis=0).astype(dtype)
    return gap


def memberships(gap: Array, U: Array, groups: tuple[Group, Group], a1: float, a2: float, a3: float) -> Array:
    """Update the memberships U by Eq. 12 with Eq. 14. With v = u₁ − u₀, it reads

        u₁ = sigmoid([gap + A₂ Σ(v of the rest of the row's group) − A₃ Σ(v of the other group)] / A₁),

    so the two groups' totals give every sum over pairs.
    """
    V = 2 * U - 1
    totals = [weight * np.einsum("ij,ij->j", V, rows) for rows, weight in groups]
    evidence = gap.copy()
    for (rows, weight), own, other in zip(groups, totals, totals[::-1], strict=True):
        pull = V * (-a2 * weight).astype(U.dtype)  # a row does not pull on itself
        pull += (a2 * own - a3 * other).astype(U.dtype)
        pull *= rows
        evidence += pull
    return _sigmoid(evidence / a1)


def _sigmoid(A: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(A / 2)  # much faster than SciPy's


def _averaged(rows: Array) -> Group:
    """Make a group that acts by its mean, since sums over thousands of pairs would outweigh the distances."""
    return Group(rows, 1 / np.maximum(rows.sum(axis=0, dtype=np.int32), 1))


def _scaled_gap(features: Features, U: Array) -> Array:
    """Return the gap at U's centres, divided by its deviation. It is 0 if it varies by rounding error alone."""
    gap = distance_gap(features, *centres(features, U), U.dtype)
    centred = gap - gap.mean(axis=0)
    deviation = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(gap))
    gap /= np.where(deviation > 100 * np.finfo(U.dtype).eps * features.squared_lengths().mean(), deviation, np.inf)
    return gap


def _ridge(features: Features, targets: Array) -> Ridge:
    return Ridge(features, targets, spectrum_up_to=LARGEST_SPECTRUM)  # the leave-one-out scores have paid for it


def _support(residuals: Array) -> Array:
    """Predict each label's residual from the row's other residuals, by ridge with its negative weights set to 0.

    True labels go together in ways that the features do not explain. Negative weights are dropped because false
    candidates make them: where rows have about equally many candidates, each one seems to exclude the others.
    """
    n, q = residuals.shape
    inverse = np.linalg.inv(residuals.T @ residuals + RELATED_PENALTY * n * np.eye(q))
    weights = -inverse / inverse.diagonal()  # column j holds the weights for label j, and −1 in its own place
    return residuals @ np.maximum(weights, 0)


def _lead(values: Array, Y: Array) -> Array:
    """Subtract from each label's values their mean over its candidates."""
    return values - (values * Y).sum(axis=0) / np.maximum(Y.sum(axis=0), 1)


def _row_fit(residuals: Array, Y: Array) -> Array:
    """Return a column that says how well each row's candidates go together: the mean lead of their support.

    All the candidates of a row get the same value, because real false labels can also come in groups.
    """
    common = np.argsort(-Y.sum(axis=0), kind="stable")[:RELATED_LABELS]
    candidates = Y[:, common]
    leads = candidates * _lead(_support(residuals[:, common]), candidates)
    return leads.sum(axis=1, keepdims=True) / np.maximum(Y.sum(axis=1, keepdims=True), 1)


def _doubts(confidences: Array, Y: Array) -> Array:
    """Return how much of each candidate may be discarded. A row's best candidate is kept whole."""
    kept = confidences / _row_maxima(confidences)
    kept[Y] **= SHARPNESS
    return Y - kept


def _row_maxima(A: Array) -> Array:
    return np.maximum(A.max(axis=1, keepdims=True), 1e-300)


def _true_share(scores: Array, Y: Array) -> Array:
    """Return the share of each candidate's score that lies above the floor, which false candidates add to all.

    The cut at the floor is smooth, so that candidates below it keep their order.
    """
    floor = max(float(np.quantile(scores, FLOOR_QUANTILE)), 0.01 * Y.mean(), 1e-12)
    excess = np.logaddexp(0, 2 * (scores[Y] / floor - 1)) / 2  # in units of the floor
    shares = np.zeros(Y.shape)
    shares[Y] = np.maximum(excess / (excess + 1), 1e-100)
    return shares


@estimator
class PMLCC(MultiLabelEstimator):
    """Cleans candidate labels by constraint clustering, then fits BR's ridge. A reconstruction.

    Each label divides the rows into two fuzzy clusters, with memberships u and centres z, under

        Σ u_ik‖x_i − z_k‖² + A₁ Σ u_ik log u_ik + A₂ (pairs of a group, apart) + A₃ (other pairs, together).

    Non-candidates form the negative group, and a row's only candidate starts the positive one. After each
    clustering, candidates whose membership reaches `promote_above` join it, for up to `n_rounds` clusterings.
    One ends when the candidates' memberships move by `tol` on average, or after `max_iter` steps.

    Memberships compare the rows of one label, and not the labels of one row. So a candidate's score is a sum of three
    terms: ridge's score from mostly the other rows, `cluster_weight` times its membership's lead over the label's
    other candidates, and how well the row's candidates go together. `confidences_` rises with that score, lies
    between 0 and 1, and is 0 for non-candidates.

    With c the confidences divided by their row's highest, the ridge learns Y − `discard`·(Y − c³).
    So with `discard=0` this is BR.
    """

    alpha: Positive = 1.0
    discard: Share = 0.5
    a1: Positive = 1.0
    a2: Weight = 10.0
    a3: Weight = 10.0
    promote_above: Share = 0.9
    n_rounds: Count = 3
    max_iter: Count = 10
    tol: Weight = 0.01
    cluster_weight: Weight = 0.3

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        self.confidences_ = self._confidences(features, Y, known)
        ridge = _ridge(features, Y - self.discard * _doubts(self.confidences_, Y))
        W = ridge.weights(self.alpha)
        self.coef_, self.intercept_ = W.T, ridge.intercept(W)

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        # Ridge is linear in its targets: the scores of Y and of the doubt in it give those of every `discard`.
        @lru_cache(maxsize=4)
        def ridge_at(clustering: tuple[float, ...]) -> Ridge:
            model = self._at(dict(zip(CLUSTERING, clustering, strict=True)))
            return _ridge(train, np.hstack([Y, _doubts(model._confidences(train, Y, known), Y)]))

        @lru_cache(maxsize=16)
        def scores_at(clustering: tuple[float, ...], alpha: float) -> list[Array]:
            ridge = ridge_at(clustering)
            W = ridge.weights(alpha)
            return np.hsplit(product(valid.X, W) + ridge.intercept(W), 2)

        def scores(point: Point) -> Array:
            params = self.get_params() | point
            plain, doubt = scores_at(tuple(params[name] for name in CLUSTERING), params["alpha"])
            return plain - params["discard"] * doubt

        return scores

    def _confidences(self, features: Features, Y: Array, known: Array | None) -> Array:
        negative = ~Y if known is None else known & ~Y
        # These memberships leave out the groups' pull, which makes every promoted candidate equally certain.
        U = _sigmoid(_scaled_gap(features, self._clusters(features, Y, negative)) / self.a1)
        scores = held_out_scores(features, Y, own_weight=OWN_WEIGHT)
        residuals = Y - scores if known is None else known * (Y - scores)
        share = Y.mean(axis=0)
        scores += self.cluster_weight * (share * (1 - share)) * _lead(U, Y)
        scores += FIT_WEIGHT * _row_fit(residuals, Y)
        confidences = _true_share(scores, Y)
        # Most rows have a true candidate, but not all. So a row's best is raised only part of the way to 1.
        confidences /= np.sqrt(_row_maxima(confidences))
        return np.where(negative.any(axis=0), confidences, Y)  # a label that no row lacks has no second cluster

    def _clusters(self, features: Features, Y: Array, negative: Array) -> Array:
        """Cluster several times, and let the positive group grow in between. Return the last memberships."""
        positive = Y & (Y.sum(axis=1, keepdims=True) == 1)
        U = Y.astype(np.float64 if isinstance(features.X, np.ndarray) else np.float32)  # dense may lie far from 0
        self.n_iter_ = 0
        for _ in range(self.n_rounds):
            U = self._cluster(features, U, (_averaged(negative), _averaged(positive)), Y)
            promoted = Y & ~positive & np.greater_equal(U, self.promote_above)
            if not promoted.any():
                break
            positive |= promoted
        return U

    def _cluster(self, features: Features, U: Array, groups: tuple[Group, Group], Y: Array) -> Array:
        candidates = np.flatnonzero(Y)
        for _ in range(self.max_iter):
            before = U.take(candidates)
            U = memberships(_scaled_gap(features, U), U, groups, self.a1, self.a2, self.a3)
            self.n_iter_ += 1
            if abs(U.take(candidates) - before).sum() <= self.tol * before.size:
                break
        return U
