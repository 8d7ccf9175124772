"""Phrases that messages share."""

from collections.abc import Iterable, Sequence

from mlrun.spelling import closest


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
    close = closest(name, choices)
    return f" Did you mean {quoted(close)}?" if close else ""
