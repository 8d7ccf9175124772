"""FORWARD."""

from mlrun.data.source import Options  # noqa: F401
