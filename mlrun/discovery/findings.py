"""One search of one dataset, from its rows to all that `mlrun discover` reports."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from mlrun.arrays import Array, Matrix, dense
from mlrun.data.dataset import Dataset
from mlrun.discovery.inputs import SearchRows, equal_records
from mlrun.discovery.model import Model
from mlrun.discovery.search import Finder, Proposal, Search, fit_finder, rows_above_cut, top_features
from mlrun.discovery.suspects import Suspect, find_suspects, likely
from mlrun.discovery.trust import Trial, chance_of, run_trials
from mlrun.discovery.untagged import settle_untagged
from mlrun.errors import DataError
from mlrun.methods.stack import Stack
from mlrun.progress import Report, silent

LEAST_ROWS = 20
SKETCH_FEATURES = 8
EVIDENCE_FEATURES = 4
EVIDENCE_SHARE = 0.15  # of the strongest feature's part, that another must have to be named


class Evidence:
    """Names the features by which a row is like or unlike the rows of a label."""

    def __init__(self, X: Matrix, prepared: SearchRows) -> None:
        self.names, self.signed = prepared.names, prepared.signed
        self.X = X[:, : len(self.names)]
        self._mean = self.X.mean(axis=0)

    def profile(self, rows: Array) -> Array:
        """How these rows differ from all rows, on average. A word counts only if they use it more."""
        difference = self.X[rows].mean(axis=0) - self._mean
        return np.where(self.signed | (difference > 0), difference, 0)

    def speaking_for(self, row: int, profile: Array) -> list[str]:
        values = dense(self.X[[row]])[0] - self._mean
        return self._strongest(values * profile, np.sign(profile))

    def speaking_against(self, row: int, profile: Array) -> list[str]:
        values = dense(self.X[[row]])[0]
        shortfall = (self._mean + profile - values) * profile * (self.signed | (values == 0))
        return self._strongest(shortfall, np.where(self.signed, -np.sign(profile), 1), "no ")

    def _strongest(self, strength: Array, direction: Array, word_prefix: str = "") -> list[str]:
        strength = np.where(strength > EVIDENCE_SHARE * strength.max(initial=0), strength, 0)
        named = top_features(strength * direction, self.names, self.signed, EVIDENCE_FEATURES)
        return [words if self.signed[feature] else word_prefix + words for feature, words in named.items()]


@dataclass(frozen=True, eq=False)
class Findings:
    data: Dataset
    search: Search
    proposals: list[Proposal]
    missing: list[Suspect]
    """Absent values of existing labels that should probably be present, likeliest first."""
    wrong: list[Suspect]
    """Present values that should probably be absent, likeliest first."""
    trials: list[Trial]
    untagged: str
    """A sentence on how the rows without a tag were taken. It is empty if there are none."""
    margins: Array
    """Rows x proposals: a row has a proposed label when this is above 0. Unlike `proposals`, it covers a backlog."""
    evidence: Evidence
    finder: Finder
    tagger: Model
    """It predicts the existing labels."""

    @property
    def trust(self) -> float | None:
        """The share of the hidden known labels that came back; None if none could be hidden."""
        return sum(trial.back for trial in self.trials) / len(self.trials) if self.trials else None

    def examples(self, proposal: Proposal, count: int) -> list[int]:
        """A proposal's best rows, passing over any that looks the same as a better one."""
        best: dict[str, int] = {}
        for row in proposal.rows:
            best.setdefault(self.sketch(row), int(row))
            if len(best) == count:
                break
        return list(best.values())

    def sketch(self, row: int) -> str:
        """A row's text, or failing that its most marked features."""
        if self.data.texts is not None:
            return self.data.texts[row]
        values = dense(self.evidence.X[[row]])[0]
        return ", ".join(top_features(values, self.evidence.names, self.evidence.signed, SKETCH_FEATURES).values())


def explore(data: Dataset, search: Search | None = None, report: Report = silent) -> Findings:
    """Propose the labels that `data` lacks, find mistakes in those it has, and measure the trust."""
    search, Y, had_known_label = search or Search(), data.recorded_labels, _has_known_label(data)
    if (rows := len(Y)) < LEAST_ROWS:
        raise DataError(f"Discovery needs at least {LEAST_ROWS} rows, and {data.name} has {rows}.")
    if not Y.any():
        raise DataError(f"No row of {data.name} has a label. Discovery learns from the labels that the data has.")
    if search.count != "auto" and not 1 <= search.count <= rows:
        raise DataError(f"The count must be from 1 to the number of rows, {rows:,}, and not {search.count}.")
    if search.find and data.texts is None:
        raise DataError(f"--find looks for a name in texts, and {data.name} has no text column.")

    data, untagged = settle_untagged(data, search.untagged)
    report("Hiding known labels to test the search", 0.0)
    trials, calibration = run_trials(data, search, lambda doing, share: report(doing, 0.45 * share))

    report("Searching", 0.45)
    is_labelled = _has_known_label(data)
    prepared = SearchRows(data, None if is_labelled.all() else np.flatnonzero(is_labelled))
    finder, preparation = fit_finder(search, prepared, Y[is_labelled], data.label_names), prepared.preparation
    X = preparation.X if is_labelled.all() else preparation.transform(data)
    margins, evidence = finder.all_margins(X, data.texts), Evidence(X, prepared)
    del prepared  # with its Gram matrices
    chances = chance_of(margins, calibration) if finder.cuts is None else expit(margins + finder.cuts)
    # A backlog is for `mlrun predict`: a row that got one tag from the review would then look fully tagged.
    is_backlog = had_known_label & ~is_labelled

    def in_all_rows(proposal: Proposal) -> Proposal:
        rows = rows_above_cut(margins[:, proposal.column] * ~is_backlog)
        return replace(proposal, rows=rows, chances=chances[rows, proposal.column])

    proposals, repeats = list(map(in_all_rows, finder.proposals)), list(map(in_all_rows, finder.repeats))
    report("Learning the existing labels", 0.6)
    tagger = Model.fit(data, preparation, Stack(random_state=search.seed))
    report("Checking the existing labels", 0.9)
    groups = equal_records(data)
    missing, wrong = find_suspects(tagger.stack.confidences_, Y, data.known, np.bincount(groups)[groups], search.seed)
    missing = [each for each in likely([*missing, *_suggested_by(repeats, data)]) if not is_backlog[each.row]]
    margins = margins[:, [proposal.column for proposal in proposals]]
    return Findings(data, search, proposals, missing, wrong, trials, untagged, margins, evidence, finder, tagger)


def _has_known_label(data: Dataset) -> Array:
    return np.ones(len(data.Y), dtype=bool) if data.known is None else np.asarray(data.known.any(axis=1))


def _suggested_by(repeats: list[Proposal], data: Dataset) -> Iterator[Suspect]:
    """A proposal that is an existing label again suggests it for its other rows, if too few of its rows have it."""
    Y = data.recorded_labels
    for repeat in repeats:
        label = data.label_names.index(str(repeat.nearest))
        share = Y[repeat.rows, label].sum() / max(repeat.rows.size, 1)
        for row, chance in zip(repeat.rows, repeat.chances, strict=True):
            if not Y[row, label]:  # the rows that have the label account for `share` of the expected number
                yield Suspect(row, label, (chance - share) / (1 - share))
