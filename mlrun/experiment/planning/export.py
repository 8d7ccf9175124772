"""Writing a config's folds as files, exactly as its methods meet them."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io as matlab
from scipy import sparse

from mlrun.data import Dataset
from mlrun.experiment.config.conditions import Setting
from mlrun.experiment.config.load import Config
from mlrun.experiment.planning.datasets import describe, settings_of, splits
from mlrun.experiment.planning.outside import fold_stem, is_exported_fold
from mlrun.files import not_ours, write_atomically
from mlrun.protocol import Fold, Labels, Split, make_fold, make_labels


def export_folds(
    config: Config, datasets: Mapping[str, Dataset], folder: Path, suffix: str, test_labels: bool
) -> Iterator[Path]:
    """Write a file for each dataset, condition, repeat and fold, and yield its path."""
    records = {name: describe(config, name, data) for name, data in datasets.items()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in datasets.items():
        sharing: dict[Split, list[Setting]] = {}
        for setting in settings_of(config, records[name]):
            for split in splits(config, records[name], setting):
                sharing.setdefault(split, []).append(setting)
        for split, settings in sharing.items():
            fold = make_fold(data, split)
            for setting in settings:
                labels = make_labels(data, split, setting.condition, fold.train, fold.test, fold.X_train)
                stem = fold_stem(name, records[name]["digest"], setting, split, fold.test, labels)
                path = folder / f"{stem}{suffix}"
                if path.exists() and not is_exported_fold(path):
                    raise not_ours(path)
                write_atomically(path, _pack_fold(fold, labels, data.label_names, suffix, test_labels))
                yield path


def _pack_fold(fold: Fold, labels: Labels, names: list[str], suffix: str, test_labels: bool) -> bytes:
    """The contents of an exported file. Row numbers count as the format's language does."""
    first = 1 if suffix == ".mat" else 0
    variables: dict[str, Any] = {
        "X_train": fold.X_train,
        "X_test": fold.X_test,
        "Y_train": labels.Y_train,
        "known_train": labels.known_train,
        "Y_test": labels.Y_test if test_labels else None,
        "train_rows": fold.train + first,
        "test_rows": fold.test + first,
        "n_unobserved": np.array(labels.hidden.size),
    }
    variables = {name: value for name, value in variables.items() if value is not None}
    text = {"label_names": [names[index] for index in labels.observed], "feature_names": fold.feature_names}
    buffer = io.BytesIO()
    if suffix == ".mat":
        # MATLAB does arithmetic on doubles only, and keeps strings in cell arrays.
        doubles = {name: value.astype(np.float64) for name, value in variables.items()}
        cells = {name: np.array(strings, dtype=object) for name, strings in text.items()}
        matlab.savemat(buffer, doubles | cells, do_compression=True, oned_as="column")
        return buffer.getvalue()
    arrays: dict[str, Any] = {name: np.array(strings, dtype=str) for name, strings in text.items()}
    for name, value in variables.items():
        if sparse.issparse(value):
            arrays |= {f"{name}_{part}": getattr(value, part) for part in ("data", "indices", "indptr", "shape")}
        else:
            arrays[name] = value.astype(np.int8) if value.dtype == bool else value
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()
