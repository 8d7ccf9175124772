"""A multi-label dataset, as every reader returns it."""

from dataclasses import dataclass

from mlrun.arrays import Array, Matrix


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Features and labels, unscaled, with what the reader learned about them."""

    name: str
    X: Matrix
    """Rows x features in float64: an ndarray, or a `csr_array` with int32 indices. NaN is a missing value."""
    Y: Array
    """Rows x labels, dense 0/1. With `candidates`, these are the true labels."""
    feature_names: list[str]
    label_names: list[str]
    known: Array | None = None
    """False where a label's value was given as unknown; None when all are known."""
    candidates: Array | None = None
    """The candidate labels of a partial-label set, as a mask."""
    texts: list[str] | None = None
    """A text per row, turned into word features on each training fold. X may then have no columns."""
    train_rows: int | None = None
    """When the source has train and test parts: the number of leading rows that are the training part."""
    synthetic: bool = False
    notices: tuple[str, ...] = ()
    """What was dropped, filled in or ignored, each said once."""
