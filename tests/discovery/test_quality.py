"""The cuts for a wanted precision, against trying every cut."""

import numpy as np
import pytest

from mlrun.discovery.quality import FEWEST_PREDICTIONS, notable_scores, precision_cuts


@pytest.mark.parametrize("seed", range(5))
def test_each_cut_is_the_lowest_that_reaches_its_precision(seed):
    random = np.random.default_rng(seed)
    scores = random.integers(1, 30, (40, 5)) / 30  # with ties
    known, blank = random.random(scores.shape) < 0.8, random.random(40) < 0.1
    Y = known & (random.random(scores.shape) < scores)
    counted = known & ~blank[:, None]
    lists = [Y[counted & (scores >= value)] for value in np.unique(scores)]
    lists = [right for right in lists if len(right) >= FEWEST_PREDICTIONS]
    cuts = precision_cuts(notable_scores(scores, blank, 0.5), Y, known)
    assert len(cuts) == int(100 * max(right.mean() for right in lists) + 1e-9)
    for percent, cut in enumerate(cuts, 1):
        assert (counted & (scores > cut)).sum() == max(len(right) for right in lists if right.mean() >= percent / 100)
