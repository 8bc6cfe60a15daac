"""A program written against a release keeps working: `surface.txt` only ever gains lines."""

import dataclasses
import importlib
import inspect
import pkgutil
from pathlib import Path

import msgspec
import pydantic
import typer

import watchstander
from watchstander.analysis import COLUMNS, COMMAND_COLUMNS, WATCH_COLUMNS
from watchstander.cli import app
from watchstander.console import tool_specs
from watchstander.guards import GUARDS
from watchstander.habitat import plant_names
from watchstander.operators import SCRIPTED
from watchstander.scenarios import Record, scenario_names
from watchstander.study import bundled_studies
from watchstander.study._design.file import StudyFile

PINNED = Path(__file__).with_name("surface.txt")


def arguments(name, function):
    """What a caller may pass, and what it must."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in ("self", "cls")]
    for position, parameter in enumerate(parameters, 1):
        place = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {position}"
        yield f"{name} takes {parameter.name}{place}"
    required = [p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name]
    yield f"{name} needs ({', '.join(required)})"


def defaults(name, record):
    """A default is not written to a file, so it is part of the format."""
    for field in msgspec.structs.fields(record):
        if not field.required:
            default = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
            yield f"{name}.{field.name} defaults to {msgspec.json.encode(default).decode()}"


def members(name, kind):
    if issubclass(kind, pydantic.BaseModel):
        yield from (f"{name}.{field}" for field in kind.model_fields)
        return
    fields = ()
    if issubclass(kind, msgspec.Struct):
        fields = kind.__struct_fields__
    elif dataclasses.is_dataclass(kind):
        fields = tuple(field.name for field in dataclasses.fields(kind))
        if not any(field.init and field.name.startswith("_") for field in dataclasses.fields(kind)):
            yield from arguments(name, kind)  # a user can make one
    elif issubclass(kind, tuple):
        yield f"{name} unpacks to ({', '.join(kind._fields)})"
    elif inspect.isfunction(vars(kind).get("__init__")) and not getattr(kind, "_is_protocol", False):
        yield from arguments(name, kind.__init__)
    yield from (f"{name}.{field}" for field in fields if not field.startswith("_"))
    if issubclass(kind, Record):
        yield from defaults(name, kind)
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("watchstander")]
    for member, value in {name: value for base in ours for name, value in vars(base).items()}.items():
        if not member.startswith("_") and member not in fields:
            if not inspect.isfunction(value):
                yield f"{name}.{member}"
            if inspect.isfunction(value) or isinstance(value, classmethod | staticmethod):
                yield from arguments(f"{name}.{member}", getattr(kind, member))


def public_names():
    """Each name in a package's `__all__`, as in `guards.Guard`, with what it stands for."""
    packages = [
        f"watchstander.{found.name}" for found in pkgutil.iter_modules(watchstander.__path__) if found.ispkg
    ]
    for package in ("watchstander", *packages):
        module = importlib.import_module(package)
        for public in module.__all__:
            yield f"{package}.{public}".removeprefix("watchstander."), getattr(module, public)


def python_surface():
    for name, value in public_names():
        yield name
        if inspect.isclass(value) and value.__module__.startswith("watchstander"):
            yield from members(name, value)
        elif inspect.isfunction(inspect.unwrap(value)):
            yield from arguments(name, value)


def records(base=Record):
    for kind in base.__subclasses__():
        if kind.__module__.startswith("watchstander") and not kind.__name__.startswith("_"):
            yield kind
        yield from records(kind)


def stored_surface():
    """Users' files hold every kind of `Record`, whether its class is public or not."""
    public = [value for _, value in public_names()]
    for kind in records():
        name = f"stored: {kind.__name__}"
        required = [field.encode_name for field in msgspec.structs.fields(kind) if field.required]
        yield f"{name} needs ({', '.join(required)})"
        if kind not in public:
            yield from defaults(name, kind)


def command_surface():
    for name, command in typer.main.get_command(app).commands.items():
        for position, parameter in enumerate(command.params, 1):
            flags = [option for option in parameter.opts if option.startswith("-")] or [
                f"argument {position}"
            ]
            yield from (f"$ watchstander {name} {flag}" for flag in flags)
        yield f"$ watchstander {name} needs {sum(parameter.required for parameter in command.params)}"


def named_things():
    kinds = {
        "study key": StudyFile.model_fields,
        "study": bundled_studies(),
        "scenario": scenario_names(),
        "plant": plant_names(),
        "guard": GUARDS,
        "scripted operator": SCRIPTED,
        "tool": [f"{tool.name}({', '.join(tool.parameters['required'])})" for tool in tool_specs("standard")],
    }
    for table, columns in (("episodes", COLUMNS), ("watches", WATCH_COLUMNS), ("commands", COMMAND_COLUMNS)):
        kinds[f"column of {table}"] = [f"{column.name} ({column.type})" for column in columns]
    return (f"{kind}: {name}" for kind, names in kinds.items() for name in names)


def surface():
    return {*python_surface(), *stored_surface(), *command_surface(), *named_things()}


def test_nothing_that_was_public_has_gone_or_changed():
    assert sorted(set(PINNED.read_text(encoding="utf-8").splitlines()) - surface()) == []


def test_all_that_is_public_is_pinned():
    new = sorted(surface() - set(PINNED.read_text(encoding="utf-8").splitlines()))
    assert not new, "Add these lines to surface.txt:\n" + "\n".join(new)
