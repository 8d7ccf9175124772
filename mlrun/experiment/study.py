"""Set a config against its data and its result folder, to see which cells are finished, and which remain."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from mlrun import revisions
from mlrun.console import notice
from mlrun.data import Dataset
from mlrun.errors import DataError
from mlrun.experiment.config.load import Config, load_sources
from mlrun.experiment.costs import Forecast
from mlrun.experiment.plan import Task, condition_digests, count_folds, describe, plan, twins_notice
from mlrun.experiment.store import Store, check_folder, identity, planned_key
from mlrun.result_files import FOLDS, SUPERSEDED, DatasetRecord, Manifest, Row, read_manifest, read_rows
from mlrun.wording import find_names, plural


@dataclass(frozen=True)
class Subset:
    """The part of an experiment that one run computes. An empty field stands for all."""

    datasets: Sequence[str] = ()
    methods: Sequence[str] = ()
    repeats: Sequence[int] = ()
    folds: Sequence[int] = ()

    @property
    def is_whole(self) -> bool:
        return not (self.datasets or self.methods or self.repeats or self.folds)

    def within(self, config: Config) -> Self:
        """Return the subset with its names as the config spells them."""
        labels = [variant.method.label for variant in config.variants]
        datasets = find_names("dataset", self.datasets, config.datasets)
        return replace(self, datasets=datasets, methods=find_names("method", self.methods, labels))

    def check_numbers(self, repeats: int, folds: int) -> None:
        for what, wanted, count in (("repeat", self.repeats, repeats), ("fold", self.folds, folds)):
            for number in set(wanted) - set(range(count)):
                raise DataError(f"there is no {what} {number}: this config's are numbered from 0 to {count - 1}")

    def concerns(self, row: Row) -> bool:
        """Return whether the row's dataset and method were asked for. Other rows are left as they are."""
        return _among(row["dataset"], self.datasets) and _among(row["method"], self.methods)

    def holds(self, row: Row) -> bool:
        return self.concerns(row) and _among(int(row["repeat"]), self.repeats) and _among(int(row["fold"]), self.folds)


def _among(value: object, wanted: Sequence[object]) -> bool:
    return not wanted or value in wanted


@dataclass(frozen=True)
class Study:
    """A study holds a config's data, plan and folder. Making one writes nothing."""

    config: Config
    store: Store
    previous: Manifest | None
    datasets: dict[str, Dataset]
    records: dict[str, DatasetRecord]
    skipped: dict[str, str]
    tasks: list[Task]
    pending: list[Task]
    """One task for each key that the folder lacks."""
    forecast: Forecast
    subset: Subset

    @property
    def has_rows(self) -> bool:
        return any(self.store.has(task.key) for task in self.tasks)


def prepare(config: Config, folder: Path, fresh: bool, subset: Subset | None = None) -> Study:
    subset = (subset or Subset()).within(config)
    check_folder(folder)
    datasets, skipped = load_sources({name: config.datasets[name] for name in subset.datasets or config.datasets})
    wipe = fresh and subset.is_whole and not skipped
    previous = None if wipe else read_manifest(folder)
    # A dataset that is not loaded keeps its record from the last run, and so its finished rows.
    recorded = {record["name"]: record for record in previous["datasets"]} if previous else {}
    records = {
        name: describe(config, name, datasets[name]) if name in datasets else recorded[name]
        for name in config.datasets
        if name in datasets or name in recorded
    }
    subset.check_numbers(config.repeats, count_folds(config, records.values()))
    for name, data in datasets.items():
        if text := twins_notice(config, data):
            notice(f"{name}: {text}")
    tasks = plan(config, records, datasets)
    asked = [task for task in tasks if task.cell.dataset in datasets and subset.holds(task.row)]
    store = Store(folder, {task.key: task.cell for task in tasks}, config.metrics, wipe)
    renewed = {task.key for task in asked if fresh}
    store.forget(renewed)
    for lender in config.reuse:
        _borrow(store, lender, [task for task in tasks if task.key not in renewed])
    forecast = Forecast(tasks, datasets)
    pending: dict[str, Task] = {}
    for task in asked:
        if is_finished(store, task):
            forecast.observe(task, store.seconds(task.key))
        else:
            pending.setdefault(task.key, task)
    return Study(config, store, previous, datasets, records, skipped, tasks, list(pending.values()), forecast, subset)


