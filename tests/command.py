"""The `mlrun` command, run in the test's own process."""

from typing import NamedTuple
from unittest import mock

import pytest

from mlrun.cli.main import main


class Ended(NamedTuple):
    code: int
    out: str
    err: str


def call(capture, *arguments, code=0):
    """`capture` is pytest's `capfd` or `capsys`. The command must exit with `code`, unless that is None."""
    with mock.patch("sys.argv", ["mlrun", *map(str, arguments)]), pytest.raises(SystemExit) as ending:
        main()
    ended = Ended(ending.value.code or 0, *capture.readouterr())
    assert code in (None, ended.code), f"exit status {ended.code}: {ended.err}"
    return ended
