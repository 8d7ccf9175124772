"""Competitors from outside the field of imperfect labels, for rivals.yaml and standard-splits.yaml."""

from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import Tags

from mlrun.arrays import Array, Matrix
from mlrun.metrics.ranking import average_precision


class TakesSparse(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LibMultiLabel(TakesSparse):
    """LibMultiLabel's one-vs-rest with its default model, LIBLINEAR's squared-hinge SVM, and an intercept.

    It uses the primal solver. The default, dual one shuffles the rows and takes no seed, so its scores differ between
    runs. At this tolerance the primal one ends nearer to their common optimum.
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, X: Matrix, Y: Array) -> Self:
        from libmultilabel.linear import train_1vsrest  # the `rivals` extra, which the forest does not need

        X, Y = sparse.csr_matrix(X), sparse.csr_matrix(Y)
        self.model_ = train_1vsrest(Y, X, options=f"-s 2 -e 0.001 -B 1 -c {self.C}", verbose=False)
        return self

    def decision_function(self, X: Matrix) -> Array:
        return (1 + self.model_.predict_values(sparse.csr_matrix(X))) / 2  # margins are about -1 and 1


class NapkinXC(TakesSparse):
    """napkinXC's probabilistic label trees (Jasinska-Kobus et al., 2020): three of them, on tf-idf and one thread.

    It scores each row's `top_k` best labels, and the others get 0. It uses the primal solvers, because the dual ones
    give other scores in each run, whatever the seed.
    """

    def __init__(
        self, C: float = 1.0, loss: str = "squaredHinge", top_k: int = 100, random_state: int | None = None
    ) -> None:
        self.C, self.loss, self.top_k, self.random_state = C, loss, top_k, random_state

    def fit(self, X: Matrix, Y: Array) -> Self:
        from napkinxc.models import PLT  # the `rivals` extra

        self.folder_ = TemporaryDirectory()  # it keeps the trees in files, which go when this object does
        seed = (self.random_state or 0) % 2**31
        solver = {"squaredHinge": "L2R_L2LOSS_SVC", "log": "L2R_LR"}[self.loss]
        nodes = {"loss": self.loss, "liblinear_c": self.C, "liblinear_solver": solver, "liblinear_eps": 0.01}
        self.model_ = PLT(self.folder_.name, ensemble=3, threads=1, seed=seed, **nodes)
        self.tfidf_ = TfidfTransformer()
        self.model_.fit(
            sparse.csr_matrix(self.tfidf_.fit_transform(X)), [np.flatnonzero(labels).tolist() for labels in Y]
        )
        self.n_labels_ = Y.shape[1]
        return self

    def predict_proba(self, X: Matrix) -> Array:
        scores = np.zeros((X.shape[0], self.n_labels_))
        weighted = sparse.csr_matrix(self.tfidf_.transform(X))
        for row, best in enumerate(self.model_.predict_proba(weighted, top_k=self.top_k)):
            for label, probability in best:
                scores[row, label] = probability
        return scores


class Forest(TakesSparse):
    """One random forest for all labels, which tunes the size of its nodes on its out-of-bag rows.

    Each tree chooses its splits on its own random projection of the labels, which is several times faster with
    hundreds of labels (Joly, Geurts and Wehenkel, 2014). It is grown in full, and then cut back to each of `sizes`:
    a node with fewer rows than that is not split.
    """

    def __init__(
        self,
        n_trees: int = 100,
        n_projections: int = 16,
        sizes: tuple[int, ...] = (2, 8, 32, 128),
        random_state: int | None = None,
    ) -> None:
        self.n_trees, self.n_projections, self.sizes, self.random_state = n_trees, n_projections, sizes, random_state

    def fit(self, X: Matrix, Y: Array) -> Self:
        rng, (n, q) = np.random.default_rng(self.random_state), Y.shape
        X, labels = X.astype(np.float32), sparse.csr_array(Y, dtype=float)
        self.prevalence_ = Y.mean(axis=0)
        votes = {size: np.tile(self.prevalence_, (n, 1)) for size in self.sizes}
        trees: dict[int, list[Any]] = {size: [] for size in self.sizes}
        for _ in range(self.n_trees):
            draws = rng.multinomial(n, np.full(n, 1 / n))
            targets = Y if q <= self.n_projections else labels @ rng.standard_normal((q, self.n_projections))
            tree = DecisionTreeRegressor(max_features="sqrt", random_state=rng.integers(2**31))
            leaves = tree.fit(X, targets, sample_weight=draws).apply(X)
            for size in self.sizes:
                stops = _stops(tree.tree_, size)
                nodes = stops[leaves]
                shares = draws / tree.tree_.weighted_n_node_samples[nodes]
                means = sparse.csr_array((shares, (nodes, np.arange(n))), shape=(len(stops), n)) @ labels
                votes[size][draws == 0] += means[nodes[draws == 0]].toarray()
                trees[size].append((tree, stops, means))
        self.size_ = max(self.sizes, key=lambda size: average_precision(Y, votes[size]))
        self.trees_ = trees[self.size_]
        return self

    def predict_proba(self, X: Matrix) -> Array:
        """The prevalence votes as one more tree, so that labels without a vote do not tie."""
        X = X.astype(np.float32)
        votes = sum(means[stops[tree.apply(X)]].toarray() for tree, stops, means in self.trees_)
        return (votes + self.prevalence_) / (self.n_trees + 1)


def _stops(tree: Any, size: int) -> Array:
    """For each node, the first on the way to it that has fewer than `size` rows, or else itself."""
    stops = np.arange(tree.node_count)
    cut = np.flatnonzero((tree.children_left >= 0) & (tree.n_node_samples < size))
    stops[tree.children_left[cut]] = stops[tree.children_right[cut]] = cut
    while (stops != stops[stops]).any():
        stops = stops[stops]
    return stops
