import pytest

from tests.command import call


@pytest.fixture
def mlrun(tmp_path, monkeypatch, capsys):
    """Runs a command in a scratch folder, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        _, run.out, run.err = call(capsys, *arguments, code=code)
        return " ".join((run.out + run.err).split())

    return run
