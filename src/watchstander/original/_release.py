"""The release's `results/` folder. Every byte is checked against its manifests, and nothing is unpacked."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from watchstander.errors import BadInput
from watchstander.original._schema import (
    ARCHIVES_VERSIONS,
    SCHEMA_VERSION,
    Archive,
    Archives,
    Entry,
    Hashes,
    parse,
)
from watchstander.userfiles import read_bytes

MAX_ENTRY_BYTES = 64_000_000
"""For any one file. The release's episodes have a few million bytes of events each."""

_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class Release:
    """The three lists, and the files that they vouch for."""

    def __init__(self, path: Path) -> None:
        self.root = path / "results" if (path / "results").is_dir() else path
        for name in ("index.json", "ARCHIVES.json", "MANIFEST.json"):
            if not (self.root / name).is_file():
                raise BadInput(
                    f"{self.root} has no {name}. Give a .biosim file, or a checkout of the authors' "
                    "repository, or its results folder."
                )
        hashes = parse(self._read("MANIFEST.json"), Hashes, "MANIFEST.json", (SCHEMA_VERSION,))
        if hashes.algorithm != "sha256":
            raise BadInput(f"MANIFEST.json uses the unknown algorithm {hashes.algorithm!r}.")
        self._hashes = {_inner(name): sha256 for name, sha256 in hashes.files.items()}
        listed = parse(self._read("ARCHIVES.json"), Archives, "ARCHIVES.json", ARCHIVES_VERSIONS)
        self.archives = listed.archives
        self.index = parse(self.file("index.json"), list[Entry], "index.json")

    def file(self, name: str) -> bytes:
        """A file that lies beside the archives."""
        return self.checked(name, self._read(name))

    def checked(self, name: str, raw: bytes) -> bytes:
        if _inner(name) not in self._hashes:
            raise BadInput(f"{name} is not in MANIFEST.json.")
        if hashlib.sha256(raw).hexdigest() != self._hashes[_inner(name)]:
            raise BadInput(f"{name} does not have the SHA-256 that MANIFEST.json states.")
        return raw

    @contextmanager
    def open(self, archive: Archive) -> Iterator["OpenArchive"]:
        """One ZIP, once its size, its hash and the names in it have passed."""
        path = self._inside(archive.path)
        files = parse(bytes(archive.files), dict[str, tuple[int, int]], "its list in ARCHIVES.json")
        try:
            if (size := path.stat().st_size) != archive.bytes:
                raise BadInput(f"it has {size:,} bytes, and ARCHIVES.json states {archive.bytes:,}.")
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != archive.sha256:
                    raise BadInput("it does not have the SHA-256 that ARCHIVES.json states.")
            opened = zipfile.ZipFile(path)
        except BadInput:
            raise
        except _ZIP_FAULTS as error:
            raise BadInput(f"it is damaged ({error}).") from None
        with opened:
            names = opened.namelist()
            for name in filter(_escapes, (*names, *files)):
                raise BadInput(f"the path {name!r} escapes the release.")
            entries = {_inner(info.filename): info for info in opened.infolist()}
            if len(entries) < len(names):
                raise BadInput("it holds two entries of one name.")
            stated = {_inner(name): facts for name, facts in files.items()}
            yield OpenArchive(self, opened, entries, stated)

    def _read(self, name: str) -> bytes:
        return read_bytes(self._inside(name), MAX_ENTRY_BYTES)

    def _inside(self, name: str) -> Path:
        path = self.root / _inner(name)
        try:
            if _escapes(name) or not path.resolve().is_relative_to(self.root.resolve()):
                raise BadInput(f"the path {name!r} escapes the release.")
            if path.is_file():
                return path
        except (OSError, RuntimeError):
            pass
        raise BadInput(f"{name} is missing.")


@dataclass(frozen=True)
class OpenArchive:
    """Reads one entry at a time."""

    release: Release
    file: zipfile.ZipFile
    entries: dict[str, zipfile.ZipInfo]
    stated: dict[str, tuple[int, int]]

    def read(self, name: str) -> bytes:
        if name not in self.entries or name not in self.stated:
            raise BadInput(f"{name} is not in {'ARCHIVES.json' if name in self.entries else 'its archive'}.")
        info, (size, crc) = self.entries[name], self.stated[name]
        if info.file_size != size:
            raise BadInput(f"{name} has {info.file_size:,} bytes, and its stated size is {size:,}.")
        if size > MAX_ENTRY_BYTES:
            raise BadInput(f"{name} is larger than the limit of {MAX_ENTRY_BYTES:,} bytes.")
        # Only these two methods are unpacked a bounded piece at a time.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadInput(f"{name} is packed by a method that the release does not use.")
        try:
            with self.file.open(info) as entry:
                raw = entry.read(size + 1)
        except _ZIP_FAULTS as error:
            raise BadInput(f"{name} is damaged ({error}).") from None
        if (len(raw), zlib.crc32(raw)) != (size, crc):
            raise BadInput(f"{name} does not have the size and CRC that ARCHIVES.json states.")
        return self.release.checked(name, raw)


def _inner(name: str) -> str:
    """The lists name files from `results/`, and the ZIPs from the repository's root."""
    return name.removeprefix("results/")


def _escapes(name: str) -> bool:
    return bool(re.search(r"^/|[\\:\0]", _inner(name))) or ".." in name.split("/")
