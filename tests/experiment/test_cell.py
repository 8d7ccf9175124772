from dataclasses import replace

import numpy as np
import pytest

from mlrun.arrays import dense
from mlrun.data import make_synthetic
from mlrun.experiment import cell as cell_module
from mlrun.experiment.cell import FoldRunner
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.methods import MCUL
from mlrun.methods.numerics.features import Cache
from mlrun.methods.registry import REGISTRY
from mlrun.metrics import average_precision
from mlrun.metrics.catalogue import METRIC_COLUMNS
from mlrun.protocol.folds import make_fold, split_rows
from mlrun.protocol.labels import make_labels
from mlrun.protocol.settings import Condition, Split

DATA = make_synthetic(150, 60, 10)
CONDITION = Condition(unobserved=0.2, missing_rate=0.1)
TUNING = Tuning(folds=2, budget=1)


def cell(name, condition=CONDITION, tuning=TUNING, **fields):
    return Cell("toy", Split(), condition, Method(name, name), tuning, save_scores=True, **fields)


def same(one, other):
    return one.values["params"] == other.values["params"] and all(
        np.array_equal(scores, other.scores[name]) for name, scores in one.scores.items()
    )


@pytest.mark.parametrize("name", REGISTRY)
def test_test_labels_and_hidden_labels_reach_no_fit(name):
    Y = DATA.Y.copy()
    Y[split_rows(DATA, Split())[1], :8] ^= 1
    Y[:, 8:] = Y[::-1, 8:]
    one, other = (FoldRunner(data, Split()).run(cell(name)) for data in (DATA, replace(DATA, Y=Y)))
    assert same(one, other) == (name != "supervised")


def flip_by_features(Y, X, random):
    return Y ^ (random.random_sample(Y.shape) < 0.01 * (X != 0).sum(axis=1)[:, None] / 10)


DAMAGE = {
    "masked": {"masked_rate": 0.4},
    "single": {"single_positive": True},
    "plausible": {"false_labels": 2, "false_kind": "plausible"},
    "missing and false": {"missing_rate": 0.3, "false_labels": 1},
    "masked and false": {"masked_rate": 0.3, "false_labels": 1},
    "own": {"damage": flip_by_features},
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_under_no_damage_do_test_rows_or_hidden_labels_reach_a_fit(kind):
    X, Y, test = dense(DATA.X).copy(), DATA.Y.copy(), split_rows(DATA, Split())[1]
    X[test[1:]] += 7
    Y[test, :8] ^= 1
    Y[:, 8:] = Y[::-1, 8:]
    damaged = cell("br", Condition(0.2, **DAMAGE[kind]))
    one, other = (FoldRunner(data, Split()).run(damaged) for data in (DATA, replace(DATA, X=X, Y=Y)))
    assert one.values["params"] == other.values["params"]
    assert np.array_equal(one.scores["scores"][0], other.scores["scores"][0])
    assert ("cleaning_ap" in one.values) == (kind not in ("masked", "single"))
    assert 0.5 < one.values.get("cleaning_ap", 1) <= 1


@pytest.mark.parametrize("name", ["br", "mlknn", "glocal", "mcul"])
def test_the_truth_under_a_mask_reaches_no_fit(name):
    masked, (train, test) = Condition(masked_rate=0.4), split_rows(DATA, Split())
    Y = DATA.Y.copy()
    Y[train] ^= ~make_labels(DATA, Split(), masked, train, test).known_train
    assert same(*(FoldRunner(data, Split()).run(cell(name, masked)) for data in (DATA, replace(DATA, Y=Y))))


def test_no_cell_depends_on_the_others_or_on_the_cache(monkeypatch):
    bench = FoldRunner(DATA, Split())
    cells = [cell(name, replace(CONDITION, missing_rate=rate)) for rate in (0.3, 0.1) for name in REGISTRY]
    together = [bench.run(each) for each in cells]
    monkeypatch.setattr(cell_module, "Cache", lambda: Cache(limit=0))
    for each, outcome in list(zip(cells, together, strict=True))[len(REGISTRY) :]:
        assert same(outcome, FoldRunner(DATA, Split()).run(each)), each.method.label


@pytest.mark.parametrize("name", ["mcul", "ecc", "glocal-u", "pml-cc"])
def test_recorded_params_reproduce_the_row(name):
    values = FoldRunner(DATA, Split()).run(cell(name)).values
    fold = make_fold(DATA, Split())
    labels = make_labels(DATA, Split(), CONDITION, fold.train, fold.test)
    model = REGISTRY[name].load()(**values["params"]).fit(fold.X_train, labels.Y_train)
    assert model.score(fold.X_test, labels.Y_test) == values["average_precision"]


def test_each_kind_of_method_fills_the_columns_that_apply():
    bench = FoldRunner(DATA, Split())

    def filled(name, condition=CONDITION):
        return set(bench.run(cell(name, condition, Tuning("none"))).values) & set(METRIC_COLUMNS)

    cleaning = {"cleaning_ap", "cleaning_auc"}
    assert filled("chance") == filled("supervised") == filled("mcul") - filled("br")
    assert filled("mcul") == set(METRIC_COLUMNS) - cleaning
    assert filled("mcul-o") == filled("mcul", Condition()) == filled("br")
    assert filled("br", Condition(false_labels=1)) == filled("br") | cleaning


def test_the_first_fold_keeps_what_reports_need():
    extras = FoldRunner(DATA, Split()).run(cell("mcul")).extras
    assert extras["objective"][-1] < extras["objective"][0]
    assert {found["hidden_label"] for found in extras["discovered"]} == set(DATA.label_names[8:])
    assert set(extras["discovered"][0]["features"]) <= set(DATA.feature_names)
    assert not FoldRunner(DATA, Split(fold=1)).run(cell("mcul")).extras


@pytest.mark.parametrize("metric", ["ranking_loss", "example_f1"])
def test_tuning_follows_the_metrics_direction(metric):
    method = Method("br", "br", grid={"alpha": [1e6, 1.0]})
    tuned = replace(cell("br", tuning=Tuning("grid", metric)), method=method)
    assert FoldRunner(DATA, Split()).run(tuned).values["params"] == {"alpha": 1.0}


def test_outside_scores_are_measured_like_any_others():
    truth = DATA.Y[split_rows(DATA, Split())[1]]
    scores = np.random.RandomState(0).random_sample((len(truth), 8))
    outside = {"scores": scores, "discovered_scores": 1.0 * truth[:, 8:]}
    values = FoldRunner(DATA, Split()).run(cell("scores", outside=outside)).values
    assert values["average_precision"] == average_precision(truth[:, :8], scores)
    assert values["matched_ap"] == 1
    assert "micro_f1" not in values


def test_a_grid_over_rounds_is_judged_on_whole_fits(monkeypatch):
    rounds, fit = [], MCUL._fit
    monkeypatch.setattr(MCUL, "_fit", lambda model, *data: rounds.append(model.max_iter) or fit(model, *data))
    method = Method("mcul", "mcul", grid={"max_iter": [5, 1]})
    FoldRunner(DATA, Split()).run(replace(cell("mcul", tuning=Tuning("grid", folds=2)), method=method))
    assert rounds[:4] == [5, 5, 1, 1]
