"""Any metric of one matrix of scores, ours or a user's, for a row of results and for tuning alike."""

import math
from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any, cast

import numpy as np

from mlrun.arrays import Array
from mlrun.calling import takes
from mlrun.errors import DataError
from mlrun.metrics.catalogue import Metric
from mlrun.metrics.classification import classification_metrics
from mlrun.metrics.ranking import Ranking
from mlrun.metrics.top import Among, Top, label_precisions, mean_among


def needs_predictions(metric: Metric) -> bool:
    return metric.family == "classification" if metric.function is None else takes(metric.function, "predictions")


class Measures:
    """Call it with a metric. The metrics share their work."""

    def __init__(
        self, Y: Array, scores: Array, known: Array | None, Y_train: Array, predictions: Array | None = None
    ) -> None:
        self.ranking = Ranking(Y, scores, known=known)
        self._scores, self._known, self._Y_train, self._predictions = scores, known, Y_train, predictions

    def __call__(self, metric: Metric) -> float:
        if metric.function is not None:
            return self._call(metric.name, metric.function)
        if metric.family == "classification":
            return self._classification.get(metric.name, math.nan)
        match metric.name.split("_"):
            case ["p", "at", k]:
                return self._top.precision(int(k))
            case ["ndcg", "at", k]:
                return self._top.ndcg(int(k))
            case ["psp", "at", k]:
                return self._top.propensity_scored(int(k), self._Y_train)
            case ["map", *among]:
                return mean_among(self._precisions, cast(Among, among[0] if among else "all"), self._Y_train)
        return getattr(self.ranking, metric.name)()

    @cached_property
    def _top(self) -> Top:
        return Top(self.ranking)

    @cached_property
    def _precisions(self) -> Array:
        return label_precisions(self.ranking.Y, self.ranking.scores)

    @cached_property
    def _classification(self) -> dict[str, float]:
        if self._predictions is None:
            return {}
        return classification_metrics(self.ranking.Y, self._predictions, self._known)

    def _call(self, name: str, function: Callable[..., Any]) -> float:
        """Call a user's metric on the rows that have known labels. It gets copies, since it may write to them."""
        known = np.ones(self.ranking.Y.shape, dtype=bool) if self._known is None else self._known
        named: dict[str, Array] = {}
        if takes(function, "known"):
            rows = known.any(axis=1)
            named["known"] = known[rows]
        else:
            rows = known.all(axis=1)
            if (known.any(axis=1) != rows).any():
                raise DataError(f"the metric {name} needs a parameter `known`, as some rows' labels are partly unknown")
        if takes(function, "Y_train"):
            named["Y_train"] = self._Y_train.astype(int)
        if takes(function, "predictions"):
            if self._predictions is None:
                return math.nan
            named["predictions"] = self._predictions[rows].astype(int)
        if not rows.any():
            return math.nan
        value = function(self.ranking.Y[rows].astype(int), self._scores[rows].astype(np.float64), **named)
        if isinstance(value, np.ndarray | np.generic) and not value.ndim:
            value = value.item()
        if not isinstance(value, Real) or math.isinf(value):
            found = f"an array of the shape {value.shape}" if hasattr(value, "shape") else f"{value!r:.60}"
            raise DataError(f"the metric {name} must return one finite number, or NaN for none; it returned {found}")
        return float(value)
