"""Beyond the paper: Stack and logistic regression beside its nine methods."""

import pandas as pd

from benchmarks.discovery import DEVELOPMENT
from benchmarks.findings.observed import means_and_ranks
from benchmarks.findings.reading import NINE, Rows, bold, figure, means, name, only, published, ranking, scored, title
from mlrun.report.tables import heading

METHODS = ["stack", "mcul", "logistic"]
METRICS = "average_precision", "ranking_loss", "macro_auc"
# From the Extreme Classification Repository (Bhatia and others), as of August 2024.
BEST_PUBLISHED = {
    "bibtex-standard": "65.1 / 39.6 / 29.1 (SLEEC, PfastreXML)",
    "delicious": "69.6 / 64.1 / 59.3 (FastXML)",
}


def headline() -> Rows:
    run = only(published("paper"), ["stack", *NINE, "logistic", "dlcl"])
    metrics = [scored(run, metric) for metric in METRICS]
    yield "Method", *(heading(scores.metric) for scores in metrics)
    columns = [(means(scores).mean(), means(scores, signed=True).mean().idxmax()) for scores in metrics]
    for method in columns[0][0].sort_values(ascending=False).index:
        yield name(method), *(bold(figure(values[method]), method == best) for values, best in columns)


def stack_by_dataset() -> Rows:
    run = only(published("paper"), METHODS)
    metrics = [scored(run, metric) for metric in METRICS]
    table = pd.concat({title(scores): means(scores).groupby("dataset").mean() for scores in metrics}, axis=1)

    def cells(row: pd.Series) -> list[str]:
        return [" / ".join(map(figure, row[title(scores)][METHODS])) for scores in metrics]

    yield "Data", *map(title, metrics)
    used = table.index.isin(DEVELOPMENT)
    for group, part in (("Development mean", table[used]), ("Confirmation mean", table[~used])):
        yield from ((dataset, *cells(row)) for dataset, row in part.iterrows())
        yield f"*{group}*", *cells(part.mean())
    yield "*Mean of all*", *cells(table.mean())


def harder_damage() -> Rows:
    table = means(scored(published("paper/harder"), "average_precision"))
    yield "Condition", *map(name, table.columns), "Stack is best, of 5"
    for condition, rows in table.groupby("condition", sort=False):
        mean, wins = rows.mean(), (rows.idxmax(axis=1) == "stack").sum()
        yield f"`{condition}`", *(bold(figure(value), value == mean.max()) for value in mean), wins


def rivals() -> Rows:
    return means_and_ranks(ranking(published("paper/rivals"), "standard"))


def standard_splits() -> Rows:
    run = published("paper/standard-splits")
    precisions = [means(scored(run, f"p_at_{k}")).groupby("dataset").mean() for k in (1, 3, 5)]
    yield "Data", *map(name, precisions[0].columns), "Best published, without deep networks"
    for dataset, theirs in BEST_PUBLISHED.items():
        ours = (" / ".join(f"{100 * at.loc[dataset, method]:.1f}" for at in precisions) for method in precisions[0])
        yield dataset, *ours, theirs


TABLES = standard_splits, headline, stack_by_dataset, harder_damage, rivals
