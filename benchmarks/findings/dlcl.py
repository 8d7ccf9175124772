"""The study of the DLCL paper, beside its tables."""

import pandas as pd

from benchmarks.findings.hidden import discovery_summary
from benchmarks.findings.observed import means_and_ranks
from benchmarks.findings.reading import Rows, beside, figure, means, name, only, published, ranking, scored

METHODS = ["br", "mlknn", "llsf", "dlcl"]
# Huang, Xu, Wang, Feng and Yamanishi, IJCAI 2020, Tables 2 and 4, by the share of labels that is hidden: the average
# precision of each method, DLCL's F_novel, and BR's Hamming loss.
FIGURES = {
    ("arts", 0.1): (0.579, 0.541, 0.583, 0.600, 0.235, 0.067),
    ("arts", 0.3): (0.451, 0.435, 0.460, 0.476, 0.265, 0.079),
    ("bibtex", 0.1): (0.600, 0.546, 0.609, 0.622, 0.093, 0.015),
    ("bibtex", 0.3): (0.486, 0.449, 0.502, 0.525, 0.215, 0.017),
    ("corel16k001", 0.1): (0.323, 0.295, 0.323, 0.329, 0.266, 0.027),
    ("corel16k001", 0.3): (0.305, 0.294, 0.303, 0.318, 0.251, 0.030),
    ("corel16k002", 0.1): (0.329, 0.310, 0.330, 0.331, 0.223, 0.029),
    ("corel16k002", 0.3): (0.307, 0.284, 0.302, 0.318, 0.249, 0.029),
    ("corel5k", 0.1): (0.298, 0.306, 0.293, 0.314, 0.094, 0.018),
    ("corel5k", 0.3): (0.315, 0.327, 0.315, 0.339, 0.144, 0.021),
    ("education", 0.1): (0.626, 0.618, 0.622, 0.649, 0.051, 0.052),
    ("education", 0.3): (0.631, 0.621, 0.627, 0.651, 0.123, 0.063),
    ("medical", 0.1): (0.818, 0.750, 0.819, 0.821, 0.163, 0.010),
    ("medical", 0.3): (0.623, 0.619, 0.648, 0.647, 0.273, 0.015),
    ("rcv1-subset1", 0.1): (0.427, 0.443, 0.430, 0.443, 0.182, 0.030),
    ("rcv1-subset1", 0.3): (0.442, 0.460, 0.455, 0.471, 0.203, 0.034),
    ("stackex-chemistry", 0.1): (0.454, 0.396, 0.461, 0.470, 0.115, 0.017),
    ("stackex-chemistry", 0.3): (0.434, 0.405, 0.464, 0.476, 0.149, 0.019),
    ("stackex-cooking", 0.1): (0.531, 0.461, 0.538, 0.540, 0.176, 0.011),
    ("stackex-cooking", 0.3): (0.538, 0.470, 0.527, 0.545, 0.229, 0.011),
    ("stackex-cs", 0.1): (0.508, 0.415, 0.511, 0.516, 0.146, 0.006),
    ("stackex-cs", 0.3): (0.484, 0.416, 0.485, 0.490, 0.203, 0.006),
    ("stackex-philosophy", 0.1): (0.478, 0.430, 0.511, 0.525, 0.154, 0.013),
    ("stackex-philosophy", 0.3): (0.486, 0.445, 0.518, 0.533, 0.192, 0.014),
}
PAPER = pd.DataFrame(FIGURES, [*METHODS, "f_u", "hamming_loss"]).T


def dlcl_beside_paper() -> Rows:
    run = published("paper/dlcl")
    ours = means(scored(run, "average_precision", "huang"))[METHODS].assign(f_u=means(scored(run, "f_u"))["dlcl"])
    ours = ours.rename({"clean": 0.1, "clean,unobserved=0.3": 0.3}, level="condition").loc[PAPER.index]
    theirs = PAPER[ours.columns]
    yield "Data", "Hidden", *map(name, METHODS), "DLCL's `f_u`"
    for (dataset, hidden), mine, printed in zip(PAPER.index, ours.to_numpy(), theirs.to_numpy(), strict=True):
        yield dataset, f"{hidden:.0%}", *map(beside, mine, printed)
    gaps = ours - theirs.to_numpy()
    yield "*Median gap*", "", *(figure(gap, "+z.3f") for gap in gaps.median())
    yield "*Median size of the gap*", "", *map(figure, gaps.abs().median())


def dlcl_observed() -> Rows:
    return means_and_ranks(ranking(only(published("paper/dlcl"), [*METHODS, "mcul", "stack"]), "huang"))


def dlcl_hidden() -> Rows:
    return discovery_summary(published("paper/dlcl"), ["dlcl", "mcul", "discover"])


TABLES = dlcl_beside_paper, dlcl_observed, dlcl_hidden
