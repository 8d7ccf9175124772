"""Discover: the estimator and its candidates."""

from mlrun.methods.discover.estimator import Discover

__all__ = ["Discover"]
