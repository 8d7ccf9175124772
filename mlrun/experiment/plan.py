"""Plan every cell of an experiment, with its key and the start of its row."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from mlrun import revisions
from mlrun.data import Dataset
from mlrun.data.dataset import digest, matrices_digest
from mlrun.errors import DataError
from mlrun.experiment.config.conditions import Scenario, for_candidates
from mlrun.experiment.config.load import Config
from mlrun.experiment.exchange import find_scores, fold_stem, read_scores
from mlrun.experiment.keys import fold_digest, method_digest
from mlrun.experiment.spec import Cell
from mlrun.experiment.usercode import Function
from mlrun.metrics.measures import Measures
from mlrun.protocol.folds import equal_rows, split_rows
from mlrun.protocol.labels import Labels, make_labels
from mlrun.protocol.scaling import check_scaling
from mlrun.protocol.seeds import generator
from mlrun.protocol.settings import Split
from mlrun.result_files import DatasetRecord, Row, as_row
from mlrun.wording import plural


@dataclass(frozen=True, eq=False)
class Task:
    cell: Cell
    row: Row
    """What is known of its row beforehand: its names, its condition and its key."""
    scores: tuple[Path, int, int, int] | None = None
    """For a `scores:` entry: its file, and the test rows, labels and training rows of its fold."""
    problem: str | None = None
    """Why the cell cannot run."""

    @property
    def key(self) -> str:
        return self.row["key"]

    @property
    def group(self) -> tuple[str, str]:
        return self.cell.dataset, self.cell.method.label

    @property
    def name(self) -> str:
        return "{dataset}, {condition}, {method}, repeat {repeat}, fold {fold}".format(**self.row)

    def ready_cell(self) -> Cell:
        """Outside scores are read when their turn comes, since a study's worth would fill the memory."""
        return self.cell if self.scores is None else replace(self.cell, outside=read_scores(*self.scores))


def plan(config: Config, records: Mapping[str, DatasetRecord], datasets: Mapping[str, Dataset]) -> list[Task]:
    """Return the cells in the order of the tables. A dataset that has a record but no data gets its keys too."""
    tasks = [task for name in records for task in _tasks(config, records[name], datasets.get(name))]
    for variant in (variant for variant in config.variants if variant.scores and datasets):
        if not any(task.scores for task in tasks if task.cell.method is variant.method):
            raise DataError(
                f"{variant.scores} has no scores for this config's folds; write the folds with `mlrun export`, "
                "and save each one's scores there under the name of its file"
            )
    return tasks


def _tasks(config: Config, record: DatasetRecord, data: Dataset | None) -> Iterator[Task]:
    name, metrics, keyed_tuning = record["name"], config.own_metrics, config.tuning
    for metric in metrics:  # where tuning follows a user's metric, its code stands for its name
        if metric.name == config.tuning.metric and isinstance(metric.function, Function):
            keyed_tuning = replace(config.tuning, metric=digest([metric.function.digest, metric.higher_is_better]))

    @cache
    def exported(scenario: Scenario, split: Split) -> tuple[str, int, int, int]:
        assert data is not None
        train, test = split_rows(data, split)
        labels = make_labels(data, split, scenario.condition, train, test)
        stem = fold_stem(name, record["digest"], scenario, split, test, labels)
        return stem, len(test), len(labels.observed), len(train)

    for scenario in scenarios_of(config, record):
        condition, columns = scenario.condition, scenario.columns
        if isinstance(condition.hide, tuple):
            columns["unobserved"] = len(condition.hide) / record["labels"]
        folds = {split: fold_digest(record, split, condition) for split in splits(config, record, scenario)}
        for variant in config.variants:
            method = variant.on(name)
            names = {"dataset": name, "condition": scenario.name, "method": method.label, "estimator": method.estimator}
            versions = dict(zip(revisions.COLUMNS, revisions.current(method.estimator), strict=True))
            row, recipe = as_row(names | columns | versions), method_digest(method, keyed_tuning)
            for split, fold in folds.items():
                cell = Cell(name, split, condition, method, config.tuning, config.save_scores, None, metrics)
                own = {"repeat": str(split.repeat), "fold": str(split.fold), "key": digest([fold, recipe])}
                task = Task(cell, row | own)
                if variant.scores is None:
                    yield task
                elif data is not None:
                    yield _with_scores(task, variant.scores, *exported(scenario, split))


def _with_scores(task: Task, folder: Path, stem: str, rows: int, labels: int, train_rows: int) -> Task:
    if (path := find_scores(folder, stem)) is None:
        problem = f"{folder.name} has no file {stem} (.mat, .npz or .npy)"
        # With no arrays to tell them apart, two entries would share a key and so a failure.
        return replace(task, row=task.row | {"key": digest([task.key, task.cell.method.label])}, problem=problem)
    key = digest([task.key, matrices_digest(read_scores(path, rows, labels, train_rows))])
    return replace(task, row=task.row | {"key": key}, scores=(path, rows, labels, train_rows))


