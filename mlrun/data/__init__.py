"""Datasets: a reader per file format, the catalogue of benchmarks, and generated data."""

from mlrun.data.dataset import Dataset
from mlrun.data.load import load_dataset
from mlrun.data.new_rows import load_rows
from mlrun.data.synthetic import make_synthetic

__all__ = ["Dataset", "load_dataset", "load_rows", "make_synthetic"]
