"""The declared revisions of the code that computes a cell. They stand for that code in the cell's key.

Raise one when a change moves numbers, and only then: every finished cell of the lower revision is computed again.
The golden tests fail when numbers move and the revision does not.
"""

PROTOCOL = 3
"""Of what all cells share: folds, scaling, damage, tuning, the threshold and the metrics."""

METHODS = {
    "mcul": 4,
    "mcul-o": 4,
    "pml-cc": 4,
    "br": 1,
    "ecc": 1,
    "mlknn": 2,
    "lsml": 2,
    "lsml-u": 4,
    "glocal": 3,
    "glocal-u": 4,
    "pml-ni": 2,
    "stack": 3,
    "nlr": 1,
    "logistic": 1,
    "llsf": 1,
    "dlcl": 1,
    "schirn": 1,
    "pml-ma": 1,
    "particle-vls": 1,
    "particle-map": 1,
    "discover": 1,
    "chance": 1,
    "supervised": 1,
    "class": 3,  # the adapter for outside estimators
    "scores": 1,  # the reading of outside scores
}

COLUMNS = ("protocol_revision", "method_revision")
"""Where a row records its revisions. A row without them is of revision 1."""


def current(estimator: str) -> tuple[int, int]:
    """Today's values of `COLUMNS` for the rows with this `estimator`."""
    return PROTOCOL, METHODS.get(estimator, METHODS["class"])
