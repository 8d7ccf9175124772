"""Phrases that messages share, and the names that a user types."""

import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from mlrun.errors import DataError


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """A value from a file, short and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Sequence[str], most: int = 6) -> str:
    shown = ", ".join(quoted(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or nothing."""
    by_case = {choice.casefold(): str(choice) for choice in choices}
    return "".join(f" Did you mean {quoted(by_case[near])}?" for near in get_close_matches(name.casefold(), by_case, 1))


def nearest(name: str, valid: Collection[str]) -> str:
    """The end of a sentence about an unknown name: the suggestion, or else all the choices."""
    choices = f"choose from {', '.join(valid)}" if valid else "there are none"
    return suggestion(name, valid).replace(" Did", "did", 1) or choices


def fold_name(name: str) -> str:
    """A name without case, spaces, - or _, so that `ML-kNN` is `mlknn`. The value in `alpha=1e-3` keeps its signs."""
    words, equals, value = name.strip().lower().partition("=")
    return re.sub(r"[-_ ]", "", words) + equals + value


def find_name(kind: str, name: str, known: Sequence[str]) -> str:
    """`name` as it is spelt among the known."""
    if name in known:
        return name
    if len(same := [each for each in known if fold_name(each) == fold_name(name)]) == 1:
        return same[0]
    raise DataError(f"there is no {kind} {name!r}.{suggestion(name, known)} Choose from: {', '.join(known)}")


def find_names(kind: str, options: Sequence[str], known: Iterable[str]) -> list[str]:
    """From options that may each list several, with commas."""
    choices = list(dict.fromkeys(known))
    # A name may itself hold a comma, as a swept condition's does.
    parts = [part for option in options for part in ([option] if option in choices else option.split(","))]
    return list(dict.fromkeys(find_name(kind, part.strip(), choices) for part in parts))
