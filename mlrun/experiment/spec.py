"""A cell, in plain values that can be hashed and sent to a worker, and what comes back from it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from mlrun.arrays import Array
from mlrun.experiment.usercode import Code, Dependencies, split_target
from mlrun.methods.registry import REGISTRY, Point, Spec
from mlrun.metrics.catalogue import Metric
from mlrun.protocol.settings import Condition, Split


@dataclass(frozen=True)
class Tuning:
    search: Literal["auto", "grid", "none"] = "auto"
    metric: str = "average_precision"
    folds: int = 5
    budget: float | None = None
    """Full fits per cell for an iterative method under `auto`; None chooses it from the fold's size."""


@dataclass(frozen=True)
class Method:
    """One entry of a config's `methods`."""

    label: str
    estimator: str
    """A registry name, the target of a `class:`, or "scores"."""
    kind: Literal["builtin", "class", "scores"] = "builtin"
    params: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] | None = None
    """None stands for a built-in method's default grid, less the axes that `params` fixes."""
    code: Code = field(default_factory=Code)
    threshold: Literal["own", "fitted"] | float | None = None
    """The rule that turns scores into 0/1 predictions. None is `own` where the method has a rule, else `fitted`."""

    @property
    def spec(self) -> Spec:
        """Return its line in the registry. Any other method has no default grid and no budget, and is no control."""
        if self.kind == "builtin":
            return REGISTRY[self.estimator]
        return Spec(*split_target(self.estimator))


@dataclass(frozen=True, eq=False)
class Cell:
    dataset: str
    split: Split
    condition: Condition
    method: Method
    tuning: Tuning
    save_scores: bool = False
    outside: dict[str, Array] | None = None
    """For a `scores:` entry, the arrays in its file."""
    metrics: tuple[Metric, ...] = ()
    """The user's own."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a cell gave, or why it failed."""

    values: dict[str, Any] = field(default_factory=dict)
    """The metrics that apply, and the other columns of its row."""
    extras: dict[str, Any] = field(default_factory=dict)
    """JSON for reports: `objective` and `discovered`. Empty beyond the first fold of the first repeat."""
    scores: dict[str, Array] = field(default_factory=dict)
    """Under `save_scores`: `rows`, `scores` and, where there are any, `discovered_scores`."""
    used: dict[str, Dependencies] = field(default_factory=dict)
    """By the roles in `keys.all_code`."""
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0
    error: str = ""
    traceback: str = ""
    point: Point | None = None
    """The grid point at which it failed."""
