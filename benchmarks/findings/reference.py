"""Our baselines beside figures that others have published."""

from benchmarks.findings.partial import study
from benchmarks.findings.reading import Rows, beside, means, name, published, ranking, scored, title

# Huang et al., "Discovering Latent Class Labels for Multi-Label Learning", IJCAI 2020, Table 2.
HUANG = {
    "br": {
        "medical": (0.223, 0.024, 0.018, 0.818, 0.884),
        "corel16k001": (0.688, 0.313, 0.184, 0.323, 0.794),
        "corel5k": (0.644, 0.451, 0.202, 0.298, 0.798),
        "stackex-chemistry": (0.563, 0.201, 0.115, 0.454, 0.846),
    },
    "mlknn": {
        "medical": (0.316, 0.041, 0.032, 0.750, 0.869),
        "corel16k001": (0.727, 0.290, 0.169, 0.295, 0.805),
        "corel5k": (0.659, 0.273, 0.118, 0.306, 0.881),
        "stackex-chemistry": (0.627, 0.189, 0.114, 0.396, 0.846),
    },
}
# Xie and Huang, "Partial Multi-Label Learning with Noisy Label Identification", Tables 1-2 of the preprint.
XIE = {
    "pml-ni": {"YeastBP": (0.185, 0.429), "YeastCC": (0.158, 0.601), "YeastMF": (0.205, 0.482)},
    "particle-vls": {"YeastCC": (0.432, 0.214), "YeastMF": (0.388, 0.237)},
    "particle-map": {"YeastCC": (0.261, 0.399), "YeastMF": (0.299, 0.291)},
}


def beside_huang() -> Rows:
    metrics = ranking(published("paper/reference"), "huang")
    yield "Method", "Data", *map(title, metrics)
    for method, their_method in (("br", "br"), ("br-1", "br"), ("mlknn", "mlknn")):
        for dataset, theirs in HUANG[their_method].items():
            ours = (means(scores).loc[(dataset, "clean"), method] for scores in metrics)
            yield name(method), dataset, *map(beside, ours, theirs)


def beside_xie() -> Rows:
    metrics = [scored(study(), metric) for metric in ("ranking_loss", "average_precision")]
    yield "Method", "Data", *map(title, metrics)
    for method, figures in XIE.items():
        for dataset, theirs in figures.items():
            ours = (means(scores).loc[(dataset, "candidates"), method] for scores in metrics)
            yield name(method), dataset, *map(beside, ours, theirs)


TABLES = beside_huang, beside_xie
