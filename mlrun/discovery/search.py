"""One search: from prepared rows and their labels to proposals, described in terms that their reader knows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from mlrun.arrays import Array, Matrix
from mlrun.data.cells import spelling_key
from mlrun.discovery.by_name import NameModel
from mlrun.discovery.inputs import SearchRows, TagNames, WordCandidates
from mlrun.discovery.untagged import Untagged
from mlrun.errors import DataError
from mlrun.methods.discover.candidates import Candidates, anchors_of
from mlrun.methods.discover.estimator import Discover, NewLabel
from mlrun.methods.mcul import MCUL
from mlrun.metrics.classification import f1
from mlrun.metrics.discovery import prevalence_cuts
from mlrun.wording import quoted

TOP_FEATURES = 20
SAME_ROWS = 0.5  # the F1 with an existing label at which a proposal is that label again, whatever its name
AKIN_ROWS = 0.3  # the same, when their names are akin
NARROWER = 0.8  # the share of its rows that have a label of akin name, at which it adds nothing
MOST_AUTOMATIC = 30  # a longer list is not read
SPARE = 200  # further labels, in place of those that repeat a label or each other


@dataclass(frozen=True, kw_only=True)
class Search:
    """How to look for new labels."""

    method: Literal["discover", "mcul"] = "discover"
    count: int | Literal["auto"] = "auto"
    seed: int = 0
    find: Sequence[str] = ()
    """The names of tags to look for. They become the proposals, in this order."""
    untagged: Untagged = "auto"
    """Whether rows without a tag are `unknown`, as nobody has tagged them yet, or `negative`, as no tag fits them."""

    def __post_init__(self) -> None:
        if self.method not in ("discover", "mcul"):
            raise DataError(f"the method of a search is 'discover' or 'mcul', not {self.method!r}")
        names: dict[str, str] = {}
        for name in [self.find] if isinstance(self.find, str) else self.find:
            if not any(map(str.isalnum, name)):
                raise DataError(f"--find takes the name of a tag, in words, and not {quoted(name)}.")
            names.setdefault(spelling_key(name), " ".join(name.split()))
        object.__setattr__(self, "find", tuple(names.values()))
        if self.find and (self.count != "auto" or self.method != "discover"):
            raise DataError("--find names the proposals, so it does not go with --count or --method.")


@dataclass(frozen=True, eq=False)
class Proposal:
    column: int
    """Its place among the discovered labels of its `Finder`."""
    name: str
    """As it was asked for, or else written like the existing labels, so that it can be used as one."""
    features: list[str]
    rows: Array
    """The rows it covers, best first."""
    nearest: str | None
    """The existing label that it repeats, or else the one that it overlaps most, by F1, if it overlaps any."""
    overlap: float
    """That F1."""
    shared_rows: int
    repeats_a_label: bool
    chances: Array = field(default_factory=lambda: np.zeros(0))
    """For each of `rows`, the chance that giving it the label is right. `explore` fills these in."""


class Finder(NamedTuple):
    """What a search found."""

    proposals: list[Proposal]
    repeats: list[Proposal]
    """What was found too, but is an existing label again."""
    all_margins: Callable[[Matrix, Sequence[str] | None], Array]
    """From prepared rows and their texts to rows x labels of both kinds. A row has a label where this is above 0."""
    cuts: Array | None = None
    """In a search by names, these plus the margins are log-odds."""

    def margins(self, X: Matrix, texts: Sequence[str] | None) -> Array:
        """The same for the proposals alone."""
        return self.all_margins(X, texts)[:, [proposal.column for proposal in self.proposals]]


def top_features(weights: Array, names: list[str], signed: Array, most: int) -> dict[int, str]:
    """The features that weigh most, in order, each with the words for it. Those past the `names` are passed over."""
    weights = weights[: len(names)]
    strength = np.where(signed, np.abs(weights), weights)
    positive = np.flatnonzero(strength > 0)
    order = positive[np.argsort(-strength[positive], kind="stable")[:most]]
    return {
        int(index): f"{'high' if weights[index] > 0 else 'low'} {names[index]}" if signed[index] else names[index]
        for index in order
    }


def rows_above_cut(margins: Array) -> Array:
    """The rows with a positive margin, best first."""
    rows = np.flatnonzero(margins > 0)
    return rows[np.argsort(-margins[rows], kind="stable")]


def _describe(
    column: int, term: str, name: str, features: list[str], rows: Array, Y: Array, tags: TagNames
) -> Proposal:
    """Compare a new label with the existing ones, by its rows and by its name."""
    shared, sizes = Y[rows].sum(axis=0), Y.sum(axis=0)
    overlaps = f1(shared, np.asarray(rows.size), sizes)
    same, holds, akin = tags.kinship(term)
    # "Parchment paper" is the rare tag `parchment` again, but "condensed milk" is not `milk`: it has few of its rows.
    alike = (akin & ((overlaps >= AKIN_ROWS) | (shared >= NARROWER * rows.size))) | (holds & (2 * shared > sizes))
    repeated = same | alike | (overlaps >= SAME_ROWS)
    best = (overlaps + repeated + same).argmax()
    nearest = tags.names[best] if shared[best] or repeated[best] else None
    overlap, shared_rows = float(overlaps[best]), int(shared[best])
    return Proposal(column, name, features, rows, nearest, overlap, shared_rows, bool(repeated[best]))


def fit_finder(search: Search, prepared: SearchRows, Y: Array, label_names: Sequence[str], extra: int = 0) -> Finder:
    """Search for labels that Y lacks. There is room for `extra` proposals beyond the search's own count."""
    tags = TagNames(label_names, prepared.language, prepared.meanings)
    if search.find:
        return _find_by_name(search, prepared, Y, tags)
    # A few labels cannot vouch for many more.
    count = min(Y.shape[1], MOST_AUTOMATIC + extra) if search.count == "auto" else search.count + extra
    if search.method == "mcul":
        if search.count == "auto":  # MCUL has no rule for the count
            count = len(fit_finder(Search(seed=search.seed), prepared, Y, label_names, extra).proposals)
        found = _by_mcul(search, prepared, Y, count)
    else:
        found = _by_discover(search, prepared, Y, tags, count)

    proposals: list[Proposal] = []
    repeats: list[Proposal] = []
    weights, cuts = [np.zeros((len(prepared.preparation.feature_names), 0))], list[float]()
    for label in found:
        rows, taken = rows_above_cut(label.scores - label.cut), {proposal.name for proposal in proposals}
        features = top_features(label.weights, prepared.names, prepared.signed, TOP_FEATURES)
        terms = (prepared.phrase_of(feature, rows) or words for feature, words in features.items())
        term = next((term for term in terms if tags.styled(term) not in taken), None)
        if not rows.size or term is None:
            continue
        proposal = _describe(len(cuts), term, tags.styled(term), list(features.values()), rows, Y, tags)
        (repeats if proposal.repeats_a_label else proposals).append(proposal)
        scale = (label.scores[rows] - label.cut).mean()  # so that the margins of all labels can be compared
        weights.append(label.weights / scale)
        cuts.append(label.cut / scale)
        if len(proposals) == count:
            break
    return Finder(proposals, repeats, lambda X, _: X @ np.column_stack(weights) - np.array(cuts))


