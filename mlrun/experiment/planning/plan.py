"""Every cell of an experiment, with its key and the start of its row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from mlrun import revisions
from mlrun.arrays import Array
from mlrun.data import Dataset
from mlrun.data.digest import digest, matrices_digest
from mlrun.errors import DataError
from mlrun.experiment.config.conditions import Setting
from mlrun.experiment.config.load import Config
from mlrun.experiment.config.methods import Variant
from mlrun.experiment.planning.code import code_digest, function_digest
from mlrun.experiment.planning.datasets import count_folds, settings_of, splits
from mlrun.experiment.planning.keys import cell_key, fold_digest, method_digest
from mlrun.experiment.planning.outside import find_scores, fold_stem, read_scores
from mlrun.experiment.spec import Cell, Tuning
from mlrun.experiment.usercode import Function
from mlrun.protocol import Split, make_labels, split_rows
from mlrun.result_files import DatasetRecord, Row, as_row


@dataclass(frozen=True, eq=False)
class Task:
    cell: Cell
    head: Row
    scores: tuple[Path, int, int] | None = None
    """For a `scores:` entry: its file, and the rows and labels that the file must have."""
    problem: str | None = None
    """Why the cell cannot run."""

    @property
    def key(self) -> str:
        return self.head["key"]

    @property
    def name(self) -> str:
        return "{dataset}, {condition}, {method}, repeat {repeat}, fold {fold}".format(**self.head)

    def ready_cell(self) -> Cell:
        """Outside scores are read when their turn comes, since a study's worth would fill the memory."""
        return self.cell if self.scores is None else replace(self.cell, outside=read_scores(*self.scores))


def plan(config: Config, records: Mapping[str, DatasetRecord], datasets: Mapping[str, Dataset]) -> list[Task]:
    """The cells in the order of the tables. A dataset that has a record but no data gets its keys too."""
    count_folds(config, records.values())
    tasks = [task for name in records for task in _tasks(config, records[name], datasets.get(name))]
    for variant in (variant for variant in config.variants if variant.scores and datasets):
        if not any(task.scores for task in tasks if task.cell.method is variant.method):
            raise DataError(
                f"{variant.scores} has no scores for this config's folds; write the folds with `mlrun export`, "
                "and save each one's scores there under the name of its file"
            )
    return tasks


def _tasks(config: Config, record: DatasetRecord, data: Dataset | None) -> Iterator[Task]:
    name = record["name"]
    methods = [(variant, variant.on(name)) for variant in config.variants]
    digests = [method_digest(method, _keyed_tuning(config), code_digest(method)) for _, method in methods]

    @cache
    def exported(setting: Setting, split: Split) -> tuple[str, int, int]:
        assert data is not None
        train, test = split_rows(data, split)
        labels = make_labels(data, split, setting.condition, train, test)
        return fold_stem(name, record["digest"], setting, split, test, labels), len(test), len(labels.observed)

    for setting in settings_of(config, record):
        folds = {split: fold_digest(record, split, setting.condition) for split in splits(config, record, setting)}
        for (variant, method), recipe in zip(methods, digests, strict=True):
            for split, fold in folds.items():
                cell = Cell(
                    name,
                    split,
                    setting.condition,
                    method,
                    config.tuning,
                    config.save_scores,
                    metrics=config.own_metrics,
                )
                task = Task(cell, _head(cell, setting, record) | {"key": cell_key(fold, recipe)})
                if variant.scores is None:
                    yield task
                elif data is not None:
                    yield _with_scores(task, variant, *exported(setting, split))


def metric_versions(config: Config) -> dict[str, str]:
    """The metrics that the config asks for, each with the digest of its function if it is the user's."""
    return {
        metric.name: function_digest(metric.function) if isinstance(metric.function, Function) else ""
        for metric in config.metrics
    }


def _keyed_tuning(config: Config) -> Tuning:
    """A user's metric decides numbers only where tuning follows it. There its code stands for its name."""
    for metric in config.own_metrics:
        if metric.name == config.tuning.metric:
            return replace(
                config.tuning, metric=digest([metric_versions(config)[metric.name], metric.higher_is_better])
            )
    return config.tuning


def _head(cell: Cell, setting: Setting, record: DatasetRecord) -> Row:
    condition = setting.condition
    named = isinstance(condition.hide, tuple)
    return as_row(
        {
            "dataset": cell.dataset,
            "condition": setting.name,
            "method": cell.method.label,
            "repeat": cell.split.repeat,
            "fold": cell.split.fold,
            "unobserved": len(condition.hide) / record["labels"] if named else condition.unobserved,
            **setting.damage,
            "estimator": cell.method.estimator,
            **dict(zip(revisions.COLUMNS, revisions.current(cell.method.estimator), strict=True)),
        }
    )


def _with_scores(task: Task, variant: Variant, stem: str, rows: int, labels: int) -> Task:
    assert variant.scores is not None
    path = find_scores(variant.scores, stem)
    if path is None:
        problem = f"{variant.scores.name} has no file {stem} (.mat, .npz or .npy)"
        # With no arrays to tell them apart, two entries would share a key and so a failure.
        return replace(task, head=task.head | {"key": digest([task.key, variant.method.label])}, problem=problem)
    outside: dict[str, Array] = read_scores(path, rows, labels)
    key = digest([task.key, matrices_digest(outside)])
    return replace(task, head=task.head | {"key": key}, scores=(path, rows, labels))