def describe(config: Config, name: str, data: Dataset) -> DatasetRecord:
    """Check that the protocol is possible on this data, and record what the keys need to know of it."""
    record: DatasetRecord = {
        "name": name,
        "digest": data.digest,
        "rows": len(data.Y),
        "features": data.X.shape[1],
        "labels": data.Y.shape[1],
        "cardinality": data.cardinality,
        "synthetic": data.synthetic,
        "candidates": data.candidates is not None,
        "train_rows": data.train_rows,
        "conditions": [],
    }
    if data.folds is not None:
        record["own_folds"], record["folds_digest"] = int(data.folds.max()) + 1, digest(data.folds.tolist())
    for scenario in scenarios_of(config, record):
        split = next(splits(config, record, scenario))
        check_scaling(name, data.X, split.scaling)
        labels = _try_damage(name, data, split, scenario)
        _try_metrics(config, labels)
        if isinstance(scenario.condition.hide, tuple):
            record.setdefault("label_positions", {}).update({data.label_names[j]: int(j) for j in labels.hidden})
    return record


def _try_damage(name: str, data: Dataset, split: Split, scenario: Scenario) -> Labels:
    """Damage one fold, so that a fault stops the run before any work."""
    train, test = split_rows(data, split)
    if scenario.train_share < 1 and len(train) < 2:
        raise DataError(f"{scenario.name} leaves {name} a single training row; raise `train_shares`")
    condition = replace(scenario.condition, false_kind="uniform")  # as many false labels, without a model
    labels = make_labels(data, split, condition, train, test)
    if condition.damage is not None:
        again = make_labels(data, split, condition, train, test)
        if not all(np.array_equal(vars(labels)[part], vars(again)[part]) for part in ("Y_train", "known_train")):
            raise DataError(
                f"the damage {condition.damage} gives other labels at each call, so methods could not be compared; "
                "give it a parameter `random`, and draw from that generator"
            )
    truth = data.Y[np.ix_(train, labels.observed)] > 0
    absent = ~labels.Y_train if labels.known_train is None else labels.known_train & ~labels.Y_train
    no_true_negative_left = not (absent & ~truth)[truth.any(axis=1)].any()
    if (labels.Y_train > truth).any() and no_true_negative_left:
        raise DataError(
            f"{scenario.name} makes all {truth.shape[1]} labels of {name} candidates, which leaves nothing to learn; "
            "add fewer false labels, in the dataset's own `protocol` if the others can take more"
        )
    return labels


def _try_metrics(config: Config, labels: Labels) -> None:
    """Try the user's metrics on the scores of a middling method. The one that tuning follows meets training labels."""
    for metric in config.own_metrics:
        tuned = metric.name == config.tuning.metric
        Y, known = (labels.Y_train, labels.known_train) if tuned else (labels.Y_test, labels.known_test)
        scores = 0.3 * Y + 0.7 * generator("trial").random_sample(Y.shape)
        with warnings.catch_warnings(action="ignore"):  # the cells report warnings
            Measures(Y, scores, known, labels.Y_train, scores > 0.5)(metric)


def twins_notice(config: Config, data: Dataset) -> str | None:
    """Say how many rows equal another, since a method that has seen a row's twin need only remember it."""
    groups, protocol = equal_rows(data), config.protocol
    if protocol.split == "given":
        train, test = split_rows(data, Split("given"))
        count = int(np.isin(groups[test], groups[train]).sum())
        return f"{count:,} of {len(test):,} test rows of the given split equal a training row." if count else None
    if not (count := int((np.bincount(groups)[groups] > 1).sum())):
        return None
    rule = "are kept in one fold" if protocol.duplicates == "together" else "may cross folds, as the config asks"
    return f"{plural(count, 'row')} ({count / len(groups):.0%}) have the features of another row. Equal rows {rule}."


def scenarios_of(config: Config, record: DatasetRecord) -> list[Scenario]:
    planned = config.own_scenarios.get(record["name"], config.scenarios)
    return for_candidates(planned) if record.get("candidates") else planned


def count_folds(config: Config, records: Iterable[DatasetRecord]) -> int:
    """Return the folds of a repeat. Tables and statistics need as many on every dataset."""
    usual = config.protocol.folds if config.protocol.split in ("kfold", "stratified") else 1
    counts = {record["name"]: record.get("own_folds", usual) for record in records}
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise DataError(f"the datasets of one config need the same number of folds, but {found}")
    return next(iter(counts.values()), usual)


def splits(config: Config, record: DatasetRecord, scenario: Scenario) -> Iterator[Split]:
    protocol, folds = config.protocol, count_folds(config, [record])
    scaling = scenario.scaling or config.datasets[record["name"]].scaling or protocol.scaling
    for repeat, fold in product(range(config.repeats), range(folds)):
        yield Split(
            protocol.split, folds, scenario.seed, repeat, fold, scaling, protocol.duplicates, scenario.train_share
        )
