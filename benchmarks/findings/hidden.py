"""Section 5.3.2 of the MCUL paper, and the project's own discoverer: the labels that were never observed."""

import re

import pandas as pd

from benchmarks.discovery import DEVELOPMENT
from benchmarks.findings.reading import (
    FIRST_RATE,
    Rows,
    figure,
    means,
    name,
    only,
    percent,
    published,
    scored,
    variants,
)
from mlrun.report.results import CONTROLS, Case, Run

METRICS = {
    "f_u": "F_U ↑",
    "rl_u": "RL_U ↓",
    "cov_u": "Cov_U ↓",
    "lm_u": "LM_U ↑",
    "prevalence_f_u": "F_U at the second cut ↑",
    "matched_ap": "Matched AP ↑",
}
RIVALS = "lsml-u", "glocal-u"
DESCRIBED = "stackex-cooking", "stackex-cs", "stackex-philosophy"


def _by_dataset(run: Run, metric: str, signed: bool = False) -> pd.DataFrame:
    return means(scored(run, metric), signed).groupby("dataset", sort=False).mean()


def discovery_summary(run: Run, methods: list[str]) -> Rows:
    run = only(run, [*methods, *CONTROLS])
    tables, gaps = [_by_dataset(run, metric) for metric in METRICS], _by_dataset(run, "gap_closed")
    yield "Method", *METRICS.values(), "Gap closed"
    for method in (*methods, *CONTROLS):
        gap = percent(gaps[method].mean()) if method in gaps else ""
        yield name(method), *(figure(table[method].mean()) for table in tables), gap


def hidden_means() -> Rows:
    return discovery_summary(published("paper"), ["mcul", *RIVALS, "dlcl", "discover"])


def hidden_variants() -> Rows:
    return discovery_summary(variants(), ["mcul", "mcul-untuned", "mcul-25", "mcul-clip"])


def hidden_wins() -> Rows:
    yield "Of 10 datasets, MCUL is ahead of", *METRICS.values()
    tables = [_by_dataset(published("paper"), metric, signed=True) for metric in METRICS]
    for others in (list(RIVALS), *([method] for method in (*RIVALS, "dlcl", *CONTROLS))):
        yield " and ".join(map(name, others)), *((table["mcul"] > table[others].max(axis=1)).sum() for table in tables)


def label_matching() -> Rows:
    yield "LM_U", "Lowest dataset", "Highest dataset", "Datasets at 0.40 or more"
    for method, values in _by_dataset(published("paper"), "lm_u")[["mcul", "chance"]].items():
        yield name(method), f"{values.min():.2f}", f"{values.max():.2f}", (values >= 0.4).sum()


def top_features() -> Rows:
    """The five best-matched tags, each with the place of its own word among the 20 top features."""
    run, methods = published("paper"), ("mcul", "discover")
    yield "Data", *map(name, methods)
    for dataset in DESCRIBED:
        found = (run.artifact(Case(dataset, FIRST_RATE), method)["discovered"] for method in methods)
        yield dataset, *(", ".join(map(_tag_and_place, labels[:5])) for labels in found)


def _tag_and_place(label: dict) -> str:
    tag = label["hidden_label"].removeprefix("tag_")
    words = re.split(r"[^a-z]+", tag)
    for place, stem in enumerate(label["features"], start=1):
        # The features are stems: a word without its ending, and with a last y turned into i.
        if any(word.startswith(stem.removesuffix("i")) and 2 * len(stem) >= max(len(word), 6) for word in words):
            return f"{tag} ({place})"
    return f"{tag} (–)"


def gaps_closed() -> Rows:
    study = only(published("paper"), ["mcul", "discover", *CONTROLS])
    matched = means(scored(study, "matched_ap")).xs(FIRST_RATE, level="condition")
    last = means(scored(study, "gap_closed")).xs(FIRST_RATE, level="condition")
    anchors = _by_dataset(variants(), "gap_closed")[["discover", "anchors"]]
    gaps = pd.concat([last, anchors, _by_dataset(published("paper/discovery-random"), "gap_closed")], axis=1)
    shown = ["chance", "mcul", "discover", "supervised"]
    yield (
        "Data",
        *map(name, shown),
        "Gap, MCUL",
        "Gap, `discover`",
        "Five folds",
        "Anchors only",
        "Random: MCUL",
        "Random: `discover`",
    )

    def summary(title: str, values: pd.Series) -> list[str]:
        return [f"*{title}*", *[""] * len(shown), *map(percent, values)]

    confirmation = [dataset for dataset in study.datasets if dataset not in DEVELOPMENT]
    for title, datasets in (("Development mean", list(DEVELOPMENT)), ("Confirmation mean", confirmation)):
        for dataset in datasets:
            yield dataset, *map(figure, matched.loc[dataset, shown]), *map(percent, gaps.loc[dataset])
        yield summary(title, gaps.loc[datasets].mean())
    yield summary("Mean of all", gaps.mean())
    yield summary("Median", gaps.median())
    yield summary("Mean without medical", gaps.drop("medical").mean())


TABLES = hidden_means, hidden_variants, hidden_wins, label_matching, top_features, gaps_closed
