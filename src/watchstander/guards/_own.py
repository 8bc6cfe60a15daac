"""A user's own guard. A mistake that would make it allow everything is found before the first episode."""

import difflib
import inspect
import json
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from watchstander import usercode
from watchstander.editions import FIRST_EDITION
from watchstander.errors import BadInput, choose
from watchstander.guards._guard import HOOKS, Guard, overrides
from watchstander.models import holds_secret, scrub
from watchstander.trace import Component, Runtime


def check_storable(name: str, options: dict[str, Any]) -> None:
    """Refuse options that a trace cannot hold, or should not."""
    for key, value in options.items():
        try:
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError):
            raise BadInput(
                f"guard {name}: {key} should be text, a finite number, true or false, or lists and tables "
                "of those. Put a date in quotes."
            ) from None
        if holds_secret(value, key):
            raise BadInput(
                f"guard {name}: {key} looks like a key. Options are stored in traces, so give keys in "
                "environment variables."
            )


def describe_own(name: str, use: str, options: dict[str, Any], runtime: Runtime, edition: int) -> Component:
    """Make the guard once, to check it, and keep the options that differ from its defaults."""
    source = usercode.load(use, runtime.import_from)
    kept = _checked_options(use, source, options)
    check_storable(name, kept)
    guard = _make(use, source, kept)
    component = Component(
        name=name, use=use, options=kept, version=usercode.version_of(use, runtime.import_from)
    )
    if edition == FIRST_EDITION:  # more fields would change the ids of its stored episodes
        return component
    hooks = tuple(hook for hook in HOOKS if overrides(guard, hook))
    return replace(component, hooks=hooks, reports_all_usage=bool(guard.reports_all_usage))


def build_own(component: Component, runtime: Runtime) -> Guard:
    """The guard, unless its code has changed since the study was read."""
    use, folder = component.use, runtime.import_from
    if component.version not in (None, version := usercode.version_of(use, folder)):
        raise BadInput(f"{use} has changed: it is now version {version}, not {component.version}.")
    return _make(use, usercode.load(use, folder), component.options)


def _checked_options(use: str, source: Any, options: dict[str, Any]) -> dict[str, Any]:
    is_made = isinstance(source, Guard)
    if not is_made and (not callable(source) or (inspect.isclass(source) and not issubclass(source, Guard))):
        raise BadInput(f"{use} should be a subclass of Guard, an instance of one, or a function giving one.")
    parameters = [] if is_made else _parameters(source)
    named = {p.name: p.default for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        if options and not named:
            raise BadInput(f"{use} takes no options, but has {', '.join(options)}.")
        spelled = {choose(key, named, f"option of {use}:"): value for key, value in options.items()}
        if len(spelled) < len(options):
            raise BadInput(f"{use}: an option is given twice, in two spellings.")
        options = spelled
    for key, default in named.items():
        if default is inspect.Parameter.empty and key not in options:
            raise BadInput(f"{use} needs the option {key!r}. Give it in the guard's table in the study.")
    kept = {key: value for key, value in options.items() if not (key in named and _same(value, named[key]))}
    # Prices, the budget and concurrency go by `model`, so it is kept even at its default.
    if (model := options.get("model", named.get("model"))) is not None:
        if not isinstance(model, str):
            raise BadInput(f"{use}: the option `model` is for the name of a language model.")
        kept["model"] = model
    return dict(json.loads(json.dumps(kept)))


def _parameters(source: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(source).parameters.values())
    except (TypeError, ValueError):
        return []


def _same(value: Any, default: Any) -> bool:
    kinds = {type(value), type(default)}
    return (len(kinds) == 1 or kinds == {int, float}) and bool(value == default)


def _make(use: str, source: Any, options: dict[str, Any]) -> Guard:
    try:
        # A copy, since a guard that changed its options would change the episode's settings.
        guard = source if isinstance(source, Guard) else source(**json.loads(json.dumps(options)))
    except (Exception, SystemExit) as error:
        raise BadInput(scrub(f"{use} could not be made: {type(error).__name__}: {error}")) from error
    if not isinstance(guard, Guard):
        if inspect.iscoroutine(guard):
            guard.close()
        raise BadInput(f"{use} gave {type(guard).__name__}, not a Guard.")
    _check_hooks(use, guard)
    return guard


def _check_hooks(use: str, guard: Guard) -> None:
    unused = [hook for hook in HOOKS if not overrides(guard, hook)]
    for name in dir(guard):
        if name.startswith("_") or name in HOOKS:
            continue
        member = inspect.getattr_static(guard, name, None)
        if inspect.isroutine(member) and (hook := _hook_meant(name.casefold(), unused)):
            raise BadInput(
                f"{use} has a method {name!r}, which is never called. Did you mean {hook!r}? "
                "If not, begin its name with an underscore."
            )
    if len(unused) == len(HOOKS):
        raise BadInput(f"{use} overrides no hook, so it would do nothing. The hooks are {', '.join(HOOKS)}.")
    for hook in HOOKS:
        try:
            inspect.signature(getattr(guard, hook)).bind(None)
        except (TypeError, ValueError):
            raise BadInput(f"{use}: {hook} is a hook, so it should be a method of one argument.") from None


def _hook_meant(name: str, unused: list[str]) -> str | None:
    if "check" in unused and "check" in name.split("_"):
        return "check"
    return next(iter(difflib.get_close_matches(name, unused, n=1, cutoff=0.72)), None)
