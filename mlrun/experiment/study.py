"""Set a config against its data and its result folder, to see which cells are finished, and which remain."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mlrun import revisions
from mlrun.console import notice
from mlrun.errors import DataError
from mlrun.experiment.config.load import Config, load_sources
from mlrun.experiment.costs import Forecast
from mlrun.experiment.keys import planned_key
from mlrun.experiment.manifest import describe_plan, write_manifest
from mlrun.experiment.plan import Task, describe, plan, twins_notice
from mlrun.experiment.store import Store, identity
from mlrun.files import not_ours, writing_to
from mlrun.result_files import FAILURES, FOLDS, MANIFEST, SUPERSEDED, TABLES, Row, read_manifest, read_rows
from mlrun.wording import find_names, plural


@dataclass(frozen=True)
class Subset:
    """The part of an experiment that one run computes. An empty field stands for all."""

    datasets: Sequence[str] = ()
    methods: Sequence[str] = ()
    repeats: Sequence[int] = ()
    folds: Sequence[int] = ()

    def concerns(self, row: Row) -> bool:
        """Return whether the row's dataset and method were asked for. Other rows are left as they are."""
        return _among(row["dataset"], self.datasets) and _among(row["method"], self.methods)

    def holds(self, row: Row) -> bool:
        return self.concerns(row) and _among(int(row["repeat"]), self.repeats) and _among(int(row["fold"]), self.folds)


def _among(value: object, wanted: Sequence[object]) -> bool:
    return not wanted or value in wanted


class Study:
    """A study holds a config's data, plan and folder. It writes nothing before `begin`."""

    def __init__(self, config: Config, folder: Path, fresh: bool, subset: Subset) -> None:
        names = find_names("dataset", subset.datasets, config.datasets)
        labels = find_names("method", subset.methods, [variant.method.label for variant in config.variants])
        self.config, self.subset = config, replace(subset, datasets=names, methods=labels)
        check_folder(folder)
        self.datasets, self.skipped = load_sources({name: config.datasets[name] for name in names or config.datasets})
        wipe = fresh and not any(vars(subset).values()) and not self.skipped
        self._previous = None if wipe else read_manifest(folder)
        # A dataset that is not loaded keeps its record from the last run, and so its finished rows.
        self._recorded = {record["name"]: record for record in self._previous["datasets"]} if self._previous else {}
        known = self._recorded | {name: describe(config, name, data) for name, data in self.datasets.items()}
        records = {name: known[name] for name in config.datasets if name in known}
        self._manifest = describe_plan(config, records, self.skipped)
        for what, count in ("repeat", config.repeats), ("fold", self._manifest["folds"]):
            for number in set(getattr(subset, f"{what}s")) - set(range(count)):
                raise DataError(f"there is no {what} {number}: this config's are numbered from 0 to {count - 1}")
        for name, data in self.datasets.items():
            if text := twins_notice(config, data):
                notice(f"{name}: {text}")

        self.tasks = plan(config, records, self.datasets)
        self.asked = [task for task in self.tasks if task.cell.dataset in self.datasets and self.subset.holds(task.row)]
        to_redo = {task.key for task in self.asked} if fresh else set()
        self.store = Store(folder, {task.key: task.cell for task in self.tasks}, config.metrics, to_redo, wipe)
        for lender in config.reuse:
            _borrow(self.store, lender, [task for task in self.tasks if task.key not in to_redo])
        self.forecast = Forecast(self.tasks, self.datasets)
        self.pending = self._find_pending()

    def _find_pending(self) -> list[Task]:
        """Return one task for each key that the folder lacks, and tell the forecast what the others took."""
        pending: dict[str, Task] = {}
        for task in self.asked:
            if self.store.is_finished(task.key):
                self.forecast.observe(task, self.store.seconds(task.key))
            else:
                pending.setdefault(task.key, task)
        return list(pending.values())

    @property
    def has_rows(self) -> bool:
        return any(self.store.has(task.key) for task in self.tasks)

    def begin(self) -> None:
        """Write the plan, and set aside the rows that no longer belong to it. The caller holds the folder's lock."""
        store, (planned, outdated) = self.store, self._planned_rows()
        if outdated:
            rows = plural(len(outdated), "outdated row")
            notice(f"Kept {rows} of other datasets or methods; a full run replaces them.")
            self._manifest["outdated"] = sorted({(row["dataset"], row["method"]) for row in outdated})
        sources = [read_manifest(lender) for lender in dict.fromkeys(store.lenders.values())]
        if self.has_rows:
            sources.append(self._previous)
        write_manifest(store.folder, self._manifest, [each for each in sources if each], computing=bool(self.pending))
        if stale := store.begin(planned):
            notice(f"Moved {plural(stale, 'row')} to {SUPERSEDED}: the config, the data or the code has changed.")
        finished = sum(store.is_finished(task.key) for task in self.tasks)
        notice(f"{self.config.name}: {plural(len(self.tasks), 'cell')}, {finished:,} already in {store.folder}")
        if again := sum(store.lacks_metric(task.key) for task in self.pending):
            notice(f"Computing {plural(again, 'cell')} again, for a metric that is new or was edited.")

    def _planned_rows(self) -> tuple[list[Row], list[Row]]:
        """Return the rows that folds.csv will hold, and those among them that are outdated.

        A dataset or method that was not asked for keeps its rows, current or not, as long as they are of the same
        folds and labels as the rows that they will be compared with.
        """
        tasks = {identity(task.row): task for task in self.tasks}
        planned, outdated = {name: task.row for name, task in tasks.items()}, []
        outside = {variant.method.label for variant in self.config.variants if variant.scores}
        digests = {record["name"]: record["condition_digests"] for record in self._manifest["datasets"]}
        for row in self.store.rows:
            name, dataset, condition, method = identity(row), row["dataset"], row["condition"], row["method"]
            before = self._recorded[dataset].get("condition_digests", {}) if dataset in self._recorded else {}
            if dataset not in digests or (condition in before and before[condition] != digests[dataset].get(condition)):
                continue
            if name not in tasks:  # outside scores are planned only with their data
                if method in outside and dataset not in self.datasets:
                    planned[name] = row
            elif self.subset.concerns(row) or self.store.has(tasks[name].key):
                continue
            elif self.store.has_same_damage(row, tasks[name].cell):
                planned[name] = row
                outdated.append(row)
        return list(planned.values()), outdated


