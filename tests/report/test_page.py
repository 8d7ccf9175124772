import html
import os
import re
import shutil
from pathlib import Path

import pytest

from mlrun.errors import DataError
from mlrun.report.page import Options, parts, write_report
from mlrun.report.results import load_run
from mlrun.report.verdict import answer

NAME = "<b>a_&%</b>"
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Text that spills out of its cell lies over its neighbour's.
SPILLED = (
    "[...document.querySelectorAll('td, th, h2, h3, p, li')].filter(e => e.scrollWidth > e.clientWidth + 1).length"
)


@pytest.fixture(scope="module")
def page(write, tmp_path_factory):
    datasets = [NAME, "made", *(f"stackex-philosophy{i}" for i in range(3))]
    folder = tmp_path_factory.mktemp("page") / "run"
    write(folder, datasets, synthetic=["made"], folds=2, columns=["average_precision", "matched_ap"])
    return write_report(load_run(folder), folder, Options())


def test_the_page_has_the_displays_and_each_figure_has_its_files(page):
    text = page.read_text(encoding="utf-8")
    assert re.findall("<h2>(.*)</h2>", text) == ["Critical-difference diagrams", "Details"]
    assert re.findall('<details class="part">\\s*<summary><b>(.*?)</b>', html.unescape(text)) == [
        *("By condition", "Observed labels", "Effect of label noise", "Rank tests", "Rank tests, the paper's blocks"),
        *("Win/tie/loss", "Hidden labels", "Top features", "Convergence", "Tuning and run time", "Data", "Provenance"),
        "Config",
    ]
    assert "What is missing" not in text
    assert "made (synthetic)" in text
    assert re.findall(r'scope="row">(\w+)</th><td>0.\d00</td><td>0.\d50', text)[:6] == [
        *("tea", "wine", "turkey", "vanilla", "yeast", "tea")
    ]
    pictures = list((page.parent / "figures").glob("*.png"))
    assert len(pictures) == text.count("<img") == 8
    assert all(picture.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for picture in pictures)
    assert NAME not in text


@pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")
def test_the_page_by_itself_in_a_browser(page, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    address = (tmp_path / "report.html").as_uri()
    shutil.copy(page, tmp_path)
    root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=BROWSER, args=FLAGS + ["--no-sandbox"] * root)
        tab, requests = browser.new_page(), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(address)
        assert [tab.locator(f"{tag}:visible").count() for tag in ("table", "img")] == [1, 1]
        assert tab.locator(".winners").bounding_box()["y"] < 300
        tab.evaluate("document.querySelectorAll('details').forEach(drawer => drawer.open = true)")
        for width in (1280, 360):
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert tab.evaluate(SPILLED) == 0
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert NAME in tab.locator("tbody th").all_inner_texts()
        assert tab.locator("table b, p b, li b").count() == 0
        browser.close()
    assert [url for url in requests if not url.startswith("data:")] == [address]


@pytest.mark.parametrize(
    ("shape", "said"),
    [
        (
            {"methods": ["br", "ecc", "mlknn"], "keep": lambda cell: cell["dataset"] < "d2" and cell["fold"] < 3},
            ["What is missing", "18 of 72 cells", "on d0, d1, d2, d3, d4 and d5", "3 of 4"],
        ),
        ({"datasets": ["a"], "methods": ["br", "ecc", "mlknn"]}, ["One dataset cannot show", "Win/tie/loss"]),
        ({"datasets": ["a", "b"], "methods": ["br", "ecc"]}, ["tests need three", "Wilcoxon p"]),
    ],
    ids=["half finished", "one dataset", "two methods"],
)
def test_a_thin_run_gets_a_page_that_says_what_it_lacks(write, tmp_path, mlrun, shape, said):
    folder = write(tmp_path / "run", rates=[0.1], columns=["one_error"], **shape)
    assert mlrun("report", folder).stdout == f"{folder / 'report.html'}\n"
    text = (folder / "report.html").read_text(encoding="utf-8")
    assert [words for words in said if words not in text] == []


