"""Seeds that derive from names, so that no result depends on the order in which cells run."""

import hashlib

import numpy as np


def seed_for(*names: int | str) -> int:
    return int.from_bytes(hashlib.sha256("/".join(map(str, names)).encode()).digest()[:4], "big") >> 1


def generator(*names: int | str) -> np.random.RandomState:
    # NumPy promises never to change this generator's stream, and published folds must not move.
    return np.random.RandomState(seed_for(*names))
