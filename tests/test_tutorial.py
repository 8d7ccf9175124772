"""docs/tutorial.md, followed command by command."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import mlrun
from tests.command import call
from tests.test_docs import BLOCK, ROOT


def test_the_tutorial_ends_in_a_compiled_table_and_computes_only_its_own_cells(mirror, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "configs", "configs")
    shutil.copytree(ROOT / "results/paper", "results/paper")
    said = ""
    for language, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text(encoding="utf-8")):
        if named := re.match(r"[#%] file: (\S+)\n", text):
            Path(named[1]).write_text(text, encoding="utf-8")
        for line in text.splitlines() if language == "console" else ():
            command, _, output = line.removeprefix("$ ").partition(" > ")
            if command.startswith("pdflatex"):
                if shutil.which("pdflatex"):
                    subprocess.run(shlex.split(command), check=True, stdin=subprocess.DEVNULL, capture_output=True)
                continue
            arguments = shlex.split(command.removeprefix("mlrun "))
            if arguments[0] == "run":
                arguments += ["--jobs", "1"]
            printed = call(capfd, *arguments)
            said += printed.err
            if output:
                Path(output).write_text(printed.out, encoding="utf-8")

    assert sum(map(int, re.findall(r"Computed (\d+) cell", said))) == 15
    assert set(mlrun.read_results("results/spread").groupby("method").size()) == {15}
    assert all(name in Path("table.tex").read_text(encoding="utf-8") for name in ("MCUL", "ML-kNN", "Spread"))
    assert "@article" in Path("references.bib").read_text(encoding="utf-8")
    assert Path("paper.pdf").exists() or not shutil.which("pdflatex")
