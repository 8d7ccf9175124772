"""Stack, this project's own method, and its form as plain arrays."""

import math
from collections.abc import Mapping
from dataclasses import field, fields, is_dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, get_args, get_type_hints

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mlrun.arrays import Array, Matrix, csr, dense
from mlrun.methods.base import MultiLabelEstimator, Seed, estimator
from mlrun.methods.numerics.algebra import fixed_seed
from mlrun.methods.numerics.features import Cache, Features
from mlrun.methods.stack.evidence import Evidence, NamedFeatures, Pairs, spread
from mlrun.methods.stack.labels import TrainingLabels, copy_groups, listed
from mlrun.methods.stack.network import Network, Sample

FORMAT = 2
FOLDS = 3
MOST_SAMPLED_ROWS = 12_000
_ROWS, _PAIRS = 256, 1 << 20  # the most that are scored at a time
_CACHE_BYTES = 1 << 28
_OF_TRAINING_ROWS = "leverage", "unseen"  # these fields serve only to leave a row out
_CSR = "data", "indices", "indptr"


@estimator
class Stack(MultiLabelEstimator):
    """Several cheap views score each (row, label) pair, and one small network, shared by all labels, weighs them.

    The network learns from the scores that each training row gets when its own labels are left out. It is trained
    three times, each without a third of the rows. New rows get the mean of the three.

    With `keep_rows=False` the model holds no training row. It then has neither neighbours nor the labels' mean rows,
    its kernel's landmarks are the centres of groups of rows, and it learns nothing from a word or a label that only
    one row has.
    """

    keep_rows: bool = True
    random_state: Seed = 0

    keeps_unlabelled_rows = takes_sparse_labels = True

    if TYPE_CHECKING:  # as fields, these would be parameters
        evidence_: Evidence = field(init=False)
        networks_: list[Network] = field(init=False)
        held_out_: Any = field(init=False)

    def predict_proba(self, X: Matrix | Features) -> Array:
        """Rows x labels: the probability that a training row like this one would carry the label."""
        return self.decision_function(X)

    @cached_property
    def confidences_(self) -> Array:  # type: ignore[override]
        """Each training row's probabilities, from the network that did not see it. A low one marks a doubtful label.

        `held_out_` is the same, but with many labels it is sparse and holds only each row's shortlist. Here the other
        labels follow below those, in the order of their frequency.
        """
        if not sparse.issparse(self.held_out_):
            return self.held_out_
        lowest = np.minimum.reduceat(self.held_out_.data, self.held_out_.indptr[:-1])
        frequency = self.evidence_.positives + 0.1
        confidences = np.outer(lowest, frequency / frequency.max() / 2)
        confidences[self.held_out_.tocoo().coords] = self.held_out_.data
        return confidences

    def to_arrays(self) -> dict[str, Array]:
        """All that prediction needs, as arrays of numbers for `numpy.savez`. `confidences_` is left out."""
        check_is_fitted(self, "threshold_")
        numbers = {"format": FORMAT, "n_features": self.n_features_in_, "threshold": self.threshold_}
        arrays = {name: np.array(number) for name, number in numbers.items()}
        for fold, network in enumerate(self.networks_):
            arrays |= _flatten(f"network{fold}", network)
        arrays |= _flatten("evidence", self.evidence_)
        return {name: np.zeros(0) if name.endswith(_OF_TRAINING_ROWS) else array for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """The fitted model that `to_arrays` gave. It predicts 0 and 1, even after a fit on ±1.

        Raises ValueError for arrays that do not make one.
        """
        model = cls()
        try:
            if not 1 <= arrays["format"] <= FORMAT:
                raise ValueError(f"their format is {arrays['format']}, and this version reads formats 1 to {FORMAT}")
            model.evidence_ = evidence = _rebuild("evidence", Evidence, arrays)
            model.networks_ = [_rebuild(f"network{fold}", Network, arrays) for fold in range(FOLDS)]
            model.keep_rows = any(".neighbours." in name for name in arrays)
            model.n_features_in_, model.threshold_ = int(arrays["n_features"]), float(arrays["threshold"])
            model.n_labels_ = len(evidence.positives)
            model.classes_ = np.arange(max(model.n_labels_, 2))  # as `fit` sets it
            no_match = [sparse.csr_array((1, model.n_labels_))] * (evidence.names.kinds if evidence.names else 0)
            if not np.isfinite(model._scores(NamedFeatures(np.ones((1, model.n_features_in_)), no_match))).all():
                raise ValueError("they give scores that are not numbers")
        except KeyError as error:
            raise ValueError(f"These arrays are not a Stack model: {error} is missing") from None
        except (ValueError, TypeError, IndexError, AttributeError, ZeroDivisionError) as error:
            raise ValueError(f"These arrays are not a Stack model: {error}") from None
        return model

    def _fit(self, features: Features, Y: Matrix, known: Array | None) -> None:
        self.__dict__.pop("confidences_", None)
        if known is None or known.any(axis=1).all() or not known.any():
            self.held_out_ = self._fit_labelled(features, Y, known)
        else:
            labelled, others = np.flatnonzero(known.any(axis=1)), np.flatnonzero(~known.any(axis=1))
            parts = [self._fit_labelled(features.rows(labelled), Y[labelled], known[labelled])]
            for rows in self._blocks(others):
                parts.append(self._compact_probabilities(self.evidence_.of(features, rows), self.networks_))
            self.held_out_ = _in_order(parts, [labelled, others])
        # With many labels, only the training rows' scores needed the small weights of words.
        if (words := self.evidence_.words) and self.evidence_.shortlist_size:
            self.evidence_ = replace(self.evidence_, words=replace(words, ridge=words.ridge.pruned()))

    def _fit_labelled(self, features: Features, Y: Matrix, known: Array | None) -> Matrix:
        """Fit the views and the networks, and return the rows' held-out probabilities."""
        random = np.random.default_rng(fixed_seed(self.random_state))
        labels = TrainingLabels(Y, known, copy_groups(features.X))
        if not self.keep_rows:  # the statistics of a label that one row has would be that row
            shared = (labels.members @ labels.sparse).count_nonzero(axis=0) > 1
            labels = TrainingLabels(csr(labels.sparse * shared), known, labels.groups)
        self.evidence_ = Evidence.fit(features, labels, self.keep_rows, random)
        groups = self._blocks(random.permutation(labels.members.shape[0]), FOLDS)
        blocks, cache = [labels.members[some].indices for some in groups], Cache(_CACHE_BYTES)

        def held_out(rows: Array) -> Pairs:
            return cache.get(rows[0], lambda: self.evidence_.of(features, rows, labels)._replace(ranking=None))

        sampled, fewest = blocks[: max(MOST_SAMPLED_ROWS // len(blocks[0]), FOLDS)], 1 if self.keep_rows else 2
        samples = [Sample.draw(held_out(rows), labels, rows, fewest, random) for rows in sampled]
        mistakes, self.networks_ = Sample.join(samples).mistakes(labels), []
        for fold in range(FOLDS):
            of_other_folds = [sample for block, sample in enumerate(samples) if block % FOLDS != fold]
            self.networks_.append(Network.fit(Sample.join(of_other_folds or samples), mistakes, random))
        # Backwards through the sampled blocks, to start with those that the cache still holds.
        order = [*reversed(range(len(sampled))), *range(len(sampled), len(blocks))]
        parts = [self._compact_probabilities(held_out(blocks[at]), [self.networks_[at % FOLDS]]) for at in order]
        return _in_order(parts, [blocks[at] for at in order])

    def _scores(self, features: Features) -> Array:
        scores = np.empty((features.n, self.n_labels_))
        for rows in self._blocks(np.arange(features.n)):
            pairs = self.evidence_.of(features, rows)
            # The last bits of a dense product depend on its other rows, so they are computed and then dropped.
            weighed = self._probabilities(pairs._replace(inputs=pairs.inputs.astype(np.float64)), self.networks_)
            if pairs.shortlist is None or pairs.ranking is None:
                scores[rows] = weighed
            else:  # the labels off the shortlist come below it, in the order of the scores that chose it
                behind = listed(pairs.ranking, pairs.shortlist).min(axis=1, keepdims=True) - pairs.ranking
                scores[rows] = weighed.min(axis=1, keepdims=True) / (2 + 1000 * np.maximum(behind, 0))
                scores[rows[:, None], pairs.shortlist] = weighed
        return scores

    def _held_out_scores(self, features: Features) -> Matrix:
        return self.held_out_

    def _probabilities(self, pairs: Pairs, networks: list[Network]) -> Array:
        """A label that had only one class in training gets a fixed probability, unless its name may speak for it."""
        inputs = pairs.inputs.reshape(len(pairs.inputs), -1).T
        learned = np.mean([each.probabilities(inputs) for each in networks], axis=0).reshape(pairs.inputs.shape[1:])
        positives, totals = self.evidence_.positives, self.evidence_.totals
        fixed = (positives + 0.1) / (np.where(positives > 0, totals, totals.max()) + 0.2)
        varies = (positives < totals) if self.evidence_.names else (positives > 0) & (positives < totals)
        return np.where(listed(varies, pairs.shortlist), learned, listed(fixed, pairs.shortlist)).astype(np.float32)

    def _compact_probabilities(self, pairs: Pairs, networks: list[Network]) -> Matrix:
        """Rows x labels, and sparse if there is a shortlist."""
        weighed = self._probabilities(pairs, networks)
        return weighed if pairs.shortlist is None else spread(weighed, pairs.shortlist, self.n_labels_)

    def _blocks(self, rows: Array, multiple: int = 1) -> list[Array]:
        """Equal parts of the rows, small enough to score at once. Their number is a `multiple`, if rows allow."""
        size = min(_ROWS, max(_PAIRS // self.n_labels_, 1))
        return np.array_split(rows, min(multiple * math.ceil(len(rows) / size / multiple), len(rows)))


def _in_order(parts: list[Matrix], rows: list[Array]) -> Matrix:
    """Join the scores of blocks of rows, and put the rows back in their order."""
    joined = sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(list(map(dense, parts)))
    return joined[np.argsort(np.concatenate(rows))]


def _flatten(name: str, value: Any) -> dict[str, Array]:
    """Nested dataclasses of arrays, as one dictionary of plain arrays."""
    if value is None:
        return {}
    if sparse.issparse(value):
        return {f"{name}.{part}": np.asarray(getattr(value, part)) for part in (*_CSR, "shape")}
    if is_dataclass(value):
        parts = (_flatten(f"{name}.{part.name}", getattr(value, part.name)) for part in fields(value))
        return {key: array for part in parts for key, array in part.items()}
    return {name: np.asarray(value)}


def _rebuild(name: str, kind: Any, arrays: Mapping[str, Array]) -> Any:
    """Return the value of type `kind` that `_flatten` stored under `name`. Raises KeyError for a missing array."""
    if type(None) in get_args(kind):
        stored = any(f"{key}.".startswith(f"{name}.") for key in arrays)
        return _rebuild(name, get_args(kind)[0], arrays) if stored else None
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{part: _rebuild(f"{name}.{part}", hint, arrays) for part, hint in get_type_hints(kind).items()})
    if kind is int:  # format 1 has no whole numbers: it had no shortlist, and no unused columns
        return 0 if arrays["format"] == 1 else int(arrays[name])
    if f"{name}.indptr" not in arrays:
        return arrays[name]
    matrix = sparse.csr_array(tuple(arrays[f"{name}.{part}"] for part in _CSR), tuple(arrays[f"{name}.shape"]))
    matrix.check_format(full_check=True)  # compiled loops trust the indices
    if (np.diff(matrix.indptr) < 0).any():  # SciPy passes over this when the last row ends at 0
        raise ValueError(f"the rows of {name} are out of order")
    return matrix
