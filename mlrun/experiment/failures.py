"""Errors in a cell: saying where they were raised, and going on without a grid point that diverges."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from mlrun.methods.registry import Point
from mlrun.wording import plural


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
