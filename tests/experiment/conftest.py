"""A tiny throw-away experiment, and ways to run it."""

import csv
import subprocess
import sys

import numpy as np
import pytest

from tests.command import call

DATASET = "{path: tiny.arff, labels: -5}"

# A ridge regression that misbehaves at the fit that a file's name gives, as in "fault 3 raise".
FAULTY = """
import os
import pathlib
import signal
import time

from sklearn.linear_model import Ridge


class Faulty:
    def fit(self, X, Y):
        folder = pathlib.Path(os.environ["FAULT_FOLDER"])
        with (folder / "fits").open("ab", buffering=0) as log:
            log.write(b".")
            count = log.tell()
        # mlrun would follow `exists`, and a fault would then change the rows' keys.
        for action in [name for name in ("raise", "hang", "die") if os.access(folder / f"fault {count} {name}", 0)]:
            if action == "raise":
                raise RuntimeError("out of luck")
            if action == "hang":
                (folder / "hanging").write_text(str(os.getpid()))
                time.sleep(120)
            os.kill(os.getpid(), signal.SIGKILL)
        self.model = Ridge().fit(X, Y)
        return self

    def decision_function(self, X):
        return self.model.predict(X)
"""


class Lab:
    """A working folder with tiny.arff in it."""

    def __init__(self, folder, capture):
        self.folder, self._capture = folder, capture
        self.write_data("tiny.arff")
        (folder / "faulty.py").write_text(FAULTY)
        self.fault("")

    def write_data(self, name, rows=60, seed=0):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows, 6))
        Y = X @ random.normal(size=(6, 5)) + random.normal(size=(rows, 5)) > 0.5
        lines = ["@relation tiny", *(f"@attribute x{i} numeric" for i in range(6))]
        lines += [*(f"@attribute {name} {{0,1}}" for name in ("a", "b", "no", "007", "e")), "@data"]
        lines += [",".join([*(f"{v:.4f}" for v in x), *(str(int(v)) for v in y)]) for x, y in zip(X, Y, strict=True)]
        (self.folder / name).write_text("\n".join(lines) + "\n")

    def config(self, methods="[br]", protocol="", datasets=f"[{DATASET}]", tuning="none", more=""):
        path = self.folder / "trial.yaml"
        path.write_text(
            f"datasets: {datasets}\nmethods: {methods}\nprotocol: {{repeats: 1, folds: 3, {protocol}}}\n"
            f"tuning: {tuning}\n{more}"
        )
        return path

    def fault(self, what):
        for path in self.folder.glob("fault *"):
            path.unlink()
        (self.folder / f"fault {what}").touch()
        (self.folder / "fits").write_text("")

    @property
    def fits(self):
        return len((self.folder / "fits").read_text())

    def cli(self, *arguments):
        return call(self._capture, *arguments, code=None)

    def run(self, *arguments, code=0):
        jobs = [] if {"--jobs", "--scheduler"} & set(arguments) else ["--jobs", "1"]
        return call(self._capture, "run", "trial.yaml", *jobs, *arguments, code=code)

    def start(self, *arguments, **options):
        """`mlrun run` in a process group of its own."""
        command = [sys.executable, "-m", "mlrun", "run", "trial.yaml", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, text=True, start_new_session=True, **pipes, **options)

    def rows(self, name="folds.csv", folder="results/trial"):
        with (self.folder / folder / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def numbers(self, folder="results/trial"):
        """The rows without their timings."""
        return [{k: v for k, v in row.items() if not k.endswith("_seconds")} for row in self.rows(folder=folder)]


@pytest.fixture
def lab(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FAULT_FOLDER", str(tmp_path))
    return Lab(tmp_path, capfd)
