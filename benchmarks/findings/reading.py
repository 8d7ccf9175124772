"""The published runs, as the tables need them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from mlrun.report.results import Run, load_run
from mlrun.report.scores import RANKING, Scores, choose_metrics, score, score_all

Rows: TypeAlias = Iterator[Sequence[object]]
"""A table's header, then its rows."""

ROOT = Path(__file__).parents[2]
CONVENTIONS = "huang", "standard"
FIRST_RATE = "missing-10%"
NINE = {
    "mcul": "MCUL",
    "mcul-o": "MCUL-O",
    "br": "BR",
    "ecc": "ECC",
    "mlknn": "MLkNN",
    "lsml": "LSML",
    "lsml-u": "LSML-U",
    "glocal": "Glocal",
    "glocal-u": "Glocal-U",
}
NAMES = NINE | {
    "pml-cc": "PML-CC",
    "pml-ni": "PML-NI",
    "nlr": "NLR",
    "schirn": "Schirn",
    "pml-ma": "PML-MA",
    "particle-vls": "PARTICLE-VLS",
    "particle-map": "PARTICLE-MAP",
    "kernel-ridge": "Kernel ridge",
    "llsf": "LLSF",
    "dlcl": "DLCL",
    "logistic": "Logistic",
    "stack": "Stack",
    "forest": "Random forest",
    "libmultilabel": "LibMultiLabel",
    "napkinxc": "napkinXC",
    "br-1": "BR, alpha 1",
    "mcul-untuned": "MCUL, untuned",
    "mcul-25": "MCUL, untuned, 25 rounds",
    "mcul-clip": "MCUL, untuned, clipped",
}


@cache
def published(folder: str) -> Run:
    return load_run(ROOT / "results" / folder)


def only(run: Run, methods: Sequence[str]) -> Run:
    entries = {entry.label: entry for entry in run.methods}
    return run.only(run.cases, [entries[label] for label in methods])


@cache
def variants() -> Run:
    """The side run of variants, together with the study's cells on the same folds."""
    side, study = published("paper/variants"), published("paper")
    others = only(study, [*NINE, "discover"]).methods
    cells = study.only(side.cases, others).cells.query("repeat == 0")
    return replace(side, methods=others + side.methods, cells=pd.concat([cells, side.cells]))


def scored(run: Run, metric: str, convention: str = "standard") -> Scores:
    return score(run, *choose_metrics([metric], convention))


def ranking(run: Run, convention: str) -> list[Scores]:
    return score_all(run, choose_metrics(RANKING, convention))


def means(scores: Scores, signed: bool = False) -> pd.DataFrame:
    """Cases x methods. If `signed`, more is better."""
    index = pd.MultiIndex.from_tuples(scores.run.cases, names=["dataset", "condition"])
    return pd.DataFrame(scores.gains if signed else scores.means, index, [entry.label for entry in scores.methods])


def name(method: str) -> str:
    return NAMES.get(method, f"`{method}`")


def title(scores: Scores) -> str:
    return scores.metric.title.removesuffix(" (huang)")


def figure(value: float, form: str = "z.3f") -> str:
    return "" if pd.isna(value) else f"{value:{form}}".replace("-", "−")


def beside(ours: float, theirs: float) -> str:
    return f"{figure(ours)} / {figure(theirs)}"


def percent(value: float) -> str:
    return figure(value, "z.0%")


def bold(text: str, strong: bool) -> str:
    return f"**{text}**" if strong else text
