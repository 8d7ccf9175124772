"""FORWARD."""

from mlrun.data.source import decode_lines  # noqa: F401
