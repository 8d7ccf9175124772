"""Experiments in multi-label learning with missing, unobserved and false labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mlrun.errors import DataError

if TYPE_CHECKING:
    from mlrun.api import run
    from mlrun.data import Dataset, load_dataset
    from mlrun.report.results import read_results

__version__ = "0.2.0"
__all__ = ["DataError", "Dataset", "load_dataset", "read_results", "run"]

# Loaded on first use, so that `mlrun --help` does not wait for numpy.
_HOMES = {"Dataset": "data", "load_dataset": "data", "read_results": "report.results", "run": "api"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mlrun' has no attribute {name!r}")
    return getattr(import_module(f"mlrun.{_HOMES[name]}"), name)
