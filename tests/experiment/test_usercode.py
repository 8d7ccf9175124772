"""No stale row: a cell is computed again when anything of the user's that it used has changed, and only then."""

import os
import pickle
import shutil
import sys
from pathlib import Path
from textwrap import indent

import h5py
import pytest

import mlrun
from mlrun import revisions
from mlrun.experiment import usercode

METHOD = """
import importlib, importlib.util, os, runpy, subprocess, sys, tempfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
{top}

class Signed:
    def fit(self, X, Y):
{fit}
        self.W = sign * X.T @ Y

    def decision_function(self, X):
        return X @ self.W
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def method(top, fit, path="signed.py"):
    write(path, METHOD.format(top=top, fit=indent(fit, " " * 8)))


def signs(lab, folder="results/trial"):
    return [1 if float(row["macro_auc"]) > 0.5 else -1 for row in lab.rows(folder=folder)]


def follows(lab, edit, *options):
    """Check that a second run computes nothing, and that a run after the edit gives the other sign."""
    lab.run(*options)
    assert ("Computed" in lab.run(*options).err, set(signs(lab))) == (False, {1})
    edit()
    lab.run(*options)
    assert set(signs(lab)) == {-1}


@pytest.fixture
def site(lab, monkeypatch):
    """A folder of installed packages."""
    write("site-packages/theirs/__init__.py", "from their_base import SIGN")
    write("site-packages/their_base.py", "SIGN = 1")
    write("site-packages/theirs-1.0.dist-info/METADATA", "Name: theirs\nVersion: 1.0\n")
    write("site-packages/theirs-1.0.dist-info/top_level.txt", "theirs\n")
    monkeypatch.syspath_prepend(lab.folder / "site-packages")
    yield lab.folder / "site-packages"
    for name in [name for name in sys.modules if name.startswith("their")]:
        del sys.modules[name]
    usercode.forget()


LOAD = "spec = importlib.util.spec_from_file_location('x', 'lib/x.py'); x = importlib.util.module_from_spec(spec)"
CACHED = "@cache\ndef read(): return int((HERE / 'data/sign.txt').read_text())"


@pytest.mark.parametrize(
    ("file", "top", "fit"),
    [
        ("helpers/__init__.py", "import helpers", "sign = helpers.SIGN"),
        ("helpers/deep/x.py", "from helpers.deep.x import SIGN", "sign = SIGN"),
        ("late.py", "", "from late import SIGN as sign"),
        ("late.py", "", "sign = importlib.import_module('late').SIGN"),
        ("lib/x.py", "sys.path.insert(0, str(HERE / 'lib'))", "from x import SIGN as sign"),
        ("lib/x.py", f"{LOAD}; spec.loader.exec_module(x)", "sign = x.SIGN"),
        ("lib/x.py", "", "sign = runpy.run_path('lib/x.py')['SIGN']"),
        ("sign.txt", "", "sign = int(Path('sign.txt').read_text())"),
        ("sign.txt", "SIGN = int(open('sign.txt', 'r+').read())", "sign = SIGN"),
        ("late.py", "import joblib", "(sign,) = joblib.Parallel(2)([(lambda: __import__('late').SIGN, (), {})])"),
        ("data/sign.txt", CACHED, "sign = read()"),
        ("sign.txt", "", "sign = int(subprocess.check_output('cat sign.txt', shell=True))"),
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_an_edit_to_a_module_or_a_data_file_is_seen(lab, file, top, fit):
    form = "SIGN = {:+}" if file.endswith(".py") else "{:+}"
    write(file, form.format(1))
    method(top, fit)
    lab.config("[signed.py:Signed]")
    before = os.stat(file)

    def edit():  # of the same size and time, which would fool Python's own bytecode
        write(file, form.format(-1))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    follows(lab, edit)


@pytest.mark.parametrize(
    ("file", "fit"),
    [
        ("signs/b", "sign = (-1) ** len(os.listdir('signs'))"),
        ("option.txt", "try: sign = -len(Path('option.txt').read_text())\nexcept OSError: sign = 1"),
        ("option.txt", "sign = -1 if os.path.exists('option.txt') else 1"),
        ("option.txt", "sign = -1 if (HERE / 'option.txt').is_file() else 1"),
        ("option.py", "try: import option; sign = -1\nexcept ImportError: sign = 1"),
    ],
)
def test_a_file_that_appears_is_seen(lab, file, fit):
    Path("signs").mkdir()
    method("", fit)
    lab.config("[signed.py:Signed]")
    follows(lab, lambda: write(file, "1"))


def test_a_file_that_is_only_looked_for_counts_by_its_presence(lab):
    write("marker", "")
    method("", "sign = 1 if Path('marker').exists() else -1")
    lab.config("[signed.py:Signed]")
    lab.run()
    write("marker", "edited")
    assert "Computed" not in lab.run().err
    follows(lab, Path("marker").unlink)
    assert pickle.loads(pickle.dumps(os.path.exists)) is os.path.exists


@pytest.mark.parametrize(
    ("top", "fit"),
    [
        ("", "sign = int(os.environ.get('SIGN', 1))"),
        ("SIGN = int(os.getenv('SIGN') or 1)", "sign = SIGN"),
        ("os.environ.setdefault('SIGN', '1')", "sign = int(os.environ['SIGN'])"),
    ],
)
def test_an_environment_variable_is_seen(lab, monkeypatch, top, fit):
    monkeypatch.setenv("SIGN", "to be removed after the test")
    monkeypatch.delenv("SIGN")
    method(top, fit)
    lab.config("[signed.py:Signed]")
    follows(lab, lambda: monkeypatch.setenv("SIGN", "-1"))


def test_a_copy_of_the_environment_is_no_dependency(lab):
    method("", "sign = 1; subprocess.run('true', env={**os.environ, 'A': 'b'}); os.getenv('OMP_NUM_THREADS')")
    lab.config("[signed.py:Signed]")
    lab.run()
    assert {row["dependencies"] for row in lab.rows()} == {""}


def test_a_missing_file_that_the_method_supplied_counts_from_then_on(lab):
    fit = (
        "if not os.path.exists('sign.txt'): Path('sign.txt').write_text('1')\nsign = int(Path('sign.txt').read_text())"
    )
    method("", fit)
    lab.config("[signed.py:Signed]")
    follows(lab, lambda: write("sign.txt", "-1"))


def test_a_file_that_a_compiled_library_reads_is_seen(lab):
    def save(sign):
        with h5py.File("sign.h5", "w") as file:
            file["sign"] = sign

    save(1)
    method("import h5py", "with h5py.File('sign.h5') as file: sign = file['sign'][()]")
    lab.config("[signed.py:Signed]")
    follows(lab, lambda: save(-1))


def test_what_a_method_writes_itself_is_no_dependency(lab):
    fit = """
