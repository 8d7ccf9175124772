"""The options that say how to read a data file, for the commands that take one."""

import inspect
import shlex
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Annotated, Any, TypeAlias

import typer
from typer.core import TyperCommand

from mlrun.text import DEFAULT_MODEL

Data = Annotated[str, typer.Argument(help="A catalogue name or a data file.")]
StopWords = Annotated[
    str | None, typer.Option(metavar="FILE|A,B", help="Words to leave out, in place of the language's usual ones.")
]
Embed = Annotated[
    str | None,
    typer.Option(
        metavar="[MODEL|FILE]",
        help=f"Add sentence embeddings: from a Hugging Face model or a folder ({DEFAULT_MODEL} if none is named), "
        "or your own from a .npy or CSV file.",
    ),
]

TABLE_ROLES = {
    "labels": "An XML file, a count (-6: the last six), a pattern, or names.",
    "text": 'The columns of free text; "" for none.',
    "tags": "The columns that name each row's tags: names, a pattern or a dotted path.",
    "features": "The columns that are features; '*' for all. Beside a text, none by default.",
    "id": "The column that identifies rows. Rows that share one are one item.",
    "ignore": "Columns to leave out.",
    "tag_separator": "What separates the tags in a cell.",
}
ROLES = TABLE_ROLES | {"variables": "The features and labels of a .mat or .npz file, as in X,Y."}
LAYOUT = {
    "separator": "What separates a table's columns.",
    "decimal": "A table's decimal mark.",
    "encoding": "The encoding of a text file.",
    "header": "Whether a table's first row has names.",
    "sheet": "The name of a workbook's sheet.",
    "skip_rows": "How many rows to drop below the header.",
}
"""The options that also apply to new rows."""

_Function: TypeAlias = Callable[..., None]


def flags(helps: Mapping[str, str]) -> Callable[[_Function], _Function]:
    """Give a command a flag for each of these keywords of `load_dataset`. Its `**options` get those that are used."""

    def decorate(command: _Function) -> _Function:
        @wraps(command)
        def given_only(**values: Any) -> None:
            command(**{name: value for name, value in values.items() if value is not None or name not in helps})

        *own, _ = inspect.signature(command).parameters.values()
        vars(given_only)["__signature__"] = inspect.Signature([*own, *map(_flag, helps, helps.values())])
        return given_only

    return decorate


def _flag(name: str, help: str) -> inspect.Parameter:
    kind, option = {"header": bool, "skip_rows": int}.get(name, str), typer.Option(help=help)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])


def command_line(*words: object, **options: Any) -> str:
    """A command to show to the user, ready to be pasted."""
    options = {name: ",".join(value) if isinstance(value, list) else value for name, value in options.items()}
    given = [
        f"--{'' if value else 'no-'}{name}" if isinstance(value, bool) else f"--{name.replace('_', '-')}={value}"
        for name, value in options.items()
    ]
    return shlex.join(["mlrun", *map(str, words), *given])


class Command(TyperCommand):
    """A command whose `--embed` may stand without a value, which Typer has no setting for."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--embed" in args:
            after = args.index("--embed") + 1
            bare = after == len(args) or args[after].startswith("-")
            # In `--embed questions.csv` with no other file, that is the data.
            if bare or not isinstance(self.make_parser(ctx).parse_args(list(args))[0].get("data", ""), str):
                args = [*args[:after], DEFAULT_MODEL, *args[after:]]
        return super().parse_args(ctx, args)
