"""FORWARD."""

from mlrun.data.formats.matrices import read_matrices  # noqa: F401
