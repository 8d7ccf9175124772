"""Tuning and fitting one method on training rows. Nothing here is ever handed a test row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mlrun.arrays import Array
from mlrun.experiment.external import build_external
from mlrun.experiment.spec import Method, Tuning
from mlrun.experiment.tuning import Point, budget, inner_splits, search, searched_grid
from mlrun.methods.features import Features
from mlrun.methods.registry import REGISTRY
from mlrun.metrics.catalogue import METRICS
from mlrun.metrics.classification import best_threshold, classification_metrics
from mlrun.metrics.ranking import Ranking
from mlrun.protocol.folds import kfold
from mlrun.protocol.seeds import generator


@dataclass(frozen=True, eq=False)
class Fitted:
    """A built-in or an outside estimator behind one face."""

    model: Any
    threshold: float
    builtin: bool

    def scores(self, features: Features) -> Array:
        return self.model.decision_function(features if self.builtin else features.X)

    def discovered_scores(self, features: Features) -> Array | None:
        if not hasattr(self.model, "discovered_scores"):
            return None
        return self.model.discovered_scores(features if self.builtin else features.X)

    def confidences(self, train: Features, Y: Array) -> Array:
        """The method's belief in each training label: its own account if it keeps one, else its scores."""
        if hasattr(self.model, "confidences_"):
            return self.model.confidences_
        return self.model._training_scores(train, Y) if self.builtin else self.scores(train)


@dataclass(frozen=True)
class Learner:
    method: Method
    seed: int
    n_unobserved: int

    @property
    def builtin(self) -> bool:
        return self.method.kind == "builtin"

    def build(self, point: Point) -> Any:
        if not self.builtin:
            return build_external(self.method, point, random_state=self.seed, n_unobserved=self.n_unobserved)
        entry = REGISTRY[self.method.estimator]
        model = entry.load()()
        offered = {"random_state": self.seed, "n_unobserved": self.n_unobserved}
        accepted = {name: value for name, value in offered.items() if name in model.get_params()}
        return model.set_params(**accepted | entry.fixed | self.method.params | point)

    def params(self, point: Point) -> Point:
        """What reproduces a fit at this point."""
        return self.build(point).get_params() if self.builtin else self.method.params | point

    def fit(self, point: Point, features: Features, Y: Array, known: Array | None) -> Fitted:
        model = self.build(point)
        if self.builtin:
            return Fitted(model, model.fit(features, Y, known).threshold_, builtin=True)
        model.fit(features.X, Y.astype(int))
        return Fitted(model, best_threshold(Y, model.decision_function(features.X), known), builtin=False)

    def tune(self, tuning: Tuning, features: Features, Y: Array, known: Array | None, by_label: bool = False) -> Point:
        """The chosen point of the grid. `by_label` judges each label's ranking of rows, not each row's of labels."""
        grid = searched_grid(self.method, tuning)
        if all(len(values) == 1 for values in grid.values()):
            return {axis: values[0] for axis, values in grid.items()}
        folds, count = min(tuning.folds, features.n), inner_splits(self.method, tuning, *Y.shape)
        splits = [kfold(features.n, folds, fold, generator(self.seed, "inner")) for fold in range(count)]
        trials = [self._trial(tuning.metric, by_label, features, Y, known, *split) for split in splits]
        sign = 1 if METRICS[tuning.metric].higher_is_better else -1

        def evaluate(point: Point) -> float:
            values = [value for trial in trials if not np.isnan(value := trial(point))]
            # Rounded, so that a difference in the last bits never decides between equally good points.
            return round(sign * sum(values) / len(values), 9) if values else np.nan

        allowance = budget(self.method, tuning, *Y.shape) / (count * (1 - 1 / folds))
        # A path gives scores but no threshold, so a metric of predictions needs whole fits.
        on_path = self.builtin and METRICS[tuning.metric].family == "ranking"
        cost = self.build({})._path_cost if on_path else lambda point, tried: 1.0
        return search(grid, self.params({}), evaluate, cost, allowance)

    def _trial(
        self, metric: str, by_label: bool, features: Features, Y: Array, known: Array | None, fit: Array, held: Array
    ) -> Callable[[Point], float]:
        """A function from a point to its metric on the `held` rows."""
        train, valid = features.rows(fit), features.rows(held)
        known_fit, known_held = (None, None) if known is None else (known[fit], known[held])
        fitted = partial(self.fit, features=train, Y=Y[fit], known=known_fit)

        def of_predictions(point: Point) -> float:
            model = fitted(point)
            return classification_metrics(Y[held], model.scores(valid) > model.threshold, known_held)[metric]

        if METRICS[metric].family != "ranking":
            return of_predictions
        path = self.build({})._path(train, Y[fit], known_fit, valid) if self.builtin else None

        def of_scores(point: Point) -> float:
            scores, truth, mask = path(point) if path else fitted(point).scores(valid), Y[held], known_held
            if by_label:
                scores, truth, mask = scores.T, truth.T, None if mask is None else mask.T
            return getattr(Ranking(truth, scores, known=mask), metric)()

        return of_scores
