"""FORWARD."""

from mlrun.data import limits  # noqa: F401
