"""Finished cells that other result folders can lend."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from mlrun import revisions
from mlrun.errors import DataError
from mlrun.experiment.planning.plan import Task
from mlrun.experiment.storage.rows import identity
from mlrun.experiment.storage.store import Store
from mlrun.result_files import FOLDS, SUPERSEDED, Row, read_rows
from mlrun.wording import plural


def borrow(store: Store, folder: Path, tasks: list[Task], notice: Callable[[str], None]) -> None:
    """Take the folder's rows for these cells, and say why any that it has must be computed all the same."""
    keys, before, offered = {task.key for task in tasks}, dict(store.lenders), {}
    for lender, row in _lendable(folder):
        if lender.resolve() != store.folder.resolve():
            offered[identity(row)] = row
            if row["key"] in keys:
                store.borrow(lender, row)
    reused, refused = set(), defaultdict(list)
    for task in tasks:
        if store.lenders.get(task.key) != before.get(task.key):
            if is_finished(store, task):
                reused.add(task.key)
            elif store.has(task.key, task.cell.save_scores):
                refused["they lack one of the config's `metrics`"].append(task)
            else:
                refused["their scores were not saved"].append(task)
        elif not store.has(task.key) and (theirs := offered.get(identity(task.head))):
            same = all(theirs[column] == task.head[column] for column in revisions.COLUMNS)
            cause = "their data, protocol, parameters or code differ" if same else "they are of another revision"
            refused[cause].append(task)
    if reused:
        notice(f"Reusing {plural(len(reused), 'cell')} from {folder}.")
    for cause, cells in refused.items():
        methods = ", ".join(dict.fromkeys(task.cell.method.label for task in cells))
        notice(f"{folder} has {plural(len(cells), 'cell')} of {methods} that cannot be reused: {cause}.")


def is_finished(store: Store, task: Task) -> bool:
    """Whether the store has all that the config asks of this cell."""
    lacking = store.lacks_metric(task.key) and not task.cell.method.spec.control
    return store.has(task.key, task.cell.save_scores) and not lacking


def _lendable(folder: Path) -> Iterator[tuple[Path, Row]]:
    """Each row of the folder, and of the result folders up to two levels inside it, with the folder that holds it."""
    runs = [path.parent for depth in range(3) for path in sorted(folder.glob(f"{'*/' * depth}{FOLDS}"))]
    if not runs:
        raise DataError(f"reuse: {folder} {'holds no results' if folder.is_dir() else 'is not a folder'}")
    for run in runs:
        for name in (FOLDS, SUPERSEDED):
            yield from ((run, row) for row in read_rows(run / name) if row.get("key"))
