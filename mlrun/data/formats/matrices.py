"""Files of named matrices, .mat and .npz: which are the features, labels and candidates, and which way up."""

import math
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix, dense
from mlrun.data import limits
from mlrun.data.dataset import Dataset, as_features, pool
from mlrun.data.formats.matlab import read_variables
from mlrun.data.labels import check_label_values, split_unknown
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
    forms = ("{part}_{name}", "{name}_{part}", "{part}{name}", "{name}{part}") if part else ("{name}",)
    return [form.format(part=part, name=name) for name in _ROLES[role] for form in forms]


def read_variables_file(source: Source, options: Options, kind: str) -> Dataset:
    given = options.variables
    if given is None:
        usual = {name for part in _PARTS for role in _ROLES for name in _spellings(role, part)}
        variables = read_variables(source, usual)
        used = _usual_parts(source.name, variables)
    else:
        given = [name.strip() for name in (given if isinstance(given, str) else ",".join(given)).split(",")]
        variables = read_variables(source, {name.lower() for name in given})
        used = _given_parts(source.name, list(variables), given)
    matrices = {name: _matrix(source, variables, name) for part in used for name in part.values()}
    # The labels of a square part could lie either way; the other part then shows the file's habit.
    shapes = [(matrices[part["features"]].shape[0], matrices[part["labels"]].shape) for part in used]
    habits = [shape[0] == rows for rows, shape in shapes if shape[0] != shape[1]]
    by_rows = any(habits) if habits else kind == "NumPy"
    data = reduce(pool, (_read_part(source.name, matrices, part, by_rows) for part in used))
    if stray := [name for name in variables if name not in matrices]:
        data = replace(data, notices=(*data.notices, f"Ignored {plural(len(stray), 'variable')}: {listing(stray)}."))
    return replace(data, label_origin=" and ".join(f"the variable {part['labels']}" for part in used))


def _usual_parts(file: str, variables: dict[str, Matrix | None]) -> list[dict[str, str]]:
    """The variable of each role: in the whole dataset, else in its train and test parts."""
    parts = {}
    for part in _PARTS:
        found = {}
        for role in _ROLES:
            # A matrix comes before a list of names such as `labels`, and X before x.
            if names := [name for word in _spellings(role, part) for name in sorted(variables) if name.lower() == word]:
                found[role] = min(names, key=lambda name: variables[name] is None)
        if {"features", "labels"} <= found.keys():
            parts[part] = found
    if not parts:
        raise DataError(
            f"{file} needs the variables data and target, or X and Y. It has {listing(list(variables), 12) or 'none'}. "
            "Name the features and the labels, in that order, with `variables`. Cell arrays and structs are not read."
        )
    return [parts[""]] if "" in parts else list(parts.values())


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
    return _features(f"{source.name}: {names[0]}", _matrix(source, variables, names[0]))


def _read_part(file: str, matrices: dict[str, Matrix], names: dict[str, str], by_rows: bool) -> Dataset:
    X, target, notices = matrices[names["features"]], matrices[names["labels"]], []
    if not set(X.shape) & set(target.shape):
        sizes = f"{names['features']} is {X.shape} and {names['labels']} is {target.shape}"
        raise DataError(f"{file}: {sizes}, so they do not describe the same rows.")
    if X.shape[0] not in target.shape:
        X = X.T if isinstance(X, np.ndarray) else X.T.tocsr()
        notices.append(f"{names['features']} has one column per example, so it was transposed.")
    if target.shape == (X.shape[0], X.shape[0]):
        layout = "rows x labels" if by_rows else "labels x rows"
        notices.append(f"{names['labels']} is square, so its layout is a guess: it was read as {layout}.")

    def labels(name: str) -> Array:
        if sorted(matrices[name].shape) != sorted(target.shape):
            raise DataError(f"{file}: {name} and {names['labels']} differ in size.")
        limits.check_labels(rows := X.shape[0], math.prod(target.shape) // rows, file)
        check_label_values(values := dense(matrices[name]), file, name)
        return values.T if values.shape[1] == rows and not (by_rows and len(values) == rows) else values

    Y, known = split_unknown(labels(names["labels"]))
    candidates = np.ascontiguousarray(labels(names["candidates"]) == 1) if "candidates" in names else None
    if candidates is not None and (outside := int(Y[~candidates].sum())):
        notices.append(f"The candidates leave out {plural(outside, 'true label')}.")
    return Dataset(
        name=f"{names['features']} in {file}",
        X=_features(f"{file}: {names['features']}", X),
        Y=Y,
        feature_names=[f"feature{number + 1}" for number in range(X.shape[1])],
        label_names=[f"label{number + 1}" for number in range(Y.shape[1])],
        known=known,
        candidates=candidates,
        notices=tuple(notices),
    )


def _features(where: str, matrix: Matrix) -> Matrix:
    X = as_features(matrix)
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        raise DataError(f"{where} holds an infinite value. Write NaN if it is missing.")
    return X


def read_matrices(source: Source, wanted: set[str]) -> tuple[dict[str, Matrix], list[str]]:
    """The wanted variables, which must all be matrices, and the names of all."""
    variables = read_variables(source, wanted)
    return {name: _matrix(source, variables, name) for name in variables if name.lower() in wanted}, list(variables)


def _matrix(source: Source, variables: dict[str, Matrix | None], name: str) -> Matrix:
    if (matrix := variables[name]) is None:
        raise DataError(f"{source.name}: {name} must be a matrix of real numbers, and not empty or a cell array.")
    return matrix
