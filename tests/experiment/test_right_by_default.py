"""Whole runs whose right numbers are known, from the files in faults/."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import mlrun
from mlrun import DataError
from mlrun.methods.numerics import features
from mlrun.methods.numerics.features import Cache

ONCE = {"repeats": 1}


@pytest.fixture
def run(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "faults", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def means(config):
        rows = mlrun.run(config, out="out", jobs=1).groupby("method")
        return rows.mean(numeric_only=True).assign(threshold=rows["threshold"].first())

    return means


def test_false_labels_do_not_make_every_label_predicted(run, mirror):
    means = run({"datasets": ["scene"], "protocol": ONCE | {"false_labels": [3]}, "methods": ["br", "stack"]})
    assert means.hamming_loss.to_dict() == pytest.approx({"br": 0.17, "stack": 0.10}, abs=0.015)


def test_trees_keep_their_own_predict(run):
    means = run("memoriser.yaml")
    assert means.hamming_loss["ExtraTreesClassifier"] == pytest.approx(0.2, abs=0.02)
    assert set(means.threshold) == {"own"}


def test_a_users_own_predict_and_decision_function_count(run):
    methods = ["own.py:PredictsNothing", "own.py:Flipped"]
    means = run({"datasets": ["whole_numbers.csv"], "protocol": ONCE, "methods": methods})
    assert means.micro_f1["PredictsNothing"] == 0
    assert means.macro_auc["Flipped"] < 0.2


def test_the_threshold_key_overrides_the_rule(run):
    rules = {"a": "fitted", "b": 0.5, "c": -100, "d": "own"}
    methods = [{"class": "own.py:PredictsNothing", "label": name, "threshold": rule} for name, rule in rules.items()]
    means = run({"datasets": ["whole_numbers.csv"], "protocol": ONCE, "methods": methods})
    assert min(means.micro_f1[["a", "b"]]) > 0.7 > means.micro_f1["c"] > means.micro_f1["d"] == 0
    assert means.threshold.astype(str).str.removesuffix(".0").to_dict() == {k: str(v) for k, v in rules.items()}


def test_whole_numbers_are_not_taken_for_words(run):
    assert run("whole_numbers.yaml").average_precision["br"] > 0.91


def test_twins_do_not_make_random_tags_predictable(run):
    assert run("every_row_twice.yaml").macro_auc.to_dict() == pytest.approx({"br": 0.5, "stack": 0.5}, abs=0.06)


class RefusesTwins:
    def __init__(self, alpha=1):
        self.alpha = alpha

    def fit(self, X, Y):
        self.seen, self.width = {row.tobytes() for row in X}, Y.shape[1]

    def decision_function(self, X):
        twins = np.mean([row.tobytes() in self.seen for row in X])
        assert twins in (0, 1), "some rows were trained on, and others not"
        return np.zeros((len(X), self.width))


def test_twins_stay_together_in_the_inner_folds_too(run):
    methods = [{"class": RefusesTwins, "grid": {"alpha": [1, 2]}}]
    config = {"datasets": ["every_row_twice.csv"], "protocol": ONCE, "methods": methods}
    assert len(mlrun.run(config, out="out", jobs=1)) == 5


def test_a_vectorizer_is_told_that_the_texts_are_features_already(run):
    with pytest.raises(DataError, match="already turned them into features"):
        run("own_vectorizer.yaml")


def test_supervised_is_a_ceiling_in_f1_too(run):
    methods = ["supervised", "chance", "discover"]
    means = run({"datasets": ["synthetic"], "protocol": ONCE | {"unobserved": 0.2}, "methods": methods})
    assert means.matched_f1["supervised"] > means.matched_f1["discover"] > means.matched_f1["chance"]


def test_every_user_of_shared_work_is_charged_for_it_once(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(features, "perf_counter", lambda: now[0])
    cache = Cache()

    def work(seconds):
        now[0] += seconds

    def gram():
        return cache.get("gram", lambda: work(5))

    def factor():
        return cache.get("factor", lambda: (gram(), work(2)))

    def charge(*uses):
        elapsed = cache.stopwatch()
        for use in uses:
            use()
        work(1)
        return elapsed()

    assert [charge(gram), charge(factor), charge(factor), charge(gram, factor, gram), charge()] == pytest.approx(
        [6, 8, 8, 8, 1]
    )
