"""FORWARD."""

from mlrun.data.cells import spelling_key  # noqa: F401
