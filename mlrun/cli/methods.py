"""`mlrun methods`."""

import inspect
from typing import Annotated

import typer

from mlrun.console import out
from mlrun.errors import DataError


def methods(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Show only these.", show_default=False)
    ] = None,
) -> None:
    """List the methods with their parameters and default grids."""
    from rich.padding import Padding
    from rich.table import Table

    from mlrun.experiment.config.conditions import spell
    from mlrun.experiment.config.names import choose
    from mlrun.methods.registry import REGISTRY

    try:
        chosen = [choose(name, REGISTRY, "method") for name in names or REGISTRY]
    except ValueError as error:
        raise DataError(str(error)) from None
    for name in chosen:
        entry = REGISTRY[name]
        out.print(name, style="bold", end="")
        out.print(f": {entry.summary} ({entry.citation})", soft_wrap=True)
        table = Table("parameter", "default", "grid", box=None, header_style="dim")
        parameters = inspect.signature(entry.load()).parameters
        # The grid's axes come first, in the order in which a search on a budget takes them.
        for parameter in (parameters[each] for each in dict.fromkeys([*entry.grid, *parameters])):
            if parameter.name in entry.fixed:
                table.add_row(parameter.name, spell(entry.fixed[parameter.name]), "fixed")
            elif parameter.name in ("random_state", "n_unobserved"):
                table.add_row(parameter.name, "set by the run", "")
            else:
                grid = ", ".join(map(str, entry.grid.get(parameter.name, [])))
                table.add_row(parameter.name, str(parameter.default), grid)
        out.print(Padding(table, (0, 0, 1, 1), expand=False))
