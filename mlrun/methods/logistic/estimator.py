"""An L2 logistic regression per label."""

import math
import warnings
from collections import deque
from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from mlrun.arrays import Array, Matrix
from mlrun.methods.base import Count, MultiLabelEstimator, PathScores, Point, Positive, estimator
from mlrun.methods.logistic.solver import LARGEST_MARGIN, Design, Objective, minimise
from mlrun.methods.numerics.features import Features

BLOCK = 64  # labels at a time, so that the solver's memory does not grow with their number
FLOAT32_TOL = 1e-6  # a smaller `tol` needs float64
PATH_TOL = 100  # times `tol`: comparing points takes less precision than a final fit


@estimator
class Logistic(MultiLabelEstimator):
    """A logistic regression per label: minimise, as scikit-learn's `LogisticRegression` does,

        C·(Σ positives' log loss + `negative_weight`·Σ negatives' log loss) + ½‖w‖²,

    with a free intercept. Unknown entries are in neither sum. With q labels, `negative_weight` = 1/(q − 1) is the
    "weak assume negative" loss for rows that keep a single positive.

    A label's fit ends when a Newton step promises less than `tol` of its objective.
    """

    C: Positive = 3.0
    negative_weight: Positive = 1.0
    tol: Positive = 1e-5
    max_iter: Count = 100

    def predict_proba(self, X: Matrix | Features) -> Array:
        """Return each label's probability: rows x labels. A `negative_weight` below 1 raises them all."""
        return self.decision_function(X)

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        self._solve(features, Y, known)

    def _scores(self, features: Features) -> Array:
        log_odds = super()._scores(features)
        return expit(log_odds, out=log_odds)

    def _path(self, train: Features, Y: Array, known: Array | None, valid: Features) -> PathScores:
        recent: deque[Self] = deque(maxlen=3)

        def scores(point: Point) -> Array:
            model = self._at(point | {"tol": PATH_TOL * self.tol})
            model._solve(train, Y, known, start=min(recent, key=model._distance, default=None))
            recent.append(model)
            return model._scores(valid)

        return scores

    def _distance(self, other: Self) -> float:
        return abs(math.log(self.C / other.C)) + abs(math.log(self.negative_weight / other.negative_weight))

    def _solve(self, features: Features, Y: Array, known: Array | None, start: Self | None = None) -> None:
        design = Design(features, np.float32 if self.tol >= FLOAT32_TOL else np.float64)
        positives = np.count_nonzero(Y, axis=0)
        negatives = (len(Y) if known is None else np.count_nonzero(known, axis=0)) - positives
        self.n_labels_, self.n_iter_, converged = Y.shape[1], 0, True
        # A label with one class has no finite optimum, and gets the limit.
        self.coef_ = np.zeros((features.d, self.n_labels_)).T
        self.intercept_ = np.where(positives > 0, LARGEST_MARGIN, -LARGEST_MARGIN)
        # Labels that are about equally common take about equally many steps.
        by_count = np.argsort(positives, kind="stable")
        two_classes = by_count[(positives[by_count] > 0) & (negatives[by_count] > 0)]
        for first in range(0, two_classes.size, BLOCK):
            labels = two_classes[first : first + BLOCK]
            W = np.zeros((features.d + 1, labels.size), design.dtype)
            if start is None:
                W[-1] = np.log(positives[labels] / negatives[labels] / self.negative_weight)
            else:
                W[:-1] = start.coef_[labels].T
                W[-1] = start.intercept_[labels] + start.coef_[labels] @ design.centre
                W[-1] += math.log(start.negative_weight / self.negative_weight)
            objective = self._objective(design, Y.take(labels, 1), None if known is None else known.take(labels, 1))
            W, steps, done = minimise(objective, W, self.tol, self.max_iter)
            self.coef_[labels], self.intercept_[labels] = W[:-1].T, W[-1] - design.centre @ W[:-1]
            self.n_iter_, converged = max(self.n_iter_, steps), converged and done
        if not converged:
            message = f"Logistic did not converge in {self.max_iter} steps; scale the features or raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def _objective(self, design: Design, Y: Array, known: Array | None) -> Objective:
        number = design.dtype
        costs = np.where(Y, number(1), number(self.negative_weight))
        if known is not None:
            costs *= known
        penalty: Array = np.full((len(design.centre) + 1, 1), 1 / self.C, number)
        penalty[-1] = 0
        return Objective(design, np.where(Y, number(1), number(-1)), costs, penalty)
