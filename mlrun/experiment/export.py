"""Writing a config's folds as files, exactly as its methods meet them."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from mlrun.data import Dataset
from mlrun.experiment.conditions import Setting
from mlrun.experiment.config import Config
from mlrun.experiment.outside import fold_stem, pack_fold
from mlrun.experiment.plan import describe, settings_of, splits
from mlrun.files import write_atomically
from mlrun.protocol import Split, make_fold, make_labels


def export_folds(
    config: Config, datasets: Mapping[str, Dataset], folder: Path, suffix: str, test_labels: bool
) -> Iterator[Path]:
    """Write a file for each dataset, condition, repeat and fold, and yield its path."""
    records = {name: describe(config, name, data) for name, data in datasets.items()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in datasets.items():
        sharing: dict[Split, list[Setting]] = {}
        for setting in settings_of(config, records[name]):
            for split in splits(config, name, setting):
                sharing.setdefault(split, []).append(setting)
        for split, settings in sharing.items():
            fold = make_fold(data, split)
            for setting in settings:
                labels = make_labels(data, split, setting.condition, fold.train, fold.test)
                stem = fold_stem(name, records[name]["digest"], setting.name, split, fold.test, labels)
                path = folder / f"{stem}{suffix}"
                write_atomically(path, pack_fold(fold, labels, data.label_names, suffix, test_labels))
                yield path
