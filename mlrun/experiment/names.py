"""Help with a name that was not recognised."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(name: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    by_lower = {choice.lower(): str(choice) for choice in valid}
    if close := get_close_matches(name.lower(), by_lower, n=1):
        return f"did you mean {by_lower[close[0]]!r}?"
    return f"choose from {', '.join(by_lower.values())}" if by_lower else "there are none"
