"""FORWARD."""

from mlrun.experiment.config.load import load_sources  # noqa: F401
