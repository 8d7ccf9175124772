"""Whatever stops a run, resuming it gives the numbers of a run that nothing disturbed."""

import os
import signal
import time
from contextlib import suppress

import psutil
import pytest

from mlrun.experiment.store import locked

resource = pytest.importorskip("resource", reason="these tests use POSIX signals and limits")

CELLS = 18


@pytest.fixture
def undisturbed(lab):
    methods = "[br, {class: faulty.py:Faulty}, {name: mcul, params: {max_iter: 3}}]"
    lab.config(methods, "unobserved: 0.2, missing_rates: [0.1, 0.2]")
    lab.run("--out", "undisturbed")
    lab.fault("")
    return lab.numbers("undisturbed")


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_cell_that_raises_is_named_and_retried(lab, undisturbed):
    lab.fault("2 raise")
    ended = lab.run(code=1)
    assert (
        "failed: tiny, missing-20%, Faulty, repeat 0, fold 0: RuntimeError: out of luck (faulty.py, line" in ended.err
    )
    assert [(row["method"], row["fold"]) for row in lab.rows("failures.csv")] == [("Faulty", "0")]
    assert len(lab.rows()) == CELLS - 1
    lab.run()
    assert (lab.numbers(), lab.fits, lab.rows("failures.csv")) == (undisturbed, 7, [])


def test_kill_9_at_several_points(lab, undisturbed):
    for turn, finished in ((1, 1), (2, 4), (4, 13)):
        lab.fault(f"{turn} die")
        run = lab.start("--jobs", "1")
        run.communicate()
        assert (run.returncode, len(lab.rows())) == (-signal.SIGKILL, finished)
    lab.fault("")
    lab.run()
    assert (lab.numbers(), lab.fits) == (undisturbed, 2)


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_driver_keeps_its_rows_and_leaves_no_worker(lab, undisturbed, sent, code):
    lab.fault("3 hang")
    run = lab.start("--jobs", "2", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until((lab.folder / "hanging").exists)
    assert "another run is writing" in lab.run("--fresh", code=2).err
    workers = psutil.Process(run.pid).children()
    # A terminal sends Ctrl-C to the whole group, and kill -9 reaches the driver alone.
    (os.killpg if sent == signal.SIGINT else os.kill)(run.pid, sent)
    errors = run.communicate()[1]
    assert run.returncode == code
    assert "Traceback" not in errors
    wait_until(lambda: all(map(has_ended, workers)))
    assert 0 < len(lab.rows()) < CELLS
    lab.run()
    assert lab.numbers() == undisturbed


def check_one_death(lab, undisturbed, *how):
    lab.fault("3 die")
    ended = lab.run(*how, code=1)
    (failure,) = lab.rows("failures.csv")
    assert (failure["method"], len(lab.rows())) == ("Faulty", CELLS - 1)
    assert f"Faulty, repeat 0, fold {failure['fold']}: its worker died" in ended.err
    lab.run()
    assert lab.numbers() == undisturbed


def test_a_joblib_worker_dies(lab, undisturbed):
    check_one_death(lab, undisturbed, "--jobs", "2")


def test_a_dask_worker_dies(lab, undisturbed, tmp_path_factory, monkeypatch):
    distributed = pytest.importorskip("distributed")
    # The workers start in a folder of their own, where the config's relative paths lead nowhere.
    monkeypatch.chdir(tmp_path_factory.mktemp("workers"))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        monkeypatch.chdir(lab.folder)
        check_one_death(lab, undisturbed, "--scheduler", cluster.scheduler_address)


def test_a_full_disk_stops_the_run_and_leaves_whole_rows(lab, undisturbed):
    limit = (lab.folder / "undisturbed/folds.csv").stat().st_size * 2 // 3
    run = lab.start("--jobs", "1", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    errors = run.communicate()[1]
    assert run.returncode == 1
    assert "Stopped: File too large. Finished cells are saved" in errors
    assert 0 < len(lab.rows()) < CELLS
    assert all(row in undisturbed for row in lab.numbers())
    lab.run()
    assert lab.numbers() == undisturbed


@pytest.mark.parametrize(("cut", "padding"), [(2, b""), (22, b""), (150, b""), (40, b"\0" * 99), (10**6, b"data")])
def test_a_torn_last_line_costs_only_its_cell(lab, undisturbed, cut, padding):
    path = lab.folder / "undisturbed/folds.csv"
    path.write_bytes(path.read_bytes()[:-cut] + padding)
    ended = lab.run("--out", "undisturbed")
    assert f"Computed {CELLS if cut == 10**6 else 1} cell" in ended.err
    assert lab.numbers("undisturbed") == undisturbed


def test_damage_elsewhere_is_refused_and_left_as_it_is(lab, undisturbed):
    path = lab.folder / "undisturbed/folds.csv"
    lines = path.read_text().splitlines(keepends=True)
    for damaged, message in (
        ("".join([*lines[:3], "<<<<<<< HEAD\n", *lines[3:]]), "line 4 is damaged"),
        ("".join(lines).replace("method", "learner"), "lacks the column method"),
    ):
        path.write_text(damaged)
        assert message in lab.run("--out", "undisturbed", code=2).err
        assert path.read_text() == damaged


def test_a_users_own_column_survives(lab, undisturbed):
    path = lab.folder / "undisturbed/folds.csv"
    header, *lines = path.read_text().splitlines()
    path.write_bytes("\r\n".join([f"{header},note", *(f'{line},"café\nnoir"' for line in lines[1:])]).encode("cp1252"))
    lab.run("--out", "undisturbed")
    assert [row["note"] for row in lab.rows(folder="undisturbed")] == ["", *["café\nnoir"] * (CELLS - 1)]


def test_the_lock_is_free_after_a_run(lab):
    lab.config()
    with locked(lab.folder / "results/trial"):
        assert "another run is writing" in lab.run(code=2).err
    lab.run()


def test_a_killed_runs_draft_is_cleared_and_a_users_file_is_not(lab):
    lab.config()
    lab.run()
    draft, own = (lab.folder / "results/trial" / name for name in (f".folds.csv.{'0' * 32}.part", ".notes.part"))
    draft.touch()
    own.touch()
    lab.run()
    assert (draft.exists(), own.exists()) == (False, True)
