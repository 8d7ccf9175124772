"""FORWARD."""

from mlrun.cli.results import report  # noqa: F401
