"""What a text gives away of the machine that it was written on: paths and addresses."""

import contextlib
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

# A slash alone does not make a path: `/v1/chat` is none. One begins with a folder that machines have.
_USUAL_ROOTS = "home Users root tmp var private mnt media Volumes opt srv usr etc data models scratch work"


def _path_pattern() -> re.Pattern[str]:
    roots = {*_USUAL_ROOTS.split(), *Path.home().parts[1:2], *Path.cwd().parts[1:2]}
    with contextlib.suppress(OSError):
        roots |= {entry.name for entry in Path("/").iterdir()}
    posix, drive = rf"/(?:{'|'.join(map(re.escape, sorted(roots)))})/", r"[A-Za-z]:(?:\\+|/)(?=\w+[\\/])"
    quoted = "|".join(rf"(?<={q})(?:{posix}|{drive})[^{q}\n:]{{0,300}}[^{q}\n:\\](?=\\*{q})" for q in "\"'")
    begins = r"(?:(?<=\\[nt])|(?<![\w.~}+-]))(?<!:/)"
    letter = r"[\w.@~%=/-]|'(?=\w)| (?=[\w.'-]+(?:/|\\(?![nt\"])))"  # a space only in a folder's name
    bare = rf"{posix}(?:{letter})*[\w/]|{drive}(?:{letter}|\\+(?=\w))*[\w/]"
    return re.compile(rf"(?=/|[A-Za-z]:[\\/])(?:{quoted}|{begins}(?:{bare}))")


_SCHEMES = "https?|wss?|tcp|grpcs?|ssh|s?ftp|smb|nfs|s3|gs|postgres(?:ql)?|mysql|rediss?|mongodb|socks5h?"
_URL = re.compile(rf"(?i:{_SCHEMES})://[^\s\"'<>\\`)]*[\w/\]]")
_HOST = re.compile(r"(?:\b|(?<=\\[nt]))(?:\d{1,3}\.){3}\d{1,3}\b(?::\d+)?")


@dataclass
class Giveaways:
    """The paths and addresses in some texts, each with the first place where it was seen."""

    paths: dict[str, str] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)
    _path: re.Pattern[str] = field(default_factory=_path_pattern)

    def look_in(self, text: str, place: str) -> None:
        for address in (*_URL.findall(text), *_HOST.findall(_URL.sub(" ", text))):
            self.addresses.setdefault(address, place)
        for path in self._path.findall(text):
            self.paths.setdefault(path, place)

    def removed_from(self, text: str) -> str:
        """A failure's text with each path cut to its file's name, and no address."""
        text = self._path.sub(lambda found: _name(found[0]), _URL.sub("[address]", text))
        return _HOST.sub("[address]", text)


def with_bare_names(value: Any, kept: str) -> Any:
    """A study with each absolute path cut to its file's name, unless it occurs in `kept`."""
    if isinstance(value, dict):
        return {with_bare_names(key, kept): with_bare_names(item, kept) for key, item in value.items()}
    if isinstance(value, list):
        return [with_bare_names(item, kept) for item in value]
    if not isinstance(value, str) or value in kept:
        return value
    parts = re.split(r"(\s*\+\s*)(?=/|[A-Za-z]:[\\/])", value)  # as in `rehearsal+/a/task.toml`
    return "".join(_name(part) if PureWindowsPath(part).root else part for part in parts)


def _name(path: str) -> str:
    """A path's last part, unless that is a home folder, whose name is its owner's."""
    parts = PureWindowsPath(path).parts
    return parts[-1] if len(parts) > 1 and parts[-2] not in ("home", "Users") else "[path]"
