"""Compute one cell: damage the training labels, tune, fit, and score the test rows."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any, cast

import numpy as np

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset
from mlrun.errors import DataError
from mlrun.experiment.spec import Cell, Outcome
from mlrun.experiment.tuning import Learner
from mlrun.methods.base import MultiLabelEstimator
from mlrun.methods.br import BR
from mlrun.methods.decisions import label_thresholds, paper_threshold
from mlrun.methods.numerics.features import Cache, Features
from mlrun.methods.numerics.held_out import held_out_scores
from mlrun.metrics.catalogue import OBSERVED, Metric
from mlrun.metrics.discovery import Agreement, agreement, discovery_metrics, match, prevalence_cuts
from mlrun.metrics.measures import Measures
from mlrun.metrics.ranking import Ranking
from mlrun.protocol.folds import make_fold
from mlrun.protocol.labels import Labels, block, make_labels
from mlrun.protocol.seeds import seed_for, seeded_globals
from mlrun.protocol.settings import Condition, Split

TOP_FEATURES = 20
DESCRIBED_LABELS = 10


class FoldRunner:
    """One fold of one dataset, with the cache that its cells share. A cell's numbers never depend on that cache."""

    def __init__(self, data: Dataset, split: Split) -> None:
        self.data, self.split, self.fold = data, split, make_fold(data, split)
        cache = Cache()
        self.train, self.test = Features(self.fold.X_train, cache, "train"), Features(self.fold.X_test, cache, "test")
        self._labels: dict[Condition, Labels] = {}

    def run(self, cell: Cell) -> Outcome:
        if cell.condition not in self._labels:  # cells come condition by condition, and damage can be slow
            parts = self.fold.train, self.fold.test, self.fold.X_train
            self._labels = {cell.condition: make_labels(self.data, self.split, cell.condition, *parts)}
        labels = deepcopy(self._labels[cell.condition])  # a method may write to its input
        outcome = Outcome(scores={"rows": self.fold.test})
        if cell.outside is not None:
            self._score_outside(cell, cell.outside, labels, outcome)
        else:
            seed = seed_for(self.split.seed, "model", self.split.repeat, self.split.fold)
            learner = Learner(cell.method, cell.tuning, seed, labels.hidden.size, cell.metrics, self.split.duplicates)
            try:
                with seeded_globals(seed):
                    self._fit_and_score(cell, learner, labels, outcome)
            except Exception as error:
                vars(error)["grid_point"] = learner.point
                raise
        if self.split.repeat or self.split.fold:
            outcome.extras.clear()
        if not cell.save_scores:
            outcome.scores.clear()
        return outcome

    def _fit_and_score(self, cell: Cell, learner: Learner, labels: Labels, outcome: Outcome) -> None:
        supervised = cell.method.estimator == "supervised"
        Y, known = self._hidden(self.fold.train, labels) if supervised else (labels.Y_train, labels.known_train)
        model, values = learner.fit(self.train, Y, known).model, outcome.values
        values["params"] = learner.build(learner.point).get_params() | cell.method.params | learner.point
        values.update(tune_seconds=learner.tune_seconds, fit_seconds=learner.fit_seconds)
        if not cell.method.spec.control:
            scores = outcome.scores["scores"] = model.decision_function(self.test)
            rule = values["threshold"] = learner.rule(model)
            values |= observed_columns(labels, scores, model.decide(self.test, scores, rule), cell.metrics)
            if self._has_false_labels(cell.condition, labels):
                values |= self._cleaning_columns(model.training_confidences(self.train), labels)
            if known is not None and not known.all():
                values["ignored_mask"] = int(model.ignores_known)
            if hasattr(model, "objective_"):
                outcome.extras["objective"] = [float(value) for value in model.objective_]
        self._score_discovered(model, supervised, labels, outcome)

    def _score_discovered(self, model: MultiLabelEstimator, supervised: bool, labels: Labels, outcome: Outcome) -> None:
        predict = getattr(model, "decision_function" if supervised else "discovered_scores", None)
        if predict is None or not (scores := predict(self.test)).size:
            return
        outcome.scores["discovered_scores"] = scores
        if not labels.hidden.size:
            return
        if supervised:
            train, Y, known = model.training_rows(self.train, *self._hidden(self.fold.train, labels))
            cuts: float | Array = label_thresholds(Y, held_out_scores(train, Y, cast(BR, model).alpha), known)
        elif hasattr(model, "discovered_thresholds_"):
            cuts = model.discovered_thresholds_
        else:
            cuts = paper_threshold(labels.Y_train, model.decision_function(self.train), labels.known_train)
        outcome.values.update(discovery_metrics(found := self._agreement(scores, cuts, labels)))
        cuts = prevalence_cuts(np.asarray(predict(self.train)), labels.prevalence)
        if second := discovery_metrics(self._agreement(scores, cuts, labels)):
            outcome.values.update(prevalence_f_u=second["f_u"], prevalence_matched_f1=second["matched_f1"])
        if hasattr(model, "discovered_weights") and found.hidden.size:
            names = [self.data.label_names[label] for label in labels.hidden]
            outcome.extras["discovered"] = describe(found, model.discovered_weights(), names, self.fold.feature_names)

    def _score_outside(self, cell: Cell, given: dict[str, Array], labels: Labels, outcome: Outcome) -> None:
        rule, predictions, values = cell.method.threshold, given.get("predictions"), outcome.values
        if isinstance(rule, int | float):
            predictions = given["scores"] > rule
        elif rule and predictions is None:
            raise DataError(f"threshold: {rule} needs `predictions`, which the file lacks; give a number")
        values.update(observed_columns(labels, given["scores"], predictions, cell.metrics), params={})
        if predictions is not None:
            values["threshold"] = "own" if rule is None else rule
        if "fit_seconds" in given:
            values["fit_seconds"] = float(given["fit_seconds"])
        if "confidences" in given and self._has_false_labels(cell.condition, labels):
            values |= self._cleaning_columns(given["confidences"], labels)
        if "discovered_scores" in given and labels.hidden.size:
            # With no training scores there is no fair cut, so only the metrics of ranking apply.
            found = discovery_metrics(self._agreement(given["discovered_scores"], np.inf, labels))
            values |= {name: found[name] for name in ("rl_u", "cov_u", "matched_ap") if found}
        outcome.scores.update(given)

    def _has_false_labels(self, condition: Condition, labels: Labels) -> bool:
        if condition.false_labels or condition.candidates or condition.flip_rate or self.data.candidates is not None:
            return True
        return bool((labels.Y_train > self.data.Y[np.ix_(self.fold.train, labels.observed)]).any())

    def _cleaning_columns(self, confidences: Array, labels: Labels) -> dict[str, Any]:
        """Measure how well a method tells the true candidates of its training rows from the false ones."""
        rows = ~np.isnan(confidences).all(axis=1)  # a method says nothing of its validation rows
        truth = self.data.Y[np.ix_(self.fold.train[rows], labels.observed)]
        ranking = Ranking(truth, confidences[rows], known=labels.Y_train[rows])
        return {"cleaning_ap": ranking.average_precision(), "cleaning_auc": ranking.macro_auc()}

    def _agreement(self, scores: Array, cuts: float | Array, labels: Labels) -> Agreement:
        truth, known = self._hidden(self.fold.test, labels)
        return agreement(truth, scores, scores > cuts, known)

    def _hidden(self, rows: Array, labels: Labels) -> tuple[Array, Array | None]:
        return self.data.Y[np.ix_(rows, labels.hidden)] > 0, block(self.data.known, rows, labels.hidden)


