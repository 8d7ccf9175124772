"""`mlrun discover`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mlrun import console
from mlrun.cli.options import reading
from mlrun.errors import DataError
from mlrun.text import DEFAULT_MODEL
from mlrun.wording import quoted


class Method(StrEnum):
    DISCOVER = "discover"
    MCUL = "mcul"


def _count(text: str) -> int | Literal["auto"]:
    if text.lower() == "auto":
        return "auto"
    if not text.isdecimal() or len(text) > 9 or not int(text):
        raise DataError(f"--count takes a whole number from 1, or auto, and not {text!r}.")
    return int(text)


@reading.flags(reading.ROLES | reading.LAYOUT)
def discover(
    data: reading.Data,
    find: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A new tag to find the rows of. Repeat it for several.")
    ] = None,
    method: Annotated[Method, typer.Option(case_sensitive=False, help="How to look for new labels.")] = Method.DISCOVER,
    count: Annotated[str, typer.Option(metavar="N|auto", help="How many labels to propose.")] = "auto",
    untagged: Annotated[
        Literal["auto", "unknown", "negative"],
        typer.Option(help="Whether rows without a tag await tags (unknown), or have none that fits (negative)."),
    ] = "auto",
    embed: reading.Embed = None,
    stop_words: reading.StopWords = None,
    apply: Annotated[
        Path | None, typer.Option(metavar="NEW", help="A file of unseen rows, to give old and new labels.")
    ] = None,
    apply_vectors: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The vectors of NEW, when --embed is a file of your own.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the CSV files go.  [default: discovered/<name>]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same findings.")] = 0,
    **options: Any,
) -> None:
    """Find the labels that your data lacks, and the mistakes in those it has."""
    wanted = _count(count)
    if apply_vectors and not (apply and embed):
        raise DataError("--apply-vectors goes with --apply and --embed.")

    from mlrun.data import load_dataset, load_rows
    from mlrun.discovery import Search, explore, write_review
    from mlrun.discovery.output import APPLIED, check_folder, write_files
    from mlrun.discovery.review import REVIEW, remove_undecided_reviews
    from mlrun.discovery.revise import table_suffix
    from mlrun.discovery.screen import show
    from mlrun.progress import progress_bar

    search = Search(method=method.value, count=wanted, seed=seed, find=find or (), untagged=untagged)
    inputs = [Path(path) for path in (data, apply, embed, apply_vectors, stop_words) if path]
    if out:  # before the texts are embedded, which takes long
        check_folder(out, inputs, applying=apply is not None)
    layout = {name: value for name, value in options.items() if name in reading.LAYOUT}
    dataset = load_dataset(data, stop_words=stop_words, embed=embed, **options)
    new_rows = None if apply is None else load_rows(apply, dataset, vectors=apply_vectors, **layout)
    folder = out or Path("discovered") / dataset.name
    check_folder(folder, inputs, applying=apply is not None)
    for message in (*dataset.notices, *(new_rows.notices if new_rows else ())):
        console.notice(message)

    with progress_bar() as report:
        findings = explore(dataset, search, report)
        report("Writing the files", 0.95)
        remove_undecided_reviews(folder)
        written = write_files(findings, folder, new_rows)
        review = write_review(findings, folder)
    if findings.untagged:
        console.notice(findings.untagged)
    show(findings, console.out)
    for proposal, margins in zip(findings.proposals, findings.margins.T, strict=True):
        if not (margins > 0).any():
            console.notice(f"No row looks like {quoted(proposal.name)}. Try a word that the texts use, or --embed.")
    if (findings.margins > 0).sum() > sum(proposal.rows.size for proposal in findings.proposals):
        console.notice("The review leaves out the untagged rows. Their new labels are in proposed-rows.csv.")
    if (suffix := table_suffix(data)) is None:
        console.notice(f"\nThe whole lists are in {folder}")
    else:
        revised = f"{dataset.name}-revised{suffix}"
        command = reading.command_line("revise", data, review, "--out", revised, **options)
        console.notice(f"\nDecide in {review.name}, then: {command}")
    if review.name != REVIEW:
        console.notice(f"{REVIEW} there has been edited, so it was left as it is.")
    vocabulary = findings.preparation.vocabulary
    if embed == DEFAULT_MODEL and vocabulary and vocabulary.language != "en":
        console.notice("The default embedding model knows English only. --embed also takes a multilingual one.")
    if APPLIED not in written and (folder / APPLIED).exists():
        console.notice(f"{APPLIED} there is from an earlier search, and may not match these proposals.")
