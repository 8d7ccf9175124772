"""Files of named matrices, .mat and .npz: which are the features, labels and candidates, and which way up."""

import io
import math
import warnings
import zipfile
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix, csr, dense
from mlrun.data import limits
from mlrun.data.dataset import LABEL_DTYPE, Dataset, as_features, pool
from mlrun.data.formats.matlab import read_mat
from mlrun.data.labels import not_label_values, refuse_three_values
from mlrun.data.source import Options, Source
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted, suggestion

_ROLES = {
    "features": ("data", "x", "features"),
    "labels": ("target", "targets", "y", "labels", "label"),
    "candidates": ("partial_labels", "candidate_labels", "partial_target", "p_target"),
}
_PARTS = ("", "train", "test")


def _spellings(role: str, part: str) -> list[str]:
    if not part:
        return list(_ROLES[role])
    forms = ("{part}_{name}", "{name}_{part}", "{part}{name}", "{name}{part}")
    return [form.format(part=part, name=name) for name in _ROLES[role] for form in forms]


def read_variables_file(source: Source, options: Options, kind: str) -> Dataset:
    options.allow_only(f"a {kind} file, whose `variables` say what the labels are", "variables")
    given = options.variables
    if given is None:
        variables = read_variables(
            source, {name for part in _PARTS for role in _ROLES for name in _spellings(role, part)}
        )
        used = _usual_parts(source.name, variables)
    else:
        given = [name.strip() for name in (given if isinstance(given, str) else ",".join(given)).split(",")]
        variables = read_variables(source, {name.lower() for name in given})
        used = _given_parts(source.name, list(variables), given)
    matrices = {name: require(source, variables, name) for part in used for name in part.values()}
    # The labels of a square part could lie either way; the other part then shows the file's habit.
    shapes = [(matrices[part["features"]].shape[0], matrices[part["labels"]].shape) for part in used]
    habits = [shape[0] == rows for rows, shape in shapes if shape[0] != shape[1]]
    by_rows = any(habits) if habits else kind == "NumPy"
    datasets = [_read_part(source.name, matrices, part, by_rows) for part in used]
    data = datasets[0] if len(datasets) == 1 else pool(*datasets)
    if stray := [name for name in variables if name not in matrices]:
        data = replace(data, notices=(*data.notices, f"Ignored {plural(len(stray), 'variable')}: {listing(stray)}."))
    return replace(data, label_origin=" and ".join(f"the variable {part['labels']}" for part in used))


def _usual_parts(file: str, variables: dict[str, Matrix | None]) -> list[dict[str, str]]:
    """The variable of each role: in the whole dataset, else in its train and test parts."""
    parts = {}
    for part in _PARTS:
        found = {role: name for role in _ROLES if (name := _usual_name(variables, _spellings(role, part)))}
        if {"features", "labels"} <= found.keys():
            parts[part] = found
    if not parts:
        raise DataError(
            f"{file} needs the variables data and target, or X and Y. It has {listing(list(variables), 12) or 'none'}. "
            "Name the features and the labels, in that order, with `variables`. Cell arrays and structs are not read."
        )
    return [parts[""]] if "" in parts else list(parts.values())


def _usual_name(variables: dict[str, Matrix | None], spellings: list[str]) -> str | None:
    """A matrix comes before a list of names such as `labels`, and X before x."""
    names = [name for spelling in spellings for name in sorted(variables) if name.lower() == spelling]
    return min(names, key=lambda name: variables[name] is None, default=None)


def _given_parts(file: str, names: list[str], given: list[str]) -> list[dict[str, str]]:
    if len(given) not in (2, 3, 4, 6) or len(set(given)) < len(given):
        raise DataError(
            "`variables` takes different names: the features, the labels and, if there are any, the candidates. "
            "For a test part in the same file, its names follow in the same order."
        )
    if absent := [name for name in given if name not in names]:
        hint = suggestion(absent[0], names) or f" It has {listing(names, 12)}."
        raise DataError(f"{file} has no variable {quoted(absent[0])}.{hint}")
    size = len(given) if len(given) < 4 else len(given) // 2
    return [dict(zip(_ROLES, given[start : start + size], strict=False)) for start in range(0, len(given), size)]


def read_features(source: Source) -> Matrix:
    """The features alone, for rows without labels. The only variable of a file may have any name."""
    usual = {*_spellings("features", ""), *_spellings("features", "test")}
    variables = read_variables(source, usual)
    if len(variables) == 1 and not usual & (only := {name.lower() for name in variables}):
        variables = read_variables(source, usual := only)
    names = [name for name in variables if name.lower() in usual]
    if len(names) != 1:
        raise DataError(f"{source.name} needs one variable of features, named data. It has {listing(list(variables))}.")
    return _features(f"{source.name}: {names[0]}", require(source, variables, names[0]))


