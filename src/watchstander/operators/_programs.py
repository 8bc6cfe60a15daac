"""Ready names such as `codex/MODEL`: entries of `programs.toml`, each of which stands for a `command/`."""

import functools
import os
import re
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from watchstander.errors import BadInput, choose, printable
from watchstander.models import scrub
from watchstander.operators._command_line import RelayOptions, program_of
from watchstander.operators._home import environment_in
from watchstander.userfiles import fill

_TABLES = tomllib.loads((files("watchstander.operators") / "programs.toml").read_text(encoding="utf-8"))
PROGRAMS: dict[str, dict[str, Any]] = _TABLES["program"]
_PROVIDERS: dict[str, dict[str, str]] = _TABLES["provider"]

_MODEL_NAME = re.compile(r"\w[\w.:@/+\[\]-]*")
_VERSION = re.compile(r"\d+\.\d+[\w.+-]*")
_VERSION_WITHIN_S = 120


@dataclass(frozen=True)
class Program:
    """A program with the model that it is to call."""

    name: str
    provider: str
    model: str

    @classmethod
    def named(cls, use: str) -> "Program | None":
        """The program that a ready name stands for, or None for any other name.

        Raises:
            BadInput: if a ready name gives no model.
        """
        name, _, model = use.partition("/")
        if (entry := PROGRAMS.get(name := name.lower())) is None:
            return None
        provider = entry.get("provider")
        if provider is None and "/" in model:
            given, _, model = model.partition("/")
            provider = choose(given, _PROVIDERS, f"provider for {name}")
        if not _MODEL_NAME.fullmatch(model):
            raise BadInput(f"{use!r} needs the name of a model after '{name}/'.")
        provider = provider or next(
            (p for p in _PROVIDERS if model.startswith(_PROVIDERS[p]["family"])), None
        )
        if provider is None:
            raise BadInput(f"name the provider of {model}, as in {name}/openai/{model}.")
        return cls(name, provider, model)

    def options(self) -> dict[str, Any]:
        """Its settings as a `command/` agent."""
        provider = _PROVIDERS[self.provider]
        entry = _filled(PROGRAMS[self.name], provider | {"provider": self.provider, "model": self.model})
        return {
            "command": [entry["program"], *entry["first"], *entry["always"]],
            "resume_command": [entry["program"], *entry["later"], *entry["always"]],
            "isolated": True,
            "keys": [provider["key"]],
            **{name: entry[name] for name in ("environment", "files") if name in entry},
        }

    def address(self) -> str:
        """Where its requests go, unless the study says."""
        provider = _PROVIDERS[self.provider]
        variable = provider["address_variable"]
        return str(
            fill(RelayOptions, {"relay": os.environ.get(variable) or provider["address"]}, variable).relay
        )

    def check_key(self) -> None:
        """Raises `BadInput` if the provider's key is not set."""
        if not os.environ.get(key := _PROVIDERS[self.provider]["key"]):
            raise BadInput(f"set {key}. {self.name} starts in an empty home, so it cannot use your login.")

    def version(self) -> str:
        """The version that the installed program gives.

        Raises:
            BadInput: if it is not installed, or does not run.
        """
        entry = PROGRAMS[self.name]
        try:
            path = program_of([entry["program"]], None)
        except BadInput:
            raise BadInput(
                f"{self.name} needs the program {entry['program']}, which was not found. "
                f"Install it with: {entry['install']}"
            ) from None
        return _version_of(self.name, path, Path(path).resolve().stat().st_ctime_ns)


@functools.cache
def _version_of(name: str, path: str, installed_ns: int) -> str:
    fixed = {key: value for key, value in PROGRAMS[name].get("environment", {}).items() if "{" not in value}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        try:
            done = subprocess.run(
                [path, "--version"],
                cwd=home,
                env=environment_in(Path(home), ()) | fixed,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_VERSION_WITHIN_S,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise BadInput(f"{path} --version failed: {error}") from None
    if done.returncode or not (version := _VERSION.search(done.stdout)):
        said = printable(scrub(done.stderr + done.stdout).strip()[-300:])
        raise BadInput(f"{path} --version gave no version: {said}")
    return version[0]


def _filled(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, str):
        return re.sub(r"<(\w+)>", lambda match: names[match[1]], value)
    if isinstance(value, dict):
        return {_filled(key, names): _filled(item, names) for key, item in value.items()}
    return [_filled(item, names) for item in value] if isinstance(value, list) else value
