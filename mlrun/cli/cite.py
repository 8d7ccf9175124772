"""`mlrun cite`."""

from mlrun.cli.options import filters
from mlrun.console import notice, out


def cite(folder: filters.Folder, methods: filters.Methods = None, datasets: filters.Datasets = None) -> None:
    """Print BibTeX for a run's methods and datasets."""
    from mlrun.report.citations import bibliography
    from mlrun.report.results.selection import open_runs

    text, notes = bibliography(open_runs(folder, methods or (), datasets or ()))
    out.file.write(text)
    for note in notes:
        notice(note)
