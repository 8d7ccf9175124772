"""Stack, this project's own method.

It is small on purpose. A second pass on predicted or corrected labels, a second hidden layer, a neural view, and
kernel or low-rank views of words each cost time and add next to no precision.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, Self, get_args, get_type_hints

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from mlrun.arrays import Array, Matrix
from mlrun.methods.base import MultiLabelEstimator, Seed, estimator
from mlrun.methods.numerics.algebra import fixed_seed
from mlrun.methods.numerics.features import Cache, Features
from mlrun.methods.stack.evidence import Evidence
from mlrun.methods.stack.labels import LeftOut, TrainingLabels
from mlrun.methods.stack.network import Network, Sample

FORMAT = 1
FOLDS = 3
MOST_SAMPLED_ROWS = 12_000
_ROWS, _PAIRS = 256, 1 << 18  # the most that are scored at a time
_CACHE_BYTES = 1 << 28
_CSR = "data", "indices", "indptr"


@estimator
class Stack(MultiLabelEstimator):
    """Several cheap views score each (row, label) pair, and one small network, shared by all labels, weighs them.

    The network learns from the scores that each training row gets when its own labels are left out. It is trained
    three times, each without a third of the rows. `confidences_` holds each training row's probabilities from the one
    that did not see it, so a low one marks a label that may be false. New rows get the mean of the three.
    """

    random_state: Seed = 0

    def predict_proba(self, X: Matrix) -> Array:
        """Rows x labels: the probability that a training row like this one would carry the label."""
        return self.decision_function(X)

    def to_arrays(self) -> dict[str, Array]:
        """All that prediction needs, as arrays of numbers for `numpy.savez`. `confidences_` is left out."""
        check_is_fitted(self, "threshold_")
        numbers = {"format": FORMAT, "n_features": self.n_features_in_, "threshold": self.threshold_}
        arrays = {name: np.array(number) for name, number in numbers.items()}
        for fold, network in enumerate(self.networks_):
            arrays |= _flatten(f"network{fold}", network)
        return arrays | _flatten("evidence", self.evidence_)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """The fitted model that `to_arrays` gave. It predicts 0 and 1, even after a fit on ±1.

        Raises ValueError for arrays that do not make one.
        """
        model = cls()
        try:
            if arrays["format"] != FORMAT:
                raise ValueError(f"their format is {arrays['format']}, and this version reads format {FORMAT}")
            model.evidence_ = _rebuild("evidence", Evidence, arrays)
            model.networks_ = [_rebuild(f"network{fold}", Network, arrays) for fold in range(FOLDS)]
            model.n_features_in_, model.threshold_ = int(arrays["n_features"]), float(arrays["threshold"])
            model.n_labels_ = len(model.evidence_.positives)
            model.classes_ = np.arange(max(model.n_labels_, 2))  # as `fit` sets it
            if not np.isfinite(model.decision_function(np.ones((1, model.n_features_in_)))).all():
                raise ValueError("they give scores that are not numbers")
        except KeyError as error:
            raise ValueError(f"These arrays are not a Stack model: {error} is missing") from None
        except (ValueError, TypeError, IndexError) as error:
            raise ValueError(f"These arrays are not a Stack model: {error}") from None
        return model

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        random, labels = np.random.default_rng(fixed_seed(self.random_state)), TrainingLabels(Y, known)
        self.evidence_ = Evidence.fit(features.X, labels, random)
        blocks, cache = self._blocks(random.permutation(features.n), FOLDS), Cache(_CACHE_BYTES)

        def held_out(rows: Array) -> Array:
            return cache.get(rows[0], lambda: self.evidence_.of(features.X[rows], labels.left_out(rows)))

        sampled = blocks[: MOST_SAMPLED_ROWS // len(blocks[0])]
        samples = [Sample.draw(held_out(rows), labels.left_out(rows), labels, random) for rows in sampled]
        self.networks_ = _networks(samples, labels, random)
        self.confidences_ = np.empty(Y.shape, np.float32)
        # Backwards through the sampled blocks, to start with those that the cache still holds.
        for block in [*reversed(range(len(sampled))), *range(len(sampled), len(blocks))]:
            rows, network = blocks[block], self.networks_[block % FOLDS]
            self.confidences_[rows] = self._probabilities(held_out(rows), [network])

    def _scores(self, features: Features) -> Array:
        scores = np.empty((features.n, self.n_labels_))
        for rows in self._blocks(np.arange(features.n)):
            inputs = self.evidence_.of(features.X[rows], LeftOut.nothing(len(rows), self.n_labels_))
            # The last bits of a dense product depend on its other rows, so they are computed and then dropped.
            scores[rows] = self._probabilities(inputs.astype(np.float64), self.networks_).astype(np.float32)
        return scores

    def _training_scores(self, features: Features, Y: Array) -> Array:
        return self.confidences_

    def _probabilities(self, inputs: Array, networks: list[Network]) -> Array:
        """A label that had only one class in training gets a fixed probability, near 0 or near 1."""
        pairs = inputs.reshape(len(inputs), -1).T
        learned = np.mean([network.probabilities(pairs) for network in networks], axis=0).reshape(inputs.shape[1:])
        positives, totals = self.evidence_.positives, self.evidence_.totals
        fixed = (positives + 0.1) / (np.where(positives > 0, totals, totals.max()) + 0.2)
        return np.where((positives > 0) & (positives < totals), learned, fixed)

    def _blocks(self, rows: Array, multiple: int = 1) -> list[Array]:
        """Equal parts of the rows, small enough to score at once. Their number is a `multiple`, if rows allow."""
        size = min(_ROWS, max(_PAIRS // self.n_labels_, 1))
        return np.array_split(rows, min(multiple * math.ceil(len(rows) / size / multiple), len(rows)))


def _networks(samples: list[Sample], labels: TrainingLabels, random: np.random.Generator) -> list[Network]:
    """A network for each fold of the blocks, trained on the other folds."""
    mistakes = Sample.join(samples).mistakes(labels)
    parts = ([sample for block, sample in enumerate(samples) if block % FOLDS != fold] for fold in range(FOLDS))
    return [Network.fit(Sample.join(part or samples), mistakes, random) for part in parts]


def _flatten(name: str, value: Any) -> dict[str, Array]:
    if value is None:
        return {}
    if sparse.issparse(value):
        return {f"{name}.{part}": np.asarray(getattr(value, part)) for part in (*_CSR, "shape")}
    if dataclasses.is_dataclass(value):
        parts = (_flatten(f"{name}.{field.name}", getattr(value, field.name)) for field in dataclasses.fields(value))
        return {key: array for part in parts for key, array in part.items()}
    return {name: value}


def _rebuild(name: str, kind: Any, arrays: Mapping[str, Array]) -> Any:
    """The value of type `kind` that `_flatten` stored under `name`. Raises KeyError for an array that is not there."""
    if type(None) in get_args(kind):
        stored = any(key.startswith(f"{name}.") for key in arrays)
        return _rebuild(name, get_args(kind)[0], arrays) if stored else None
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{part: _rebuild(f"{name}.{part}", hint, arrays) for part, hint in get_type_hints(kind).items()})
    if f"{name}.indptr" not in arrays:
        return arrays[name]
    matrix = sparse.csr_array(tuple(arrays[f"{name}.{part}"] for part in _CSR), tuple(arrays[f"{name}.shape"]))
    matrix.check_format(full_check=True)  # compiled loops trust the indices
    if (np.diff(matrix.indptr) < 0).any():  # SciPy passes over this when the last row ends at 0
        raise ValueError(f"the rows of {name} are out of order")
    return matrix
