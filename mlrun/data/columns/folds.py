"""FORWARD."""

from mlrun.data.folds import is_file_name  # noqa: F401
