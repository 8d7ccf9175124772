"""Export folds for programs in other languages, and read the scores that come back.

A fold's file name ends in a digest of its rows and labels, and its scores come back under the same name.
Scores computed on any other folds are therefore never found.
"""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io as matlab
from scipy import sparse

from mlrun.arrays import Array, Matrix, dense
from mlrun.data import Dataset
from mlrun.data.dataset import digest, matrices_digest
from mlrun.data.formats.matrices import read_matrices
from mlrun.data.source import Source, read_file
from mlrun.errors import DataError
from mlrun.experiment.config.conditions import Scenario
from mlrun.files import not_ours, write_atomically
from mlrun.protocol.folds import Fold, make_fold
from mlrun.protocol.labels import Labels, make_labels
from mlrun.protocol.settings import Split

SUFFIXES = (".npz", ".mat", ".npy")
_VARIABLES = {"scores", "predictions", "discovered_scores", "confidences", "fit_seconds"}


def fold_stem(dataset: str, data_digest: str, scenario: Scenario, split: Split, test: Array, labels: Labels) -> str:
    # A dataset's own unknown entries are in its digest already.
    known = labels.known_train if scenario.condition.masked_rate or scenario.condition.damage else None
    contents = matrices_digest({"test": test, "observed": labels.observed, "Y": labels.Y_train, "known": known})
    names = re.sub(r"[^\w.=-]+", "_", f"{dataset}_{scenario.name.replace('%', '')}").strip("._")[:150]
    return f"{names}_r{split.repeat}_f{split.fold}_{digest([data_digest, split.scaling, contents])[:8]}"


def find_scores(folder: Path, stem: str) -> Path | None:
    found = [path for suffix in SUFFIXES if (path := folder / f"{stem}{suffix}").is_file()]
    if len(found) > 1:
        raise DataError(f"both {found[0]} and {found[1].name} hold the scores of one fold; keep one")
    return found[0] if found else None


def read_scores(path: Path, rows: int, labels: int, train_rows: int = 0) -> dict[str, Array]:
    """Read `scores`, and any of `predictions`, `discovered_scores`, `confidences` and `fit_seconds`."""
    read, names = _read(path)
    variables = {name.lower(): value for name, value in read.items()}
    if "scores" not in variables:
        raise DataError(f"{path} has no variable `scores`; it has {', '.join(names) or 'none'}")
    found = {}
    for name, value in variables.items():
        matrix, what = np.asarray(dense(value)), f"{path}: {name}"
        if matrix.dtype.kind not in "biuf" or not np.isfinite(matrix).all():
            raise DataError(f"{what} must hold finite real numbers")
        if name == "predictions":
            if not (np.isin(matrix, (0, 1)).all() or np.isin(matrix, (-1, 1)).all()):
                raise DataError(f"{what} must hold only 0 and 1, or -1 and 1")
            found[name] = _oriented(matrix, rows, labels, what, "test").clip(min=0).astype(int)
        elif name == "fit_seconds":
            if matrix.size != 1 or matrix.item() < 0:
                raise DataError(f"{what} must be one number, of at least 0")
            found[name] = np.array(float(matrix.item()))
        elif name == "confidences":
            found[name] = _oriented(matrix, train_rows, labels, what, "training")
        else:
            found[name] = _oriented(matrix, rows, None if name == "discovered_scores" else labels, what, "test")
    return found


def _read(path: Path) -> tuple[dict[str, Matrix], list[str]]:
    if path.suffix == ".mat":
        return read_matrices(Source(str(path), read_file(path)), _VARIABLES)
    try:
        if path.suffix == ".npy":
            return {"scores": np.load(path)}, ["scores"]
        with np.load(path) as archive:
            return {name: archive[name] for name in archive if name.lower() in _VARIABLES}, list(archive)
    except Exception as error:  # NumPy and zipfile raise many kinds of error on a damaged file
        raise DataError(f"cannot read {path}: {error}") from None


def _oriented(matrix: Array, rows: int, columns: int | None, what: str, part: str) -> Array:
    matrix = np.atleast_2d(matrix.astype(np.float64))
    # MATLAB programs in this field often keep a row per label.
    for candidate in (matrix, matrix.T):
        if candidate.ndim == 2 and len(candidate) == rows and columns in (None, candidate.shape[1]):
            return candidate
    wanted = f"{rows} {part} rows" + (f" x {columns} observed labels" if columns else "")
    raise DataError(f"{what} is {' x '.join(map(str, matrix.shape))}, but the fold has {wanted}")


def export_fold(
    name: str, data: Dataset, split: Split, scenarios: Iterable[Scenario], folder: Path, suffix: str, test_labels: bool
) -> None:
    """Write a file of one fold for each condition."""
    fold = make_fold(data, split)
    for scenario in scenarios:
        labels = make_labels(data, split, scenario.condition, fold.train, fold.test, fold.X_train)
        path = folder / f"{fold_stem(name, data.digest, scenario, split, fold.test, labels)}{suffix}"
        if path.exists():
            scores, names = _read(path)  # they come back under the same name
            if scores or "train_rows" not in names:
                raise not_ours(path)
        write_atomically(path, _pack_fold(fold, labels, data.label_names, suffix, test_labels))


def _pack_fold(fold: Fold, labels: Labels, names: list[str], suffix: str, test_labels: bool) -> bytes:
    """Return the contents of an exported file. Row numbers count as the format's language does."""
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