def _find_by_name(search: Search, prepared: SearchRows, Y: Array, tags: TagNames) -> Finder:
    model = NameModel(prepared, Y, tags.names, search.find, search.seed)
    margins, proposals = model.margins(prepared.preparation.X, prepared.texts), []
    weights, _ = prepared.smooth(margins > 0)
    spelling = {spelling_key(name): name for name in tags.names}
    for column, asked in enumerate(search.find):
        name, rows = spelling.get(spelling_key(asked), asked), rows_above_cut(margins[:, column])
        features = top_features(weights[:, column], prepared.names, prepared.signed, TOP_FEATURES)
        proposals.append(_describe(column, asked, name, list(features.values()), rows, Y, tags))
    return Finder(proposals, [], model.margins, model.cuts)


def _by_discover(search: Search, prepared: SearchRows, Y: Array, tags: TagNames, count: int) -> Iterator[NewLabel]:
    """Yield `Discover`'s labels, best first, without those that have the rows of an earlier one."""
    if not anchors_of(prepared.features)[0].d:
        return
    # If no row is without a label, a lost label cannot show in such rows. So it must not in a rehearsal either.
    fewest = int(Y.any(axis=1).all())
    is_plain = prepared.texts is None and prepared.vectors is None
    candidates = Candidates(prepared.features, Y, fewest) if is_plain else WordCandidates(prepared, Y, tags, fewest)
    # A companion would be shown under the features of an existing label, which tells the user nothing new.
    most: int | Literal["auto"] = "auto" if search.count == "auto" else count + SPARE
    model = Discover(n_unobserved=most, companions=False, random_state=search.seed)
    earlier: list[Array] = []
    for label in model.propose(candidates, prepared.smooth):
        rows = label.scores > label.cut
        if not any(2 * (rows & other).sum() > SAME_ROWS * (rows.sum() + other.sum()) for other in earlier):
            earlier.append(rows)
            yield label


def _by_mcul(search: Search, prepared: SearchRows, Y: Array, count: int) -> Iterator[NewLabel]:
    if not count:
        return
    X = prepared.preparation.X
    weights = MCUL(n_unobserved=count, random_state=search.seed).fit(X, Y).discovered_weights()
    # MCUL's one threshold often gives a new label no row at all.
    scores = X @ weights.T
    yield from map(NewLabel, weights, scores.T, prevalence_cuts(scores, Y.mean()))
