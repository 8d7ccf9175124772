"""The examples of this manual and of the released one run, their configs are valid, and links lead somewhere."""

import re
from pathlib import Path

import pytest

from mlrun.experiment.config.load import load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "datasets/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(page):
    return str(page.relative_to(ROOT))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


WITH_EXAMPLES = [page for page in PAGES if re.search("```(python|yaml)", page.read_text())]
RELEASED_EXAMPLES = sorted(ROOT.glob("tests/release/*/manual/*.txt"))


@pytest.mark.parametrize("page", WITH_EXAMPLES + RELEASED_EXAMPLES, ids=name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, text in BLOCK.findall(page.read_text()):
        if named := re.match(r"# file: (\S+)\n", text):
            Path(named[1]).write_text(text[named.end() :])
        elif language == "python":
            exec(compile(text, name(page), "exec"), namespace)
        elif language == "yaml":
            Path("example.yaml").write_text(text)
            assert load_config(Path("example.yaml")).variants


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [name(page) for page in PAGES[1:] if f"({name(page)})" not in readme] == []
