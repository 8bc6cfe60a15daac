"""The one place that reads files which people write: studies, scenarios, plants, briefings and `.env`."""

import io
import json
import re
import tomllib
import typing
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from dotenv import find_dotenv, load_dotenv
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from watchstander.errors import BadInput, choose, hint, unreadable

MAX_FILE_BYTES = 2_000_000

T = TypeVar("T")
FormT = TypeVar("FormT", bound=BaseModel)

OneOrMany = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
"""A list that may be written as its single item."""

_PASTED = {
    r"^\s*```": "Remove the lines of ``` that came with the text.",
    "[\u2018\u201c\u201d]": "Replace curly quotes with straight ones.",
    r"[^\S \t]|[\u200b\ufeff]": "That line has a no-break or invisible space. Type a plain one.",
    r'"[^"]*\\[^"]': "Write a path with forward slashes, or between single quotes.",
    r"=\s*(?:True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*-?\d+,\d": "Write a number with a decimal point, and no commas.",
    r"=\s*\[?\s*(?!true|false|inf|nan)[^\W\d]": "Put text between double quotes.",
}
"""What a line that is not TOML may hold, and the remedy."""


class Form(BaseModel):
    """A table in a user's file. Unknown keys are errors, `true` is not a number, and 4.0 is 4."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _respell_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        respelled: dict[str, Any] = {}
        for key, value in table.items():
            folded = str(key).lower().replace("-", "_")
            name = folded if key not in cls.model_fields and folded in cls.model_fields else key
            if name in respelled:
                raise ValueError(f"the key {name!r} is given twice")
            respelled[name] = _whole(value) if name in _whole_number_keys(cls) else value
        return respelled


def one_of(valid: Collection[str], what: str) -> BeforeValidator:
    """For a key of a `Form` that takes one of some names, in any letter case and with any separators."""
    return BeforeValidator(lambda value: choose(value, valid, what) if isinstance(value, str) else value)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file exactly as it is, for one that is known by its hash."""
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    if len(raw) > limit:
        raise BadInput(f"{path}: larger than the limit of {limit:,} bytes.")
    return raw


def read_text(path: Path) -> str:
    """A text file's content with LF line ends, from UTF-8 or UTF-16, whatever the locale."""
    raw = read_bytes(path)
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}: line {line} is neither UTF-8 nor UTF-16. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def load_env_file() -> None:
    """Add the variables in the nearest `.env` file, from the current folder up, that are not set already.

    Raises:
        BadInput: if it cannot be read.
    """
    if path := find_dotenv(usecwd=True):
        lines = io.StringIO(read_text(Path(path)))
        try:
            load_dotenv(stream=lines)
        except ValueError as error:
            raise BadInput(f"{path} cannot be read as lines of NAME=value: {error}") from None


def as_text(name: str) -> str:
    """An argument or a file's name as text, even where the locale could not decode its bytes."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def parse_toml(text: str, origin: str) -> dict[str, Any]:
    """The tables of a TOML text. `origin` names the file in messages."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{origin}: not valid TOML: {error}.{_remedy(text, str(error))}") from None
    except (RecursionError, ValueError):
        raise BadInput(f"{origin}: not valid TOML: a value is too long or too deeply nested.") from None


def fill(form: type[FormT], table: dict[str, Any], origin: str) -> FormT:
    """Check a table against a form. Each fault is reported with the file, the key and the nearest name."""
    try:
        return form.model_validate(table)
    except ValidationError as error:
        faults = [f"{origin}: {_describe(form, fault)}" for fault in error.errors()[:8]]
        raise BadInput("\n".join(dict.fromkeys(faults))) from None


@cache
def _whole_number_keys(form: type[BaseModel]) -> frozenset[str]:
    kinds = {name: set(_types_in(field.annotation)) for name, field in form.model_fields.items()}
    return frozenset(name for name, types in kinds.items() if int in types and float not in types)


def _whole(value: Any) -> Any:
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _remedy(text: str, complaint: str) -> str:
    place = re.search(r"at line (\d+)", complaint)
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    return next((f" {remedy}" for pattern, remedy in _PASTED.items() if re.search(pattern, line)), "")


def _describe(form: type[BaseModel], fault: Any) -> str:
    location = fault["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if fault["type"] == "extra_forbidden":
        return f"unknown key {key!r}. {hint(str(location[-1]), _keys_at(form, location[:-1]))}"
    if fault["type"] == "missing":
        return f"the key {key!r} is missing."
    if fault["type"] == "string_too_short" and not fault["input"]:
        message = "is empty."
    elif fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    else:
        message = f"{fault['msg'].replace('Input should', 'should')}, not {repr(fault['input'])[:60]}."
        if fault["type"] in ("int_type", "float_type", "bool_type") and isinstance(fault["input"], str):
            message += " Write it without quotes."
    return f"{key}: {message}" if key else message


def _keys_at(form: type[BaseModel], location: tuple[str | int, ...]) -> list[str]:
    for part in location:
        if isinstance(part, str) and part in form.model_fields:
            types = _types_in(form.model_fields[part].annotation)
            form = next((kind for kind in types if issubclass(kind, BaseModel)), form)
    return [field.alias or name for name, field in form.model_fields.items()]


def _types_in(annotation: Any) -> Iterator[type]:
    if isinstance(annotation, type):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _types_in(argument)
