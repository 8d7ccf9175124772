"""Names are drawn in a font that has their characters."""

import re
from pathlib import Path

import matplotlib
import pytest
from matplotlib import font_manager

STIX = str(Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf"))  # it has の, which DejaVu Sans lacks


@pytest.fixture
def drawn(write, tmp_path, mlrun):
    """Report on a dataset of this name. Returns the fonts that its figure embeds, and the notices."""

    def report(name):
        folder = write(tmp_path / "run", [name], ["br"], [0.1], columns=["one_error"])
        said = mlrun("report", folder).stderr
        pdf = (folder / "figures/results-one_error.pdf").read_bytes().decode("latin-1")
        return set(re.findall(r"/BaseFont /\w+\+(\S+)", pdf)), said

    return report


def test_the_users_font_is_used_and_their_other_settings_are_not(drawn):
    with matplotlib.rc_context({"font.family": "serif", "font.serif": ["STIXGeneral"], "text.usetex": True}):
        assert drawn("の") == ({"STIXGeneral-Regular"}, "")


def test_an_installed_font_gives_what_the_usual_one_lacks(drawn, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [__file__, STIX])
    assert drawn("の") == ({"DejaVuSans", "STIXGeneral-Regular"}, "")


def test_characters_that_no_font_has_are_named_once(drawn, monkeypatch, recwarn):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    assert drawn("新闻")[1] == "No installed font has '新闻', so the figures show boxes there.\n"
    assert not recwarn.list


def test_a_figures_file_is_named_in_the_datasets_script(write, tmp_path, mlrun):
    folder = write(tmp_path / "run", ["新闻", "电影"], ["br", "br[k=1]", "br[k=2]"], [0.1], columns=["one_error"])
    mlrun("report", folder)
    assert {file.stem for file in folder.glob("figures/sweep-*")} == {"sweep-k-新闻", "sweep-k-电影"}
