"""One search of one dataset, from its rows to all that `mlrun discover` reports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mlrun.arrays import Array, dense
from mlrun.data.dataset import Dataset
from mlrun.discovery.inputs import SearchRows
from mlrun.discovery.search import Finder, Proposal, Search, fit_finder, top_features
from mlrun.discovery.suspects import Suspect, find_suspects, ranked
from mlrun.discovery.trust import Trial, run_trials
from mlrun.errors import DataError
from mlrun.methods.stack import Stack
from mlrun.progress import Report, silent
from mlrun.protocol import Preparation

LEAST_ROWS = 20
SKETCH_FEATURES = 8


class Labelling(NamedTuple):
    """Predictions for some rows: a column for each existing label, and one for each proposal."""

    existing: Array
    proposed: Array
    scores: Array
    """Of the proposals, less their cuts: a row has a proposed label when this is above 0."""


@dataclass(frozen=True, eq=False)
class Findings:
    data: Dataset
    search: Search
    proposals: list[Proposal]
    missing: list[Suspect]
    """Absent values of existing labels that should probably be present, likeliest first."""
    trials: list[Trial]
    preparation: Preparation
    signed: Array
    """Which prepared features have negative values."""
    finder: Finder
    wrong: list[Suspect] = field(default_factory=list)
    """Present values that should probably be absent, likeliest first."""
    tagger: Stack = field(default_factory=Stack)
    """It predicts the existing labels."""

    @property
    def trust(self) -> float | None:
        """The share of the hidden known labels that came back; None if none could be hidden."""
        return sum(trial.back for trial in self.trials) / len(self.trials) if self.trials else None

    def apply(self, rows: Dataset) -> Labelling:
        """Predict the existing and the proposed labels of rows that have the same features."""
        X = self.preparation.transform(rows)
        scores = self.finder.margins(X)
        return Labelling(self.tagger.predict(X) > 0, scores > 0, scores)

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
        values = dense(self.preparation.X[[row]])[0, : self.signed.size]
        return ", ".join(top_features(values, self.preparation.feature_names, self.signed, SKETCH_FEATURES).values())


def explore(data: Dataset, search: Search | None = None, report: Report = silent) -> Findings:
    """Propose the labels that `data` lacks, find mistakes in those it has, and measure the trust."""
    search, Y = search or Search(), data.recorded_labels
    if len(Y) < LEAST_ROWS:
        raise DataError(f"Discovery needs at least {LEAST_ROWS} rows, and {data.name} has {len(Y)}.")
    if not Y.any():
        raise DataError(f"No row of {data.name} has a label. Discovery learns from the labels that the data has.")
    if search.count != "auto" and not 1 <= search.count <= len(Y):
        raise DataError(f"The count must be from 1 to the number of rows, {len(Y):,}, and not {search.count}.")
    report("Hiding known labels to test the search", 0.0)
    trials = run_trials(data, search, lambda doing, share: report(doing, 0.45 * share))
    report("Searching", 0.45)
    prepared = SearchRows(data)
    finder = fit_finder(search, prepared, Y, data.label_names)
    preparation, signed = prepared.preparation, prepared.signed
    del prepared  # with its Gram matrices
    report("Learning the existing labels", 0.6)
    tagger = Stack(random_state=search.seed).fit(preparation.X, Y, data.known)
    report("Checking the existing labels", 0.9)
    missing, wrong = find_suspects(tagger.confidences_, Y, data.known, search.seed)
    missing = ranked([*missing, *_suggested_by(finder.repeats, Y, data.label_names)])
    return Findings(data, search, finder.proposals, missing, trials, preparation, signed, finder, wrong, tagger)


def _suggested_by(repeats: list[Proposal], Y: Array, label_names: list[str]) -> Iterator[Suspect]:
    """A proposal that is an existing label again suggests it for its other rows, scored by the share that has it."""
    for repeat in repeats:
        label = label_names.index(str(repeat.nearest))
        for row in repeat.rows[~Y[repeat.rows, label]].tolist():
            yield Suspect(row, label, repeat.shared_rows / repeat.rows.size)


def row_names(data: Dataset) -> tuple[str, list[str]]:  # FORWARD
    return data.row_names
