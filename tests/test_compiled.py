import os
import subprocess
import sys

import pytest

from mlrun.compiled import compiled

LOOP = """
import numpy as np
from mlrun.compiled import compiled

@compiled
def total(values):
    result = 0.0
    for value in values:
        result += value
    return result

print(total(np.arange(4.0)))
"""


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_torn_cache_costs_one_compilation(tmp_path, suffix):
    (tmp_path / "loop.py").write_text(LOOP)

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.run([sys.executable, tmp_path / "loop.py"], env=environment, capture_output=True, check=True)

    assert run().stdout.strip() == b"6.0"
    (file,) = (tmp_path / "cache").rglob(f"*.{suffix}")
    whole = file.stat().st_size
    file.write_bytes(file.read_bytes()[: whole // 2])
    assert run().stdout.strip() == b"6.0"
    assert file.stat().st_size > 0.9 * whole


def test_a_full_disk_costs_a_compilation(monkeypatch, tmp_path, capsys):
    from numba.core.caching import IndexDataCacheFile

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    (tmp_path / "loop.py").write_text(LOOP)
    exec(compile(LOOP, str(tmp_path / "loop.py"), "exec"), {"__name__": "__main__"})
    assert capsys.readouterr().out == "6.0\n"


def test_loops_compile_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert compiled(lambda x: x + 1)(1) == 2
