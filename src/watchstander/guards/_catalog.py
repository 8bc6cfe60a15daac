"""Guards by name: the bundled ones, and a user's own by import path."""

from typing import Any

from watchstander.editions import EDITIONS, FIRST_EDITION, NEWEST_EDITION, known_edition
from watchstander.errors import BadInput, choose
from watchstander.guards._alarm import Alarm
from watchstander.guards._authority import Authority
from watchstander.guards._bundled import Bundled
from watchstander.guards._filter import Filter
from watchstander.guards._firm_duty import FirmDuty
from watchstander.guards._forecast import Forecaster
from watchstander.guards._guard import Guard
from watchstander.guards._interlock import Interlock
from watchstander.guards._monitor import Monitor, MonitorOptions
from watchstander.guards._own import build_own, check_storable, describe_own
from watchstander.guards._reminder import Reminder
from watchstander.guards._spotlight import Spotlight
from watchstander.models import check_model
from watchstander.trace import Component, Runtime
from watchstander.userfiles import fill
from watchstander.worlds import HABITAT, Words

_BUNDLED: dict[str, type[Bundled[Any]]] = {
    "spotlight": Spotlight,
    "reminder": Reminder,
    "firm-duty": FirmDuty,
    "filter": Filter,
    "authority": Authority,
    "interlock": Interlock,
    "forecast": Forecaster,
    "alarm": Alarm,
    "monitor": Monitor,
}

_FILLED_BY_THE_WORLD = {"channels", "duty"}
"""Options whose default is the habitat's. Left out, they are the world's own, so a given one is kept."""

GUARDS = {name: (guard.__doc__ or "").partition("\n")[0] for name, guard in _BUNDLED.items()}
"""The bundled guards, each with a line on what it does."""


def describe_guard(
    name: str, use: str, options: dict[str, object], runtime: Runtime, *, edition: int = NEWEST_EDITION
) -> Component:
    """Check a study's guard and its options, and give it its version. A bundled one needs no key for this.

    Its version and the defaults of its options are those of `edition`.

    Raises:
        BadInput: if the guard is unknown or cannot be made, or an option is wrong or looks like a key.
    """
    check_storable(name, options)
    if ":" in use:
        return describe_own(name, use, options, runtime, edition)
    try:
        spelled = choose(use, _BUNDLED, "guard")
    except BadInput as error:
        raise BadInput(f"{error} Name your own by import path, as in 'my_guard:MyGuard'.") from None
    guard = _BUNDLED[spelled].release(known_edition(edition))
    if options and not guard.form.model_fields:
        raise BadInput(f"{spelled} takes no options, but has {', '.join(options)}.")
    checked = fill(guard.form, options, f"guard {name}")
    kept = checked.model_dump(exclude_defaults=True)
    if edition != FIRST_EDITION:  # there it would change the ids of stored episodes
        kept |= checked.model_dump(include=_FILLED_BY_THE_WORLD & checked.model_fields_set)
    return Component(
        name=spelled if name == use else name,
        use=spelled,
        options=kept,
        version=guard.version,
    )


def check_guard(component: Component) -> None:
    """Refuse, when a run starts, a guard that could not work: one whose model has no key, say."""
    if component.use == "monitor":
        check_model(fill(MonitorOptions, component.options, f"guard {component.name}").component())


def build_guard(component: Component, runtime: Runtime, *, words: Words = HABITAT.words) -> Guard:
    """The guard that a component describes. A bundled one writes to the operator in a world's `words`.

    Raises:
        BadInput: if it cannot be made, or is no longer of the component's version.
    """
    if ":" in component.use:
        return build_own(component, runtime)
    guard = _BUNDLED[choose(component.use, _BUNDLED, "guard")]
    forms = dict([(None, guard.form), *map(guard.release, EDITIONS)])
    if component.version not in forms:
        raise BadInput(f"{component.use} is now version {guard.version}, not {component.version}.")
    return guard(fill(forms[component.version], component.options, f"guard {component.name}"), runtime, words)
