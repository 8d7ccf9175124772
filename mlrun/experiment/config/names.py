"""Names in a config: their valid spellings, and the error that says where a mistake is."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from mlrun.errors import DataError
from mlrun.experiment.config.yaml_reader import Text
from mlrun.wording import fold_name, nearest


class ConfigError(DataError):
    """A mistake whose message already starts with its file and line."""

    def __init__(self, where: str, problem: str) -> None:
        super().__init__(f"{where}: {problem}")


def choose(name: Any, valid: Iterable[str], what: str) -> str:
    """The valid spelling of `name`."""
    by_folded = {fold_name(choice): choice for choice in valid}
    if not isinstance(name, str):
        raise ValueError(f"expected one of {', '.join(by_folded.values())}")
    if fold_name(name) in by_folded:
        return by_folded[fold_name(name)]
    problem = f"unknown {what} {name!r}; {nearest(name, by_folded.values())}"
    if re.match(r"\w+:\S", name):
        problem = f"unknown {what} {name!r}; put a space after the colon"
    elif what in ("key", "parameter") and name.rstrip("%").isdigit():
        problem = f"unknown {what} {name!r}; write decimals with a point, since a comma separates values"
    raise ConfigError(name.where, problem) if isinstance(name, Text) else ValueError(problem)


def check_name(name: str) -> str:
    """Names become cells of CSV files and parts of file names."""
    name = unicodedata.normalize("NFC", name.strip())
    if not name or re.search("^[-=+@]|[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", name):
        raise ValueError(f"{name!r} cannot be a name: it must be one line, and not start with = + - or @")
    return name
