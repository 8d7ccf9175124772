"""FORWARD."""

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset


def recorded_labels(data: Dataset) -> Array:
    return data.recorded_labels
