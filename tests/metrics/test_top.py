"""The metrics at k and mAP, against literal versions and scikit-learn.

The literal P@k and nDCG@k follow LibMultiLabel 0.10.0, and the literal PSP@k napkinXC 0.7.2.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from mlrun.metrics import mean_average_precision, ndcg_at_k, p_at_k, psp_at_k
from mlrun.metrics.catalogue import OBSERVED
from mlrun.metrics.measures import Measures


@st.composite
def cases(draw, ties=True):
    random = np.random.RandomState(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(1, 12)), draw(st.integers(2, 8))
    Y, Y_train = (random.random_sample((rows, shape[1])) < random.random_sample(shape[1]) for rows in (shape[0], 30))
    scores = random.randint(3, size=shape) if ties and draw(st.booleans()) else random.normal(size=shape)
    return Y, scores, Y_train, random.random_sample(shape) < draw(st.sampled_from([0.7, 1]))


def literal(Y, scores, Y_train, known, k):
    """P, nDCG and PSP at k."""
    weight = 1 + (np.log(len(Y_train)) - 1) * 2.5**0.55 * (Y_train.sum(axis=0) + 1.5) ** -0.55
    precision, ndcg, found, possible = [], [], 0, 0
    for y, row, given_ in zip(Y & known, scores, known, strict=True):
        if given_.any():
            best = sorted(np.flatnonzero(given_), key=lambda label: (-row[label], y[label], weight[label]))[:k]
            ideal = sum(1 / np.log2(place + 2) for place in range(min(k, y.sum())))
            precision.append(y[best].sum() / k)
            ndcg.append(sum(y[label] / np.log2(place + 2) for place, label in enumerate(best)) / (ideal or 1))
            found += (weight * y)[best].sum()
            possible += sum(sorted(weight[y], reverse=True)[:k])
    return [np.mean(precision or np.nan), np.mean(ndcg or np.nan), found / possible if possible else np.nan]


@given(cases(), st.integers(1, 9))
def test_metrics_at_k_equal_the_literal_ones(case, k):
    Y, scores, Y_train, known = case
    found = [p_at_k(Y, scores, k, known), ndcg_at_k(Y, scores, k, known), psp_at_k(Y, scores, k, Y_train, known)]
    assert found == pytest.approx(literal(*case, k), nan_ok=True)


@given(cases(ties=False), st.integers(1, 9))
def test_ndcg_equals_scikit_learns(case, k):
    assert ndcg_at_k(*case[:2], k) == pytest.approx(sk.ndcg_score(*case[:2], k=k))


@given(cases())
def test_map_equals_scikit_learns_on_the_labels_that_have_a_positive(case):
    Y, scores, Y_train, known = case
    frequent = Y_train.sum(axis=0) > np.median(Y_train.sum(axis=0))
    each = {
        label: sk.average_precision_score(Y[rows, label], scores[rows, label])
        for label, rows in enumerate(known.T)
        if Y[rows, label].any()
    }
    for labels, wanted in (("all", (True, False)), ("frequent", (True,)), ("rare", (False,))):
        expected = np.mean([value for label, value in each.items() if frequent[label] in wanted] or np.nan)
        assert mean_average_precision(Y, scores, labels, Y_train, known) == pytest.approx(expected, nan_ok=True)


@given(cases())
def test_each_column_holds_the_metric_of_its_name(case):
    Y, scores, Y_train, known = case
    expected = {"map": mean_average_precision(Y, scores, known=known)}
    expected |= {f"map_{x}": mean_average_precision(Y, scores, x, Y_train, known) for x in ("frequent", "rare")}
    for k in (1, 3, 5):
        values = literal(*case, k)
        expected |= dict(zip((f"p_at_{k}", f"ndcg_at_{k}", f"psp_at_{k}"), values, strict=True))
    measure = Measures(Y, scores, known, Y_train)
    found = {metric.name: measure(metric) for metric in OBSERVED if metric.family in ("top", "by_label")}
    assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda Y: p_at_k(Y, Y, 0), "k must be"),
        (lambda Y: ndcg_at_k(Y, Y, 1.5), "k must be"),
        (lambda Y: psp_at_k(Y, Y, 1, np.eye(2)), "each of the 3 labels"),
        (lambda Y: mean_average_precision(Y, Y, "rare"), "give Y_train"),
        (lambda Y: mean_average_precision(Y, Y, "tail"), "labels must be"),
    ],
)
def test_wrong_arguments_get_a_message(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.eye(3))
