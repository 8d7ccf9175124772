"""FORWARD."""

from mlrun.experiment.plan import plan  # noqa: F401
