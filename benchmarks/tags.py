"""`mlrun discover` on real texts: every CSV file, with `id`, `text` and `tags`, in `$MLRUN_TEST_FILES/text`.

Only tags on 20 rows or more are used. "Embed" adds the default embedding model.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks.harness import header, row
from mlrun import load_dataset
from mlrun.arrays import Array, Matrix
from mlrun.data import Dataset
from mlrun.discovery import Search
from mlrun.discovery.inputs import SearchRows, equal_records
from mlrun.discovery.model import Model
from mlrun.discovery.search import fit_finder
from mlrun.discovery.suspects import expected_labels
from mlrun.errors import UnavailableError
from mlrun.methods import Discover, Stack
from mlrun.methods.discover.estimator import logistic_weights
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Ridge
from mlrun.metrics.discovery import agreement, matched_mean
from mlrun.protocol.labels import clear_positives
from mlrun.protocol.preparation import Preparation

SEED = 2026  # the search was designed on other splits and draws of the same files
DRAWS = 10  # each tag is hidden in one of them
PEER_STRENGTHS = 3, 30  # of logistic regression; cleanlab gets the better one on each file


def paths() -> list[Path]:
    found = sorted(Path(os.environ.get("MLRUN_TEST_FILES", ""), "text").glob("*.csv"))
    if not found:
        raise UnavailableError("there is no CSV file in $MLRUN_TEST_FILES/text")
    return found


def with_common_tags(data: Dataset) -> Dataset:
    common = np.flatnonzero(data.Y.sum(axis=0) >= 20)
    return replace(data, Y=data.Y[:, common], label_names=[data.label_names[label] for label in common])


def files() -> Iterator[tuple[Dataset, Dataset]]:
    """Each without and with vectors."""
    for path in paths():
        data = with_common_tags(load_dataset(path, embed=True))
        yield replace(data, vectors=None, embedder=None), data


def false_tags(truth: Array, random: np.random.RandomState) -> Array:
    """For each tag, about 5% as many rows as it has, from among those that lack it."""
    return ~truth & (random.random(truth.shape) < 0.05 * truth.sum(axis=0) / (~truth).sum(axis=0))


def held_out_view(data: Dataset, Y: Array) -> tuple[Array, Array, None, Array, int]:
    """The arguments that the command gives `find_suspects` for these tags, without the searches before it."""
    data = replace(data, Y=Y.astype(np.int32))
    tagger, groups = Model.fit(data, Preparation(data, terms=True), Stack()), equal_records(data)
    return tagger.stack.confidences_, Y, None, np.bincount(groups)[groups], 0


def gaps(words: Dataset, embedded: Dataset) -> Array:
    """A tenth of the tags is hidden, and a quarter of the rows is held out. The gap is from chance to ridge."""
    random, Y = np.random.RandomState(SEED), words.Y > 0
    held_out, groups = random.permutation(len(Y)) % 4 == 0, random.permutation(Y.shape[1]) % DRAWS
    train, test = np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def matched(scores: Array, draw: int) -> float:
        return matched_mean(agreement(Y[test][:, groups == draw], scores, scores > 0).average_precision)

    plain, results = Preparation(words, rows=train), np.empty((7, DRAWS))
    features, X = Features(plain.X), plain.transform(words, test)
    for draw in range(DRAWS):
        hidden, count = groups == draw, int((groups == draw).sum())
        model = Discover(n_unobserved=count, companions=False, random_state=draw).fit(features, Y[train][:, ~hidden])
        results[0, draw] = matched(X @ random.standard_normal((features.d, count)), draw)
        results[1, draw] = matched(X @ Ridge(features, Y[train][:, hidden]).weights(1.0), draw)
        results[2, draw] = matched(model.discovered_scores(X), draw)
    for line, data in enumerate((words, embedded), 3):
        prepared, texts = SearchRows(data, train), [data.texts[row] for row in test]
        X = prepared.preparation.transform(data, test)
        for draw in range(DRAWS):
            names, kept = np.array(data.label_names), groups != draw
            known = prepared, Y[train][:, kept], names[kept].tolist()
            automatic = fit_finder(Search(count=int((~kept).sum()), seed=draw), *known).margins(X, texts)
            results[line, draw] = matched(automatic, draw)
            by_name = fit_finder(Search(find=names[~kept].tolist(), seed=draw), *known).margins(X, texts)
            found = agreement(Y[test][:, ~kept], by_name, by_name > 0)  # each name must find its own tag
            results[line + 2, draw] = found.average_precision[found.hidden].diagonal().mean()
    chance, supervised, *searches = results.mean(axis=1)
    return (np.array(searches) - chance) / (supervised - chance)


def cleanlab_precision(X: Matrix, Y: Array, truth: Array) -> float:
    from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class

    folds, lists, results = KFold(5, shuffle=True, random_state=0), [np.flatnonzero(tags).tolist() for tags in Y], []
    for strength in PEER_STRENGTHS:
        model = LogisticRegression(C=strength, solver="liblinear", intercept_scaling=10)
        shares = [cross_val_predict(model, X, tag, cv=folds, method="predict_proba")[:, 1] for tag in Y.T]
        for adjust in (False, True):
            quality = get_label_quality_scores_per_class(lists, np.column_stack(shares), adjust_pred_probs=adjust)
            results.append(average_precision_score(~truth[Y], -quality[Y]))
    return max(results)


def ridge_probabilities(X: Matrix, Y: Array) -> Array:
    """Held-out ridge scores with Platt's scaling."""
    scores = np.empty(Y.shape)
    for train, held_out in KFold(5, shuffle=True, random_state=0).split(Y):
        W = Ridge(Features(X[train]), Y[train]).weights(1.0)
        scores[held_out] = X[held_out] @ W - X.mean(axis=0) @ W
    for present, score in zip(Y.T, scores.T, strict=True):
        A = np.column_stack([np.arcsinh(score / score.std()), np.ones(len(Y))])
        score[:] = expit(A @ logistic_weights(A, present, np.zeros(2), np.array([1.0, 1e-3])))
    return scores


def lists(words: Dataset, embedded: Dataset) -> Array:
    """A tenth of the positives is cleared, and each tag gets 5% of false ones. All values are ranked, listed or not."""
    random, truth = np.random.RandomState(SEED), words.Y > 0
    false = false_tags(truth, random)
    Y, X = clear_positives(truth, 0.1, random) | false, Preparation(words).X
    wrong = [cleanlab_precision(X, Y, truth)]
    missing = [average_precision_score(truth[~Y], ridge_probabilities(X, Y)[~Y])]
    for data in (words, embedded):
        expected = expected_labels(*held_out_view(data, Y))
        wrong.append(average_precision_score(false[Y], -(expected / Y.mean(axis=0))[Y]))
        missing.append(average_precision_score(truth[~Y], expected[~Y]))
    return np.array(wrong + missing)


def table(measure: Callable[[Dataset, Dataset], Array], form: str, *titles: str) -> None:
    header("Data", *titles)
    lines = []
    for words, embedded in files():
        lines.append(measure(words, embedded))
        row(words.name, *(format(value, form) for value in lines[-1]))
    row("*Mean*", *(format(value, form) for value in np.mean(lines, axis=0)))


def main() -> None:
    table(gaps, ".0%", "Gap closed: `Discover` on words", "The command", "Embed", "`--find`", "Embed")
    table(lists, ".3f", "Wrong: cleanlab", "The command", "Embed", "Missing: ridge", "The command", "Embed")
