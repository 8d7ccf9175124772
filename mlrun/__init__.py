"""Experiments in multi-label learning with missing, unobserved and false labels."""

from typing import TYPE_CHECKING, Any

from mlrun.errors import DataError

if TYPE_CHECKING:
    from mlrun.data import Dataset, load_dataset

__version__ = "0.1.0"
__all__ = ["DataError", "Dataset", "load_dataset"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `mlrun --help` does not wait for numpy.
    if name in ("Dataset", "load_dataset"):
        from mlrun import data

        return getattr(data, name)
    raise AttributeError(f"module 'mlrun' has no attribute {name!r}")
