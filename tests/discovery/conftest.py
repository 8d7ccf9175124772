import pytest

from mlrun.cli.main import main


@pytest.fixture
def mlrun(tmp_path, monkeypatch, capsys):
    """Runs a command in a scratch folder, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        monkeypatch.setattr("sys.argv", ["mlrun", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == code, printed.err
        run.out, run.err = printed
        return " ".join((printed.out + printed.err).split())

    return run
