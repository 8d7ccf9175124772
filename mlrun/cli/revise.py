"""`mlrun revise`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mlrun import console
from mlrun.cli.options import reading
from mlrun.wording import plural, quoted


@reading.flags(reading.TABLE_ROLES | reading.LAYOUT)
def revise(
    data: Annotated[str, typer.Argument(help="The table that was searched.")],
    review: Annotated[Path, typer.Argument(help="Its review.csv with your decisions, as CSV or xlsx.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The revised table, in the format of DATA.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists. Never an input.")] = False,
    **options: Any,
) -> None:
    """Write your file again, with the tags that you accepted in a review."""
    from mlrun import discovery

    done = discovery.revise(data, review, out, overwrite=overwrite, **options)
    for message in done.notices:
        console.notice(message)
    rows = {row for row, _ in done.added | done.removed}
    changes = f"Added {plural(len(done.added), 'tag')} and removed {len(done.removed):,}, in {plural(len(rows), 'row')}"
    console.out.print(f"{plural(done.decisions, 'decision')}. {changes if rows else 'No tag changed'}.")
    if done.new_tags:
        listed = (f"{quoted(name)} ({plural(count, 'row')})" for name, count in done.new_tags.items())
        console.out.print(f"New tags: {', '.join(listed)}")
    if not done.decisions:
        console.notice(f"Wrote {out} unchanged. Save your decisions in {review.name}, then run again with --overwrite.")
        return
    if done.labels:
        options["labels"] = done.labels
    command = reading.command_line("train", out, "--out", f"{out.stem}.model", **options)
    console.notice(f"Wrote {out}. To tag new rows like it: {command}")
