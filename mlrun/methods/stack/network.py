"""The combiner: one hidden layer beside a linear term, from a pair's evidence to its probability."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from mlrun.arrays import Array
from mlrun.methods.stack.evidence import Pairs
from mlrun.methods.stack.labels import TrainingLabels, listed

HIDDEN = 48
BATCH = 512
EPOCHS, FEWEST_STEPS, USUAL_STEPS = 20, 150, 1000
FEWEST_EPOCHS, MOST_STEPS = 3, 5000  # a large sample gets more than the usual steps, so that each pair is seen
LEARNING_RATE = 0.03
PENALTY = 0.2
PRIOR_SLOPE = 2.0
_PAIRS = 2048  # at a time, so that the hidden layer stays in cache


class Sample(NamedTuple):
    """Every positive pair of some rows, and negative ones with a chance that rises with their rough score."""

    inputs: Array
    """Pairs x inputs. The first is the rough score."""
    positive: Array
    weights: Array
    """One over that chance. The sampling multiplies a pair's odds of being positive by this."""

    @staticmethod
    def draw(pairs: Pairs, labels: TrainingLabels, rows: Array, fewest: int, random: np.random.Generator) -> "Sample":
        """`fewest` is the least number of rows that any label has, other than none."""
        inputs, shortlist, left_out = pairs.inputs, pairs.shortlist, labels.left_out(rows)
        positive = listed(labels.sparse[rows].toarray(), shortlist) > 0
        chance = np.minimum(5 * np.maximum(pairs.promise, 0) + 8 / positive.shape[1], 1)
        kept = positive | (random.random(chance.shape, np.float32) < chance)
        kept &= np.isin(rows, labels.originals)[:, None]  # copies are no further evidence
        if labels.known is not None:
            kept &= listed(labels.known[rows], shortlist)
        # Where the other rows hold too few of either class of a label, the counts give this row's class away.
        others = listed(labels.positives, shortlist) - listed(left_out.positive, shortlist)
        kept &= (others >= fewest) & (others < listed(labels.totals, shortlist) - listed(left_out.known, shortlist))
        return Sample(inputs[:, kept].T, positive[kept], 1 / chance[kept])

    @staticmethod
    def join(samples: list["Sample"]) -> "Sample":
        return Sample(*map(np.concatenate, zip(*samples, strict=True)))

    def mistakes(self, labels: TrainingLabels) -> float:
        """A cautious estimate of how often an absent label is given.

        It is below the share of positives among the fifth of all pairs with the lowest rough scores, and below
        the prevalence of the rarest label.
        """
        if not self.positive.any():
            return 0.0
        rough, stands_for = self.inputs[:, 0], np.where(self.positive, 1, self.weights)
        low = rough <= np.quantile(rough, 0.2, weights=stands_for, method="inverted_cdf")
        found, seen = self.positive[low].sum(), labels.positives > 0
        rarest = (labels.positives[seen] / labels.totals[seen]).min()
        return 0.9 * float(min((found - np.sqrt(found)) / stands_for[low].sum(), rarest))


@dataclass(frozen=True, eq=False)
class Network:
    """A label is given if it is true, which the layers judge, or else by mistake, at one rate for all pairs."""

    centre: Array
    first: Array
    """(Inputs + 1) x (hidden units + 1). The last row holds the biases, and the last column the linear term."""
    second: Array
    mistakes: Array
    """That rate, as an array of no dimensions."""

    @classmethod
    def fit(cls, sample: Sample, mistakes: float, random: np.random.Generator) -> Self:
        """Minimise the penalised log loss by Adam. With little data the first input, a rough score, decides."""
        size, width = sample.inputs.shape
        prior = np.zeros((width + 1, HIDDEN + 1), np.float32)
        prior[0, -1] = PRIOR_SLOPE
        centre = sample.inputs.mean(axis=0) if size else np.zeros(width, np.float32)
        network = cls(centre, prior.copy(), np.zeros(HIDDEN, np.float32), np.array(mistakes, np.float32))
        if size:
            network.first[:-1, :-1] = random.standard_normal((width, HIDDEN)) / np.sqrt(width)
            network.first[-1, -1] = logit((sample.positive.sum() + 1) / (size + 2)) - np.log(sample.weights).mean()
            network._train(sample._replace(inputs=network._centred(sample.inputs)), prior, random)
        return network

    def probabilities(self, inputs: Array) -> Array:
        """Computed in float64 if `inputs` has that type."""
        blocks = (inputs[start : start + _PAIRS] for start in range(0, len(inputs), _PAIRS))
        true = np.concatenate([self._forward(self._centred(block))[1] for block in blocks])
        return true + (1 - true) * self.mistakes

    def gradients(self, batch: Sample) -> tuple[Array, Array]:
        """Of the mean log loss of centred inputs, for `first` and `second`."""
        hidden, true = self._forward(batch.inputs)
        given = true + (1 - true) * self.mistakes + 1e-20
        sampled = given / (given + (1 - given) / batch.weights)
        errors = (sampled - batch.positive) * (true / given) / len(given)
        weighted = batch.inputs.T * errors
        first = np.column_stack([weighted @ (hidden > 0).astype(hidden.dtype) * self.second, weighted.sum(axis=1)])
        return first, errors @ hidden

    def _centred(self, inputs: Array) -> Array:
        centred = np.ones((inputs.shape[1] + 1, len(inputs)), inputs.dtype).T
        np.subtract(inputs, self.centre, out=centred[:, :-1])
        return centred

    def _forward(self, centred: Array) -> tuple[Array, Array]:
        hidden = centred @ self.first[:, :-1]
        hidden.clip(0, np.inf, out=hidden)  # three times as fast as np.maximum with a number
        return hidden, expit(hidden @ self.second + centred @ self.first[:, -1])

    def _train(self, sample: Sample, prior: Array, random: np.random.Generator) -> None:
        sample = Sample(*map(np.ascontiguousarray, sample))
        epoch = len(sample.inputs) / BATCH
        steps = int(max(FEWEST_STEPS, min(EPOCHS * epoch, USUAL_STEPS), min(FEWEST_EPOCHS * epoch, MOST_STEPS)))
        penalty = PENALTY / max(int(sample.positive.sum()), 1)
        optimisers = _Adam(self.first), _Adam(self.second)
        for step in range(steps):
            chosen = random.integers(len(sample.inputs), size=BATCH)
            first, second = self.gradients(Sample(*(part.take(chosen, axis=0) for part in sample)))
            first[:-1] += penalty * (self.first - prior)[:-1]
            second += penalty * self.second
            for optimiser, gradient in zip(optimisers, (first, second), strict=True):
                optimiser.step(gradient, LEARNING_RATE * (1 - step / steps))


class _Adam:
    """Kingma and Ba's steps on one array, in place."""

    def __init__(self, weights: Array) -> None:
        self.weights, self.steps = weights, 0
        self.mean, self.square = np.zeros_like(weights), np.zeros_like(weights)

    def step(self, gradient: Array, rate: float) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.01 * (gradient**2 - self.square)
        rate *= (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.weights -= rate * self.mean / (np.sqrt(self.square) + 1e-8)
        self.weights[np.abs(self.weights) < 1e-12] = 0  # a dead unit decays to subnormal numbers, which are slow
