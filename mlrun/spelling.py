"""Help with a name that was not recognised. It is apart from `wording` because keys of `class:` cells cover it."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


def closest(name: str, choices: Iterable[str]) -> str | None:
    by_case = {choice.casefold(): str(choice) for choice in choices}
    return next((by_case[close] for close in get_close_matches(name.casefold(), by_case, n=1)), None)


def nearest(name: str, valid: Collection[str]) -> str:
    """The end of a message about an unknown name."""
    if close := closest(name, valid):
        return f"did you mean {close!r}?"
    return f"choose from {', '.join(valid)}" if valid else "there are none"
