"""Compute one cell: damage the training labels, tune, fit, and score the test rows."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from typing import Any, cast

import numpy as np

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset
from mlrun.errors import DataError
from mlrun.experiment.spec import Cell, Outcome
from mlrun.experiment.tuning import Learner, at_point
from mlrun.methods.base import MultiLabelEstimator, Rule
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


class Workbench:
    """One fold of one dataset, with the cache that its cells share. A cell's numbers never depend on that cache."""

    def __init__(self, data: Dataset, split: Split) -> None:
        self.data, self.split, self.fold = data, split, make_fold(data, split)
        cache = Cache()
        self.train, self.test = Features(self.fold.X_train, cache, "train"), Features(self.fold.X_test, cache, "test")
        self._last: tuple[Condition, Labels] | None = None

    def run(self, cell: Cell) -> Outcome:
        labels = self._labels(cell.condition)
        outcome = Outcome({}, {}, {"rows": self.fold.test})
        if cell.outside is not None:
            self._score_outside(cell, cell.outside, labels, outcome)
        else:
            self._fit_and_score(cell, labels, outcome)
        if self.split.repeat or self.split.fold:
            outcome.extras.clear()
        if not cell.save_scores:
            outcome.scores.clear()
        return outcome

    def _labels(self, condition: Condition) -> Labels:
        """A copy, since a method may write to its input. Cells come condition by condition, and damage can be slow."""
        if self._last is None or self._last[0] != condition:
            fold = self.fold
            self._last = condition, make_labels(self.data, self.split, condition, fold.train, fold.test, fold.X_train)
        return deepcopy(self._last[1])

    def _fit_and_score(self, cell: Cell, labels: Labels, outcome: Outcome) -> None:
        seed = seed_for(self.split.seed, "model", self.split.repeat, self.split.fold)
        control = cell.method.spec.control
        supervised = control and cell.method.estimator == "supervised"
        learner = Learner(
            cell.method, cell.tuning, seed, labels.hidden.size, cell.metrics, self.split.duplicates, by_label=supervised
        )
        Y, known = self._hidden(self.fold.train, labels) if supervised else (labels.Y_train, labels.known_train)

        with seeded_globals(seed):
            fitted = learner.fit(self.train, Y, known)
            with at_point(fitted.point):
                if not control:
                    self._score_observed(cell, fitted.model, learner.rule(fitted.model), labels, outcome)
                    self._score_cleaning(cell, partial(fitted.model.training_confidences, self.train), labels, outcome)
                self._score_discovered(fitted.model, supervised, labels, outcome)
        outcome.values.update(
            params=learner.params(fitted.point), tune_seconds=fitted.tune_seconds, fit_seconds=fitted.fit_seconds
        )
        if known is not None and not known.all() and not control:
            outcome.values["ignored_mask"] = int(fitted.model.ignores_known)

    def _score_observed(
        self, cell: Cell, model: MultiLabelEstimator, rule: Rule, labels: Labels, outcome: Outcome
    ) -> None:
        scores = outcome.scores["scores"] = model.decision_function(self.test)
        outcome.values.update(
            observed_columns(labels, scores, model.decide(self.test, scores, rule), cell.metrics), threshold=rule
        )
        if hasattr(model, "objective_"):
            outcome.extras["objective"] = [float(value) for value in model.objective_]

    def _score_cleaning(self, cell: Cell, confidences: Callable[[], Array], labels: Labels, outcome: Outcome) -> None:
        truth = self.data.Y[np.ix_(self.fold.train, labels.observed)]
        false_labels = cell.condition.false_labels or cell.condition.candidates or cell.condition.flip_rate
        if false_labels or self.data.candidates is not None or (labels.Y_train > truth).any():
            outcome.values.update(cleaning_columns(truth, confidences(), labels.Y_train))

    def _score_discovered(self, model: MultiLabelEstimator, supervised: bool, labels: Labels, outcome: Outcome) -> None:
        predict = getattr(model, "decision_function" if supervised else "discovered_scores", None)
        if predict is None or not (scores := predict(self.test)).size:
            return
        outcome.scores["discovered_scores"] = scores
        if not labels.hidden.size:
            return
        found = self._agreement(scores, self._discovered_cuts(model, supervised, labels), labels)
        cuts = prevalence_cuts(np.asarray(predict(self.train)), labels.prevalence)
        outcome.values.update(discovery_columns(found, self._agreement(scores, cuts, labels)))
        if hasattr(model, "discovered_weights") and found.hidden.size:
            names = [self.data.label_names[label] for label in labels.hidden]
            weights = model.discovered_weights()
            outcome.extras["discovered"] = describe(found, weights, names, self.fold.feature_names)

    def _discovered_cuts(self, model: MultiLabelEstimator, supervised: bool, labels: Labels) -> float | Array:
        if supervised:
            train, Y, known = model.training_rows(self.train, *self._hidden(self.fold.train, labels))
            return label_thresholds(Y, held_out_scores(train, Y, cast(BR, model).alpha), known)
        if hasattr(model, "discovered_thresholds_"):
            return model.discovered_thresholds_
        return paper_threshold(labels.Y_train, model.decision_function(self.train), labels.known_train)

    def _score_outside(self, cell: Cell, given: dict[str, Array], labels: Labels, outcome: Outcome) -> None:
        rule, predictions = cell.method.threshold, given.get("predictions")
        if rule == "fitted" or (rule == "own" and predictions is None):
            lacking = "scores of the training rows" if rule == "fitted" else "`predictions`"
            raise DataError(f"threshold: {rule} needs {lacking}, which the file lacks; give a number")
        if isinstance(rule, int | float):
            predictions = given["scores"] > rule
        columns = observed_columns(labels, given["scores"], predictions, cell.metrics)
        if predictions is not None:
            columns["threshold"] = "own" if rule is None else rule
        if "fit_seconds" in given:
            columns["fit_seconds"] = float(given["fit_seconds"])
        if "confidences" in given:
            self._score_cleaning(cell, lambda: given["confidences"], labels, outcome)
        if "discovered_scores" in given and labels.hidden.size:
            # With no training scores there is no fair cut, so only the metrics of ranking apply.
            found = discovery_metrics(self._agreement(given["discovered_scores"], np.inf, labels))
            columns |= {name: found[name] for name in ("rl_u", "cov_u", "matched_ap") if found}
        outcome.values.update(columns, params={})
        outcome.scores.update(given)

    def _agreement(self, scores: Array, cuts: float | Array, labels: Labels) -> Agreement:
        truth, known = self._hidden(self.fold.test, labels)
        return agreement(truth, scores, scores > cuts, known)

    def _hidden(self, rows: Array, labels: Labels) -> tuple[Array, Array | None]:
        return self.data.Y[np.ix_(rows, labels.hidden)] > 0, block(self.data.known, rows, labels.hidden)


