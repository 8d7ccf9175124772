"""`mlrun train` on every CSV file in `$MLRUN_TEST_FILES/text`, judged on a quarter of the rows that is held out.

"Blanked" rows lost their tags, and "deleted" leaves the same 60% of the rows out. "Truly untagged" keeps only so many
random tags that 85% of the rows have none; beside it stands the same with those rows declared negative.
Few held-out rows have those tags, so both are means over five draws of them.
"""

from dataclasses import replace

import numpy as np

from benchmarks.harness import header, row
from benchmarks.stack_side import FILES, SEED, some_rows, split
from mlrun import load_dataset
from mlrun.data import Dataset
from mlrun.discovery import train
from mlrun.errors import UnavailableError

BLANKED, TRULY_UNTAGGED, PRECISION = 0.6, 0.85, 0.8
DRAWS = 5


def parts(data: Dataset) -> list[Dataset]:
    return [some_rows(data, rows) for rows in split(len(data.Y))]


def with_few_tags(data: Dataset, draw: int) -> Dataset:
    order = np.random.default_rng(SEED + draw).permutation(np.flatnonzero(data.Y.mean(axis=0) < 0.05))
    tagged = np.maximum.accumulate(data.Y[:, order], axis=1).mean(axis=0)
    kept = order[: np.abs(tagged - (1 - TRULY_UNTAGGED)).argmin() + 1]
    return replace(data, Y=data.Y[:, kept], label_names=[data.label_names[tag] for tag in kept])


def figures(data: Dataset) -> list[float]:
    training, test = parts(data)
    model = train(training)
    assert model.quality is not None
    found = [model.quality.f1, model.evaluate(test).f1, model.evaluate(test, precision=PRECISION).precision]
    kept = np.random.default_rng(SEED).random(len(training.Y)) > BLANKED
    for damaged in (replace(training, Y=training.Y * kept[:, None]), some_rows(training, np.flatnonzero(kept))):
        found.append(train(damaged).evaluate(test).f1)
    draws = []
    for draw in range(DRAWS):
        training, test = parts(with_few_tags(data, draw))
        models = train(training), train(training, untagged="negative")
        draws.append([model.evaluate(test, untagged="negative").f1 for model in models])
    return found + np.mean(draws, axis=0).tolist()


def main() -> None:
    paths = sorted(FILES.glob("text/*.csv"))
    if not paths:
        raise UnavailableError("there is no CSV file in $MLRUN_TEST_FILES/text")
    titles = "Reported micro-F1", "Held out", f"`--precision {PRECISION}`", "Blanked", "Deleted", "Truly untagged"
    header("Data", *titles, "Declared")
    for path in paths:
        row(path.stem, *(f"{value:.3f}" for value in figures(load_dataset(path))))