def planned_rows(study: Study) -> tuple[list[Row], list[Row]]:
    """Return the rows that folds.csv will hold, and those among them that are outdated.

    A dataset or method that was not asked for keeps its rows, current or not, as long as they are of the same folds
    and labels as the rows that they will be compared with.
    """
    store, changed = study.store, _changed_conditions(study)
    planned, outdated = {identity(task.row): task.row for task in study.tasks}, []
    outside = {variant.method.label for variant in study.config.variants if variant.scores}
    damages = {identity(task.row): task.cell for task in study.tasks if task.cell.condition.damage}
    for row in store.rows:
        name = identity(row)
        if (row["dataset"], row["condition"]) in changed:
            continue
        if name not in planned:  # outside scores are planned only with their data
            if row["method"] in outside and row["dataset"] in study.records.keys() - study.datasets.keys():
                planned[name] = row
        elif study.subset.concerns(row) or store.has(planned[name]["key"]):
            continue
        elif name not in damages or store.has_same_damage(row, damages[name]):
            planned[name] = row
            outdated.append(row)
    return list(planned.values()), outdated


def _changed_conditions(study: Study) -> set[tuple[str, str]]:
    """Return each dataset and condition whose data, folds or damage are not those of the last run."""
    now = {name: condition_digests(study.config, record) for name, record in study.records.items()}
    return {
        (record["name"], condition)
        for record in (study.previous["datasets"] if study.previous else [])
        for condition, before in record.get("condition_digests", {}).items()
        if before != now.get(record["name"], {}).get(condition)
    }


def _borrow(store: Store, folder: Path, tasks: list[Task]) -> None:
    """Take the rows for these cells from the result folders in this one, and say why any others do not serve."""
    lenders = [path.parent for pattern in ("", "*/", "*/*/") for path in sorted(folder.glob(pattern + FOLDS))]
    if not lenders:
        raise DataError(f"reuse: {folder} {'holds no results' if folder.is_dir() else 'is not a folder'}")
    lacking, offered = [task for task in tasks if not is_finished(store, task)], {}
    keys = {task.key for task in lacking}
    for lender in (lender for lender in lenders if lender.resolve() != store.folder.resolve()):
        for row in read_rows(lender / SUPERSEDED) + read_rows(lender / FOLDS):
            offered[identity(row)] = row
            if row.get("key") and planned_key(row) in keys:
                store.borrow(lender, row)
    if reused := {task.key for task in lacking if is_finished(store, task)}:
        notice(f"Reusing {plural(len(reused), 'cell')} from {folder}.")
    refused = defaultdict(list)
    for task in lacking:
        if task.key not in reused and (theirs := offered.get(identity(task.row))):
            cause = "their data, protocol, parameters or code differ"
            if store.has(task.key):
                cause = "they lack one of the config's `metrics`, or saved scores"
            elif any(theirs[column] != task.row[column] for column in revisions.COLUMNS):
                cause = "they are of another revision"
            refused[cause].append(task.cell.method.label)
    for cause, labels in refused.items():
        methods = ", ".join(dict.fromkeys(labels))
        notice(f"{folder} has {plural(len(labels), 'cell')} of {methods} that cannot be reused: {cause}.")


def is_finished(store: Store, task: Task) -> bool:
    """Return whether the store has all that the config asks of this cell."""
    lacking = store.lacks_metric(task.key) and not task.cell.method.spec.control
    return store.has(task.key, task.cell.save_scores) and not lacking
