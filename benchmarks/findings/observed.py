"""Section 5.3.1 of the MCUL paper: its nine methods on the observed labels."""

from benchmarks.findings.reading import (
    CONVENTIONS,
    NINE,
    Rows,
    bold,
    figure,
    means,
    name,
    only,
    published,
    ranking,
    title,
    variants,
)
from mlrun.report.scores import Scores
from mlrun.report.stats import ALPHA, against_control, compare, wilcoxon_p
from mlrun.report.tables import heading

PAIRS = ("mcul", "mcul-o"), ("lsml-u", "lsml"), ("glocal-u", "glocal")


def _nine(convention: str) -> list[Scores]:
    return ranking(only(published("paper"), list(NINE)), convention)


def means_and_ranks(metrics: list[Scores]) -> Rows:
    """Each method's mean over the cases, and its average rank in them."""
    yield "Method", *(heading(scores.metric).replace(" (huang)", "") for scores in metrics)
    columns = [(scores.means.mean(axis=0), scores.ranks.mean(axis=0)) for scores in metrics]
    for j, entry in enumerate(metrics[0].methods):
        yield (
            name(entry.label),
            *(bold(f"{mean[j]:.3f} ({rank[j]:.1f})", rank[j] == rank.min()) for mean, rank in columns),
        )


def huang_means() -> Rows:
    return means_and_ranks(_nine("huang"))


def standard_means() -> Rows:
    return means_and_ranks(_nine("standard"))


def longer_tuning() -> Rows:
    return _beside_mcul("paper/longer-tuning")


def tuned_by_loss() -> Rows:
    return _beside_mcul("paper/tuned-by-loss")


def _beside_mcul(folder: str) -> Rows:
    metrics = ranking(published(folder), "huang")
    yield from means_and_ranks(metrics)
    yield "*Not behind MCUL by Wilcoxon-Holm*", *(_named(_level_with_mcul(scores)) for scores in metrics)


def _level_with_mcul(scores: Scores) -> list[str]:
    duels = against_control(compare(scores, "dataset"), "mcul")
    return [duel.method for duel in duels if not duel.won]


def _named(methods: list[str]) -> str:
    return ", ".join(map(name, methods)) or "none"


def significance() -> Rows:
    yield "Metric", "Convention", "F_F", "Not behind MCUL by the paper's test", "Not behind MCUL by Wilcoxon-Holm"
    for convention in CONVENTIONS:
        for scores in _nine(convention):
            paper = compare(scores, "paper")
            ranks = paper.average_ranks  # MCUL's is the first
            close = [paper.methods[j] for j in range(1, paper.k) if ranks[j] < ranks[0] or not paper.nemenyi(0, j)[1]]
            yield (
                title(scores),
                f"`{convention}`",
                f"{paper.friedman.f:.1f}",
                _named(close),
                _named(_level_with_mcul(scores)),
            )


def extra_labels() -> Rows:
    """The mean lead, the cases won, and in bold a lead or a loss that Wilcoxon's test finds over the datasets."""
    yield "Metric", "Convention", *(f"{name(first)} over {name(second)}" for first, second in PAIRS)
    for convention in CONVENTIONS:
        for scores in _nine(convention):
            gains, cells = means(scores, signed=True), []
            for first, second in PAIRS:
                lead = gains[first] - gains[second]
                clear = wilcoxon_p(lead.groupby("dataset").mean().to_numpy()) < ALPHA
                cells.append(bold(f"{figure(lead.mean(), '+z.4f')} ({(lead > 0).sum()})", clear))
            yield title(scores), f"`{convention}`", *cells


def trends() -> Rows:
    header = "Methods that get worse at each rate, of 9", "MLkNN is last, of 10 datasets", "With the paper's k ≤ 17"
    yield "Metric", *header
    narrow = only(variants(), [*(method for method in NINE if method != "mlknn"), "mlknn-17"])
    columns = [
        [
            (title(wide), _worsening(wide), _last(wide, "mlknn"), _last(papers, "mlknn-17"))
            for wide, papers in zip(_nine(convention), ranking(narrow, convention), strict=True)
        ]
        for convention in CONVENTIONS
    ]
    for huang, standard in zip(*columns, strict=True):
        counts = (f"{first} / {second}" for first, second in zip(huang[1:], standard[1:], strict=True))
        yield "AUC" if "AUC" in huang[0] else huang[0], *counts


def _worsening(scores: Scores) -> int:
    by_rate = means(scores, signed=True).groupby("condition").mean()
    return int((by_rate.diff().iloc[1:] < 0).all().sum())


def _last(scores: Scores, method: str) -> int:
    return int((means(scores, signed=True).groupby("dataset").mean().idxmin(axis=1) == method).sum())


TABLES = huang_means, standard_means, longer_tuning, tuned_by_loss, significance, extra_labels, trends