if not os.path.isdir('logs'): os.mkdir('logs')
with open('logs/log.txt', 'a') as log: log.write(str(os.path.exists('logs/log.txt')))
Path('count').write_text(Path('count').read_text() + '.')
Path('draft').write_text(str(X.sum())); os.replace('draft', 'checkpoint'); Path('checkpoint').read_text()
with tempfile.TemporaryDirectory() as folder:
    subprocess.run(f'echo 1 > {folder}/out', shell=True); sign = int(Path(folder, 'out').read_text())
"""
    write("count", "")
    method("", fit)
    lab.config("[signed.py:Signed]")
    assert "Run again" not in lab.run().err
    assert ("Computed" in lab.run().err, {row["dependencies"] for row in lab.rows()}) == (False, {""})


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_only_the_methods_that_used_it_are_computed_again_and_old_rows_return(lab, jobs):
    write("helpers/__init__.py", "from pathlib import Path\nSIGN = int(Path('sign.txt').read_text())")
    write("sign.txt", "1")
    for name in ("first", "second"):
        method("", "from helpers import SIGN as sign", f"{name}.py")
    method("", "sign = 1", "third.py")
    entries = (f"{{class: {name}.py:Signed, label: {name}}}" for name in ("first", "second", "third"))
    lab.config(f"[{', '.join(entries)}]", more="save_scores: true")
    lab.run("--jobs", jobs)
    before = lab.rows()
    write("sign.txt", "-1")
    assert "Computed 6 cells" in lab.run().err
    assert (signs(lab), lab.rows("superseded.csv")) == ([-1] * 6 + [1] * 3, before[:6])
    write("sign.txt", "1")
    write("helpers/__init__.py", "# A comment.\n" + Path("helpers/__init__.py").read_text())
    write("helpers/unused.py", "")
    assert ("Computed" in lab.run().err, lab.rows()) == (False, before)


def test_equal_files_in_two_folders_each_have_their_own_neighbours(lab):
    for folder, sign in (("a", 1), ("b", -1)):
        method("", "from helpers import SIGN as sign", f"{folder}/signed.py")
        write(f"{folder}/helpers.py", f"SIGN = {sign}")
    lab.config("[{class: a/signed.py:Signed, label: a}, b/signed.py:Signed]")
    lab.run()
    assert signs(lab) == [1] * 3 + [-1] * 3


@pytest.mark.parametrize("top", ["import theirs", "theirs = importlib.import_module('theirs')"])
def test_an_edit_to_an_installed_package_is_seen_by_every_method_that_imports_it(lab, site, top):
    method(top, "sign = theirs.SIGN")
    lab.config("[signed.py:Signed, {class: signed.py:Signed, label: again, threshold: 0}]")
    follows(lab, lambda: write(site / "their_base.py", "SIGN = -1"))


def test_the_version_and_the_data_of_the_distribution_that_holds_the_class_count(lab, site):
    method("", "sign = int((HERE / 'sign.txt').read_text())", site / "theirs/model.py")
    write(site / "theirs/sign.txt", "1")
    lab.config("[{class: theirs.model.Signed}]")
    follows(lab, lambda: write(site / "theirs/sign.txt", "-1"))
    write(site / "theirs-1.0.dist-info/METADATA", "Name: theirs\nVersion: 1.1\n")
    assert "Computed 3 cells" in lab.run().err


def test_an_editable_package_counts_as_it_is_on_disk_and_wherever_the_path_leads(lab, monkeypatch):
    for checkout, sign in (("old", 1), ("new", -1)):
        method("from .signs import SIGN", "sign = SIGN", f"{checkout}/editable/__init__.py")
        write(f"{checkout}/editable/signs.py", f"SIGN = {sign}")
    monkeypatch.syspath_prepend(lab.folder / "old")
    monkeypatch.setitem(sys.modules, "editable", imported := __import__("editable"))
    lab.config("[{class: editable.Signed}]")
    follows(lab, lambda: monkeypatch.syspath_prepend(lab.folder / "new"))
    assert sys.modules["editable"] is imported
    del sys.modules["editable"], sys.modules["editable.signs"]


def test_a_notebooks_object_follows_what_it_imports_and_opens(lab, monkeypatch):
    class Signed:
        def fit(self, X, Y):
            from late import SIGN

            self.W = SIGN * int(Path("sign.txt").read_text()) * X.T @ Y

        def decision_function(self, X):
            return X @ self.W

    def auc(module, file):
        write("late.py", f"SIGN = {module}")
        write("sign.txt", str(file))
        config = {"datasets": [{"path": Path("tiny.arff"), "labels": -5}], "methods": [Signed()]}
        return mlrun.run(config, jobs=1, repeat=0, fold=0).macro_auc[0]

    monkeypatch.syspath_prepend(lab.folder)
    assert [auc(1, 1) > 0.5, auc(-1, 1) > 0.5, auc(-1, -1) > 0.5] == [True, False, True]


def test_a_copied_project_resumes_and_follows_its_own_files(lab, monkeypatch):
    method("sys.path.append(str(HERE.parent / 'lib')); import x", "sign = x.SIGN", "one/code/signed.py")
    write("one/lib/x.py", "SIGN = 1")
    shutil.copy("tiny.arff", "one")
    shutil.move(lab.config("[code/signed.py:Signed]"), "one")
    monkeypatch.chdir("one")
    lab.run()
    monkeypatch.chdir(shutil.copytree(lab.folder / "one", lab.folder / "elsewhere/two"))
    assert "Computed" not in lab.run().err
    assert not any(str(lab.folder) in path.read_text() for path in Path("results").rglob("*.json"))
    write("lib/x.py", "SIGN = -1")
    lab.run()
    assert signs(lab, "elsewhere/two/results/trial") == [-1] * 3


def test_reuse_takes_only_current_rows_and_fresh_takes_none(lab):
    write("sign.txt", "1")
    method("", "sign = int(Path('sign.txt').read_text())")
    lab.config("[signed.py:Signed]")
    lab.run("--out", "old")
    lab.config("[signed.py:Signed]", more="reuse: old")
    assert "Reusing 3 cells" in lab.run().err
    assert "Computed 3 cells" in lab.run("--fresh").err
    write("sign.txt", "-1")
    assert "3 cells of Signed that cannot be reused" in lab.run().err
    assert signs(lab) == [-1] * 3


def test_a_row_whose_list_of_dependencies_is_lost_is_computed_again(lab):
    lab.config("[{class: sklearn.linear_model.Ridge}]")
    lab.run()
    shutil.rmtree("results/trial/artifacts")
    assert "Computed 3 cells" in lab.run().err
    assert "Computed" not in lab.run().err


def test_a_metrics_data_file_renews_its_values_and_keeps_the_keys(lab):
    write("own.py", "from pathlib import Path\ndef given(Y, scores): return float(Path('value.txt').read_text())")
    lab.config(more="metrics: [{function: own.py:given, better: lower}]")
    found = []
    for value in "112":
        write("value.txt", value)
        found.append(("Computed" in lab.run().err, lab.rows()[0]["given"], lab.rows()[0]["key"]))
    key = found[0][2]
    assert found == [(True, "1.0", key), (False, "1.0", key), (True, "2.0", key)]


def test_a_damages_helper_renews_every_method_and_a_part_keeps_no_row_of_other_labels(lab):
    write("noise.py", "def flip(Y):\n import helpers\n Y[5:] ^= helpers.SIGN < 0\n return Y")
    write("helpers.py", "SIGN = 1")
    lab.config("[br, mlknn]", "damage: noise.py:flip")
    follows(lab, lambda: write("helpers.py", "SIGN = -1"), "--jobs", "1")
    write("helpers.py", "SIGN = 2")
    lab.run("--methods", "br")
    assert {row["method"] for row in lab.rows()} == {"br"}


def test_a_class_that_uses_nothing_of_ours_outlives_another_methods_revision(lab, monkeypatch):
    method("", "sign = 1")
    lab.config("[signed.py:Signed]")
    lab.run()
    monkeypatch.setitem(revisions.METHODS, "br", 99)
    assert "Computed" not in lab.run().err


def test_a_worker_without_the_files_gets_them_and_names_them_as_the_driver_does(lab):
    method("", "from helpers.x import SIGN as sign", "code/signed.py")
    write("code/helpers/x.py", "SIGN = -1")
    code = usercode.Code()
    target = code.add("code/signed.py:Signed", Path())
    files = code.files_beside()
    write("code/helpers/x.py", "SIGN = 1  # the worker's outdated copy")
    usercode.receive(files)
    with code.running():
        (model := code.find(target)()).fit(*[mlrun.load_dataset("tiny.arff", labels=-5).X] * 2)
    used = code.dependencies()
    usercode.forget()
    write("code/helpers/x.py", "SIGN = -1")
    assert (model.W[0, 0] < 0, "file helpers:x.py" in used, code.is_current(used)) == (True, True, True)


def test_a_cluster_that_outlives_an_edit_runs_the_new_code(lab):
    distributed = pytest.importorskip("distributed")
    write("helpers/__init__.py", "SIGN = 1")
    method("", "from helpers import SIGN as sign")
    lab.config("[signed.py:Signed]")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **options) as cluster:
        follows(lab, lambda: write("helpers/__init__.py", "SIGN = -1"), "--scheduler", cluster.scheduler_address)
