"""FORWARD."""

from mlrun.cli.results import table  # noqa: F401
