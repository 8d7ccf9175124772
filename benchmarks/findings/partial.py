"""The partial-label study."""

from benchmarks.findings.observed import means_and_ranks
from benchmarks.findings.reading import Rows, bold, figure, means, name, published, ranking, scored
from mlrun.report.stats import against_control, compare
from mlrun.report.tables import p_value
from mlrun.report.tables.caveats import choices


def partial_means() -> Rows:
    metrics = [*ranking(published("partial"), "standard"), scored(published("partial"), "cleaning_ap")]
    yield from means_and_ranks(metrics)
    duels = [against_control(compare(scores, "dataset"), "pml-cc") for scores in metrics]
    for against in zip(*duels, strict=True):
        cells = (f"{'/'.join(map(str, duel.record))}, p {p_value(duel.holm_p)}" for duel in against)
        yield f"*PML-CC against {name(against[0].method)}*", *cells


def partial_precision() -> Rows:
    run = published("partial")
    table = means(scored(run, "average_precision"))
    yield "Data", "Condition", *map(name, table.columns), "PML-CC − BR", "Cells that discard"
    for case, row in table.iterrows():
        cells = (bold(figure(value), value == row.max()) for value in row)
        chosen = choices(run.only([case], run.methods))["pml-cc", "discard", case[0]]
        yield *case, *cells, figure(row["pml-cc"] - row["br"], "+z.3f"), sum(value > 0 for value in chosen)


TABLES = partial_means, partial_precision
