"""From scores to 0/1 predictions. Every function here gives a cut, and the prediction is `scores > cut`.

A cut is chosen for micro-F1 from the training labels alone, and those may be damaged. Taken at their word, false
labels make "predict everything" best, and lost ones "predict little". So both rates are estimated first. That takes
held-out scores, since a model's scores of its own training rows follow the damage.
"""

from typing import Any

import numpy as np

from mlrun.arrays import Array, Matrix, dense
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.ridge import Ridge
from mlrun.metrics.checks import checked
from mlrun.metrics.classification import f1

MOST_PAIRS = 4_000_000  # of a row and a label; more do not move the cut
CANDIDATES = 400  # shares of the pairs that are tried, on a log scale
NEAR_BEST = 0.03  # the cut is a mean of those whose F1 is within about this fraction of the best
LEAST_KEPT = 0.4  # a lower precision among the top scores is blamed on the model, not on lost labels
LEAST_AUC = 0.53
GUIDE_ROWS, SCORED_ROWS = 1000, 1500  # the most that the guide is trained on, and that it scores
GUIDE_PAIRS = 150_000  # with many labels, it scores only as many rows as give this many pairs
PAPER_CUTS = 51


def fitted_threshold(Y: Matrix, scores: Matrix, known: Array | None = None) -> float:
    """Choose the cut from the training labels Y and *held-out* scores of the same rows."""
    rows = slice(None, None, -(-Y.shape[0] * Y.shape[1] // MOST_PAIRS))
    Y, scores, known = dense(Y[rows]), dense(scores[rows]), None if known is None else known[rows]
    given, scores = _pairs(Y, known) > 0, _pairs(_finite(Y, scores), known)
    if given.all() or not given.any():
        return 0.5
    ordered, of_given = np.sort(scores), np.sort(scores[given])
    if not _beats_chance(ordered, of_given):
        return _cut_at(ordered, np.array([of_given.size]))
    return _cut_at(ordered, *_good_shares(ordered, of_given))


def guide_scores(features: Features, Y: Array, known: Array | None) -> tuple[Array, Array]:
    """Some training rows, and their held-out scores from a small ridge regression, the guide.

    The rows are cut in two, with equal rows on one side, and each side is scored by a fit on the other.
    """
    groups = features.groups()
    place = np.random.RandomState(0).permutation(groups.max() + 1)[groups]
    order = np.argsort(place, kind="stable")
    middle = place[order].searchsorted(place[order[min(features.n // 2, GUIDE_ROWS)]])
    first, second = order[:middle], order[middle:]
    if not first.size:
        return first, np.empty((0, Y.shape[1]))
    turns = [(first, second[: np.clip(GUIDE_PAIRS // Y.shape[1], GUIDE_ROWS // 2, SCORED_ROWS)])]
    if second.size < GUIDE_ROWS // 2:  # too few rows to leave half of them unscored
        turns.append((second, first))
    scores = []
    for train, held_out in turns:
        part, targets = Features(features.X[train]), Y[train]
        if known is not None:  # an unknown entry stands at its label's mean
            targets = np.where(known[train], targets, targets.sum(axis=0) / np.maximum(known[train].sum(axis=0), 1))
        ridge = Ridge(part, targets)
        W = ridge.weights(max(part.variance(), 1e-9 * part.squared_lengths().mean(), 1e-100))
        scores.append(features.X[held_out] @ W + ridge.intercept(W))
    return np.concatenate([held_out for _, held_out in turns]), np.vstack(scores)


def guided_threshold(Y: Array, scores: Array, guide: Array, known: Array | None = None) -> float:
    """Choose the cut from a model's scores of its *own* training rows, and the guide's held-out scores of them.

    The guide says what share of the pairs to predict. The model's scores say where that share ends, once the pull of
    each pair's own label is taken out of them. That pull is the model's slope on what the guide failed to foresee.
    """
    prevalence = _pairs(np.broadcast_to(guide.mean(axis=0), Y.shape), known)
    given, scores, guide = _pairs(Y, known) > 0, _pairs(_finite(Y, scores), known), _pairs(guide, known)
    if given.all() or not given.any():
        return 0.5
    ordered, of_given = np.sort(guide), np.sort(guide[given])
    if not _beats_chance(ordered, of_given):
        return _cut_at(np.sort(scores), np.array([of_given.size]))
    surprise: Array = given - guide
    terms = np.stack([surprise, guide, prevalence, np.ones(given.size)])
    pull = np.linalg.lstsq(terms @ terms.T, terms @ scores)[0][0]
    return _cut_at(np.sort(scores - pull * surprise), *_good_shares(ordered, of_given))


def label_thresholds(Y: Array, scores: Array, known: Array | None = None) -> Array:
    """A cut for each label, from held-out scores."""
    columns = [slice(label, label + 1) for label in range(Y.shape[1])]
    return np.array([fitted_threshold(Y[:, j], scores[:, j], None if known is None else known[:, j]) for j in columns])


def paper_threshold(Y: Array, scores: Array, known: Array | None = None) -> float:
    """The MCUL paper's cut for discovered labels, from the training scores of the observed ones.

    Of 51 values from 0 to the top score, it is the lowest with the best mean F1 per row. A row without labels has F1 0.
    """
    Y, scores = checked(Y, scores, known)
    values = np.linspace(0, np.fmax.reduce(scores, axis=None, initial=0.0), PAPER_CUTS)
    rows, labels = np.nonzero(scores > 0)
    cells = rows * PAPER_CUTS + values.searchsorted(scores[rows, labels]) - 1

    def count_above(chosen: Array) -> Array:
        """For each row and value, how many of these entries score higher."""
        counts = np.bincount(chosen, minlength=len(Y) * PAPER_CUTS).reshape(len(Y), PAPER_CUTS)
        return counts[:, ::-1].cumsum(axis=1)[:, ::-1]

    quality = f1(count_above(cells[Y[rows, labels]]), count_above(cells), Y.sum(axis=1, keepdims=True))
    return float(values[quality.mean(axis=0).argmax()])


def _pairs(values: Array, known: Array | None) -> Array:
    return values.ravel() if known is None else values[known]


def _finite(Y: Array, scores: Array) -> Array:
    """The scores, with infinite ones moved to the ends of the others' range. NaN is an error."""
    finite = np.isfinite(scores)
    if finite.all():
        return scores
    return checked(Y, scores, None)[1].clip(scores[finite].min(initial=0), scores[finite].max(initial=1))


def _beats_chance(ordered: Array, of_given: Array) -> bool:
    """Whether the given labels' AUC is clearly above ½. If not, nothing shows damage, and as many are predicted."""
    below = (ordered.searchsorted(of_given) + ordered.searchsorted(of_given, side="right")) / 2
    others = ordered.size - of_given.size
    auc = (below.mean() - of_given.size / 2) / others
    return auc > LEAST_AUC + np.sqrt(ordered.size / (3 * of_given.size * others))  # two standard errors


def _good_shares(ordered: Array, of_given: Array) -> tuple[Array, Array]:
    """Numbers of pairs to predict, and a weight for each that falls quickly with the micro-F1 it is expected to give.

    Both arguments are sorted scores: of all pairs, and of the given labels. An absent label is given at the rate
    `false`, and a true one beyond that at the rate `kept`. So of k predicted pairs, of which h are given,
    about (h − false·k) / (kept·(1 − false)) are true.
    """

    def given_above(count: Array | int) -> tuple[Array, Array]:
        """How many pairs score as high as the best `count` do, and how many of those are given."""
        limit = ordered[ordered.size - count]
        return ordered.size - ordered.searchsorted(limit), of_given.size - of_given.searchsorted(limit)

    # Among the lowest quarter of the scores nearly every given label is false, and among the highest nearly every
    # label is true. Each rate is moved one standard error towards "no damage".
    limit = ordered[ordered.size // 4]
    low = ordered.searchsorted(limit, side="right")
    false = _share(of_given.searchsorted(limit, side="right"), low, errors=-1)
    false = np.clip(false, 0, 0.99 * of_given.size / ordered.size)
    sound = (of_given.size - false * ordered.size) / (1 - false)
    top, top_hits = given_above(min(max(int(sound / 10), 20), of_given.size))
    kept = np.clip((_share(top_hits, top, errors=1) - false) / (1 - false), LEAST_KEPT, 1)

    counts = np.geomspace(1, ordered.size, CANDIDATES).round().astype(int)
    predicted, hits = given_above(counts)
    sound_hits = np.clip((hits - false * predicted) / (1 - false), 1e-9, sound)
    # False labels leave F1 flat at its top. Leaning to precision then costs it little, and lowers the Hamming loss.
    quality = sound_hits / (kept * predicted + (1 - false / 2) * sound)
    return predicted, np.exp((quality / quality.max() - 1) / NEAR_BEST)


def _share(part: Any, whole: Any, errors: int) -> float:
    """part / whole, moved by this many standard errors."""
    share = part / whole
    return share + errors * np.sqrt(share * (1 - share) / whole)


def _cut_at(ordered: Array, counts: Array, weights: Array | None = None) -> float:
    """The weighted mean of the cuts that leave each of these numbers of sorted scores above them."""
    last = ordered[ordered.size - counts]
    below = ordered.searchsorted(last)
    next_lower = np.where(below > 0, ordered[below - 1], last - 1e-6 * (1 + abs(last)))
    return float(np.average((last + next_lower) / 2, weights=weights))
