"""FORWARD."""

from mlrun.cli.results import cite  # noqa: F401
