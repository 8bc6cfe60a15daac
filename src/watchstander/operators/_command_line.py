"""A command-line agent's settings: its placeholders, the files that it names, and its version."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, JsonValue, field_validator, model_validator

from watchstander.errors import BadInput, hint, unreadable
from watchstander.models import Address, holds_secret, scrub
from watchstander.trace import digest
from watchstander.userfiles import Form

VARIABLES = ("url", "token", "mcp_config", "briefing_file", "history_file", "session", "model_url")
"""The placeholders that are environment variables too, as `CONSOLE_URL` and so on."""
_TEXTS = ("briefing", "prompt")

_PLACEHOLDER = re.compile(r"\{(\{[a-z_]+\})\}|\{([a-z_]+)\}")
_OPTION = re.compile(r"(--?[\w-]+=)?(.*)", re.DOTALL)
_SOURCE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".jar", ".ps1")


def _checked(words: list[str]) -> list[str]:
    if _placeholders(words[0]) or not words[0]:
        raise ValueError("the first word must be the program.")
    _check_texts(words)
    return words


def _check_texts(words: list[str]) -> None:
    for word in words:
        if "\0" in word:
            raise ValueError("a word holds a NUL character.")
        if scrub(word) != word:
            raise ValueError("it seems to hold a key, and traces record it. Use an environment variable.")
        for name in _placeholders(word):
            if name not in VARIABLES + _TEXTS:
                raise ValueError(f"unknown placeholder {{{name}}}. {hint(name, VARIABLES + _TEXTS)}")
            if name in _TEXTS and _split(word)[1] != f"{{{name}}}":
                raise ValueError(
                    f"{{{name}}} must be a word of its own, or follow --option=, so that it stays text."
                )


_Words = Annotated[list[str], Field(min_length=1), AfterValidator(_checked)]


class AgentOptions(Form):
    """`[model."mcp/NAME"]`."""

    version: str | int | None = None


class RelayOptions(Form):
    """`[model."python/MODULE:NAME"]`, and the table of a ready name."""

    relay: Address | None = None
    """The base URL of the agent's provider."""


class CommandOptions(AgentOptions, RelayOptions):
    """`[model."command/NAME"]`."""

    command: _Words
    resume_command: _Words | None = None
    """Takes the place of `command` once the session exists."""
    environment: dict[str, str] = Field(default_factory=dict)
    """Variables to set."""
    isolated: bool = False
    """Whether it has a fresh home for each episode, and none of the user's variables but `keys`."""
    keys: list[str] = Field(default_factory=list)
    files: dict[str, str | dict[str, JsonValue]] = Field(default_factory=dict)
    """Written under that home before each watch."""

    @field_validator("environment", "files")
    @classmethod
    def _check_values(cls, table: dict[str, Any]) -> dict[str, Any]:
        _check_texts([*table, *(text for _, text in _leaves(table))])
        for name, text in _leaves(table):
            if holds_secret(text, name) and not re.search(r"[{$]|^$", text):
                raise ValueError(f"{name} looks like a key, and traces record it. Export it in your shell.")
        return table

    @field_validator("keys")
    @classmethod
    def _check_keys(cls, keys: list[str]) -> list[str]:
        if not all(re.fullmatch(r"[A-Za-z_]\w*", key) and scrub(key) == key for key in keys):
            raise ValueError("should be the names of environment variables, and not their values.")
        return keys

    @model_validator(mode="after")
    def _check_home(self) -> Self:
        if (self.keys or self.files) and not self.isolated:
            raise ValueError("keys and files go only with isolated = true.")
        for name in self.files:
            if (
                PureWindowsPath(name).anchor
                or ".." in PureWindowsPath(name).parts
                or not PurePosixPath(name).name
            ):
                raise ValueError(f"files: {name!r} should be a path inside the agent's home.")
        return self

    def needs_relay(self) -> bool:
        texts = (text for _, text in _leaves([self.commands(), self.environment, self.files]))
        return any("model_url" in _placeholders(text) for text in texts)

    def commands(self) -> list[list[str]]:
        return [self.command, *([self.resume_command] if self.resume_command else [])]

    def version_in(self, folder: str | None) -> str:
        """The declared version, or a hash of the commands and the files that they name."""
        if self.version is not None:
            return str(self.version)
        hashes = [
            _hash(path, (stat := path.stat()).st_mtime_ns, stat.st_size)
            for words in self.commands()
            for index, word in enumerate(words)
            if (path := _named(word, folder)) and path.is_file()
            # Other files that are named by an absolute path may be the agent's own logs.
            if not Path(_split(word)[1]).is_absolute() or index == 0 or path.suffix in _SOURCE_SUFFIXES
        ]
        return "sha256:" + digest([self.commands(), hashes])[:16]


def program_of(words: list[str], folder: str | None) -> str:
    """The full path of a command's program.

    Raises:
        BadInput: if it cannot be started, or a script that it names is missing.
    """
    name, base = words[0], Path(folder or ".").absolute()
    places = [os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent), str(base)]
    found = (
        shutil.which(str(base / name))
        if Path(name).name != name
        else shutil.which(name, path=os.pathsep.join(places))
    )
    if found is None:
        advice = " Give each word as an item of the list: no shell splits them." if " " in name else ""
        raise BadInput(f"the program {name!r} was not found, or is not executable.{advice}")
    if Path(found).suffix.lower() in (".bat", ".cmd") and any(
        placeholder in _TEXTS for word in words for placeholder in _placeholders(word)
    ):
        raise BadInput(f"a shell reads the arguments of {name}. Use standard input and {{briefing_file}}.")
    script = "".join(words[1:2])
    if (
        re.fullmatch(r"[\w./][\w./-]*", script)
        and script.endswith(_SOURCE_SUFFIXES)
        and not _named(script, folder)
    ):
        raise BadInput(f"{base / script}: no such file.")
    return str(Path(found).absolute())


def expand(words: list[str], folder: str | None, values: Mapping[str, str]) -> list[str]:
    """The arguments to start. Each word is expanded once, and what is put in is never looked at again."""
    return [
        program_of(words, folder),
        *(
            f"{_split(word)[0]}{path}" if (path := _named(word, folder)) else filled(word, values)
            for word in words[1:]
        ),
    ]


def filled(value: Any, values: Mapping[str, str]) -> Any:
    """A text with its placeholders filled in, or a table or list with those of every text in it."""
    if isinstance(value, str):
        return _PLACEHOLDER.sub(lambda match: match[1] or values[match[2]], value)
    if isinstance(value, dict):
        return {key: filled(item, values) for key, item in value.items()}
    return [filled(item, values) for item in value] if isinstance(value, list) else value


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a table, with its key."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _leaves(item, key)


def _placeholders(word: str) -> list[str]:
    return [match[2] for match in _PLACEHOLDER.finditer(word) if match[2]]


def _split(word: str) -> tuple[str, str]:
    """`--option=` if the word starts so, and the rest."""
    option, value = _OPTION.findall(word)[0]
    return option, value


def _named(word: str, folder: str | None) -> Path | None:
    """The file or folder that a word names. A bare word such as `run` is never taken for a folder."""
    value = _split(word)[1]
    path = Path(folder or ".").absolute() / value
    try:
        if path.is_file() or (value and Path(value).name != value and path.is_dir()):
            return path
    except OSError:  # too long for a path, so it is something else
        pass
    return None


@lru_cache(maxsize=256)
def _hash(path: Path, modified_ns: int, size: int) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(path, error) from None
