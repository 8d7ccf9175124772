"""Tune and fit one method on the training rows and their damaged labels. Nothing here is ever handed a test row."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from mlrun.arrays import Array
from mlrun.experiment.building import build
from mlrun.experiment.search import Trial, nearest, search
from mlrun.experiment.spec import Method, Tuning
from mlrun.methods.base import MultiLabelEstimator, Rule
from mlrun.methods.numerics.features import Features
from mlrun.methods.registry import Grid, Point
from mlrun.metrics.catalogue import METRICS, Metric
from mlrun.metrics.measures import Measures, needs_predictions
from mlrun.protocol.folds import kfold
from mlrun.protocol.seeds import generator
from mlrun.protocol.settings import Duplicates
from mlrun.wording import plural

BUDGET_ENTRIES = 3_000_000  # the default budget is this, divided by the training labels' rows x columns
LEAST_BUDGET, MOST_BUDGET = 3.2, 100.0
SMALL_DATA_BUDGET = 40
FITS_PER_FOLD = 8  # `auto` validates on one inner fold for each this many fits of the budget
VALIDATION_ROWS = 1000  # and for a method without a budget, on at least this many rows
BLOCKS = 20  # of the validation rows; the spread of a gain over them gives its standard error


def searched_grid(method: Method, tuning: Tuning) -> Grid:
    """The axes that this method's cells search."""
    if tuning.search == "none":
        return {}
    if method.grid is not None:
        return method.grid
    return {axis: values for axis, values in method.spec.grid.items() if axis not in method.params}


def on_budget(method: Method, tuning: Tuning) -> bool:
    return tuning.search == "auto" and method.spec.iterative


