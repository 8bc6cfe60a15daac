"""Checking a bundle: its sums, its run, and its table against a new count."""

import csv
import itertools
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import msgspec

from watchstander.analysis import load_rows
from watchstander.bundle._contents import (
    CARD,
    FORMAT,
    RECIPE,
    RESULTS,
    SUMS,
    Recipe,
    files_in,
    read_sums,
    sha256_of,
)
from watchstander.bundle._results import as_markdown, count, factors_of, from_csv
from watchstander.errors import BadInput
from watchstander.study import Verification, verify_run

_MOST_NAMED = 10


def is_bundle(path: str | Path) -> bool:
    """Whether a path is to be checked as a bundle, packed or unpacked, and not as a run folder."""
    path = Path(path)
    return (
        path.is_file() or (path / RECIPE).exists() or ((path / SUMS).exists() and (path / RESULTS).exists())
    )


def verify_bundle(path: str | Path, *, study: str | Path | None = None) -> Verification:
    """Check a bundle, packed or unpacked. A user's world is looked for as by `verify_run`."""
    if (path := Path(path)).is_dir():
        return _verify(path, study)
    with tempfile.TemporaryDirectory() as scratch:
        if fault := _unpack(path, Path(scratch)):
            return Verification(faults=[fault])
        result = _verify(Path(scratch), study)
    result.faults = [fault.replace(scratch, str(path)) for fault in result.faults]
    return result


def _unpack(path: Path, folder: Path) -> str | None:
    """Unpack a bundle into a folder. Returns the fault, if it is damaged or unsafe."""
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise BadInput(f"{path}: not a run folder, and not a whole zip file as a bundle is.") from None
    with archive:
        names = archive.namelist()
        if not {RECIPE, SUMS} & set(names):
            raise BadInput(f"{path}: not a bundle (it has no {SUMS} at its top).")
        if odd := [n for n in names if PureWindowsPath(n).anchor or ".." in PureWindowsPath(n).parts]:
            return f"It has files that would be unpacked outside its folder: {_some(odd)}."
        if len(set(names)) < len(names):
            return "It has two files of one name."
        if sum(entry.file_size for entry in archive.infolist()) > shutil.disk_usage(folder).free:
            raise BadInput(f"{path}: there is no room to unpack it in {folder.parent}.")
        try:
            archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            return f"It is damaged: {error}."
    return None


def _verify(folder: Path, study: str | Path | None) -> Verification:
    if missing := [name for name in (SUMS, RECIPE, RESULTS, CARD) if not (folder / name).is_file()]:
        return Verification(faults=[f"Files are missing: {_some(missing)}."])
    faults = list(_sum_faults(folder))
    try:
        recipe = _recipe(folder)
        result = verify_run(folder, study=study)
    except BadInput as error:
        return Verification(faults=[*faults, str(error)])
    try:
        faults += _table_faults(folder, recipe)
    except (BadInput, csv.Error, UnicodeDecodeError) as error:
        faults.append(f"The table cannot be counted again: {error}")
    result.faults[:0] = faults
    if result.passed:
        result.notes.append(f"All checksums hold, and the traces give the table in {RESULTS} and {CARD}.")
    return result


def _recipe(folder: Path) -> Recipe:
    try:
        recipe = msgspec.json.decode((folder / RECIPE).read_bytes(), type=Recipe)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{RECIPE} is damaged ({error}).") from None
    if recipe.format > FORMAT:
        raise BadInput(f"It has bundle format {recipe.format}; this version reads up to {FORMAT}. Upgrade.")
    return recipe


def _sum_faults(folder: Path) -> Iterator[str]:
    listed, present = read_sums(folder), set(files_in(folder)) - {SUMS}
    kinds = {
        "Files are missing": listed.keys() - present,
        f"Files were added, which {SUMS} does not list": present - listed.keys(),
        "Files do not match their checksums": {
            name for name in present & listed.keys() if sha256_of(folder / name) != listed[name]
        },
    }
    return (f"{what}: {_some(sorted(names))}." for what, names in kinds.items() if names)


def _table_faults(folder: Path, recipe: Recipe) -> Iterator[str]:
    stated = from_csv((folder / RESULTS).read_bytes().decode())
    factors = factors_of(stated)
    counted = count(load_rows(folder, same_model=recipe.same_model), recipe.outcomes, factors)
    pairs = enumerate(itertools.zip_longest(stated, counted), 2)
    if differing := [(number, was, now) for number, (was, now) in pairs if was != now]:
        number, *lines = differing[0]
        was, now = (", ".join(map(str, line.values())) if line else "nothing" for line in lines)
        yield (
            f"{RESULTS}, written by version {recipe.version}, differs from the recount in {len(differing):,} "
            f"of its lines. Line {number} has: {was}. The traces give: {now}."
        )
    if f"\n\n{as_markdown(counted)}\n" not in (folder / CARD).read_text(encoding="utf-8"):
        yield f"The table in {CARD} differs from the recount."


def _some(names: list[str]) -> str:
    more = f"; and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return "; ".join(names[:_MOST_NAMED]) + more
