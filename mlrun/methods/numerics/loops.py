"""FORWARD."""

from mlrun.compiled import compiled  # noqa: F401
from mlrun.methods.numerics.products import add_sparse_by_sparse as pairs  # noqa: F401
