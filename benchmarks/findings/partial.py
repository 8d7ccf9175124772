"""The partial-label study."""

from dataclasses import replace
from functools import cache
from itertools import product

import pandas as pd

from benchmarks.findings.observed import means_and_ranks
from benchmarks.findings.reading import Rows, bold, figure, means, name, only, published, ranking, scored
from mlrun.metrics.catalogue import METRICS
from mlrun.report.results import Run
from mlrun.report.stats import ALPHA, against_control, compare

PUBLISHED = "pml-cc", "pml-ni", "nlr", "schirn", "pml-ma", "particle-vls", "particle-map"
RIDGES = "br", "kernel-ridge"


@cache
def study() -> Run:
    """The study together with PARTICLE's run, which lacks one dataset."""
    main, side = published("partial"), published("partial/particle")
    both = replace(main, methods=main.methods + side.methods, cells=pd.concat([main.cells, side.cells]))
    return only(both, [*PUBLISHED, *RIDGES, "mlknn", "logistic", "stack"])


def partial_means() -> Rows:
    run = study().only(published("partial/particle").cases, study().methods)
    others = (scored(run, metric) for metric in ("hamming_loss", "micro_f1", "cleaning_ap"))
    return means_and_ranks([*ranking(run, "standard"), *others])


def against_ridge() -> Rows:
    """The mean lead over the datasets, in bold if Wilcoxon's test finds it, and the wins, ties and losses."""
    columns = list(product(("average_precision", "ranking_loss", "hamming_loss"), RIDGES))
    yield "Method", *(f"{METRICS[metric].title}: over {name(ridge)}" for metric, ridge in columns)
    for method in (*PUBLISHED, "stack"):
        yield name(method), *(_duel(method, ridge, metric) for metric, ridge in columns)


def _duel(method: str, ridge: str, metric: str) -> str:
    comparison = compare(scored(only(study(), [method, ridge]), metric), "dataset")
    (duel,), (ours, theirs) = against_control(comparison, method), comparison.gains.mean(axis=0)
    return f"{bold(figure(ours - theirs, '+z.3f'), duel.p < ALPHA)} ({'/'.join(map(str, duel.record))})"


def partial_precision() -> Rows:
    table = means(scored(study(), "average_precision"))
    yield "Data", "Condition", *map(name, table.columns)
    for case, row in table.iterrows():
        yield *case, *(bold(figure(value), value == row.max()) for value in row)


TABLES = against_ridge, partial_means, partial_precision
