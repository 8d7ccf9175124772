"""Tune and fit one method on the training rows and their damaged labels. Nothing here is ever handed a test row."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, product
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.experiment.building import build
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
EVIDENCE = 1.5  # standard errors; more than 1, since the leader is the best of many
NEGLIGIBLE = 2e-4  # of the metric's size; points that differ by less lie on a plateau
DIAGONAL_AXES = 3  # the first axes, which are also tried two at a time

Position: TypeAlias = tuple[int, ...]
"""A grid point, as an index into each axis."""
Trial: TypeAlias = Callable[[Point], Array | None]
"""Fits a point on one inner fold. It gives the metric, where higher is better, on all the validation rows and then on
each of some blocks of them. It gives None if the fit broke down."""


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
    return (tuning.budget or _budget_by_size(rows, labels)) if on_budget(method, tuning) else math.inf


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


class _Rows(NamedTuple):
    features: Features
    Y: Array
    known: Array | None

    def take(self, rows: Array) -> "_Rows":
        return _Rows(self.features.rows(rows), self.Y[rows], None if self.known is None else self.known[rows])


@dataclass
class Learner:
    """A method, with all that a cell decides for it. `fit` sets `model`, `point` and the two times."""

    method: Method
    tuning: Tuning
    seed: int
    n_unobserved: int
    metrics: tuple[Metric, ...] = ()
    """The user's own, which tuning may follow."""
    duplicates: Duplicates = "together"
    point: Point = field(default_factory=dict)
    """The grid point of the latest fit."""
    failed: dict[str, Exception] = field(default_factory=dict)
    """The error at each point where a fit broke down numerically. Any other error is a bug, and fails the cell."""

    def build(self, point: Point) -> MultiLabelEstimator:
        return build(self.method, point, random_state=self.seed, n_unobserved=self.n_unobserved)

    def rule(self, model: MultiLabelEstimator) -> Rule:
        return model.default_rule() if self.method.threshold is None else self.method.threshold

    def fit(self, features: Features, Y: Array, known: Array | None) -> Self:
        """Tune, and fit at the best point that does not break down."""
        tuning_time, choose = features.stopwatch(), self._chooser(features, Y, known)
        while str(point := choose()) not in self.failed:
            self.tune_seconds, fitting_time = tuning_time(), features.stopwatch()
            self.model = self._attempt(lambda point: self.build(point).fit(features, Y, known), point)
            if self.model is not None:
                self.fit_seconds = fitting_time()
                if self.failed:
                    first = "the first was {}, with {!r}".format(*next(iter(self.failed.items())))
                    count = plural(len(self.failed), "grid point")
                    warnings.warn(f"tuning left out {count} that failed; {first}", stacklevel=1)
                return self
        self.point = point
        raise self.failed[str(point)]

    def _attempt(self, action: Callable[[Point], Any], point: Point) -> Any:
        """Return what the action gives at a point, or None if it breaks down there, now or earlier."""
        self.point = point
        try:
            return None if str(point) in self.failed else action(point)
        except (ArithmeticError, ValueError, RuntimeError) as error:  # LinAlgError and a NaN score are ValueErrors
            self.failed[str(point)] = error
            return None

    def _chooser(self, features: Features, Y: Array, known: Array | None) -> Callable[[], Point]:
        """Return a function that searches for the best point among those that have not failed."""
        grid = searched_grid(self.method, self.tuning)
        first = {axis: values[0] for axis, values in grid.items()}
        if all(len(values) == 1 for values in grid.values()):
            return lambda: first
        model = self.build(first)
        rows = _Rows(*model.training_rows(features, Y, known))
        size = rows.Y.shape
        defaults, magnitude = model.defaults(), partial(model.magnitude, n_labels=size[1])
        if _budget_by_size(*size) < SMALL_DATA_BUDGET:  # the better starts were chosen on thousands of rows
            defaults |= self.method.spec.start
        start = tuple(
            nearest([magnitude(axis, value) for value in values], magnitude(axis, defaults.get(axis)))
            for axis, values in grid.items()
        )
        groups = rows.features.groups() if self.duplicates == "together" else np.arange(size[0])
        folds = min(self.tuning.folds, groups.max() + 1)
        if folds == 1:
            return lambda: {axis: grid[axis][index] for axis, index in zip(grid, start, strict=True)}
        count, trials = min(inner_splits(self.method, self.tuning, *size), folds), []
        for fold in range(count):
            train, valid = map(rows.take, kfold(groups, folds, fold, generator(self.seed, "inner")))
            trials.append(self._trial(train, valid, max(BLOCKS // count, 2) if self.tuning.search == "auto" else 0))
        most_trials = np.floor(budget(self.method, self.tuning, *size) / (1 - 1 / folds) + 1e-9)
        # Caution favours the start, so it needs one that somebody chose.
        cautious = self.tuning.search == "auto" and grid.keys() <= defaults.keys()
        return lambda: search(grid, trials, start, most_trials, cautious=cautious)

    def _trial(self, train: _Rows, valid: _Rows, blocks: int) -> Trial:
        metric = (METRICS | {own.name: own for own in self.metrics})[self.tuning.metric]
        # A path gives no threshold and sets its own number of rounds, so some searches need whole fits.
        whole_fits = needs_predictions(metric) or {"max_iter", "tol"} & set(searched_grid(self.method, self.tuning))
        path = None if whole_fits else self.build({}).path(*train, valid.features)
        # The ceiling is judged by how each label ranks the rows, as discovered labels are.
        by_label = self.method.estimator == "supervised" and metric.family == "ranking"

        def part(matrix: Any, rows: slice) -> Any:
            return None if matrix is None else matrix[rows].T if by_label else matrix[rows]

        def trial(point: Point) -> Array:
            if path is not None:
                scores, predictions = path(point), None
            else:
                model = self.build(point).fit(*train)
                scores = model.decision_function(valid.features)
                predictions = model.decide(valid.features, scores, self.rule(model))
            values = []
            for rows in (slice(None), *(slice(block, None, blocks) for block in range(blocks))):
                Y, ranked, known, predicted = (part(each, rows) for each in (valid.Y, scores, valid.known, predictions))
                values.append(Measures(Y, ranked, known, train.Y, predicted)(metric) if Y.size else math.nan)
            return np.array(values) if metric.higher_is_better else -np.array(values)

        return partial(self._attempt, trial)


# The search knows nothing of methods: it asks for the validation results of one point on one fold.


class Race:
    """The points that have been tried, and the best of them so far, the `leader`."""

    def __init__(self, grid: Grid, trials: Sequence[Trial], start: Position, budget: float, drops: bool) -> None:
        self.grid, self.trials, self.budget, self.drops = grid, trials, budget, drops
        self.results: dict[Position, list[Array | None]] = {start: [trial(self.point(start)) for trial in trials]}
        self.leader, self.spent = start, len(trials)

    def point(self, position: Position) -> Point:
        return {axis: values[index] for (axis, values), index in zip(self.grid.items(), position, strict=True)}

    def gain(self, position: Position, other: Position) -> tuple[float, float]:
        """By how much a point beats another on the folds that both were tried on, and the standard error of that."""
        failed, other_failed = (any(result is None for result in self.results[each]) for each in (position, other))
        if failed or other_failed:
            return (0.0 if failed == other_failed else math.inf if other_failed else -math.inf), 0.0
        folds = min(len(self.results[position]), len(self.results[other]))
        differences = np.array(self.results[position][:folds]) - np.array(self.results[other][:folds])
        whole, blocks = (values[~np.isnan(values)] for values in (differences[:, 0], differences[:, 1:]))
        error = blocks.std(ddof=1) / math.sqrt(blocks.size) if blocks.size > 1 else 0.0
        # Rounded, so that a difference in the last bits never decides between equally good points.
        return round(float(whole.mean()), 9) if whole.size else 0.0, float(error)

    def challenge(self, position: Position) -> bool:
        """Try a point, fold by fold, until it is clearly no better than the leader. Return False if it is worse."""
        results = self.results.setdefault(position, [])
        while len(results) < len(self.trials):
            if results and self._is_hopeless(position):
                break
            if self.spent >= self.budget:
                return False
            results.append(self.trials[len(results)](self.point(position)))
            self.spent += 1
        gain, _ = self.gain(position, self.leader)
        if gain > 0 and len(results) == len(self.trials):
            self.leader = position
        return gain >= -self._negligible()

    def follow(self, positions: Iterable[Position]) -> None:
        """Try these points in turn, up to the first that is worse than the leader."""
        for position in positions:
            if not self.challenge(position):
                return

    def is_behind(self, position: Position) -> bool:
        """Whether a point was tried, and trails the leader by more than a standard error."""
        if not self.results[position]:
            return False
        gain, error = self.gain(position, self.leader)
        return gain < -error

    def _is_hopeless(self, position: Position) -> bool:
        gain, error = self.gain(position, self.leader)
        return self.results[position][-1] is None or (self.drops and gain + error < self._negligible())

    def _negligible(self) -> float:
        result = self.results[self.leader][0]
        return 0.0 if result is None else NEGLIGIBLE * abs(np.nan_to_num(result[0]))


def search(grid: Grid, trials: Sequence[Trial], start: Position, budget: float, *, cautious: bool) -> Point:
    """Return the best point that `budget` trials find. The start is tried first, at any cost, and wins ties.

    A grid that the budget covers is tried in full, and any other is walked. A `cautious` search drops hopeless points
    early, and leaves the start only for a gain that is clearly beyond its standard error.
    """
    race, sizes = Race(grid, trials, start, budget, drops=cautious), [len(values) for values in grid.values()]
    if math.prod(sizes) * len(trials) <= budget:
        # The first axis changes fastest, as the later ones are those whose work a method's path shares.
        for position in product(*map(range, sizes[::-1])):
            race.challenge(position[::-1])
    else:
        _walk(race, sizes)
    gain, error = race.gain(race.leader, start)
    return race.point(start if cautious and gain <= EVIDENCE * error else race.leader)


def _walk(race: Race, sizes: list[int]) -> None:
    """Go from the leader in each direction for as long as that is no worse, until no direction leads to a better.

    So that a small budget reaches several axes, the first pass turns round only where the first step was clearly worse.
    """
    before, first_pass = None, True
    while race.leader != before:
        before = None if first_pass else race.leader
        for line in _lines(len(sizes)):
            origin = race.leader
            forward = list(_steps(origin, line, sizes))
            race.follow(forward)
            undecided = first_pass and forward and not race.is_behind(forward[0])
            if race.leader == origin and not undecided:
                race.follow(_steps(origin, -line, sizes))
        first_pass = False


def _lines(axes: int) -> list[Array]:
    """The first axes, then their diagonals, then the other axes."""
    along = list(np.eye(axes, dtype=int))
    diagonals = [one + sign * other for one, other in combinations(along[:DIAGONAL_AXES], 2) for sign in (-1, 1)]
    return [*along[:DIAGONAL_AXES], *diagonals, *along[DIAGONAL_AXES:]]


def _steps(origin: Position, direction: Array, sizes: list[int]) -> Iterator[Position]:
    """Yield the positions 1, 2, 4, ... steps away, and last the one at the grid's edge."""
    room = np.where(direction > 0, np.subtract(sizes, 1) - origin, origin)[direction != 0].min()
    distance = 0
    while distance < room:
        distance = min(max(2 * distance, 1), room)
        yield tuple((origin + distance * direction).tolist())


def nearest(values: list[Any], wanted: Any) -> int:
    """The index of a value on an axis or, on a user's axis that lacks it, of the closest number, or else 0."""
    if wanted in values:
        return values.index(wanted)
    if all(isinstance(value, int | float) and value > 0 for value in (wanted, *values)):
        return min(range(len(values)), key=lambda index: abs(math.log(values[index] / wanted)))
    return 0
