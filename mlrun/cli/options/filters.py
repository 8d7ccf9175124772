"""The arguments of the commands that read a result folder."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer


class Convention(StrEnum):
    standard = "standard"
    huang = "huang"


class TableFormat(StrEnum):
    rich = "rich"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


def names_option(flag: str, meaning: str) -> Any:
    return typer.Option(flag, metavar="NAMES", help=f"{meaning} Separate several with commas.")


Folder = Annotated[Path, typer.Argument(metavar="DIR", help="An experiment's folder, or a folder of experiments.")]
Methods = Annotated[list[str] | None, names_option("--methods", "Only these methods, in this order.")]
Datasets = Annotated[list[str] | None, names_option("--datasets", "Only these datasets, in this order.")]
Conditions = Annotated[list[str] | None, names_option("--condition", "Only this condition, such as missing-10%.")]
Metrics = Annotated[
    list[str] | None,
    names_option("--metric", "A metric, a family such as ranking, all, or your own column (NAME or NAME:lower)."),
]
ConventionOption = Annotated[
    Convention,
    typer.Option(case_sensitive=False, help="Ranking metrics as usual, or as MCUL's first author has them."),
]
FormatOption = Annotated[TableFormat, typer.Option("--format", case_sensitive=False, help="The output format.")]
Whole = Annotated[bool, typer.Option("--all", help="In a folder of experiments, print the long older ones too.")]
