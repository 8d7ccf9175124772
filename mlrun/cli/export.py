"""`mlrun export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mlrun.cli.run import ConfigFile
from mlrun.console import notice
from mlrun.files import writing_to
from mlrun.wording import plural


class FoldFormat(StrEnum):
    NPZ = "npz"
    MAT = "mat"


def export(
    config: ConfigFile,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the files go.  [default: folds/<name>]")
    ] = None,
    file_format: Annotated[
        FoldFormat, typer.Option("--format", case_sensitive=False, help="NumPy or MATLAB files.")
    ] = FoldFormat.NPZ,
    test_labels: Annotated[
        bool, typer.Option("--test-labels", help="Include Y_test, for programs that insist on it.")
    ] = False,
) -> None:
    """Write the folds for programs in other languages."""
    from mlrun.experiment.config.datasets import load_sources
    from mlrun.experiment.config.load import load_config
    from mlrun.experiment.planning.export import export_folds

    experiment = load_config(config)
    folder = out or Path("folds") / experiment.name
    datasets, skipped = load_sources(experiment.datasets, notice)
    with writing_to(folder):
        paths = list(export_folds(experiment, datasets, folder, f".{file_format}", test_labels))
    notice(
        f"Wrote {plural(len(paths), 'file')} to {folder}. For each, save `scores` (test rows x observed labels) "
        "under the same name in another folder, and add {scores: THAT_FOLDER, label: NAME} to `methods`."
    )
    if skipped:
        raise typer.Exit(1)
