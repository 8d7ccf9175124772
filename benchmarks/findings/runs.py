"""What is published, and what it cost."""

from benchmarks.findings.reading import Rows, published

RUNS = {
    "paper": "10 datasets × 3 missing rates × 15 folds: the MCUL paper's nine methods, and six beyond it",
    "partial": "The three Yeast sets, and five datasets with 1, 2 and 3 false labels: ten methods, 15 folds",
    "paper/sweep": "Fig. 7: one of MCUL's parameters at a time, on stackex-cs",
    "paper/variants": "Three untuned forms of MCUL, MLkNN on the paper's grid, and `discover` with anchors only",
    "paper/longer-tuning": "MCUL, BR, LSML and Glocal with a larger tuning budget",
    "paper/tuned-by-loss": "Six methods tuned by ranking loss",
    "paper/discovery-random": "Discovery with the hidden labels drawn at random",
    "paper/reference": "BR and MLkNN under the protocol of published figures",
    "paper/dlcl": "The DLCL paper's study: its four methods and five more, on 12 datasets × 2 shares × 10 splits",
    "paper/harder": "Nine methods on five small datasets, clean and under five kinds of harder damage",
    "paper/rivals": "Stack and logistic regression beside a random forest and LibMultiLabel",
    "paper/standard-splits": "Stack, logistic regression and napkinXC on the standard splits of bibtex and delicious",
    "partial/particle": "PARTICLE's two rules on the folds of `partial`, without YeastBP",
}


def published_runs() -> Rows:
    yield "Folder in `results/`", "Config", "Holds", "Cells", "Minutes on one core"
    for folder, contents in RUNS.items():
        cells = published(folder).cells
        seconds = cells.drop_duplicates("key")[["tune_seconds", "fit_seconds"]].to_numpy().sum()
        yield f"`{folder}`", f"`{folder.rpartition('/')[2]}.yaml`", contents, f"{len(cells):,}", f"{seconds / 60:.0f}"


TABLES = (published_runs,)
