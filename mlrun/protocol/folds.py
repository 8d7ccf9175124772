"""Dividing a dataset's rows into a training and a test part."""

from dataclasses import dataclass

import numpy as np

from mlrun.arrays import Array, Matrix
from mlrun.data.dataset import Dataset
from mlrun.errors import DataError
from mlrun.protocol.scaling import Preparation
from mlrun.protocol.seeds import generator
from mlrun.protocol.settings import Split

HOLDOUT_PARTS = 5  # one part in five is held out


@dataclass(frozen=True, eq=False)
class Fold:
    """Row numbers, and features prepared from the training rows alone."""

    train: Array
    test: Array
    X_train: Matrix
    X_test: Matrix
    feature_names: list[str]


def kfold(n: int, folds: int, fold: int, random: np.random.RandomState) -> tuple[Array, Array]:
    held_out = random.permutation(n) % folds == fold
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def split_rows(data: Dataset, split: Split) -> tuple[Array, Array]:
    """The training and test row numbers, each in rising order."""
    n = len(data.Y)
    if split.kind == "given":
        if data.train_rows is None:
            raise DataError(f"{data.name} has no train and test parts of its own; use split: kfold or holdout")
        return np.arange(data.train_rows), np.arange(data.train_rows, n)
    folds = split.folds if split.kind == "kfold" else HOLDOUT_PARTS
    if n < folds:
        raise DataError(f"{data.name} has {n} rows, too few to divide into {folds} parts")
    return kfold(n, folds, split.fold, generator(split.seed, "rows", split.repeat))


def make_fold(data: Dataset, split: Split) -> Fold:
    train, test = split_rows(data, split)
    preparation = Preparation(data, split.scaling, train)
    X_test = preparation.transform(data, test)
    return Fold(train, test, preparation.X, X_test, preparation.feature_names)
