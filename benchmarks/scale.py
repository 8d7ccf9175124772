"""One fit of BR, Logistic and Stack on generated words: large data, and both sides of each change of solver.

Each fit has a process of its own, and the memory is that process's peak.
"""

import multiprocessing
import resource

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from benchmarks.harness import header, row, seconds
from mlrun.arrays import Array, Matrix
from mlrun.methods import BR, Logistic, Stack

METHODS = BR, Logistic, Stack
SHAPES = [
    *((rows + more, 20_000, 50) for rows in (3000, 6000, 10_000, 16_000) for more in (0, 20)),
    *((10_000, features + more, 50) for features in (3000, 10_000) for more in (0, 20)),
    *((4000, 1000, labels) for labels in (1024, 1030, 30_000)),
    (100_000, 635, 274),
    (15_000, 5000, 4000),
]


def generated(n: int, d: int, q: int) -> tuple[Matrix, Array]:
    """Rows of 40 words, with three labels that each follow one of them."""
    random = np.random.RandomState(0)
    words = (d * random.random_sample((n, 40)) ** 2).astype(int)
    X = normalize(sparse.csr_array((np.ones(words.size), (np.arange(n).repeat(40), words.ravel())), shape=(n, d)))
    Y = np.zeros((n, q), dtype=bool)
    np.put_along_axis(Y, (words[:, :3] + d * random.randint(-(-q // d), size=(n, 3))) % q, True, axis=1)
    return X, Y


def fit(method: type, shape: tuple[int, int, int]) -> str:
    X, Y = generated(*shape)
    spent = seconds(lambda: method().fit(X, Y), runs=1)
    return f"{spent:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB"


def main() -> None:
    for method in METHODS:
        fit(method, (2000, 500, 50))  # loads the compiled loops
    header("Rows × features × labels", *(method.__name__ for method in METHODS))
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for shape in SHAPES:
            row(" × ".join(f"{size:,}" for size in shape), *(pool.apply(fit, (method, shape)) for method in METHODS))
