"""The part of an experiment that one run is asked to compute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from mlrun.errors import DataError
from mlrun.experiment.config.load import Config
from mlrun.result_files import Row
from mlrun.wording import find_names


@dataclass(frozen=True)
class Subset:
    """An empty field stands for all."""

    datasets: Sequence[str] = ()
    methods: Sequence[str] = ()
    repeats: Sequence[int] = ()
    folds: Sequence[int] = ()

    @property
    def is_whole(self) -> bool:
        return not (self.datasets or self.methods or self.repeats or self.folds)

    def within(self, config: Config) -> Self:
        """With the names as the config spells them."""
        labels = [variant.method.label for variant in config.variants]
        datasets = find_names("dataset", self.datasets, config.datasets)
        return replace(self, datasets=datasets, methods=find_names("method", self.methods, labels))

    def check_numbers(self, repeats: int, folds: int) -> None:
        for what, wanted, count in (("repeat", self.repeats, repeats), ("fold", self.folds, folds)):
            for number in set(wanted) - set(range(count)):
                raise DataError(f"there is no {what} {number}: this config's are numbered from 0 to {count - 1}")

    def concerns(self, row: Row) -> bool:
        """Whether the row's dataset and method were asked for. Other rows are left as they are."""
        return _among(row["dataset"], self.datasets) and _among(row["method"], self.methods)

    def holds(self, row: Row) -> bool:
        return self.concerns(row) and _among(int(row["repeat"]), self.repeats) and _among(int(row["fold"]), self.folds)


def _among(value: object, wanted: Sequence[object]) -> bool:
    return not wanted or value in wanted
