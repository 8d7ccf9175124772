"""`report.html`, which needs no other file and no network, and `figures/` beside it."""

import base64
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import yaml
from markupsafe import Markup, escape

from mlrun.errors import DataError
from mlrun.files import bears, not_ours
from mlrun.report.figures.files import MARK, as_files
from mlrun.report.figures.sheet import Plot
from mlrun.report.figures.style import styled
from mlrun.report.page.contents import contents
from mlrun.report.render.display import SUBSCRIPTED
from mlrun.report.render.markup import latex, slug
from mlrun.report.results.names import titled
from mlrun.report.results.run import Run
from mlrun.wording import plural

PIXELS_PER_INCH = 135  # the size at which a figure's lettering matches the page's


def write_report(run: Run, folder: Path, convention: str = "standard", curves: Sequence[str] = ()) -> Path:
    page, figures = folder / "report.html", folder / "figures"
    try:
        if not bears(page, "· mlrun report</title>".encode()):
            raise not_ours(page)
        last = page.read_text(encoding="utf-8", errors="replace") if page.exists() else ""
        earlier = {figures / name for name in re.findall(r'<a href="figures/([\w-]+\.(?:png|pdf))"', last)}
        unmarked = set() if '<meta name="generator"' in last else earlier  # release 0.1.0 marked no figure
        text, files = _rendered(titled(run), convention, curves)
        drawn = {figures / name: content for name, content in files.items()}
        foreign = {path for path in {*drawn, *earlier} - unmarked if not bears(path, MARK)}
        if in_the_way := foreign & set(drawn):
            raise not_ours(min(in_the_way))
        figures.mkdir(parents=True, exist_ok=True)
        # Figures of the earlier page would pass for current ones.
        for path in earlier - foreign:
            path.unlink(missing_ok=True)
        for path, content in {**drawn, page: text.encode()}.items():
            path.write_bytes(content)
    except OSError as error:
        raise DataError(f"cannot write the report to {folder}: {error}; choose a folder with --out") from error
    return page


def _rendered(run: Run, convention: str, curves: Sequence[str]) -> tuple[str, dict[str, bytes]]:
    """The page, and the figures' files by name."""
    stems: set[str] = set()
    files = {}

    def saved(plot: Plot) -> dict[str, Any]:
        stem = slug(plot.name, stems)
        files.update({f"{stem}.{suffix}": content for suffix, content in as_files(plot.sheet.figure).items()})
        width, height = (round(inches * PIXELS_PER_INCH) for inches in plot.sheet.figure.get_size_inches())
        return {"stem": stem, "data": base64.b64encode(files[f"{stem}.png"]).decode(), "width": width, "height": height}

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("mlrun.report.page", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["symbols"] = lambda text: Markup(SUBSCRIPTED.sub(r"\1<sub>\2</sub>", str(escape(text))))
    config = run.record.get("config")
    with styled():
        text = templates.get_template("page.html").render(
            name=run.name,
            facts=_facts(run, convention),
            page=contents(run, convention, curves),
            config=yaml.safe_dump(config, sort_keys=False, allow_unicode=True) if config else "",
            saved=saved,
            latex=partial(latex, taken=set()),
        )
    return text, files


def _facts(run: Run, convention: str) -> list[str]:
    controls, repeats, folds = sum(entry.control for entry in run.methods), run.record["repeats"], run.record["folds"]
    return [
        plural(len(run.datasets), "dataset"),
        plural(len({setting.condition for setting in run.settings}), "condition"),
        plural(len(run.methods) - controls, "method") + f" and {plural(controls, 'control')}" * bool(controls),
        f"{repeats} × {folds} folds" if folds > 1 else plural(repeats, "split"),
        f"{run.finished.sum():,} of {plural(run.finished.size, 'cell')}",
        f"{convention} convention",
    ]