def _read_part(file: str, matrices: dict[str, Matrix], names: dict[str, str], by_rows: bool) -> Dataset:
    X, target = matrices[names["features"]], matrices[names["labels"]]
    notices = []
    if X.shape[0] not in target.shape:
        if X.shape[1] not in target.shape:
            raise DataError(
                f"{file}: {names['features']} is {X.shape[0]} x {X.shape[1]} and {names['labels']} is "
                f"{target.shape[0]} x {target.shape[1]}, so they do not describe the same rows."
            )
        X = X.T if isinstance(X, np.ndarray) else X.T.tocsr()
        notices.append(f"{names['features']} has one column per example, so it was transposed.")
    rows = X.shape[0]
    if target.shape == (rows, rows):
        layout = "rows x labels" if by_rows else "labels x rows"
        notices.append(f"{names['labels']} is square, so its layout is a guess: it was read as {layout}.")
    values = _labels(f"{file}: {names['labels']}", target, rows, by_rows)
    candidates = None
    if "candidates" in names:
        stored = matrices[names["candidates"]]
        if sorted(stored.shape) != sorted(target.shape):
            raise DataError(f"{file}: {names['candidates']} and {names['labels']} differ in size.")
        candidates = _labels(f"{file}: {names['candidates']}", stored, rows, by_rows) == 1
        if outside := int(((values == 1) & ~candidates).sum()):
            notices.append(f"The candidates leave out {plural(outside, 'true label')}.")
    return Dataset(
        name=f"{names['features']} in {file}",
        X=_features(f"{file}: {names['features']}", X),
        Y=(values == 1).astype(LABEL_DTYPE),
        feature_names=[f"feature{number + 1}" for number in range(X.shape[1])],
        label_names=[f"label{number + 1}" for number in range(values.shape[1])],
        known=~np.isnan(values) if np.isnan(values).any() else None,
        candidates=candidates,
        notices=tuple(notices),
    )


def _features(where: str, matrix: Matrix) -> Matrix:
    X = as_features(matrix)
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        raise DataError(f"{where} holds an infinite value. Write NaN if it is missing.")
    return X


def _labels(where: str, matrix: Matrix, rows: int, by_rows: bool) -> Array:
    limits.check_labels(rows, matrix.shape[0] * matrix.shape[1] // rows, where)
    values = dense(matrix)
    if values.shape[1] == rows and not (by_rows and values.shape[0] == rows):
        values = values.T
    if (wrong := values[not_label_values(values)]).size:
        raise DataError(f"{where} holds {wrong[0]:g}, but labels take only 0 and 1, or -1 and +1.")
    refuse_three_values(values, where)
    return np.ascontiguousarray(values)


def read_variables(source: Source, wanted: set[str]) -> dict[str, Matrix | None]:
    """Read every variable. It is None unless it is a matrix and its name, in lower case, is wanted."""
    kind, read = ("NumPy", read_npz) if source.data.startswith(b"PK") else ("MATLAB", read_mat)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return {name: _as_matrix(value) for name, value in read(source, wanted).items()}
    except DataError:
        raise
    except Exception as error:  # the libraries report damage with many kinds of exception
        raise DataError(f"Cannot read {source.name}: it is not a sound {kind} file ({error}).") from error


def read_matrices(source: Source, wanted: set[str]) -> tuple[dict[str, Matrix], list[str]]:
    """The wanted variables, which must all be matrices, and the names of all."""
    variables = read_variables(source, wanted)
    return {name: require(source, variables, name) for name in variables if name.lower() in wanted}, list(variables)


def require(source: Source, variables: dict[str, Matrix | None], name: str) -> Matrix:
    if (matrix := variables[name]) is None:
        raise DataError(
            f"{source.name}: variable {name} must be a matrix of real numbers, and not empty or a cell array."
        )
    return matrix


def _as_matrix(value: Any) -> Matrix | None:
    if value is None or value.ndim != 2 or value.dtype.kind not in "biuf" or 0 in value.shape:
        return None
    if isinstance(value, np.ndarray):
        return value
    # SciPy's conversions trust the indices, and its own check skips a matrix that claims to be empty.
    columns = sparse.csc_array(value)
    columns.check_format(full_check=True)
    if (np.diff(columns.indptr) < 0).any():
        raise ValueError("the columns of a sparse matrix overlap")
    return csr(columns.tocsr())


def read_npz(source: Source, wanted: set[str]) -> dict[str, Array | None]:
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        members = {member.removesuffix(".npy"): member for member in archive.namelist()}
        if {"format", "shape", "data"} <= members.keys():
            raise DataError(f"{source.name} holds one SciPy sparse matrix. Save X and Y with scipy.io.savemat.")
        return {
            name: _read_array(archive, member, f"Variable {name} of {source.name}") if name.lower() in wanted else None
            for name, member in members.items()
        }


def _read_array(archive: zipfile.ZipFile, member: str, what: str) -> Array | None:
    """Read an array. Its header is checked first, as NumPy would allocate whatever it declares."""
    with archive.open(member) as stream:
        old = np.lib.format.read_magic(stream) == (1, 0)
        shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(stream)
        if dtype.hasobject and not shape:
            raise DataError(f"{what} is a pickle, which could run code. Save sparse matrices with scipy.io.savemat.")
        if dtype.kind not in "biuf":
            return None
        limits.check_shape(shape, what, dense=True)
        if stream.tell() + math.prod(shape) * dtype.itemsize != archive.getinfo(member).file_size:
            raise ValueError(f"{member} does not have the size that it declares")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)
