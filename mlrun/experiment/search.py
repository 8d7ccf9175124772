"""The search of a grid. It knows nothing of methods: it asks for the validation results of one point on one fold."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import Any, TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.methods.registry import Grid, Point

Position: TypeAlias = tuple[int, ...]
"""A grid point, as an index into each axis."""
Trial: TypeAlias = Callable[[Point], Array | None]
"""Fits a point on one inner fold. It gives the metric, where higher is better, on all the validation rows and then on
each of some blocks of them. It gives None if the fit broke down."""

EVIDENCE = 1.5  # standard errors; more than 1, since the leader is the best of many
NEGLIGIBLE = 2e-4  # of the metric's size; points that differ by less lie on a plateau
DIAGONAL_AXES = 3  # the first axes, which are also tried two at a time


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
        return bool(self.results[position]) and sum(self.gain(position, self.leader)) < 0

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
