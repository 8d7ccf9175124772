"""What each sweep found, in a row."""

from collections import defaultdict

import numpy as np

from mlrun.report.render.display import Table, heading, spelt, words
from mlrun.report.results.scores import Scores
from mlrun.report.results.selection import protocol_sweep
from mlrun.report.tables.means import formatter


def sweep_table(scores: Scores) -> list[Table]:
    """A row for each method and swept parameter. Its values are compared where all of them have a result."""
    rows, show = [], formatter(scores, None)
    for (method, parameter), points in _points(scores).items():
        if shared := sorted(set.intersection(*map(set, points.values()))):
            means = {value: float(np.mean([known[place] for place in shared])) for value, known in points.items()}
            best, *_, worst = sorted([*means] * 2, key=means.__getitem__, reverse=scores.metric.higher_is_better)
            value = best if means[best] != means[worst] or len(means) == 1 else "tie"
            rows.append(words(f"{method}: {parameter}", len(means), value, show(means[best]), show(means[worst])))
    header = ["Sweep", "Values", "Best value", "Best mean", "Worst mean"]
    note = "The best value is picked on the test rows, so its mean is too hopeful."
    return [Table(f"{heading(scores.metric)} in each sweep", header, rows, notes=[note])] * bool(rows)


def _points(scores: Scores) -> dict[tuple[str, str], dict[str, dict[tuple[str, str], float]]]:
    """By method and parameter, then by value: the mean in each dataset and unswept condition."""
    run = scores.run
    points: dict[tuple[str, str], dict[str, dict[tuple[str, str], float]]] = defaultdict(lambda: defaultdict(dict))
    for i, j in np.argwhere(scores.counts).tolist():
        (dataset, condition), entry = run.settings[i], scores.methods[j]
        protocol = protocol_sweep(run, condition)
        if not entry.control and (sweep := entry.sweep or protocol):
            place = dataset, condition if entry.sweep else condition.partition(",")[0]
            line = sweep.get("method", entry.label), sweep["parameter"]
            points[line][spelt(sweep["value"])][place] = scores.means[i, j]
    return points
