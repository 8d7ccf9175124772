"""Choosing parameters by validation inside the training fold, on its corrupted labels."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, product
from typing import Any, TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.experiment.building import build
from mlrun.experiment.failures import Divergences
from mlrun.experiment.spec import Method, Tuning
from mlrun.methods.base import MultiLabelEstimator, Rule
from mlrun.methods.numerics.features import Features
from mlrun.methods.registry import Grid, Point
from mlrun.metrics.catalogue import METRICS, Metric
from mlrun.metrics.measures import Measures, needs_predictions
from mlrun.protocol.folds import kfold
from mlrun.protocol.seeds import generator
from mlrun.protocol.settings import Duplicates

Position: TypeAlias = tuple[int, ...]

VALIDATION_ROWS = 1000  # `auto` takes inner folds until it has validated on this many rows
LEAST_BUDGET, MOST_BUDGET = 3.0, 40.0
BUDGET_ENTRIES = 200_000  # the default budget is this, divided by the training labels' rows x columns


def searched_grid(method: Method, tuning: Tuning) -> Grid:
    """The axes that this method's cells search."""
    if tuning.search == "none":
        return {}
    if method.grid is not None:
        return method.grid
    return {axis: values for axis, values in method.spec.grid.items() if axis not in method.params}


def on_budget(method: Method, tuning: Tuning) -> bool:
    return tuning.search == "auto" and method.spec.iterative


