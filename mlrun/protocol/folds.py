"""Dividing a dataset's rows into a training and a test part."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from mlrun.arrays import Array, Matrix
from mlrun.data.dataset import Dataset
from mlrun.errors import DataError
from mlrun.protocol.preparation import Preparation
from mlrun.protocol.seeds import generator
from mlrun.protocol.settings import Split
from mlrun.protocol.stratify import stratify

HOLDOUT_PARTS = 5  # one part in five is held out

_STRATIFIED: WeakKeyDictionary[Dataset, dict[tuple[int, int, int], Array]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Fold:
    """Row numbers, and features prepared from the training rows alone."""

    train: Array
    test: Array
    X_train: Matrix
    X_test: Matrix
    feature_names: list[str]


def kfold(n: int, folds: int, fold: int, random: np.random.RandomState) -> tuple[Array, Array]:
    return _parts(random.permutation(n) % folds == fold)


def _parts(held_out: Array) -> tuple[Array, Array]:
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def _stratified(data: Dataset, split: Split) -> Array:
    """The fold of each row, drawn once for all the cells of a repeat."""
    drawn, name = _STRATIFIED.setdefault(data, {}), (split.folds, split.seed, split.repeat)
    if name not in drawn:
        drawn[name] = stratify(data.Y > 0, split.folds, generator(split.seed, "stratified", split.repeat))
    return drawn[name]


def split_rows(data: Dataset, split: Split) -> tuple[Array, Array]:
    """The training and test row numbers, each in rising order."""
    n = len(data.Y)
    if split.kind == "given" and data.folds is not None:
        return _parts(data.folds == split.fold)
    if split.kind == "given":
        if data.train_rows is None:
            raise DataError(
                f"{data.name} has no train and test parts of its own; give its `folds`, or use split: kfold"
            )
        return np.arange(data.train_rows), np.arange(data.train_rows, n)
    folds = HOLDOUT_PARTS if split.kind == "holdout" else split.folds
    if n < folds:
        raise DataError(f"{data.name} has {n} rows, too few to divide into {folds} parts")
    if split.kind == "stratified":
        return _parts(_stratified(data, split) == split.fold)
    return kfold(n, folds, split.fold, generator(split.seed, "rows", split.repeat))


def make_fold(data: Dataset, split: Split) -> Fold:
    train, test = split_rows(data, split)
    preparation = Preparation(data, split.scaling, train)
    X_test = preparation.transform(data, test)
    return Fold(train, test, preparation.X, X_test, preparation.feature_names)
