import io
import shutil
import subprocess
from html import escape

import pytest
from markdown_it import MarkdownIt

from mlrun import console
from mlrun.report.results import load_run
from mlrun.report.tables.descriptions import feature_tables
from mlrun.report.tables.markup import latex

NAMES = ["<b>a_&%</b>", "[bold]x|y*[/]", "$é{λ}^~#\\日", ":smile:"]


@pytest.fixture(scope="module")
def awkward(write, tmp_path_factory):
    methods = ["mcul", "[1]", "*_a_*", "br", "chance", "supervised"]
    return write(tmp_path_factory.mktemp("awkward") / "run", NAMES, methods, folds=2, alpha=lambda cell: 10)


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text_in_the_terminal_and_in_markdown(awkward, mlrun, name):
    options = [awkward, "--metric", "coverage", "--datasets", name]
    assert f"Coverage ↓: {name}\n" in mlrun("table", *options).stdout
    page = MarkdownIt().enable("table").render(mlrun("table", awkward, "--format", "markdown").stdout)
    assert f'<th style="text-align:right">{escape(name)}</th>' in page
    assert ">*_a_*</td>" in page


@pytest.mark.parametrize("form", ["markdown", "csv"])
def test_files_are_utf_8_where_standard_output_is_windows_1252(awkward, mlrun, monkeypatch, form):
    expected = mlrun("table", awkward, "--format", form).stdout
    monkeypatch.setattr(console.out, "_file", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    mlrun("table", awkward, "--format", form)
    console.out.file.flush()
    assert console.out.file.buffer.getvalue().decode() == expected


def test_latex_escapes_names(awkward, mlrun):
    assert r"$<$b$>$a\_\&\%$<$/b$>$ &" in mlrun("table", awkward, "--format", "latex").stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_booktabs_alone_and_fits_the_page(awkward, write, mlrun, tmp_path):
    datasets = [f"stackex-philosophy{i}" for i in range(3)] + [f"d{i}" for i in range(7)]
    wide = write(tmp_path / "wide", datasets, [f"method-{i}" for i in range(12)], [0.1], folds=2)
    commands = [
        ("table", awkward, "--metric", "coverage,discovery"),
        ("stats", awkward),
        ("stats", awkward, "--metric", "one_error", "--control", "[1]"),
        ("table", wide, "--metric", "coverage", "--control", "method-3"),
        ("table", wide, "--metric", "one_error", "--control", "method-3", "--transpose"),
        ("stats", wide, "--metric", "coverage"),
    ]
    body = "".join(mlrun(*command, "--format", "latex").stdout for command in commands)
    body += latex(feature_tables(load_run(awkward), NAMES[0])[0])
    assert_compiles(body, tmp_path)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("wide", [[], ["--wide"]])
def test_a_partial_label_papers_tables_compile(own_levels, mlrun, tmp_path, wide):
    options = [own_levels, "--control", "Mine", "--format", "latex", *wide]
    means = mlrun("table", *options, "--stack").stdout
    assert means.count("Dataset & Candidates") == (2 if wide else 4)  # each panel names its rows
    preamble = r"\twocolumn\setlength{\textwidth}{505pt}" if wide else ""
    assert_compiles(preamble + means + mlrun("stats", *options).stdout, tmp_path)


def assert_compiles(body, tmp_path):
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout
    assert "Float too large" not in done.stdout
