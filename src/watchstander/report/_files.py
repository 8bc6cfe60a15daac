"""The report's folder. It lists what was written, so that a rebuild removes its own stale files alone."""

import contextlib
import hashlib
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Self

import msgspec

from watchstander.trace import write_whole

_LIST = ".written.json"
_OURS = re.compile(r"index\.html|(?:tables|figures|episodes)/[\w-]+\.(?:csv|tex|svg|pdf|js)")


class _Written(msgspec.Struct, array_like=True):
    size: int
    checksum: int
    source: str
    """A hash of what the file was made from, if it is worth not making again."""


class ReportFiles:
    """Writes inside a `with` block. If the block ends well, the files that it did not write again go."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._now: dict[str, _Written] = {}
        try:
            listed = msgspec.json.decode((path / _LIST).read_bytes(), type=dict[str, _Written])
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            listed = {}
        self._before = {name: written for name, written in listed.items() if _OURS.fullmatch(name)}

    @staticmethod
    def may_write_to(path: Path) -> bool:
        """Whether a folder is new, empty or an earlier report's, so that nothing else is written over."""
        return not path.exists() or (path.is_dir() and ((path / _LIST).exists() or not any(path.iterdir())))

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            self._remove_stale()
        listed = self._now if failure is None else self._before | self._now
        write_whole(self.path / _LIST, msgspec.json.encode(listed), durable=False)

    def write(self, name: str, content: bytes, source: str = "") -> None:
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        write_whole(path, content, durable=False)
        self._now[name] = _Written(len(content), zlib.crc32(content), source)

    def keep(self, name: str, source: str) -> bool:
        """Keep a file that is still there and was made from the same source. False if there is none."""
        written, path = self._before.get(name), self.path / name
        if written and written.source == source and path.is_file() and path.stat().st_size == written.size:
            self._now[name] = written
            return True
        return False

    def convert(self, name: str, text: str, make: Callable[[], bytes]) -> bytes:
        """Write a file made from a text, unless it is there as last made from that text. Gives its bytes."""
        source = hashlib.sha256(text.encode()).hexdigest()
        if self.keep(name, source):
            content = (self.path / name).read_bytes()
            if zlib.crc32(content) == self._now[name].checksum:
                return content
        content = make()
        self.write(name, content, source)
        return content

    def _remove_stale(self) -> None:
        stale = {self.path / name: old for name, old in self._before.items() if name not in self._now}
        for path, written in stale.items():
            # A file that the user has edited is theirs.
            if path.is_file() and zlib.crc32(path.read_bytes()) == written.checksum:
                path.unlink()
        for folder in {path.parent for path in stale}:
            with contextlib.suppress(OSError):
                folder.rmdir()
