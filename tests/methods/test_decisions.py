import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from scipy.special import expit

from benchmarks.thresholds import best_f1
from mlrun import load_dataset
from mlrun.methods import BR, MCUL, PMLCC, Logistic, MLkNN, Stack
from mlrun.methods.decisions import fitted_threshold, guide_scores, paper_threshold
from mlrun.methods.numerics.features import Features
from mlrun.metrics import classification_metrics
from mlrun.protocol.folds import make_fold
from mlrun.protocol.labels import add_false_labels
from mlrun.protocol.settings import Split
from tests.metrics.test_ranking import cases


def regret(Y, scores, cut):
    return best_f1(Y, scores) - classification_metrics(Y, scores > cut)["micro_f1"]


DAMAGE = {
    "clean": lambda Y, random: Y,
    "one false": lambda Y, random: add_false_labels(Y, 1, random),
    "three false": lambda Y, random: add_false_labels(Y, 3, random),
    "half missing": lambda Y, random: Y & (random.rand(*Y.shape) < 0.5),
    "half untagged": lambda Y, random: Y & (random.rand(len(Y), 1) < 0.5),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("scale", [expit, lambda odds: 100 * odds - 7], ids=["probabilities", "any scale"])
def test_the_cut_from_damaged_labels_is_nearly_the_best_for_the_true_ones(damage, scale):
    random = np.random.RandomState(0)
    odds = 3 * random.randn(1500, 8) - 3
    Y, scores = random.rand(*odds.shape) < expit(odds), scale(odds)
    assert regret(Y, scores, fitted_threshold(DAMAGE[damage](Y, random), scores)) < 0.02


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["scene", "medical"])
def test_methods_predict_nearly_as_well_as_the_best_cut_of_their_scores(mirror, name, damage):
    data = load_dataset(name)
    fold = make_fold(data, Split())
    Y = DAMAGE[damage](data.Y[fold.train] > 0, np.random.RandomState(0))
    for model in BR(), Logistic(), MCUL(max_iter=20, random_state=0):
        model.fit(fold.X_train, Y)
        assert regret(data.Y[fold.test], model.decision_function(fold.X_test), model.threshold_) < 0.07


def test_separate_scores_are_cut_between_and_infinite_ones_do_no_harm():
    Y = np.random.RandomState(0).rand(200, 5) < 0.2
    assert 0.1 < fitted_threshold(Y, Y * 1.0) < 0.9
    assert np.isfinite(fitted_threshold(Y, np.where(Y, 2.0, -np.inf)))
    with pytest.raises(ValueError, match="NaN"):
        fitted_threshold(Y, np.where(Y, np.nan, 0))


def test_unknown_entries_and_sparse_storage_do_not_move_the_cut():
    random = np.random.RandomState(0)
    scores, known = random.rand(300, 6), random.rand(300, 6) < 0.6
    Y = random.rand(300, 6) < scores**3
    cut = fitted_threshold(Y[known][:, None], scores[known][:, None])
    assert fitted_threshold(sparse.csr_array(Y & known), sparse.csr_array(scores), known) == cut


def test_the_guide_never_scores_a_row_by_its_twin():
    random = np.random.RandomState(0)
    X, Y = np.tile(random.randn(150, 400), (2, 1)), np.tile(random.rand(150, 5) < 0.5, (2, 1))
    rows, scores = guide_scores(Features(X), Y, None)
    assert sorted(rows) == list(range(300))
    assert abs(np.corrcoef(scores.ravel(), Y[rows].ravel())[0, 1]) < 0.15


@pytest.mark.parametrize("method", [BR, MLkNN])
def test_rare_labels_are_not_predicted_everywhere(method):
    random = np.random.RandomState(0)
    X = random.normal(size=(2000, 6))
    Y = X[:, :4] + random.normal(size=(2000, 4)) > 2.5
    predictions = method().fit(X[:1000], Y[:1000]).predict(X[1000:])
    assert 0.5 < predictions.mean() / Y.mean() < 3


@pytest.mark.parametrize("method", [BR, PMLCC, MLkNN, Logistic])
def test_rows_without_any_known_label_change_nothing(method):
    random = np.random.RandomState(0)
    X = random.normal(size=(200, 6))
    Y, tagged = X[:, :4] + random.normal(size=(200, 4)) > 1, random.rand(200) < 0.4
    masked, alone = method().fit(X, Y, np.tile(tagged[:, None], 4)), method().fit(X[tagged], Y[tagged])
    assert np.array_equal(masked.decision_function(X), alone.decision_function(X))
    assert masked.threshold_ == alone.threshold_
    assert masked.training_confidences(Features(X)).shape == Y.shape


@pytest.mark.parametrize("method", [BR, MCUL, Stack])
def test_a_feature_that_would_overflow_is_named_as_the_cause(method):
    X = np.eye(6)
    X[0, 0] = 1e30
    with pytest.raises(ValueError, match=r"as large as 1e\+30"):
        method().fit(X, np.eye(6))


@given(cases())
def test_the_papers_cut_is_the_best_of_51_by_row_f1(case):
    Y, scores = case[0] > 0, case[1]

    def row_f1(cut):
        predicted = scores > cut
        return np.mean(2 * (Y & predicted).sum(axis=1) / np.maximum(Y.sum(axis=1) + predicted.sum(axis=1), 1))

    best = max(map(row_f1, np.linspace(0, max(scores.max(), 0), 51)))
    assert row_f1(paper_threshold(Y, scores)) == pytest.approx(best)


def test_discovered_labels_are_cut_by_the_papers_rule_in_every_fit():
    random = np.random.RandomState(0)
    X = random.normal(size=(80, 6)) / 2
    model = MCUL(n_unobserved=2, max_iter=5, random_state=0)
    for Y in X[:, :4] > 0.5, X[:, :4] > 0:
        cut = paper_threshold(Y, model.fit(X, Y).decision_function(X))
        assert model.discovered_thresholds_.tolist() == [cut, cut]
