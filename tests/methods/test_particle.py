import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler

from mlrun import load_dataset
from mlrun.arrays import compact
from mlrun.methods import PARTICLE, particle
from mlrun.methods.numerics.features import Features
from tests.methods import printed_baselines as printed
from tests.methods.partial_cases import AWKWARD, SHAPES, plus_one, problem

each_rule = pytest.mark.parametrize("rule", ["vls", "map"])


def assert_as_printed(X, Y, rule, **params):
    model, X_test = PARTICLE(rule=rule, **params).fit(X, Y), X[::2] - 0.3 * X[::-2]
    scores, predictions, credible = printed.particle(X, Y, X_test, rule, **params)
    assert np.array_equal(model.confidences_, credible)
    np.testing.assert_allclose(model.decision_function(X_test), scores, atol=1e-12)
    assert np.array_equal(model.predict(X_test), predictions)


@pytest.mark.parametrize("name", ["emotions", "yeast"])
def test_scores_equal_the_authors_program(mirror, reference, name):
    Y, X = plus_one(name)[1], load_dataset(name).X
    X = MinMaxScaler().fit(X[: len(Y)]).transform(X)
    train = Features(compact(X[: len(Y)]))
    for rule in ("vls", "map"):
        model = PARTICLE(rule=rule).fit(train, Y)
        theirs = np.load(reference / "scores" / f"particle-{rule}_{name}_plus1.npy")
        assert (abs(model.decision_function(X[len(Y) :]) - theirs) < 1e-8).mean() >= 0.99
        assert np.array_equal(model.confidences_, np.load(reference / "scores" / f"particle-credible_{name}_plus1.npy"))


@each_rule
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("params", [{}, {"k": 4, "tau": 0.5, "C": 10}])
def test_it_equals_the_printed_steps(rule, shape, params):
    assert_as_printed(*problem(**SHAPES[shape]), rule, **params)


@each_rule
@pytest.mark.parametrize("shape", ["tall", "sparse"])
def test_rows_too_many_for_a_gram_matrix_or_one_batch(rule, shape, monkeypatch):
    monkeypatch.setattr(particle, "LARGEST_GRAM", 0)
    monkeypatch.setattr(particle, "BATCH_ENTRIES", 200)
    assert_as_printed(*problem(**SHAPES[shape]), rule)


@each_rule
@pytest.mark.parametrize("case", ["no positives", "rows without labels", "one label", "wide and dense"])
def test_awkward_data(rule, case):
    assert_as_printed(*AWKWARD[case], rule)


@pytest.mark.parametrize("case", ["duplicate rows", "identical rows", "zero rows"])
def test_labels_pass_from_a_rows_first_copy(case):
    X, Y = AWKWARD[case]
    assert np.array_equal(PARTICLE().fit(X, Y).confidences_, printed.credible_labels(X, Y))


@each_rule
def test_a_label_of_every_row_is_predicted_and_a_label_of_none_is_not(rule):
    X, Y = AWKWARD["constant labels"]
    assert (PARTICLE(rule=rule).fit(X, Y).predict(X)[:, -2:] == [1, 0]).all()
