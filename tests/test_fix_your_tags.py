"""docs/fix-your-tags.md, followed command by command."""

import shlex

import pandas as pd

from tests.command import call
from tests.test_docs import BLOCK, ROOT

REVIEW = "discovered/questions/review.csv"


def test_the_guide_shows_the_real_screen_and_ends_in_a_model_that_gives_a_new_tag(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for language, text in BLOCK.findall((ROOT / "docs/fix-your-tags.md").read_text(encoding="utf-8")):
        if language == "python":
            exec(text, {})
            continue
        for line in text.splitlines():
            if line.startswith("$ mlrun revise"):
                review = pd.read_csv(REVIEW, dtype=str, keep_default_na=False)
                review.loc[review.kind == "new tag", "decision"] = "accept"
                review.to_csv(REVIEW, index=False)
            if line.startswith("$ "):
                printed = call(capfd, *shlex.split(line.removeprefix("$ mlrun ")))
            elif line.startswith(
                ("521 untagged", "questions:", "2 proposed", "Decide")
            ):  # the rest depends on rounding
                assert line in printed.out + printed.err

    backlog = pd.read_csv("predicted.csv")[500:]
    assert backlog.predicted_tags.notna().mean() > 0.8
    assert printed.out.splitlines()[1].startswith("0,drain;")
