"""The key of a cell: a digest of everything that decides its numbers, and of nothing else.

Names and labels stay out, so a cell has one key in every config. Published results are found again by
these keys: a change to the recipe orphans them.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from mlrun.data.digest import digest
from mlrun.experiment.planning.code import function_digest
from mlrun.experiment.spec import Method, Tuning
from mlrun.experiment.tuning import on_budget, searched_grid
from mlrun.experiment.usercode import Function
from mlrun.protocol.settings import Condition, Split

_FIRST_FIELDS = ("unobserved", "hide", "missing_rate", "false_labels")


def method_digest(method: Method, tuning: Tuning, code: str) -> str:
    # Pairs, because a search within a budget takes the axes in their order.
    grid = [[axis, list(values)] for axis, values in searched_grid(method, tuning).items()]
    recipe: dict[str, Any] = {"estimator": method.estimator, "params": method.params, "code": code}
    if method.threshold is not None:
        recipe["threshold"] = method.threshold
    if method.kind == "builtin":
        entry = method.spec
        recipe |= {"class": entry.class_name, "fixed": dict(entry.fixed), "iterative": entry.iterative}
    if grid:
        budget = tuning.budget if on_budget(method, tuning) else None
        recipe |= {"grid": grid, "tuning": asdict(tuning) | {"budget": budget}}
    return digest(recipe)


def fold_digest(record: Mapping[str, Any], split: Split, condition: Condition) -> str:
    """From a dataset's record in run.json, so that the rows of an absent dataset can still be checked."""
    # Fields that came after the first release stay out at their defaults, so that its keys are still found.
    plain = vars(Condition())
    damage = {name: value for name, value in vars(condition).items() if name in _FIRST_FIELDS or value != plain[name]}
    if isinstance(condition.damage, Function):
        damage["damage"] = function_digest(condition.damage)
    if isinstance(condition.hide, tuple):
        damage["hide"] = sorted(record.get("label_positions", {}).get(name, -1) for name in condition.hide)
    given = record.get("folds_digest", record.get("train_rows")) if split.kind == "given" else None
    return digest([record["digest"], given, asdict(split), damage])


def cell_key(fold: str, method: str) -> str:
    return digest([fold, method])
