"""`mlrun train`, `mlrun evaluate` and `mlrun predict`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from mlrun import console
from mlrun.cli.options import reading
from mlrun.errors import DataError
from mlrun.files import write_atomically, writing_to
from mlrun.wording import plural

if TYPE_CHECKING:
    from mlrun.discovery.quality import Quality

# What tells an earlier output, which may be replaced, from a user's own file.
_PREDICTIONS = rb"\A.*,predicted_tags,scores\r?\n"
_QUALITY = rb"\Atag,rows,predicted,right,precision,recall,f1\r?\n"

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
    from mlrun.discovery.model import TAG_OPTIONS, model_path
    from mlrun.progress import progress_bar

    model_path(out)
    by_tag = Path(f"{out}.quality.csv")
    by_tag_target = _csv_path(by_tag, [data], _QUALITY)
    dataset = load_dataset(data, stop_words=stop_words, embed=embed, **options)
    _notify(dataset.notices)
    with progress_bar() as report:
        report("Training", 0.0)
        model = discovery.train(dataset, seed, untagged)
        report("Saving", 0.9)
        tag_options = {name: options[name] for name in TAG_OPTIONS if name in options}
        replace(model, description=replace(model.description, tag_options=tag_options)).save(out)
    assert model.quality is not None
    _write_csv(by_tag_target, model.quality.table())
    _notify(model.quality.notices)
    console.out.print(f"Learned {plural(len(model.tags), 'tag')} from {plural(model.quality.rows, 'row')}.")
    _print_quality("With each row's own tags hidden", model.quality)
    console.out.print(f"A row's best tag is one of its own for {model.description.best_is_right:.0%} of the rows.")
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

    target = out and _csv_path(out, [model, file, embed], _QUALITY)
    quality = Model.load(model).evaluate(file, top_k, precision, threshold, untagged, embed, **options)
    _notify(quality.notices)
    _print_quality(f"On {plural(quality.rows, 'row')}", quality)
    if target:
        _write_csv(target, quality.table())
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
    from mlrun.discovery.output import SEPARATOR, csv_bytes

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
        _write_csv(target, table)
        console.notice(f"Wrote the tags of {plural(len(predicted), 'row')} to {out}.")
    else:
        typer.echo(csv_bytes(table), nl=False)
    if blank := int(loaded.blank(rows).sum()) if predicted else 0:
        fate = "their tags are guesses" if top_k else "they get no tag"
        console.notice(f"The model knows no word or value in {plural(blank, 'row')}, so {fate}.")
    if not top_k and (bare := predicted.count({}) - blank):
        console.notice(f"No tag is likely for {plural(bare, 'row')}. --top-k gives every row its best ones.")


def _notify(messages: Iterable[str]) -> None:
    for message in messages:
        console.notice(message)


def _print_quality(title: str, quality: "Quality") -> None:
    console.out.print(f"{title}: precision {quality.precision:.2f}, recall {quality.recall:.2f}, F1 {quality.f1:.2f}.")
    right, predicted, given = (int(counts.sum()) for counts in (quality.right, quality.predicted, quality.given))
    console.out.print(f"Of {plural(predicted, 'predicted tag')}, {right:,} are among the {given:,} that the rows have.")


def _csv_path(out: Path, inputs: Iterable[object], heading: bytes) -> Path:
    """Check before any work that `out` can be written. An earlier output may be replaced, but no other file."""
    from mlrun.data.source import FORMAT_BY_SUFFIX
    from mlrun.discovery.output import output_path

    if out.suffix.lower() != ".csv" and FORMAT_BY_SUFFIX.get(out.suffix.lower()):
        raise DataError(f"The output is CSV, so --out should end in .csv, and not in {out.suffix}.")
    return output_path(out, inputs, heading)


def _write_csv(path: Path, table: Iterable[Sequence[Any]]) -> None:
    from mlrun.discovery.output import csv_bytes

    with writing_to(path):
        write_atomically(path, csv_bytes(table))
