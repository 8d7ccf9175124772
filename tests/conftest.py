"""Fixtures for the third-party files, which are not part of the repository."""

import os
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

SHARED = Path(os.environ.get("MLRUN_TEST_FILES", Path(__file__).parents[2] / "shared"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def _folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs the third-party {name}/ folder; set MLRUN_TEST_FILES to its parent")
    return SHARED / name


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    """Keep tests off the user's data and the public URLs, and on one BLAS thread."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("MLRUN_DATA", str(tmp_path_factory.mktemp("data")))
        patch.setenv("MLRUN_OFFLINE", "1")
        patch.delenv("MLRUN_MIRROR", raising=False)
        yield


@pytest.fixture
def mirror(monkeypatch, tmp_path_factory):
    """Make the catalogue available, or skip. What it fetches stays out of the other tests' data folder."""
    monkeypatch.setenv("MLRUN_DATA", str(tmp_path_factory.getbasetemp() / "mirrored"))
    monkeypatch.setenv("MLRUN_MIRROR", str(_folder("datasets")))
    return _folder("datasets")


@pytest.fixture
def formats():
    return _folder("formats")


@pytest.fixture
def reference():
    return _folder("reference")
