"""Small tuned cells that reach each method's branches, and a few numbers that sum up each cell."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

from mlrun import revisions
from mlrun.data.dataset import Dataset, as_features
from mlrun.experiment.cell import FoldRunner
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.methods.registry import REGISTRY
from mlrun.methods.stack.network import _Adam
from mlrun.metrics.measures import Measures
from mlrun.protocol.settings import Condition, Split

METHODS = {name: Method(name, name) for name in REGISTRY} | {
    "class": Method("class", "sklearn.linear_model:RidgeClassifier", "class", grid={"alpha": [0.1, 10.0]})
}
TOLERANCE = 2e-4  # for other processors, which round single precision differently

MISSING, SHORT = Condition(unobserved=0.25, missing_rate=0.2), Tuning(budget=2, folds=2)
CASES = {  # rows, features, condition, tuning
    "sparse": (150, 60, MISSING, Tuning(budget=6, folds=2)),
    "dense": (100, 10, Condition(unobserved=0.25, false_labels=1), SHORT),
    "gapped": (100, 10, MISSING, SHORT),
    "text": (100, 40, MISSING, SHORT),
    "candidates": (100, 10, Condition(unobserved=0.25), SHORT),
    "wide": (60, 150, MISSING, SHORT),  # ridge solves the dual
    "tall": (1300, 30, MISSING, Tuning(budget=1, folds=2)),  # the kernel is approximate
}
LABELS = 8
# Here a later round changes the objective by a rounding error, so whether it restarts depends on the processor.
PARAMS = {("mcul", "candidates"): {"max_iter": 8}}


def dataset(case):
    n, d = CASES[case][:2]
    random = np.random.RandomState(list(CASES).index(case))
    Y = random.rand(n, LABELS) < np.linspace(0.3, 0.12, LABELS)
    Y[:, 1] |= Y[:, 0] & (random.rand(n) < 0.5)
    if d <= 10:
        X = Y @ random.randn(LABELS, d) + random.randn(n, d)
    else:
        X = (random.rand(n, d) < 0.04 + 0.4 * Y @ (random.rand(LABELS, d) < 0.1)) * random.randint(1, 6, (n, d))
    more = {}
    if case == "gapped":
        X[random.rand(n, d) < 0.05] = np.nan
        more["known"] = random.rand(n, LABELS) > 0.15
        Y &= more["known"]
    if case == "candidates":
        more["candidates"] = Y | (random.rand(n, LABELS) < 0.15)
    if case == "text":
        words = np.array([f"w{chr(97 + j // 20)}{chr(97 + j % 20)}rd" for j in range(d)])
        more["texts"], X = [" ".join(words.repeat(counts)) for counts in X], X[:, :0]
    features, labels = [f"x{j}" for j in range(X.shape[1])], [f"y{j}" for j in range(LABELS)]
    return Dataset(case, as_features(X), Y.astype(np.int32), features, labels, **more)


@cache
def _fold_runner(case):
    return FoldRunner(dataset(case), Split())


def _sketch(scores):
    """Two sums with irregular weights, which move about as far as a typical score does."""
    values = np.asarray(scores, dtype=float).ravel()
    return np.cos(np.outer([1, 2], np.arange(values.size) ** 2)) @ values / np.sqrt(values.size)


def _early_step(optimiser, gradient, rate, step=_Adam.step):
    """Stack's network takes only its first steps: later ones magnify a processor's rounding beyond the tolerance."""
    if optimiser.steps < 8:
        step(optimiser, gradient, rate)


@mock.patch.object(_Adam, "step", _early_step)
def _numbers(name, case):
    _, _, condition, tuning = CASES[case]
    method = replace(METHODS[name], params=PARAMS.get((name, case), {}))
    # A change to the short fits of tuning may leave the choice alone on this data, so their scores count too.
    with mock.patch.object(Measures, "__init__", autospec=True, side_effect=Measures.__init__) as judge:
        outcome = _fold_runner(case).run(Cell(case, Split(), condition, method, tuning, save_scores=True))
    tried = [_sketch(call.args[2]) for call in judge.call_args_list if len(call.args[2])]
    found = {column: [value] for column, value in outcome.values.items() if isinstance(value, float)}
    found = {column: value for column, value in found.items() if not column.endswith("_seconds")}
    found |= {part: _sketch(scores) for part, scores in outcome.scores.items() if part != "rows"}
    found["validation"] = [len(tried), *np.sum(tried, axis=0).ravel()]
    if objective := outcome.extras.get("objective"):
        found["objective"] = [len(objective), objective[0], objective[-1]]
    return {key: [float(f"{value:.7g}") for value in values] for key, values in found.items()}


def compute(name):
    return {"revisions": list(revisions.current(name))} | {case: _numbers(name, case) for case in CASES}


def _file(name):
    return Path(__file__).parent / "numbers" / f"{name}.json"


def recorded(name):
    return json.loads(_file(name).read_text()) if _file(name).exists() else None


def record(name, numbers):
    lines = ",\n".join(f"{json.dumps(case)}: {json.dumps(values)}" for case, values in numbers.items())
    _file(name).parent.mkdir(exist_ok=True)
    _file(name).write_text(f"{{\n{lines}\n}}\n")


def _close(old, new):
    return len(old) == len(new) and np.allclose(new, old, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)


def changes(old, new):
    """The recorded numbers that have moved. A column that was not recorded is no change."""
    return [
        f"{case}, {key}: {values} is now {new[case].get(key)}"
        for case in CASES
        for key, values in old.get(case, {}).items()
        if not _close(values, new[case].get(key, []))
    ]


def raised(old, new):
    pairs = list(zip(old["revisions"], new["revisions"], strict=True))
    return all(now >= before for before, now in pairs) and any(now > before for before, now in pairs)
