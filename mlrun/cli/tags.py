"""The commands for a user's own tags: `discover`, `revise`, `train`, `evaluate` and `predict`.

Each imports what it needs when it runs, so that `mlrun --help` stays quick.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from mlrun import console
from mlrun.cli import reading
from mlrun.errors import DataError
from mlrun.text import DEFAULT_MODEL
from mlrun.wording import plural, quoted

if TYPE_CHECKING:
    from mlrun.discovery.quality import Quality

# The headings that tell an earlier output, which may be replaced, from a user's own file.
_PREDICTIONS, _QUALITY = ",predicted_tags,scores\r\n", "tag,rows,predicted,right,precision,recall,f1\r\n"

Method = Annotated[Literal["discover", "mcul"], typer.Option(case_sensitive=False, help="How to look for new labels.")]
ModelFile = Annotated[Path, typer.Argument(help="A file from `mlrun train`.")]
Untagged = Annotated[
    Literal["auto", "unknown", "negative"],
    typer.Option(help="Rows without a tag are not yet tagged (unknown), or no tag fits them (negative)."),
]
TopK = Annotated[
    int | None, typer.Option(min=1, metavar="K", help="Give each row its K best tags, and not the likely ones.")
]
Precision = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Give so many tags that this share of them is right, such as 0.8.")
]
Threshold = Annotated[float | None, typer.Option(metavar="SCORE", help="Give the tags whose score is above this.")]
Vectors = Annotated[
    str | None, typer.Option(metavar="FILE|MODEL", help="Your own vectors for these rows, or a moved embedding model.")
]


@reading.flags(reading.ROLES | reading.LAYOUT)
def discover(
    data: reading.Data,
    find: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A new tag to find the rows of. Repeat it for several.")
    ] = None,
    method: Method = "discover",
    count: Annotated[str, typer.Option(metavar="N|auto", help="How many labels to propose.")] = "auto",
    untagged: Untagged = "auto",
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
    from mlrun.discovery.results import APPLIED, check_folder, show, write_files
    from mlrun.discovery.review import REVIEW, remove_undecided_reviews
    from mlrun.discovery.revise import table_suffix
    from mlrun.progress import progress_bar

    search = Search(method=method, count=wanted, seed=seed, find=find or (), untagged=untagged)
    inputs = data, apply, embed, apply_vectors, stop_words
    if out:  # before the texts are embedded, which takes long
        check_folder(out, inputs, applying=apply is not None)
    layout = {name: value for name, value in options.items() if name in reading.LAYOUT}
    dataset = load_dataset(data, stop_words=stop_words, embed=embed, **options)
    new_rows = None if apply is None else load_rows(apply, dataset, vectors=apply_vectors, **layout)
    folder = out or Path("discovered") / dataset.name
    check_folder(folder, inputs, applying=apply is not None)
    _notify([*dataset.notices, *(new_rows.notices if new_rows else ())])

    with progress_bar() as report:
        findings = explore(dataset, search, report)
        report("Writing the files", 0.95)
        remove_undecided_reviews(folder)
        write_files(findings, folder, new_rows)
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
    if embed == DEFAULT_MODEL and findings.tagger.matcher and findings.tagger.matcher.language != "en":
        console.notice("The default embedding model knows English only. --embed also takes a multilingual one.")
    if new_rows is None and (folder / APPLIED).exists():
        console.notice(f"{APPLIED} there is from an earlier search, and may not match these proposals.")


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
    _notify(done.notices)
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


@reading.flags(reading.ROLES | reading.LAYOUT)
def train(
    data: reading.Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write.")],
    untagged: Untagged = "auto",
    embed: reading.Embed = None,
    stop_words: reading.StopWords = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")] = 0,
    **options: Any,
) -> None:
    """Learn your tags, and save a model that gives them to new rows."""
    from mlrun import discovery
    from mlrun.data import load_dataset
    from mlrun.discovery.model import TAG_OPTIONS
    from mlrun.discovery.model_file import MARK
    from mlrun.discovery.output import csv_bytes, output_path, write_output
    from mlrun.progress import progress_bar

    output_path(out, mark=MARK)
    by_tag = Path(f"{out}.quality.csv")
    by_tag_target = _csv_path(by_tag, [data], _QUALITY)
    dataset = load_dataset(data, stop_words=stop_words, embed=embed, **options)
    _notify(dataset.notices)
    with progress_bar() as report:
        report("Training", 0.0)
        model = discovery.train(dataset, seed, untagged)
        report("Saving", 0.9)
        tag_options = {name: options[name] for name in TAG_OPTIONS if name in options}
        replace(model, tag_options=tag_options).save(out)
    assert model.quality is not None
    write_output(by_tag_target, csv_bytes(model.quality.table()))
    _notify(model.quality.notices)
    console.out.print(f"Learned {plural(len(model.tags), 'tag')} from {plural(model.quality.rows, 'row')}.")
    _print_quality("With each row's own tags hidden", model.quality)
    console.out.print(f"A row's best tag is one of its own for {model.best_is_right:.0%} of the rows.")
    console.notice(f"Wrote {out}, and each tag's figures to {by_tag}.")
    console.notice(f"To tag new rows: {reading.command_line('predict', out, 'NEW')}")


@reading.flags(reading.ROLES | reading.LAYOUT)
def evaluate(
    model: ModelFile,
    file: Annotated[Path, typer.Argument(help="Tagged rows that the model did not learn from.")],
    top_k: TopK = None,
    precision: Precision = None,
    threshold: Threshold = None,
    untagged: Untagged = "auto",
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV file for each tag's figures.")] = None,
    embed: Vectors = None,
    **options: Any,
) -> None:
    """Measure how well a saved model gives the tags that a file has."""
    from mlrun.discovery import Model
    from mlrun.discovery.output import csv_bytes, write_output

    target = out and _csv_path(out, [model, file, embed], _QUALITY)
    quality = Model.load(model).evaluate(file, top_k, precision, threshold, untagged, embed, **options)
    _notify(quality.notices)
    _print_quality(f"On {plural(quality.rows, 'row')}", quality)
    if target:
        write_output(target, csv_bytes(quality.table()))
        console.notice(f"Wrote each tag's figures to {out}.")


@reading.flags(reading.LAYOUT)
def predict(
    model: ModelFile,
    new: Annotated[Path, typer.Argument(help="The rows to tag, with the columns that the model learned from.")],
    top_k: TopK = None,
    precision: Precision = None,
    threshold: Threshold = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV file.  [default: standard output]")] = None,
    embed: Vectors = None,
    **options: Any,
) -> None:
    """Tag new rows with a saved model."""
    from mlrun.discovery import Model
    from mlrun.discovery.output import SEPARATOR, csv_bytes, write_output

    target = out and _csv_path(out, [model, new, embed], _PREDICTIONS)
    loaded = Model.load(model)
    rows = loaded.read(new, embed, **options)
    _notify(rows.notices)
    predicted = loaded.predict(rows, top_k, precision, threshold)
    heading, names = rows.row_names
    table = [(heading, "predicted_tags", "scores")]
    for name, tags in zip(names, predicted, strict=True):
        table.append((name, SEPARATOR.join(tags), SEPARATOR.join(f"{score:.4f}" for score in tags.values())))
    if target:
        write_output(target, csv_bytes(table))
        console.notice(f"Wrote the tags of {plural(len(predicted), 'row')} to {out}.")
    else:
        typer.echo(csv_bytes(table), nl=False)
    if blank := int(loaded.blank(rows).sum()) if predicted else 0:
        fate = "their tags are guesses" if top_k else "they get no tag"
        console.notice(f"The model knows no word or value in {plural(blank, 'row')}, so {fate}.")
    if not top_k and (bare := predicted.count({}) - blank):
        console.notice(f"No tag is likely for {plural(bare, 'row')}. --top-k gives every row its best ones.")


def _count(text: str) -> int | Literal["auto"]:
    if text.lower() == "auto":
        return "auto"
    if not text.isdecimal() or len(text) > 9 or not int(text):
        raise DataError(f"--count takes a whole number from 1, or auto, and not {text!r}.")
    return int(text)


def _notify(messages: Iterable[str]) -> None:
    for message in messages:
        console.notice(message)


def _print_quality(title: str, quality: "Quality") -> None:
    console.out.print(f"{title}: precision {quality.precision:.2f}, recall {quality.recall:.2f}, F1 {quality.f1:.2f}.")
    right, predicted, given = (int(counts.sum()) for counts in (quality.right, quality.predicted, quality.given))
    console.out.print(f"Of {plural(predicted, 'predicted tag')}, {right:,} are among the {given:,} that the rows have.")


def _csv_path(out: Path, inputs: Iterable[object], heading: str) -> Path:
    """Check before any work that `out` can be written. An earlier output may be replaced, but no other file."""
    from mlrun.data.source import FORMAT_BY_SUFFIX
    from mlrun.discovery.output import output_path

    if out.suffix.lower() != ".csv" and FORMAT_BY_SUFFIX.get(out.suffix.lower()):
        raise DataError(f"The output is CSV, so --out should end in .csv, and not in {out.suffix}.")
    return output_path(out, inputs, heading)
