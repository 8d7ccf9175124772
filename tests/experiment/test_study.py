"""Running a part of an experiment, reusing other folders' cells, and finding out why a cell failed."""

import json
import pdb
import signal

import pytest

from mlrun import revisions

FAULTY = "{class: faulty.py:Faulty}"
TWO_SETS = "[{path: tiny.arff, labels: -5}, {path: other.arff, labels: -5}]"


def cells(rows):
    return [(row["dataset"], row["method"], row["fold"]) for row in rows]


def test_parts_add_up_to_the_whole_and_supersede_nothing(lab):
    lab.write_data("other.arff", seed=1)
    lab.config("[br, ecc]", datasets=TWO_SETS)
    lab.run("--out", "whole")
    lab.run("--datasets", "other", "--methods", "ECC", "--fold", "1")
    assert cells(lab.rows()) == [("other", "ecc", "1")]
    assert "Computed 6 cells" in lab.run("--datasets", "tiny").err
    assert "Computed 2 cells" in lab.run("--methods", "br,ecc", "--fold", "0", "--repeat", "0").err
    assert "Computed 3 cells" in lab.run().err
    assert (lab.numbers(), lab.rows("superseded.csv")) == (lab.numbers("whole"), [])


def test_a_part_leaves_other_methods_rows_even_if_outdated_but_never_mixes_its_own(lab):
    lab.config("[br, ecc]")
    lab.run()
    before = lab.rows()
    lab.config("[{name: br, params: {alpha: 9}}, {name: ecc, params: {alpha: 9}}]")
    assert "Kept 3 outdated rows" in lab.run("--methods", "br", "--fold", "0").err
    assert (lab.rows()[1:], lab.rows("superseded.csv")) == (before[3:], before[:3])
    assert "Rows of ecc on tiny are from before an edit" in lab.cli("table", "results/trial").out
    assert "before an edit" not in lab.run().out


def test_a_part_never_stands_beside_rows_of_other_folds(lab):
    lab.config("[br, ecc]")
    lab.run()
    before = lab.rows()
    lab.config("[br, ecc]", "seed: 1")
    lab.run("--methods", "br")
    assert ({row["method"] for row in lab.rows()}, lab.rows("superseded.csv")) == ({"br"}, before)


def test_fresh_renews_only_the_part(lab):
    lab.config(f"[{FAULTY}, br]")
    lab.run()
    before = lab.numbers()
    lab.run("--fresh", "--methods", "Faulty", "--fold", "2")
    assert (lab.fits, lab.numbers()) == (4, before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--methods", "bx"], "no method 'bx'"),
        (["--datasets", "tiy"], "Did you mean 'tiny'"),
        (["--fold", "3"], "from 0 to 2"),
        (["--time-limit", "0"], "above 0"),
        (["--pdb", "--jobs", "2"], "in this process"),
    ],
)
def test_a_wrong_option_is_one_message(lab, options, message):
    lab.config()
    assert message in lab.run(*options, code=2).err


def test_reuse_computes_only_what_the_other_folder_lacks(lab):
    lab.config(f"[{FAULTY}, mcul]", "unobserved: 0.2")
    lab.run("--out", "published/paper")
    theirs = lab.rows(folder="published/paper")
    lab.config(f"[{FAULTY}, mcul, br]", "unobserved: 0.2", more="reuse: [published]")
    assert "9 cells, 3 to run" in lab.run("--dry-run").out
    assert "Reusing 6 cells" in lab.run("--methods", "br", "--fold", "0").err
    assert (len(lab.rows()), "Computed 2 cells" in lab.run().err, lab.fits) == (7, True, 3)
    assert lab.rows()[:6] == lab.rows(folder="published/paper") == theirs
    assert (lab.folder / f"results/trial/artifacts/{theirs[3]['key']}.json").is_file()


def test_reuse_says_why_a_cell_does_not_serve(lab, monkeypatch):
    lab.config()
    lab.run("--out", "old")
    lab.config(protocol="seed: 1", more="reuse: old")
    assert "3 cells of br that cannot be reused: their data, protocol" in lab.run().err
    monkeypatch.setitem(revisions.METHODS, "br", 99)
    lab.config(more="reuse: old")
    assert "another revision" in lab.run().err
    lab.config(more="reuse: nowhere")
    assert "nowhere is not a folder" in lab.run(code=2).err


