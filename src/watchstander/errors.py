"""The one error that users are meant to see, and help with wording it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path


class BadInput(ValueError):
    """Something the user gave us cannot be used. The message names the cause; commands exit with status 2."""


def unreadable(path: Path, error: OSError) -> BadInput:
    """The error for a file that the system would not let us read."""
    return BadInput(f"{path}: cannot be read ({error.strerror}).")


def hint(name: str, valid: Iterable[str]) -> str:
    """A sentence that points to the nearest valid name, or lists them when none is near."""
    candidates = list({_fold(candidate): candidate for candidate in valid}.values())
    if (near := nearest(name, candidates)) is not None:
        return f"Did you mean {near!r}?"
    return f"Choose from: {', '.join(candidates)}." if candidates else ""


def nearest(name: str, valid: Iterable[str], likeness: float = 0.6) -> str | None:
    """The valid name that is most like `name`, if any reaches that `likeness`, from 0 to 1."""
    by_folded = {_fold(candidate): candidate for candidate in valid}
    near = difflib.get_close_matches(_fold(name), by_folded, n=1, cutoff=likeness)
    return by_folded[near[0]] if near else None


def choose(name: str, valid: Iterable[str], what: str) -> str:
    """The valid name that `name` spells, whatever its letter case and separators.

    Raises:
        BadInput: if it spells none. The message gives the nearest.
    """
    candidates = list(valid)
    if (found := spelled(name, candidates)) in candidates:
        return found
    raise BadInput(f"unknown {what} {name!r}. {hint(name, candidates)}".rstrip())


def spelled(name: str, valid: Iterable[str]) -> str:
    """The valid name that `name` spells, or `name` itself if it spells none."""
    candidates = list(valid)
    if name in candidates:
        return name
    return next((candidate for candidate in candidates if _fold(candidate) == _fold(name)), name)


def plural(count: int, noun: str) -> str:
    """A count with its noun, such as "1 cell" or "1,200 cells"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def printable(text: str) -> str:
    """Text from a user or a model, with terminal control characters spelled out."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda m: ascii(m[0])[1:-1], text
    )


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", unicodedata.normalize("NFKC", name).strip().casefold())
