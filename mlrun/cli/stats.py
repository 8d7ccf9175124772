"""FORWARD."""

from mlrun.cli.results import stats  # noqa: F401
