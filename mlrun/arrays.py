"""Names for the array types that cross package boundaries."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # an ndarray or a SciPy CSR array; SciPy ships no types to name the union
