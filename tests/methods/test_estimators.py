"""What every estimator promises."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.estimator_checks import estimator_checks_generator

from mlrun import methods
from mlrun.arrays import compact
from mlrun.methods import base
from mlrun.methods.numerics.features import Features
from mlrun.methods.registry import REGISTRY
from tests.methods.partial_cases import AWKWARD, problem

each_estimator = pytest.mark.parametrize("name", methods.__all__)


def make(name, **params):
    model = getattr(methods, name)()
    offered = {"random_state": 0, "n_unobserved": 2}
    return model.set_params(**{key: value for key, value in offered.items() if key in model.get_params()} | params)


# These want class names out of `predict`, a cut at 0, probabilities or an environment variable.
NOT_APPLICABLE = {
    "check_array_api_input",
    "check_classifier_multioutput",
    "check_classifier_not_supporting_multiclass",
    "check_classifiers_classes",
    "check_classifiers_multilabel_output_format_predict_proba",
    "check_classifiers_one_label",
    "check_classifiers_regression_target",
    "check_classifiers_train",
}


@each_estimator
def test_scikit_learns_checks(name, monkeypatch):
    # Several checks of X's handling come with the classes 1 and 2, which stand for absent and present here.
    strict = base._label_mask
    monkeypatch.setattr(
        base, "_label_mask", lambda Y, rows: strict(np.asarray(Y) - 1 if _ones_and_twos(Y) else Y, rows)
    )
    # They take a single label for two classes, and so would want two columns of probabilities.
    monkeypatch.delattr(getattr(methods, name), "predict_proba", raising=False)
    checks = [pair for pair in estimator_checks_generator(make(name)) if pair[1].func.__name__ not in NOT_APPLICABLE]
    assert len(checks) > 35
    for model, check in checks:
        check(model)


def _ones_and_twos(Y):
    return Y is not None and not sparse.issparse(Y) and np.equal(np.asarray(Y), 2).any()


@each_estimator
def test_awkward_data(name):
    for case, (X, Y) in AWKWARD.items():
        model = make(name).fit(sparse.csr_array(X), Y)
        scores = model.decision_function(X)
        assert scores.shape == Y.shape, case
        assert np.isfinite(scores).all(), case
        assert model.predict(X).shape == Y.shape, case
        if model.default_rule() == "fitted":
            assert np.array_equal(model.predict(X), scores > model.threshold_), case
        if hasattr(model, "discovered_scores"):
            assert model.discovered_scores(X).shape == (len(X), 2), case
            assert np.isfinite(model.discovered_scores(X)).all(), case


@each_estimator
def test_storage_label_coding_and_pickling_change_nothing(name):
    X, Y = problem(density=0.1, d=30)
    model = make(name).fit(X, Y)
    other = pickle.loads(pickle.dumps(make(name).fit(sparse.csc_matrix(X), 2 * Y - 1)))
    assert np.array_equal(model.decision_function(X), other.decision_function(sparse.csr_matrix(X)))


@each_estimator
def test_a_pipeline_can_be_searched(name):
    X, Y = problem()
    search = GridSearchCV(make_pipeline(Normalizer(), make(name)), {"normalizer__norm": ["l1", "l2"]}, cv=2)
    assert search.fit(X, Y).best_score_ > (0.4 if name == "Chance" else 0.6)


@pytest.mark.parametrize("name", REGISTRY)
def test_a_default_grid_is_valid_and_holds_the_default_point(name):
    entry = REGISTRY[name]
    for axis, values in entry.grid.items():
        assert entry.load()().get_params()[axis] in values
        for value in values:
            entry.load()(**{axis: value}).check_params()


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("BR", {"alpha": 0}, "alpha should be greater than 0, not 0"),
        ("MLkNN", {"k": 2.5}, "k should be a valid integer"),
        ("MCUL", {"kernel": "rbf"}, "kernel should be 'auto', 'exact' or 'nystrom'"),
        ("Glocal", {"k": 1.5}, "k should be"),
    ],
)
def test_bad_parameters_are_named(name, params, message):
    with pytest.raises(ValueError, match=message):
        make(name, **params).fit(*problem())


@pytest.mark.parametrize(
    ("Y", "known", "message"),
    [
        (np.zeros(60), None, "Y must have 60 rows"),
        (np.zeros((59, 2)), None, "Y must have 60 rows"),
        (np.full((60, 2), 0.5), None, "Y must hold only 0 and 1.*found 0.5"),
        (np.full((60, 2), np.nan), None, "Y must hold only 0 and 1.*found nan"),
        (np.full((60, 2), "tea"), None, "Y must be a matrix of numbers.*'tea'"),
        ([[0], [0, 1]] * 30, None, "the rows of Y differ in length"),
        (np.zeros((60, 2)), np.full((60, 2), "False"), "known must be a matrix of numbers"),
        (np.zeros((60, 2)), np.ones(60), "known must have the shape of Y"),
    ],
)
def test_bad_labels_are_refused(Y, known, message):
    with pytest.raises(ValueError, match=message):
        methods.BR().fit(problem()[0], Y, known)


def test_a_mask_may_be_sparse():
    X, Y = problem()
    known = problem(seed=1)[1]
    assert np.array_equal(methods.BR().fit(X, Y, sparse.csr_array(known)).coef_, methods.BR().fit(X, Y, known).coef_)


def test_features_that_drown_the_penalty_are_named_as_the_cause():
    with pytest.raises(ValueError, match=r"penalty of 1 is lost in rounding.*scale the features"):
        methods.LSML().fit(np.full((64, 2), 2.0**30), problem(n=64)[1])


def test_discovered_weights_need_a_fit():
    with pytest.raises(NotFittedError):
        make("MCUL").discovered_weights()


def test_glocal_takes_any_float_as_a_share_of_the_labels():
    single, count = (make("Glocal", k=k).fit(*problem(q=4)) for k in (np.float32(0.5), 2))
    assert np.array_equal(single.coef_, count.coef_)


@each_estimator
def test_wide_indices_a_generator_and_a_label_that_every_row_has(name):
    X, Y = problem(density=0.1, d=30)
    X, Y = sparse.csr_array(X), np.column_stack([Y, np.ones(len(Y), bool)])
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    model = make(name)
    if "random_state" in model.get_params():
        model.set_params(random_state=np.random.RandomState(0))
    assert np.median(model.fit(X, y=Y).decision_function(X)[:, -1]) > 0.6


@pytest.mark.parametrize(
    "name", [n for n in methods.__all__ if getattr(methods, n)._path is not base.MultiLabelEstimator._path]
)
def test_a_path_follows_every_parameter_that_a_grid_may_set(name):
    X, Y = problem()
    data = Features(compact(X[10:])), Y[10:] > 0, None, Features(compact(X[:10]))
    path = make(name).path(*data)
    for key, value in make(name).get_params().items():
        # MCUL and ECC shorten their fits along these unless the grid sets them.
        if type(value) not in (int, float) or (name, key) in [("MCUL", "n_unobserved"), ("ECC", "n_chains")]:
            continue
        # The paths of MCUL and Logistic start from earlier work, and so agree less closely.
        point = {key: value + 1 if isinstance(value, int) else value / 2}
        np.testing.assert_allclose(
            path(point), make(name, **point).path(*data)(point), atol=0.02 if name in ("MCUL", "Logistic") else 1e-6
        )


@pytest.mark.parametrize("name", ["LSMLU", "GlocalU"])
def test_a_path_over_n_unobserved_scores_as_whole_fits_do(name):
    X, Y = problem()
    path = make(name).path(Features(compact(X[10:])), Y[10:] > 0, None, Features(compact(X[:10])))
    for count in (0, 5):
        whole = make(name, n_unobserved=count).fit(X[10:], Y[10:]).decision_function(X[:10])
        np.testing.assert_allclose(path({"n_unobserved": count}), whole, atol=1e-4)
    assert not np.array_equal(path({"n_unobserved": 0}), path({"n_unobserved": 5}))


def test_scikit_learns_scorers_take_signed_labels_and_a_single_label():
    X, Y = problem()
    Y = Y.astype(int)
    accuracy = [get_scorer("accuracy")(methods.BR().fit(X, y), X, y) for y in (Y, 2 * Y - 1)]
    assert accuracy[0] == accuracy[1] > 0
    one = methods.BR().fit(X, Y[:, :1])
    assert get_scorer("roc_auc")(one, X, Y[:, :1]) == roc_auc_score(Y[:, 0], one.decision_function(X)[:, 0]) > 0.5


def test_score_takes_weights_and_works_under_metadata_routing():
    X, Y = problem()
    with config_context(enable_metadata_routing=True):
        assert make_pipeline(Normalizer(), methods.BR()).fit(X, Y).score(X, Y) > 0.6
    model = methods.BR().fit(X, Y)
    assert model.score(X, Y, np.arange(len(Y)) < 20) == pytest.approx(model.score(X[:20], Y[:20]))


@each_estimator
def test_column_major_arrays_change_nothing(name):
    X, Y = problem()
    known = np.random.RandomState(0).rand(*Y.shape) < 0.9
    one = {"n_unobserved": 1} if hasattr(make(name), "n_unobserved") else {}  # a single column is in both orders
    rows, columns = (
        make(name, **one).fit(order(X), order(Y), order(known)).decision_function(order(X))
        for order in (np.ascontiguousarray, np.asfortranarray)
    )
    np.testing.assert_allclose(columns, rows, atol=1e-3)


@each_estimator
def test_models_of_different_rows_can_score_the_same_features(name):
    X, Y = problem()
    shared = Features(compact(X))
    for rows in (slice(0, None, 2), slice(1, None, 2)):
        model = make(name).fit(X[rows], Y[rows])
        assert np.array_equal(model.decision_function(shared), model.decision_function(X))