def _budget_by_size(rows: int, labels: int) -> float:
    return min(max(BUDGET_ENTRIES // (rows * labels), LEAST_BUDGET), MOST_BUDGET)


def budget(method: Method, tuning: Tuning, rows: int, labels: int) -> float:
    """The full fits that a cell may spend on tuning. A trial counts as the share of the rows that it trains on."""
    if not on_budget(method, tuning):
        return math.inf
    return tuning.budget or _budget_by_size(rows, labels)


def inner_splits(method: Method, tuning: Tuning, rows: int, labels: int) -> int:
    """How many of the inner folds take their turn as the validation rows."""
    folds = min(tuning.folds, rows)
    if tuning.search == "grid":
        return folds
    if on_budget(method, tuning):
        wanted = budget(method, tuning, rows, labels) // FITS_PER_FOLD
    else:
        wanted = max(_budget_by_size(rows, labels) // FITS_PER_FOLD, math.ceil(VALIDATION_ROWS * folds / rows))
    return int(min(max(wanted, 1), folds))


def planned_fits(method: Method, tuning: Tuning, rows: int, labels: int) -> float:
    """The most full fits that a cell makes, the final one included."""
    points = math.prod(map(len, searched_grid(method, tuning).values()))
    if points == 1:
        return 1.0
    everything = points * inner_splits(method, tuning, rows, labels) * (1 - 1 / tuning.folds)
    return 1 + min(everything, budget(method, tuning, rows, labels))


@contextmanager
def at_point(point: Point) -> Iterator[None]:
    """Mark an error with the grid point at which it was raised."""
    try:
        yield
    except Exception as error:
        vars(error).setdefault("grid_point", point)
        raise


class Divergences:
    """The points at which a fit broke down numerically. Any other error is a bug, and fails the cell."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.errors: list[Exception] = []

    @contextmanager
    def watching(self, point: Point) -> Iterator[None]:
        try:
            with at_point(point):
                yield
        except (ArithmeticError, ValueError, RuntimeError) as error:  # LinAlgError and a NaN score are ValueErrors
            self.points.append(point)
            self.errors.append(error)

    def warn(self) -> None:
        if self.points:
            count = plural(len(self.points), "grid point")
            first = f"the first was {self.points[0]}, with {self.errors[0]!r}"
            warnings.warn(f"tuning left out {count} that failed; {first}", stacklevel=1)


@dataclass(frozen=True, eq=False)
class Fitted:
    model: MultiLabelEstimator
    point: Point
    tune_seconds: float
    fit_seconds: float


@dataclass(frozen=True)
class Learner:
    """A method, with all that a cell decides for it."""

    method: Method
    tuning: Tuning
    seed: int
    n_unobserved: int
    metrics: tuple[Metric, ...] = ()
    """The user's own, which tuning may follow."""
    duplicates: Duplicates = "together"
    by_label: bool = False
    """Whether tuning judges how each label ranks the rows, and not how each row ranks the labels."""

    def build(self, point: Point) -> MultiLabelEstimator:
        return build(self.method, point, random_state=self.seed, n_unobserved=self.n_unobserved)

    def params(self, point: Point) -> Point:
        """What reproduces a fit at this point."""
        return self.build(point).get_params() | self.method.params | point

    def rule(self, model: MultiLabelEstimator) -> Rule:
        return model.default_rule() if self.method.threshold is None else self.method.threshold

    def fit(self, features: Features, Y: Array, known: Array | None) -> Fitted:
        """Tune, and fit at the best point that does not diverge."""
        failures, tuning_time = Divergences(), features.stopwatch()
        choose = self._chooser(features, Y, known, failures)
        while (point := choose()) not in failures.points:
            tune_seconds, fitting_time = tuning_time(), features.stopwatch()
            with failures.watching(point):
                model = self.build(point).fit(features, Y, known)
                failures.warn()
                return Fitted(model, point, tune_seconds, fitting_time())
        raise failures.errors[failures.points.index(point)]

    def _chooser(self, features: Features, Y: Array, known: Array | None, failures: Divergences) -> Callable[[], Point]:
        """A function that searches for the best point among those that have not failed."""
        grid = searched_grid(self.method, self.tuning)
        first = {axis: values[0] for axis, values in grid.items()}
        if all(len(values) == 1 for values in grid.values()):
            return lambda: first
        model = self.build(first)
        features, Y, known = model.training_rows(features, Y, known)
        defaults, magnitude = model.defaults(), partial(model.magnitude, n_labels=Y.shape[1])
        if _budget_by_size(*Y.shape) < SMALL_DATA_BUDGET:  # the better starts were chosen on thousands of rows
            defaults |= self.method.spec.start
        start = tuple(
            nearest([magnitude(axis, value) for value in values], magnitude(axis, defaults.get(axis)))
            for axis, values in grid.items()
        )
        groups = features.groups() if self.duplicates == "together" else np.arange(features.n)
        folds = min(self.tuning.folds, groups.max() + 1)
        if folds == 1:
            return lambda: {axis: grid[axis][index] for axis, index in zip(grid, start, strict=True)}
        count, trials = min(inner_splits(self.method, self.tuning, *Y.shape), folds), []
        for fold in range(count):
            fit, held_out = kfold(groups, folds, fold, generator(self.seed, "inner"))
            trials.append(self._trial(features, Y, known, fit, held_out, max(BLOCKS // count, 2), failures))
        most_trials = np.floor(budget(self.method, self.tuning, *Y.shape) / (1 - 1 / folds) + 1e-9)
        # Caution favours the start, so it needs one that somebody chose.
        cautious = self.tuning.search == "auto" and grid.keys() <= defaults.keys()
        return lambda: search(grid, trials, start, most_trials, cautious=cautious)

    def _trial(
        self,
        features: Features,
        Y: Array,
        known: Array | None,
        fit: Array,
        held_out: Array,
        blocks: int,
        failures: Divergences,
    ) -> Trial:
        metric = (METRICS | {own.name: own for own in self.metrics})[self.tuning.metric]
        train, valid = (features.rows(fit), Y[fit], None if known is None else known[fit]), features.rows(held_out)
        truth, mask = Y[held_out], None if known is None else known[held_out]
        # A path gives no threshold and sets its own number of rounds, so some searches need whole fits.
        whole_fits = needs_predictions(metric) or {"max_iter", "tol"} & set(searched_grid(self.method, self.tuning))
        path = None if whole_fits else self.build({}).path(*train, valid)
        parts = [slice(None)]
        if self.tuning.search == "auto":
            parts += [slice(block, None, blocks) for block in range(blocks)]

        def trial(point: Point) -> Array | None:
            if point not in failures.points:
                with failures.watching(point):
                    if path is not None:
                        scores, predictions = path(point), None
                    else:
                        model = self.build(point).fit(*train)
                        scores = model.decision_function(valid)
                        predictions = model.decide(valid, scores, self.rule(model))
                    return np.array(
                        [self._judge(metric, truth, scores, predictions, mask, train[1], rows) for rows in parts]
                    )
            return None

        return trial

    def _judge(
        self,
        metric: Metric,
        Y: Array,
        scores: Array,
        predictions: Array | None,
        known: Array | None,
        Y_train: Array,
        rows: slice,
    ) -> float:
        """The metric on some of the validation rows, signed so that higher is better."""
        Y, scores, known = Y[rows], scores[rows], None if known is None else known[rows]
        if not len(Y):
            return math.nan
        if self.by_label and metric.family == "ranking":
            Y, scores, known = Y.T, scores.T, None if known is None else known.T
        value = Measures(Y, scores, known, Y_train, None if predictions is None else predictions[rows])(metric)
        return value if metric.higher_is_better else -value
