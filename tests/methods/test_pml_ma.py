import numpy as np
import pytest

from mlrun.methods import PMLMA, pml_ma
from tests.methods import printed_baselines as printed
from tests.methods.partial_cases import AWKWARD, SHAPES, plus_one, problem

OTHER = {"lambda0": 1, "alpha": 1e-4, "beta": 1e-3, "gamma": 10}


def assert_as_printed(X, Y, m, **params):
    model, X_test = PMLMA(anchors="first", **params).fit(X, Y), 0.9 * X[::2]
    scores, R, history = printed.pml_ma(X, Y, X_test, m, **params)
    np.testing.assert_allclose(model.decision_function(X_test), scores, atol=1e-9)
    np.testing.assert_allclose(model.confidences_, R, atol=1e-9)
    np.testing.assert_allclose(model.objective_, history, rtol=1e-9)
    assert np.array_equal(model.predict(X_test), scores >= 0.5)
    assert not model.confidences_[~Y].any()


@pytest.mark.parametrize(("name", "params"), [("emotions", {}), ("yeast", OTHER | {"lambda0": 10})])
def test_scores_equal_the_authors_program(mirror, reference, name, params):
    X, Y, X_test = plus_one(name)
    scores = PMLMA(anchors="first", **params).fit(X, Y).decision_function(X_test)
    assert abs(scores - np.load(reference / "scores" / f"pmlma_{name}_plus1.npy")).max() < 1e-8


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("params", [{}, OTHER])
def test_rounds_equal_the_printed_ones(shape, params):
    X, Y = problem(**SHAPES[shape])
    assert_as_printed(X, Y, len(X), **params)


@pytest.mark.parametrize("case", ["constant labels", "zero rows", "rows without labels", "one label"])
def test_awkward_data_with_half_the_rows_as_anchors(case, monkeypatch):
    monkeypatch.setattr(pml_ma, "FEWER_ANCHORS", (10,))
    assert_as_printed(*AWKWARD[case], 30)


def test_anchors_are_a_share_of_the_rows_drawn_from_all_of_them(monkeypatch):
    assert [pml_ma.anchor_count(n) for n in (999, 1000, 4999, 5000, 9001)] == [999, 500, 2500, 1667, 2251]
    monkeypatch.setattr(pml_ma, "FEWER_ANCHORS", (10,))
    rows = PMLMA(random_state=0).fit(np.arange(60.0)[:, None], problem()[1]).anchors_[:, 0]
    assert len(set(rows)) == 30
    assert rows.max() > 50
