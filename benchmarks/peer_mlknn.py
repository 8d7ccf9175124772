"""Runs scikit-multilearn-ng's MLkNN in the peer's own environment, on the arrays saved in a folder."""

import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from skmultilearn.adapt import MLkNN


def peak_kilobytes() -> int:
    """Not `getrusage`, whose peak starts at that of the parent process."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


folder = Path(sys.argv[1])
X, Y, X_test = (sparse.csr_matrix(sparse.load_npz(folder / f"{name}.npz")) for name in ("X", "Y", "X_test"))
kilobytes, start = peak_kilobytes(), time.process_time()
scores = MLkNN(k=10).fit(X, Y).predict_proba(X_test).toarray()
seconds, kilobytes = time.process_time() - start, peak_kilobytes() - kilobytes
np.savez(folder / "result.npz", scores=scores, seconds=seconds, megabytes=kilobytes / 1e3)
