"""A config's protocol on each dataset: its record, its conditions and its splits."""

from collections.abc import Iterable, Iterator
from itertools import product

from mlrun.data import Dataset
from mlrun.data.digest import digest
from mlrun.errors import DataError
from mlrun.experiment.config.conditions import Setting, for_candidates
from mlrun.experiment.config.load import Config
from mlrun.experiment.planning.keys import fold_digest
from mlrun.experiment.planning.trials import try_damage, try_metrics
from mlrun.protocol import Condition, Split, hidden_labels, make_labels, split_rows
from mlrun.protocol.scaling import automatic_is_unsteady, check_scaling
from mlrun.result_files import DatasetRecord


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
    for setting in settings_of(config, record):
        split = next(splits(config, record, setting))
        train, test = split_rows(data, split)
        check_scaling(name, data.X, split.scaling)
        hidden = hidden_labels(data, split, setting.condition)
        if setting.condition.damage is not None:
            try_damage(data, split, setting.condition, train, test)
        if config.own_metrics:
            undamaged = Condition(setting.condition.unobserved, setting.condition.hide)
            try_metrics(config.own_metrics, make_labels(data, split, undamaged, train, test))
        if isinstance(setting.condition.hide, tuple):
            record.setdefault("label_positions", {}).update({data.label_names[j]: int(j) for j in hidden})
    return record


def scaling_notices(config: Config, record: DatasetRecord, data: Dataset) -> Iterator[str]:
    """`auto` may look at training rows only, so a few odd values can make the folds disagree."""
    planned = {split for setting in settings_of(config, record) for split in splits(config, record, setting)}
    automatic = [split_rows(data, split)[0] for split in planned if split.scaling == "auto"]
    if len(automatic) > 1 and automatic_is_unsteady(data.X, automatic):
        yield (
            f"{record['name']}: scaling: auto takes the features for counts in some folds and for measurements in "
            "others. Give the dataset scaling: unit-rows or scaling: standard."
        )


def settings_of(config: Config, record: DatasetRecord) -> list[Setting]:
    return for_candidates(config.settings) if record.get("candidates") else config.settings


def count_folds(config: Config, records: Iterable[DatasetRecord]) -> int:
    """The folds of a repeat. Tables and statistics need as many on every dataset."""
    usual = config.protocol.folds if config.protocol.split in ("kfold", "stratified") else 1
    counts = {record["name"]: record.get("own_folds", usual) for record in records}
    if len(set(counts.values())) > 1:
        found = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise DataError(f"the datasets of one config need the same number of folds, but {found}")
    return next(iter(counts.values()), usual)


def splits(config: Config, record: DatasetRecord, setting: Setting) -> Iterator[Split]:
    scaling = setting.scaling or config.datasets[record["name"]].scaling or config.protocol.scaling
    folds = count_folds(config, [record])
    for repeat, fold in product(range(config.repeats), range(folds)):
        yield Split(config.protocol.split, folds, setting.seed, repeat, fold, scaling, config.protocol.duplicates)


def condition_digests(config: Config, record: DatasetRecord) -> dict[str, str]:
    """For each condition, what stands for the folds and labels that every method meets."""
    return {
        setting.name: fold_digest(record, next(splits(config, record, setting)), setting.condition)
        for setting in settings_of(config, record)
    }
