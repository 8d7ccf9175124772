"""FORWARD."""

from mlrun.data.table.reader import open_grid, table_format  # noqa: F401
