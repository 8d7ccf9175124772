"""FORWARD."""

from mlrun.cli.results import names_option  # noqa: F401
