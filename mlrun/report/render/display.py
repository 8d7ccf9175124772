"""FORWARD."""

from mlrun.report.tables import Table, words  # noqa: F401
