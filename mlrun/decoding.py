"""Bytes as text, for every reader."""

import math

from mlrun.errors import DataError

_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_32", "utf_16_le", "utf_16_be"]


def decode_text(name: str, data: bytes, notices: list[str] | None = None) -> str:
    """UTF-8, UTF-16 or Windows-1252 as text, with its line ends as they are. `name` is for messages."""
    from charset_normalizer import from_bytes  # `mlrun --help` imports this module

    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # The library's own ranking looks for prose, and can prefer "Â±" to "±" in a table. Ours is fixed.
    sound = [match for match in matches if "\0" not in str(match) and ("\n" in str(match)) == (b"\n" in data)]
    if not sound:
        cause = "has a NUL byte" if b"\0" in data else "is not UTF-8, UTF-16 or Windows-1252"
        raise DataError(f"{name} {cause}: it is damaged, binary, or in an encoding that `encoding` must name.")
    match = min(sound, key=lambda match: (match.encoding != "utf_8", match.encoding != "cp1252"))
    if match.encoding == "cp1252" and notices is not None:
        notices.append(f"{name} is not UTF-8, so it was read as Windows-1252; `encoding` names another.")
    return str(match).lstrip("\ufeff").rstrip("\x1a")  # DOS tools end a file with Ctrl-Z
