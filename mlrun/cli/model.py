"""`mlrun train` and `mlrun predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mlrun import console
from mlrun.cli.options import reading
from mlrun.wording import plural


@reading.flags(reading.ROLES | reading.LAYOUT)
def train(
    data: reading.Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write.")],
    embed: reading.Embed = None,
    stop_words: reading.StopWords = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")] = 0,
    **options: Any,
) -> None:
    """Learn your tags, and save a model that gives them to new rows."""
    from mlrun import discovery
    from mlrun.data import load_dataset
    from mlrun.discovery.model import model_path
    from mlrun.progress import progress_bar

    model_path(out)
    dataset = load_dataset(data, stop_words=stop_words, embed=embed, **options)
    for message in dataset.notices:
        console.notice(message)
    with progress_bar() as report:
        report("Training", 0.0)
        model = discovery.train(dataset, seed)
        report("Saving", 0.9)
        model.save(out)
    console.out.print(f"Learned {plural(len(model.tags), 'tag')} from {plural(len(dataset.Y), 'row')}.")
    share = model.description.best_is_right
    console.out.print(f"With its own tags hidden, a row's best tag is one of them for {share:.0%} of the rows.")
    console.notice(f"Wrote {out}. To tag new rows: {reading.command_line('predict', out, 'NEW')}")


@reading.flags(reading.LAYOUT)
def predict(
    model: Annotated[Path, typer.Argument(help="A file from `mlrun train`.")],
    new: Annotated[Path, typer.Argument(help="The rows to tag, with the columns that the model learned from.")],
    top_k: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Give each row its K best tags, and not the likely ones.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A CSV file.  [default: standard output]")] = None,
    embed: Annotated[
        str | None, typer.Option(metavar="FILE|MODEL", help="Your own vectors for NEW, or a moved embedding model.")
    ] = None,
    **options: Any,
) -> None:
    """Tag new rows with a saved model."""
    from mlrun.discovery import Model
    from mlrun.discovery.model import as_csv, predictions_path, write_predictions

    target = out and predictions_path(out, [model, new, embed])
    loaded = Model.load(model)
    rows = loaded.read(new, embed, **options)
    for message in rows.notices:
        console.notice(message)
    predicted = loaded.predict(rows, top_k)
    if target:
        write_predictions(target, rows, predicted)
        console.notice(f"Wrote the tags of {plural(len(predicted), 'row')} to {out}.")
    else:
        typer.echo(as_csv(rows, predicted), nl=False)
    if bare := predicted.count({}):
        console.notice(f"No tag is likely for {plural(bare, 'row')}. --top-k gives every row its best ones.")