def observed_columns(labels: Labels, scores: Array, predictions: Array | None, own: Iterable[Metric]) -> dict[str, Any]:
    measure = Measures(labels.Y_test, scores, labels.known_test, labels.Y_train, predictions)
    huang, scored = Ranking(labels.Y_test, scores, "huang", labels.known_test), measure.ranking.scored
    metrics = [metric for metric in (*OBSERVED, *own) if predictions is not None or metric.family != "classification"]
    columns: dict[str, Any] = {metric.name: measure(metric) for metric in metrics}
    columns |= {metric.huang: getattr(huang, metric.name)() for metric in metrics if metric.huang}
    return columns | {"rows_scored": int(scored.sum()), "rows_skipped": int((~scored).sum())}


def describe(found: Agreement, weights: Array, hidden_names: list[str], feature_names: list[str]) -> list[Any]:
    """List the best-matched hidden labels, each with the features that speak most for its discovered label."""
    quality = found.f1 + 1e-3 * found.average_precision  # by F1, which a high threshold can leave at 0 for all
    pairs = sorted(zip(*match(quality), strict=True), key=lambda pair: -quality[pair])
    return [
        {
            "hidden_label": hidden_names[found.hidden[hidden]],
            "f1": round(float(found.f1[new, hidden]), 4),
            "average_precision": round(float(found.average_precision[new, hidden]), 4),
            "features": [
                feature_names[feature]
                for feature in np.argsort(-weights[new], kind="stable")[:TOP_FEATURES]
                if weights[new, feature] > 0
            ],
        }
        for new, hidden in pairs[:DESCRIBED_LABELS]
    ]
