"""FORWARD."""

from mlrun.experiment.exchange import read_scores  # noqa: F401
