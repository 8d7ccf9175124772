"""Our own discoverer of labels that the data lacks."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Literal

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from mlrun.arrays import Array
from mlrun.methods.base import CountOrZero, DiscoveringEstimator, Positive, Seed, estimator
from mlrun.methods.discover.candidates import Candidates
from mlrun.methods.discover.growth import Growth, NewLabel, smooth
from mlrun.methods.discover.rehearsal import Rehearsal
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Ridge

SAME = 0.8  # the correlation above which two grown labels are one
BATCH = 32  # labels are grown this many at a time, which bounds the memory


@estimator
class Discover(DiscoveringEstimator):
    """Finds labels that Y lacks by rehearsing on the labels that it has.

    1. Every frequent feature, and with `companions` every observed label, seeds a candidate.
    2. The observed labels are hidden a tenth at a time, and a regression learns which statistics mark the
       candidates that match a hidden label.
    3. The best `n_unobserved` candidates are chosen, each unlike those before it. With "auto", the rehearsals
       also say where to stop, which may be at none.
    4. Self-training grows each into a linear classifier, with its own cut in `discovered_thresholds_`.

    The observed labels get a ridge regression with penalty `alpha`.
    """

    ignores_known = True

    n_unobserved: CountOrZero | Literal["auto"] = "auto"
    companions: bool = True
    alpha: Positive = 1.0
    random_state: Seed = None

    def propose(self, features: Features, Y: Array) -> Iterator[NewLabel]:
        """Yield labels that the boolean Y lacks, best first, each unlike those before it. `fit` keeps the first ones.

        They are grown only when they are asked for.
        """
        candidates = self._candidates(features, Y)
        rehearsal = Rehearsal(candidates, check_random_state(self.random_state), companions=self.companions)
        if self.n_unobserved == "auto":
            picks = rehearsal.convincing()
        else:  # spare picks replace those that grow into the same label
            picks = islice(rehearsal.ranking(), 2 * self.n_unobserved)
        growth = Growth(candidates, partial(self._smooth, features))
        earlier: list[Array] = []
        while (chosen := np.fromiter(islice(picks, BATCH), int)).size:
            for label in growth.grow(chosen):
                direction = normalize(label.scores[None] - label.scores.mean())[0].astype(np.float32)
                if all(direction @ other <= SAME for other in earlier):  # their correlation
                    yield label
                earlier.append(direction)

    def _candidates(self, features: Features, Y: Array) -> Candidates:
        return Candidates(features, Y)

    def _smooth(self, features: Features, targets: Array) -> tuple[Array, Array]:
        return smooth(features, targets)

    def _fit(self, features: Features, Y: Array, known: Array | None) -> None:
        # A few labels cannot vouch for many more.
        most = Y.shape[1] if self.n_unobserved == "auto" else self.n_unobserved
        found = list(islice(self.propose(features, Y), most))
        self.n_unobserved_ = count = len(found) if self.n_unobserved == "auto" else most
        # If the candidates run out, the last labels score 0 everywhere and never pass their cut.
        grown, self.discovered_thresholds_ = np.zeros((count, features.d)), np.zeros(count)
        for number, label in enumerate(found):
            grown[number], self.discovered_thresholds_[number] = label.weights, label.cut

        ridge = Ridge(features, Y)
        W = ridge.weights(self.alpha)
        self.coef_ = np.vstack([W.T, grown])
        self.intercept_ = np.concatenate([ridge.intercept(W), np.zeros(count)])
