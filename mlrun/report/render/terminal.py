"""FORWARD."""

from mlrun.report.tables.terminal import print_grid, print_notes  # noqa: F401