def budget(method: Method, tuning: Tuning, rows: int, labels: int) -> float:
    """The full fits that a cell may spend on tuning."""
    if not on_budget(method, tuning):
        return math.inf
    return tuning.budget or min(max(BUDGET_ENTRIES // (rows * labels), LEAST_BUDGET), MOST_BUDGET)


def inner_splits(method: Method, tuning: Tuning, rows: int, labels: int) -> int:
    """How many of the inner folds take their turn as the validation rows."""
    folds = min(tuning.folds, rows)
    if tuning.search == "grid":
        return folds
    affordable = max(budget(method, tuning, rows, labels) / LEAST_BUDGET, 1)
    return int(min(folds, math.ceil(VALIDATION_ROWS * folds / rows), affordable))


def planned_fits(method: Method, tuning: Tuning, rows: int, labels: int) -> float:
    """The most full fits that a cell makes, the final one included."""
    points = math.prod(map(len, searched_grid(method, tuning).values()))
    if points == 1:
        return 1.0
    everything = points * inner_splits(method, tuning, rows, labels) * (1 - 1 / tuning.folds)
    return 1 + min(everything, budget(method, tuning, rows, labels))


def search(
    grid: Grid,
    default: Point,
    evaluate: Callable[[Point], float],
    cost: Callable[[Point, list[Point]], float],
    allowance: float,
    magnitude: Callable[[str, Any], Any] = lambda axis, value: value,
) -> Point:
    """The point with the highest value. The one nearest the default is tried first, at any cost, and wins ties.

    A grid that the allowance covers is searched in full. On any other, walk from the best point so far along one
    axis after another for as long as that improves it, until nothing does or the allowance is spent.
    """
    tried: list[Point] = []
    spent = 0.0

    def at(position: Position) -> Point:
        return {axis: values[index] for (axis, values), index in zip(grid.items(), position, strict=True)}

    @cache
    def value(position: Position) -> float:
        nonlocal spent
        point = at(position)
        price = cost(point, tried) if math.isfinite(allowance) else 0.0
        if tried and spent + price > allowance + 1e-9:
            return -math.inf
        spent += price
        tried.append(point)
        result = evaluate(point)
        return -math.inf if math.isnan(result) else result

    sizes = [len(values) for values in grid.values()]
    best = tuple(
        _nearest([magnitude(axis, v) for v in grid[axis]], magnitude(axis, default.get(axis))) for axis in grid
    )

    def everything() -> Iterator[Position]:
        # The first axis changes fastest: the later ones are those whose work a path shares.
        others = (position[::-1] for position in product(*map(range, sizes[::-1])))
        return chain([best], (position for position in others if position != best))

    if _affordable(map(at, everything()), cost, allowance):
        return at(max(everything(), key=value))
    while (improved := _sweep(best, sizes, value)) != best:
        best = improved
    return at(best)


def _affordable(points: Iterator[Point], cost: Callable[[Point, list[Point]], float], allowance: float) -> bool:
    """Whether the allowance pays for these points in this order, each at its own price."""
    tried: list[Point] = []
    for point in points if math.isfinite(allowance) else ():
        if (allowance := allowance - cost(point, tried)) < -1e-9:
            return False
        tried.append(point)
    return True


def _sweep(best: Position, sizes: list[int], value: Callable[[Position], float]) -> Position:
    for axis, size in enumerate(sizes):
        start = best
        for direction in (1, -1):
            for position in _line(start, axis, direction, size):
                # An equal value is a plateau, such as a penalty so strong that every weight is 0: walk on.
                if value(best) > value(position):
                    break
                best = max(best, position, key=value)
            if best != start:
                break
    return best


def _line(start: Position, axis: int, direction: int, size: int) -> Iterator[Position]:
    for index in range(start[axis] + direction, size if direction > 0 else -1, direction):
        yield (*start[:axis], index, *start[axis + 1 :])


def _nearest(values: list[Any], default: Any) -> int:
    """Where on an axis to start: at the default value or, on a user's axis without it, as near as can be."""
    if default in values:
        return values.index(default)
    if all(isinstance(value, int | float) and value > 0 for value in (default, *values)):
        return min(range(len(values)), key=lambda index: abs(math.log(values[index] / default)))
    return 0


@dataclass(frozen=True, eq=False)
class Fitted:
    model: MultiLabelEstimator
    point: Point
    tune_seconds: float
    fit_seconds: float


@dataclass(frozen=True)
class Learner:
    method: Method
    seed: int
    n_unobserved: int
    metrics: tuple[Metric, ...] = ()
    """The user's own, which tuning may follow."""
    duplicates: Duplicates = "together"

    def build(self, point: Point) -> MultiLabelEstimator:
        return build(self.method, point, random_state=self.seed, n_unobserved=self.n_unobserved)

    def params(self, point: Point) -> Point:
        """What reproduces a fit at this point."""
        return self.build(point).get_params() | self.method.params | point

    def rule(self, model: MultiLabelEstimator) -> Rule:
        return model.default_rule() if self.method.threshold is None else self.method.threshold

    def fit(self, tuning: Tuning, features: Features, Y: Array, known: Array | None, by_label: bool = False) -> Fitted:
        """Tune, and fit at the best point that does not diverge.

        `by_label` judges each label's ranking of rows, not each row's of labels.
        """
        failures, tuning_time = Divergences(), features.stopwatch()
        first = {axis: values[0] for axis, values in searched_grid(self.method, tuning).items()}
        choose = self._search(tuning, *self.build(first).training_rows(features, Y, known), by_label, failures)
        while (point := choose()) not in failures.points:
            tune_seconds, fitting_time = tuning_time(), features.stopwatch()
            with failures.watching(point):
                model = self.build(point).fit(features, Y, known)
                failures.warn()
                return Fitted(model, point, tune_seconds, fitting_time())
        raise failures.errors[failures.points.index(point)]

    def _search(
        self, tuning: Tuning, features: Features, Y: Array, known: Array | None, by_label: bool, failures: Divergences
    ) -> Callable[[], Point]:
        """A function that gives the best point among those that have not failed."""
        grid = searched_grid(self.method, tuning)
        metric = (METRICS | {own.name: own for own in self.metrics})[tuning.metric]
        groups = features.groups() if self.duplicates == "together" else np.arange(features.n)
        if not groups.any() or all(len(values) == 1 for values in grid.values()):
            return lambda: {axis: values[0] for axis, values in grid.items()}
        # A path gives no threshold and sets its own number of rounds, so some searches need whole fits.
        on_path = not needs_predictions(metric) and not {"max_iter", "tol"} & set(grid)

        def trial(fit: Array, held: Array) -> Callable[[Point], float]:
            train, valid = (features.rows(fit), Y[fit], None if known is None else known[fit]), features.rows(held)
            truth, mask = Y[held], None if known is None else known[held]
            if on_path:
                path = self.build({}).path(*train, valid)
                return lambda point: _judge(metric, truth, path(point), None, mask, by_label, train[1])

            def whole_fit(point: Point) -> float:
                model = self.build(point).fit(*train)
                scores = model.decision_function(valid)
                return _judge(
                    metric, truth, scores, model.decide(valid, scores, self.rule(model)), mask, by_label, train[1]
                )

            return whole_fit

        folds, count = min(tuning.folds, groups.max() + 1), inner_splits(self.method, tuning, *Y.shape)
        count = min(count, folds)
        trials = [trial(*kfold(groups, folds, fold, generator(self.seed, "inner"))) for fold in range(count)]

        def evaluate(point: Point) -> float:
            if point not in failures.points:
                with failures.watching(point):
                    values = [value for each in trials if not np.isnan(value := each(point))]
                    # Rounded, so that a difference in the last bits never decides between equally good points.
                    return round(sum(values) / len(values), 9) if values else -sys.float_info.max
            return -np.inf

        allowance = budget(self.method, tuning, *Y.shape) / (count * (1 - 1 / folds))
        cost = self.build({}).path_cost if on_path else lambda point, tried: 1.0
        magnitude = partial(self.build({}).magnitude, n_labels=Y.shape[1])
        return lambda: search(grid, self.params({}), evaluate, cost, allowance, magnitude)


def _judge(
    metric: Metric,
    Y: Array,
    scores: Array,
    predictions: Array | None,
    known: Array | None,
    by_label: bool,
    Y_train: Array,
) -> float:
    """The metric on validation rows, signed so that higher is better."""
    if by_label and metric.family == "ranking":
        predictions = None
        Y, scores, known = Y.T, scores.T, None if known is None else known.T
    value = Measures(Y, scores, known, Y_train, predictions)(metric)
    return value if metric.higher_is_better else -value
