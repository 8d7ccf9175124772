"""Bytes as text, for every reader."""

from mlrun.errors import DataError

WINDOWS = "windows-1252"


def decode_text(name: str, data: bytes, notices: list[str] | None = None, legacy: str = WINDOWS) -> str:
    """Decode UTF-8, UTF-16 or the `legacy` encoding, and leave line ends as they are. `name` is for messages."""
    from bs4 import UnicodeDammit  # `mlrun --help` imports this module

    if not data:
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", legacy])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    guessed = encoding not in ("utf-8", legacy, decoded.detector.sniffed_encoding)
    if guessed or (text and decoded.contains_replacement_characters) or "\0" in text:
        cause = "has a NUL byte" if b"\0" in data else "is not UTF-8, UTF-16 or Windows-1252"
        raise DataError(f"{name} {cause}: it is damaged, binary, or in an encoding that `encoding` must name.")
    if encoding == legacy and notices is not None:
        notices.append(f"{name} is not UTF-8, so it was read as {legacy.title()}; `encoding` names another.")
    return text.lstrip("\ufeff").rstrip("\x1a")  # DOS tools end a file with Ctrl-Z
