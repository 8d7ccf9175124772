"""How papers name the methods and conditions, and how they cite the methods and datasets."""

import re
from dataclasses import replace
from importlib import resources

from mlrun.report.results import Run
from mlrun.report.tables import listed

TITLES = {
    title.lower().replace("ml-knn", "mlknn"): title
    for title in (
        *("MCUL", "MCUL-O", "PML-CC", "PML-NI", "NLR", "BR", "ECC", "ML-kNN", "LSML", "LSML-U", "Glocal", "Glocal-U"),
        *("LLSF", "DLCL", "Schirn", "PML-MA", "PARTICLE-VLS", "PARTICLE-MAP"),
        *("Logistic", "Stack", "Discover", "Chance", "Supervised"),
    )
}
OURS = ("stack", "discover", "chance", "logistic")  # these have no paper of their own
_CONDITIONS = {
    r"missing-([\d.]+%)": r"\1 missing labels",
    r"masked-([\d.]+%)": r"\1 masked labels",
    r"single-positive": "a single positive label per row",
    r"false-1": "1 false label per row",
    r"false-(\d+)": r"\1 false labels per row",
    r"plausible-1": "1 plausible false label per row",
    r"plausible-(\d+)": r"\1 plausible false labels per row",
    r"candidates-(\d+)": r"\1 candidate labels per row",
    r"flip-([\d.]+%)": r"\1 of the absent labels as candidates",
    r"train-([\d.]+%)": r"\1 of the training rows",
    r"clean": "clean labels",
    r"candidates": "the data's own candidate labels",
}


def method_titles(run: Run) -> dict[str, str]:
    """Give each label its title. A label that the user chose stays as it is, and so does one whose title is taken."""
    labels = {entry.label for entry in run.methods}
    titles = {}
    for entry in run.methods:
        name, bracket, point = entry.label.partition("[")
        title = TITLES.get(name, name) + bracket + point
        titles[entry.label] = title if name == entry.estimator and title not in labels else entry.label
    return titles


def titled(run: Run) -> Run:
    """Rename the run's methods to their titles."""
    titles = method_titles(run)
    methods = []
    for entry in run.methods:
        title = titles[entry.label]
        sweep = entry.sweep and entry.sweep | {"method": title.rpartition("[")[0]}
        methods.append(replace(entry, label=title, sweep=sweep))
    cells, failures = (rows.assign(method=rows["method"].map(titles)) for rows in (run.cells, run.failures))
    return replace(run, methods=methods, cells=cells, failures=failures)


def in_words(condition: str) -> str:
    """Say a condition's name as a caption would."""

    def part(name: str) -> str:
        found = (match.expand(words) for form, words in _CONDITIONS.items() if (match := re.fullmatch(form, name)))
        return next(found, name)

    damage, *swept = condition.split(",", 1)
    return ", ".join([" and ".join(map(part, damage.split("+"))), *swept])


def references() -> list[tuple[list[str], str]]:
    """Read each BibTeX entry, with the names that it is for."""
    text = resources.files("mlrun.report").joinpath("references.bib").read_text("ascii")
    blocks = (block.partition("\n") for block in text.split("\n% for ")[1:])
    return [(names.split(), entry.strip()) for names, _, entry in blocks]


def bibliography(runs: list[Run]) -> tuple[str, list[str]]:
    """Return the text of a .bib file, and notes on what it lacks."""
    known = references()
    wanted, own = [], []
    for run in runs:
        # A user's file may have the name of a benchmark.
        files = {data.get("name") for data in run.record.get("config", {}).get("datasets", []) if data.get("path")}
        wanted += [entry.estimator for entry in run.methods if entry.estimator not in OURS]
        wanted += [name for name in run.datasets if name not in files | run.synthetic]
        own += [name for name in run.datasets if name in files]
    entries, notes = [], []
    for names, entry in known:
        if used := [name for name in names if name in wanted]:
            entries.append(f"% {', '.join(used)}\n{entry}\n")
    if lacking := own + [name for name in wanted if not any(name in names for names, _ in known)]:
        notes.append(f"mlrun knows no reference for {listed(lacking, 20)}.")
    return "\n".join(entries), notes
