"""FORWARD."""

from mlrun.data.table.layout import read_delimited  # noqa: F401
