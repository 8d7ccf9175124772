"""One measurement of whichever `mlrun` is on the path, printed as JSON. The part `stack` runs it for two commits."""

import gzip
import json
import os
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from mlrun import load_dataset
from mlrun.arrays import Array
from mlrun.data import Dataset, make_synthetic
from mlrun.discovery import train
from mlrun.methods import Stack
from mlrun.metrics import average_precision, macro_auc

FILES = Path(os.environ.get("MLRUN_TEST_FILES", ""))
SEED = 2027  # Stack was designed on other splits


def split(rows: int, seed: int = SEED) -> tuple[Array, Array]:
    """Three quarters of the rows to train on, and the rest."""
    held_out = np.random.default_rng(seed).permutation(rows) % 4 == 0
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def some_rows(data: Dataset, rows: Array) -> Dataset:
    texts = [data.texts[row] for row in rows] if data.texts else None
    vectors = None if data.vectors is None else data.vectors[rows]
    return replace(data, X=data.X[rows], Y=data.Y[rows], texts=texts, vectors=vectors, row_ids=None)


def _counts(part: str) -> tuple[Any, Any]:
    with gzip.open(FILES / f"large/citeulike-{part}.txt.gz") as file:
        rows, words, labels = map(int, file.readline().split())
        X, lists = load_svmlight_file(file, n_features=words, multilabel=True, zero_based=True)
    starts, columns = np.cumsum([0, *map(len, lists)]), np.concatenate(lists).astype(np.int32)
    return X, sparse.csr_array((np.ones(columns.size, bool), columns, starts), (rows, labels))


def large(method: str) -> dict[str, float]:
    (X, Y), (test, truth) = _counts("train"), _counts("test")
    start = time.process_time()
    if method == "stack":
        model = Stack().fit(X, Y)
        scores = model.predict_proba(test)
        seconds, size = time.process_time() - start, sum(array.nbytes for array in model.to_arrays().values())
        best = np.array([np.argsort(-row)[:5].copy() for row in scores])
    else:
        from napkinxc.models import PLT

        with tempfile.TemporaryDirectory() as folder:
            weights = TfidfTransformer().fit(X)
            trees = PLT(folder, ensemble=3, loss="squaredHinge", liblinear_c=1, max_leaves=100, threads=1, seed=1)
            trees.fit(weights.transform(X), [labels.tolist() for labels in np.split(Y.indices, Y.indptr[1:-1])])
            best = np.array(trees.predict(weights.transform(test), top_k=5))
            seconds, size = time.process_time() - start, sum(file.stat().st_size for file in Path(folder).rglob("*"))
    right = np.take_along_axis(truth.toarray(), best, axis=1)
    return {"seconds": seconds, "model MB": size / 1e6} | {f"P@{k}": 100 * right[:, :k].mean() for k in (1, 3, 5)}


def large_csv() -> dict[str, float]:
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        train(load_dataset(FILES / "large/citeulike-train.csv.gz")).save(path := Path(folder, "model"))
        return {"seconds": time.process_time() - start, "model MB": path.stat().st_size / 1e6}


def study(*names: str) -> dict[str, Any]:
    """For each dataset: average precision, macro AUC and seconds."""
    found = {}
    for name in names:
        data = load_dataset(name)
        training, test = split(len(data.Y))
        start = time.process_time()
        scores = Stack().fit(data.X[training], data.Y[training]).predict_proba(data.X[test])
        seconds = time.process_time() - start
        found[name] = [average_precision(data.Y[test], scores), macro_auc(data.Y[test], scores), seconds]
    return found


def texts(*names: str) -> dict[str, Any]:
    """For each file: the saved model's average precision, and its mAP on the tags of under ten training rows."""
    found = {}
    for name in names:
        data = load_dataset(FILES / "text" / name)
        training, test = (some_rows(data, rows) for rows in split(len(data.Y)))
        scores, counts = train(training).scores(test), training.Y.sum(axis=0)
        rare = (counts > 0) & (counts < 10) & test.Y.any(axis=0)
        found[name] = [average_precision(test.Y, scores), average_precision_score(test.Y[:, rare], scores[:, rare])]
    return found


if __name__ == "__main__":
    with threadpool_limits(1):
        warm_up = make_synthetic(600, 200, 20)
        Stack().fit(warm_up.X, warm_up.Y)  # loads the compiled loops
        task = {task.__name__: task for task in (large, large_csv, study, texts)}[sys.argv[1]]
        result = task(*sys.argv[2:])
    print(json.dumps(result | {"peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6}))