TOP_FEATURES = 20
DESCRIBED_LABELS = 10


def observed_columns(
    labels: Labels, scores: Array, predictions: Array | None, own: Iterable[Metric] = ()
) -> dict[str, Any]:
    measure = Measures(labels.Y_test, scores, labels.known_test, labels.Y_train, predictions)
    huang, scored = Ranking(labels.Y_test, scores, "huang", labels.known_test), measure.ranking.scored
    metrics = [metric for metric in (*OBSERVED, *own) if predictions is not None or metric.family != "classification"]
    columns: dict[str, Any] = {metric.name: measure(metric) for metric in metrics}
    columns |= {metric.huang: getattr(huang, metric.name)() for metric in metrics if metric.huang}
    return columns | {"rows_scored": int(scored.sum()), "rows_skipped": int((~scored).sum())}


def cleaning_columns(truth: Array, confidences: Array, candidates: Array) -> dict[str, Any]:
    """How well a method tells the true candidates of its training rows from the false ones."""
    ranking = Ranking(truth, confidences, known=candidates)
    return {"cleaning_ap": ranking.average_precision(), "cleaning_auc": ranking.macro_auc()}


def discovery_columns(at_threshold: Agreement, at_prevalence: Agreement) -> dict[str, Any]:
    second_cut = discovery_metrics(at_prevalence)
    return discovery_metrics(at_threshold) | {
        f"prevalence_{name}": second_cut[name] for name in ("f_u", "matched_f1") if second_cut
    }


def describe(found: Agreement, weights: Array, hidden_names: list[str], feature_names: list[str]) -> list[Any]:
    """The best-matched hidden labels, each with the features that speak most for its discovered label."""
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