def test_the_record_credits_the_machine_of_reused_rows(lab):
    lab.config()
    lab.run("--out", "old")
    record = json.loads((lab.folder / "old/run.json").read_text())
    record["hardware"]["processor"] = "another"
    (lab.folder / "old/run.json").write_text(json.dumps(record))
    lab.config("[br, ecc]", more="reuse: old")
    lab.run()
    (earlier,) = json.loads((lab.folder / "results/trial/run.json").read_text())["earlier"]
    assert earlier["hardware"]["processor"] == "another"


BUGGY = """
class Buggy:
    def __init__(self, size):
        self.size = size

    def fit(self, X, Y):
        return {}["no such key"]
"""


def test_a_failure_keeps_its_traceback_and_grid_point(lab):
    (lab.folder / "buggy.py").write_text(BUGGY)
    lab.config("[{class: buggy.py:Buggy, grid: {size: [3, 4]}}, br]", tuning="auto")
    assert "at {'size': 3}" in lab.run(code=1).err
    failure = lab.rows("failures.csv")[0]
    assert json.loads(failure["grid_point"]) == {"size": 3}
    assert 'buggy.py", line 7, in fit\n    return {}["no such key"]' in failure["traceback"]
    assert lab.cli("table", "results/trial").code == 0


@pytest.mark.parametrize(
    ("entry", "body", "code", "message"),
    [
        ("own.py:Own", "def fit(self, X, Y, mask): pass", 2, "must take (X, Y), and may also name known"),
        ("own.py:Own", "pass", 1, "Own needs `decision_function`"),
        ("own.py:Own", "def decision_function(self, X): pass", 1, "is a `return` missing?"),
        ("{name: mine, class: own.py:Own}", "pass", 2, "write label: mine"),
        ("{class: Own}", "pass", 2, "as in my_file.py:Name"),
        ("own.py:Own", "def predict_proba(self, X): return abs(X[:, :5]).tolist()", 0, "Computed 1 cell"),
        ("own.py:Own", "confidences_ = objective_ = None; predict = lambda self, X: X[:, :5]", 0, "Computed 1 cell"),
    ],
)
def test_a_first_attempt_runs_or_is_told_what_to_change(lab, entry, body, code, message):
    (lab.folder / "own.py").write_text(f"class Own:\n    def fit(self, X, Y): pass\n    {body}\n")
    lab.config(f"[{entry}]")
    assert message in lab.run("--fold", "0", code=code).err


def test_pdb_opens_at_the_failing_line_and_stops_the_run(lab, monkeypatch):
    def look(trace):
        while trace.tb_next:
            trace = trace.tb_next
        seen.append(trace.tb_frame.f_locals["self"].size)

    seen = []
    monkeypatch.setattr(pdb, "post_mortem", look)
    (lab.folder / "buggy.py").write_text(BUGGY)
    lab.config("[br, {class: buggy.py:Buggy, params: {size: 5}}]")
    lab.run("--pdb", code=1)
    assert (seen, len(lab.rows())) == ([5], 1)


def test_a_cell_past_its_time_limit_fails_and_the_others_run(lab):
    lab.config(f"[{FAULTY}]")
    lab.fault("3 hang")
    assert "fold 2: it passed the time limit of 6 s" in lab.run("--time-limit", "6", code=1).err
    assert len(lab.rows()) == 2


SWALLOWS = """
import os

class Swallows:
    def fit(self, X, Y):
        try:
            os.kill(os.getpid(), {signal})
            while True:
                pass
        except {caught}:
            {then}
        self.W = X.T @ Y

    def decision_function(self, X):
        return X @ self.W
"""


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    ("caught", "then"), [("KeyboardInterrupt", "pass"), ("BaseException", "pass"), ("BaseException", "raise OSError")]
)
def test_a_method_cannot_hide_an_interrupt(lab, sent, caught, then):
    (lab.folder / "swallows.py").write_text(SWALLOWS.format(signal=int(sent), caught=caught, then=then))
    lab.config("[br, {class: swallows.py:Swallows}]")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may have set it to be ignored
    try:
        lab.run(code=130)
    finally:
        signal.signal(signal.SIGINT, before)
    assert (cells(lab.rows()), lab.rows("failures.csv")) == ([("tiny", "br", "0")], [])
