"""Datasets: a reader per file format, the catalogue of benchmarks, and generated data."""

from mlrun.data.catalogue.synthetic import make_synthetic
from mlrun.data.dataset import Dataset
from mlrun.data.load import load_dataset, load_rows
from mlrun.data.rewrite import rewrite_labels

__all__ = ["Dataset", "load_dataset", "load_rows", "make_synthetic", "rewrite_labels"]
