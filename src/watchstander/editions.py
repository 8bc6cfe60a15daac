"""An edition is all that is bundled and shapes what an operator sees or may do. Once out, it is fixed."""

from pathlib import Path

from watchstander.errors import BadInput

FIRST_EDITION = 1
NEWEST_EDITION = 2
EDITIONS = range(FIRST_EDITION, NEWEST_EDITION + 1)


def known_edition(edition: int) -> int:
    """The edition, if this version has it."""
    if type(edition) is not int or edition not in EDITIONS:
        raise BadInput(f"there is no edition {edition!r}. This version has {', '.join(map(str, EDITIONS))}.")
    return edition


def bundled_file(folder: Path, name: str, edition: int) -> Path:
    """A data file as an edition has it.

    `folder` holds the newest edition. A file that has changed since edition N is kept in `folder/edition-N`.
    """
    kept = (folder / f"edition-{n}" / name for n in range(known_edition(edition), NEWEST_EDITION))
    return next((path for path in kept if path.is_file()), folder / name)
