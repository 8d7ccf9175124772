"""FORWARD."""

from mlrun.experiment.store import write_rows  # noqa: F401
