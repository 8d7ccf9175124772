"""Stack beside MCUL and logistic regression."""

import pandas as pd

from benchmarks.discovery import DEVELOPMENT
from benchmarks.findings.reading import Rows, figure, means, only, published, scored, title

METHODS = ["stack", "mcul", "logistic"]


def stack_by_dataset() -> Rows:
    run = only(published("paper"), METHODS)
    metrics = [scored(run, metric) for metric in ("average_precision", "ranking_loss", "macro_auc")]
    table = pd.concat({title(scores): means(scores).groupby("dataset").mean() for scores in metrics}, axis=1)

    def cells(row: pd.Series) -> list[str]:
        return [" / ".join(map(figure, row[title(scores)][METHODS])) for scores in metrics]

    yield "Data", *map(title, metrics)
    used = table.index.isin(DEVELOPMENT)
    for name, part in (("Development mean", table[used]), ("Confirmation mean", table[~used])):
        yield from ((dataset, *cells(row)) for dataset, row in part.iterrows())
        yield f"*{name}*", *cells(part.mean())


TABLES = (stack_by_dataset,)