def test_each_caveat_stands_beside_what_it_concerns(write, tmp_path, mlrun):
    shape = {"synthetic": ["a"], "columns": ["one_error"], "alpha": lambda cell: 10}
    folder = write(tmp_path / "run", ["a"], ["mcul", "br"], [0.1], keep=lambda cell: cell["fold"] < 3, **shape)
    mlrun("report", folder)
    top, *rest = html.unescape((folder / "report.html").read_text(encoding="utf-8")).split('<details class="part">')
    parts = {re.search("<b>(.*?)</b>", part)[1]: part for part in rest}
    said = ["So far, MCUL is best on one-error.", "What is missing", "Not tested", "Generated data", "edge of the grid"]
    assert sorted(said, key=top.index) == said
    for words, title in {"skip test rows": "Observed labels", "its largest alpha": "Tuning and run time"}.items():
        assert words in parts[title]
        assert words not in top


def test_swept_points_do_not_win_and_have_a_section_in_view(write, tmp_path, mlrun):
    methods = ["mcul[lambda0=1]", "mcul[lambda0=2]", "mcul", "br", "ecc"]
    folder = write(tmp_path / "run", ["a", "b"], methods, [0.1], columns=["one_error"])
    mlrun("report", folder)
    top = (folder / "report.html").read_text(encoding="utf-8").partition("<h2>Details")[0]
    assert all(words in top for words in (">MCUL is best on one-error", "MCUL: lambda0", "sweep-lambda0-a.pdf"))
    assert [file.name for file in folder.glob("figures/cd-*.pdf")] == ["cd-one_error-dataset-blocks.pdf"]


def test_a_sweep_of_one_method_opens_with_the_sweep(write, tmp_path):
    folder = write(tmp_path / "run", ["a"], ["mcul", "mcul[k=1]", "mcul[k=2]"], [0.1], columns=["one_error"])
    run = load_run(folder)
    assert [part.title for part in parts(run, answer(run), Options())["shown"]] == ["Sweeps"]


def test_a_new_page_removes_only_the_last_pages_figures(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", ["a"], ["br"], [0.1], columns=["one_error", "huang_one_error"])
    mlrun("report", folder, "--out", tmp_path / "out")
    (tmp_path / "out" / "figures" / "mine.pdf").touch()
    mlrun("report", folder, "--out", tmp_path / "out", "--convention", "huang")
    assert {file.stem for file in (tmp_path / "out" / "figures").iterdir()} == {"results-huang_one_error", "mine"}
    with pytest.raises(DataError, match="cannot write the report"):
        mlrun("report", folder, "--out", folder / "folds.csv")


@pytest.mark.parametrize("name", ["report.html", "figures/results-one_error.pdf"])
def test_outside_a_result_folder_a_users_file_is_not_overwritten(write, tmp_path, mlrun, name):
    folder = write(tmp_path / "run", ["a"], ["br"], [0.1], columns=["one_error"])
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(DataError, match=f"{name} would be overwritten"):
        mlrun("report", folder, "--out", tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_in_a_result_folder_the_report_is_written_again_with_the_same_bytes(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", ["a"], ["br"], [0.1], columns=["one_error"])
    mlrun("report", folder)
    files = {path: path.read_bytes() for path in [folder / "report.html", *folder.glob("figures/*")]}
    for path in files:
        path.write_text("torn")
    mlrun("report", folder)
    assert {path: path.read_bytes() for path in files} == files
    assert b"/FontFile2" in files[folder / "figures/results-one_error.pdf"]


def test_the_commands_of_the_manual_run(write, tmp_path, mlrun, monkeypatch):
    columns = ["ranking_loss", "huang_average_precision", "average_precision"]
    write(tmp_path / "results" / "paper", ["a"], ["mcul", "br"], [0.1], columns=columns)
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs" / "reports.md").read_text(encoding="utf-8")
    results = [mlrun(*line.split()) for line in re.findall(r"^\$ mlrun (.+)", manual, re.MULTILINE)]
    assert results
    assert all(result.exit_code == 0 and result.stdout for result in results)
