"""A signal that comes while the command is still loading."""

import signal
import subprocess
import sys

import pytest

# As compiled libraries do, this import turns whatever interrupts it into an ImportError.
PROGRAM = """
import runpy, signal, sys

class Interrupted:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            try:
                signal.raise_signal({sent})
            except BaseException as error:
                raise ImportError(name) from error

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupted())
runpy.run_module("mlrun", run_name="__main__")
"""


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_a_signal_during_the_imports_ends_quietly(module, sent):
    program = PROGRAM.format(module=module, sent=int(sent))
    ended = subprocess.run([sys.executable, "-c", program, "run", "absent.yaml"], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.strip()) == (130, "")
