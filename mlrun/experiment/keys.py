"""The key of a cell: a digest of everything that decides its numbers, and of nothing else.

Names and labels stay out, so a cell has one key in every config. What a user's code depends on is known only once
it has run, so a row's key is the planned key with the digest of those dependencies mixed in.
"""

import re
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import mlrun
from mlrun import revisions
from mlrun.data.dataset import digest
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.experiment.tuning import on_budget, searched_grid
from mlrun.experiment.usercode import Code, Function
from mlrun.protocol.settings import Condition, Split
from mlrun.result_files import KEY_LENGTH, Row

DIGEST = rf"(?<![\w.])[0-9a-f]{{{KEY_LENGTH}}}\b"
DEPENDENCIES = "dependencies"
"""The column with the digest of what a user's code used, which names the artifact that lists it."""


def method_digest(method: Method, tuning: Tuning) -> str:
    """Hash a method as a cell runs it. Its revisions stand for mlrun's code."""
    # Pairs, because a search within a budget takes the axes in their order.
    grid = [[axis, list(values)] for axis, values in searched_grid(method, tuning).items()]
    recipe: dict[str, Any] = {"estimator": method.estimator, "params": method.params, "code": method.code.digest}
    recipe["revisions"] = revisions.current(method.estimator)
    if method.threshold is not None:
        recipe["threshold"] = method.threshold
    if method.kind == "builtin":
        spec = method.spec
        recipe |= {"class": spec.class_name, "fixed": dict(spec.fixed)}
        recipe |= {"iterative": spec.iterative, "start": spec.start}
    if grid:
        budget = tuning.budget if on_budget(method, tuning) else None
        recipe |= {"grid": grid, "tuning": asdict(tuning) | {"budget": budget}}
    return digest(recipe)


def fold_digest(record: Mapping[str, Any], split: Split, condition: Condition) -> str:
    """Hash a fold and its labels from the dataset's record, so that an absent dataset's rows can be checked."""
    damage = dict(vars(condition))
    if isinstance(condition.damage, Function):
        damage["damage"] = condition.damage.digest
    if isinstance(condition.hide, tuple):
        damage["hide"] = sorted(record.get("label_positions", {}).get(name, -1) for name in condition.hide)
    given = record.get("folds_digest", record.get("train_rows")) if split.kind == "given" else None
    return digest([record["digest"], given, asdict(split), damage])


def deciding_code(cell: Cell) -> dict[str, Code]:
    """Return the code that a cell's numbers depend on, by its role. A metric counts only where tuning follows it."""
    functions = {"damage": cell.condition.damage}
    for metric in cell.metrics:
        if metric.name == cell.tuning.metric and searched_grid(cell.method, cell.tuning):
            functions["tuning"] = metric.function
    codes = {role: each.code for role, each in functions.items() if isinstance(each, Function)}
    return codes | {"method": cell.method.code} if cell.method.kind == "class" else codes


def all_code(cell: Cell) -> dict[str, Code]:
    own = {f"metric {each.name}": each.function.code for each in cell.metrics if isinstance(each.function, Function)}
    return deciding_code(cell) | own


def mixed(key: str, dependencies: str) -> str:
    """Mix the digest of some dependencies into a key. Doing it again takes them out."""
    return f"{int(key, 16) ^ int(dependencies, 16):0{len(key)}x}" if dependencies else key


def planned_key(row: Row) -> str:
    """Return the key that the row's cell had before it ran."""
    is_mixed = all(re.fullmatch(DIGEST, row.get(column, "")) for column in ("key", DEPENDENCIES))
    return mixed(row["key"], row[DEPENDENCIES]) if is_mixed else row["key"]


@cache
def package_hash() -> str:
    """Hash every source file of this copy of mlrun. It tells copies apart, and is in no key."""
    root = Path(mlrun.__file__).parent
    return digest({path.relative_to(root).as_posix(): path.read_text("utf-8") for path in root.rglob("*.py")})
