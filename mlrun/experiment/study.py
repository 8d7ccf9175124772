"""A config set against its data and its result folder: which cells are finished, and which remain."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mlrun.data import Dataset
from mlrun.experiment.config.datasets import load_sources
from mlrun.experiment.config.load import Config
from mlrun.experiment.planning.datasets import condition_digests, count_folds, describe, scaling_notices
from mlrun.experiment.planning.forecast import Forecast
from mlrun.experiment.planning.plan import Task, metric_versions, plan
from mlrun.experiment.planning.subset import Subset
from mlrun.experiment.storage.reuse import borrow, is_finished
from mlrun.experiment.storage.rows import identity
from mlrun.experiment.storage.store import Store
from mlrun.result_files import DatasetRecord, Manifest, Row, read_manifest


@dataclass(frozen=True)
class Study:
    """Making one writes nothing."""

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


def prepare(
    config: Config, folder: Path, fresh: bool, notice: Callable[[str], None], subset: Subset | None = None
) -> Study:
    subset = (subset or Subset()).within(config)
    store = Store(folder, fresh and subset.is_whole, metric_versions(config))
    previous = None if fresh and subset.is_whole else read_manifest(folder)
    datasets, skipped = load_sources(
        {name: config.datasets[name] for name in subset.datasets or config.datasets}, notice
    )
    # A dataset that is not loaded keeps its record from the last run, and so its finished rows.
    recorded = {record["name"]: record for record in previous["datasets"]} if previous else {}
    records = {
        name: describe(config, name, datasets[name]) if name in datasets else recorded[name]
        for name in config.datasets
        if name in datasets or name in recorded
    }
    subset.check_numbers(config.repeats, count_folds(config, records.values()))
    for name, data in datasets.items():
        for text in scaling_notices(config, records[name], data):
            notice(text)
    tasks = plan(config, records, datasets)
    asked = [task for task in tasks if task.cell.dataset in datasets and subset.holds(task.head)]
    if fresh:
        store.forget({task.key for task in asked})
    for lender in config.reuse:
        borrow(store, lender, tasks, notice)
    forecast = Forecast(tasks, datasets)
    pending: dict[str, Task] = {}
    for task in asked:
        if is_finished(store, task):
            forecast.observe(task, store.seconds(task.key))
        else:
            pending.setdefault(task.key, task)
    return Study(config, store, previous, datasets, records, skipped, tasks, list(pending.values()), forecast, subset)


def planned_heads(study: Study) -> tuple[list[Row], list[Row]]:
    """The planned cells, and those among them that are outdated rows.

    A dataset or method that was not asked for keeps its rows, current or not, as long as they are of the same folds
    and labels as the rows that they will be compared with.
    """
    heads, outdated = {identity(task.head): task.head for task in study.tasks}, []
    changed = _changed_conditions(study)
    for row in study.store.rows:
        if study.subset.concerns(row) or (row["dataset"], row["condition"]) in changed:
            continue
        if head := heads.get(identity(row)):
            if not study.store.has(head["key"]):
                heads[identity(row)] = row
                outdated.append(row)
        elif row.get("estimator") == "scores" and row["dataset"] in study.records:  # planned only with their data
            heads[identity(row)] = row
    return list(heads.values()), outdated


def _changed_conditions(study: Study) -> set[tuple[str, str]]:
    """Each dataset and condition whose data, folds or damage are not those of the last run."""
    now = {name: condition_digests(study.config, record) for name, record in study.records.items()}
    return {
        (record["name"], condition)
        for record in (study.previous["datasets"] if study.previous else [])
        for condition, before in record.get("condition_digests", {}).items()
        if before != now.get(record["name"], {}).get(condition)
    }
