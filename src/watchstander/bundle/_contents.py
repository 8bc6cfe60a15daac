"""The files that a bundle adds to a run folder, and its checksums."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

FORMAT = 1

CARD = "README.md"
RESULTS = "results.csv"
SUMS = "SHA256SUMS"
RECIPE = "bundle.json"


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    """How the result table was counted."""

    format: int
    version: str
    outcomes: tuple[str, ...]
    same_model: tuple[str, ...] = ()


def files_in(folder: Path) -> Iterator[str]:
    """The names of its files, without the hidden ones that file managers and our own commands leave."""
    names = (path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*")) if path.is_file())
    return (name for name in names if not Path(name).name.startswith("."))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_sums(folder: Path) -> None:
    """Write the checksums in the form that `sha256sum -c` reads."""
    lines = [f"{sha256_of(folder / name)}  {name}\n" for name in files_in(folder) if name != SUMS]
    (folder / SUMS).write_bytes("".join(lines).encode())


def read_sums(folder: Path) -> dict[str, str]:
    lines = (folder / SUMS).read_text(encoding="utf-8", errors="replace").splitlines()
    return {line[66:]: line[:64] for line in lines if line.strip()}
