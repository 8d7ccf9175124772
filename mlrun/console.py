"""The two consoles: data goes to standard output, progress and notices to standard error."""

from rich.console import Console

# Names come from users' files, so nothing in them may be read as markup or as an emoji code.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def notice(text: str) -> None:
    """Tell the user something, without breaking the paths and URLs in it across lines."""
    err.print(text, soft_wrap=True)
