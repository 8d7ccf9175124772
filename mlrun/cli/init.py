"""`mlrun init`."""

from pathlib import Path
from typing import Annotated

import typer

from mlrun.console import notice
from mlrun.files import writing_to
from mlrun.wording import plural


def bundled_configs(pattern: str = "*.yaml") -> list[Path]:
    """A wheel carries them inside the package, and a checkout has them beside it."""
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return sorted(folder.glob(pattern))


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the configs go.", show_default=False)],
) -> None:
    """Write the bundled configs into a folder. Files that are already there are kept."""
    written = 0
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for config in bundled_configs() + bundled_configs("*.py"):  # with the classes that they name
            target = folder / config.name
            if not target.exists():
                target.write_bytes(config.read_bytes())
                written += 1
            elif target.read_bytes() != config.read_bytes():
                notice(f"Kept {target}, which differs from the bundled one.")
    notice(f"Wrote {plural(written, 'file')} to {folder}. Start with: mlrun run {folder / 'starter.yaml'}")
