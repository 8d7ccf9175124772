"""The lists of wrong and missing tags, on the files of the part `tags` with all their tags, and without embeddings.

False tags are drawn three times. A real mistake of the taggers counts against the list that finds it.
"""

import numpy as np

from benchmarks.harness import header, row
from benchmarks.tags import SEED, false_tags, held_out_view, paths, with_common_tags
from mlrun import load_dataset
from mlrun.data import Dataset
from mlrun.discovery.suspects import find_suspects

DRAWS = 3
FORMS = ".1%", ".1%", ".0f", ".0f", ".0%", ".0%", ".2f", ".2f"


def measure(data: Dataset) -> list[float]:
    truth = data.Y > 0
    untouched = [len(each) / truth.sum() for each in find_suspects(*held_out_view(data, truth))]
    return [*untouched, *np.mean([with_false_tags(data, SEED + draw) for draw in range(DRAWS)], axis=0)]


def with_false_tags(data: Dataset, seed: int) -> list[float]:
    truth = data.Y > 0
    added = false_tags(truth, np.random.RandomState(seed))
    _, wrong = find_suspects(*held_out_view(data, truth | added))
    found, expected = sum(added[each.row, each.label] for each in wrong), sum(each.score for each in wrong)
    shares = found / len(wrong), found / added.sum(), expected / found, expected / added.sum()
    return [added.sum(), len(wrong), *shares]


def main() -> None:
    files = [load_dataset(path) for path in paths()]
    for title, datasets in (("All tags", files), ("Common tags", list(map(with_common_tags, files)))):
        untouched = "Untouched: listed as missing", "As wrong"
        added = "5% false: added", "Listed", "Of those, added", "Of the added, listed"
        header(title, *untouched, *added, "Sum of scores / added and listed", "Sum / added")
        lines = []
        for data in datasets:
            lines.append(measure(data))
            row(data.name, *map(format, lines[-1], FORMS))
        row("*Mean*", *map(format, np.mean(lines, axis=0), FORMS))