def check_folder(folder: Path) -> None:
    """Refuse to overwrite a user's files. A folder is ours if it has our run.json, or lost it and has our rows."""
    with writing_to(folder), suppress(DataError):
        if (folder / MANIFEST).exists():
            if b'"format_version"' in (record := (folder / MANIFEST).read_bytes()) and b'"conditions"' in record:
                return
        elif (rows := read_rows(folder / FOLDS)) and all(row.get("key") for row in rows):
            return
    for name in (MANIFEST, FOLDS, SUPERSEDED, FAILURES, *(f"tables/{each}" for each in TABLES)):
        if os.path.exists(folder / name):
            raise not_ours(folder / name)


def _borrow(store: Store, folder: Path, tasks: list[Task]) -> None:
    """Take the rows for these cells from the result folders in this one, and say why any others do not serve."""
    lenders = [path.parent for pattern in ("", "*/", "*/*/") for path in sorted(folder.glob(pattern + FOLDS))]
    if not lenders:
        raise DataError(f"reuse: {folder} {'holds no results' if folder.is_dir() else 'is not a folder'}")
    lacking, offered = {task.key: task for task in tasks if not store.is_finished(task.key)}, {}
    for lender in (lender for lender in lenders if lender.resolve() != store.folder.resolve()):
        for row in read_rows(lender / SUPERSEDED) + read_rows(lender / FOLDS):
            offered[identity(row)] = row
            if row.get("key") and planned_key(row) in lacking:
                store.borrow(lender, row)
    if reused := sum(map(store.is_finished, lacking)):
        notice(f"Reusing {plural(reused, 'cell')} from {folder}.")
    refused: dict[str, list[str]] = {}
    for key, task in lacking.items():
        if not store.is_finished(key) and (theirs := offered.get(identity(task.row))):
            cause = "their data, protocol, parameters or code differ"
            if store.has(key):
                cause = "they lack one of the config's `metrics`, or saved scores"
            elif any(theirs[column] != task.row[column] for column in revisions.COLUMNS):
                cause = "they are of another revision"
            refused.setdefault(cause, []).append(task.cell.method.label)
    for cause, labels in refused.items():
        methods = ", ".join(dict.fromkeys(labels))
        notice(f"{folder} has {plural(len(labels), 'cell')} of {methods} that cannot be reused: {cause}.")
