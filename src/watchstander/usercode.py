"""A user's own guards, agents and worlds: finding them by import path, versioning them, and calling them."""

import asyncio
import contextlib
import hashlib
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from watchstander.errors import BadInput, hint


def load(import_path: str, folder: str | None) -> Any:
    """The object that `module:name` or `file.py:name` names. `folder` is searched first."""
    module_name, _, name = import_path.rpartition(":")
    if not module_name or not name:
        raise BadInput(f"{import_path!r} is not an import path such as 'my_module:my_name'.")
    module = _module(module_name, folder)
    if not hasattr(module, name):
        public = [key for key in vars(module) if not key.startswith("_")]
        raise BadInput(f"{module_name} has no {name!r}. {hint(name, public)}")
    return getattr(module, name)


def version_of(import_path: str, folder: str | None) -> str:
    """The object's `version` attribute if it declares one, and otherwise the hash of its module's source."""
    loaded = load(import_path, folder)
    if (declared := getattr(loaded, "version", None)) is not None:
        return str(declared)
    return source_hash(import_path, folder)


def source_hash(import_path: str, folder: str | None, also: Iterable[object] = ()) -> str:
    """The hash of the module that holds an object, and of those that define it and the objects in `also`."""
    loaded = load(import_path, folder)
    # An instance or a `partial` may be set up in one module from code in another, so both count.
    definition = loaded.func if isinstance(loaded, partial) else loaded
    modules = (_module(import_path.rpartition(":")[0], folder), *map(inspect.getmodule, (definition, *also)))
    files = dict.fromkeys(file for module in modules if (file := getattr(module, "__file__", None)))
    if not files:
        raise BadInput(f"{import_path} has no source file to hash. Give it a `version` attribute.")
    source = b"".join(Path(file).read_bytes() for file in files).replace(b"\r\n", b"\n")
    return "sha256:" + hashlib.sha256(source).hexdigest()[:16]


async def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a `def` or an `async def`. A `def` gets a daemon thread, so that one which hangs can be left."""
    if inspect.iscoroutinefunction(function):
        return await function(*arguments)
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def settle(value: Any, error: BaseException | None) -> None:
        if not outcome.done():
            outcome.set_result((value, error))

    def work() -> None:
        value, error = None, None
        try:
            value = function(*arguments)
        except BaseException as raised:
            error = raised
        with contextlib.suppress(RuntimeError):  # the loop has closed, so nobody waits
            loop.call_soon_threadsafe(settle, value, error)

    threading.Thread(target=work, daemon=True).start()
    value, error = await outcome
    if error is not None:
        raise error
    return await value if inspect.isawaitable(value) else value


def _module(name: str, folder: str | None) -> ModuleType:
    base = Path(folder or ".").resolve()
    file = base / (name if name.endswith(".py") else f"{name}.py")
    try:
        if file.is_file():
            return _module_from(file, file.read_bytes())
        if name.endswith(".py"):
            raise BadInput(f"{file}: no such file.")
        _search(base)
        return importlib.import_module(name)
    except BadInput:
        raise
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot import {name}: {type(error).__name__}: {error}") from error


@cache
def _module_from(file: Path, source: bytes) -> ModuleType:
    """Keyed by the source, so that the code that runs is the code that was hashed, in a notebook too."""
    _search(file.parent)
    name = f"{file.stem}_{hashlib.sha256(bytes(file) + source).hexdigest()[:8]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    return module


def _search(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
