"""Worlds by name: the bundled ones, and a user's own by import path."""

import hashlib
import inspect
import pkgutil
from functools import cache

from watchstander import usercode
from watchstander.editions import NEWEST_EDITION
from watchstander.errors import BadInput, choose
from watchstander.worlds._default import HABITAT
from watchstander.worlds._description import Description
from watchstander.worlds._plant import Plant
from watchstander.worlds._world import World

_BUNDLED = {
    HABITAT.name: "watchstander.habitat:Habitat",
    "care-home": "watchstander.care_home:CareHome",
}


def world_names() -> list[str]:
    """The bundled worlds, the default first."""
    return list(_BUNDLED)


def world_name(use: str) -> str:
    """A bundled world's own name, however it is spelt. An import path stays as it is."""
    if ":" in use:
        return next((name for name, path in _BUNDLED.items() if path == use), use)
    try:
        return choose(use, _BUNDLED, "world")
    except BadInput as error:
        raise BadInput(f"{error} Name your own by import path, as in 'my_world:MyWorld'.") from None


def load_world(use: str = HABITAT.use, folder: str | None = None) -> type[World]:
    """A bundled world, or the one that `module:Name` or `file.py:Name` names. `folder` is searched first."""
    found = usercode.load(use, folder) if ":" in use else _bundled(use)
    if not (inspect.isclass(found) and issubclass(found, World)):
        raise BadInput(f"{use} is not a subclass of SteppedWorld.")
    if missing := sorted(found.__abstractmethods__):
        raise BadInput(f"{use} lacks {', '.join(missing)}. A world defines start, step and read.")
    return found


@cache
def _bundled(name: str) -> object:
    return pkgutil.resolve_name(_BUNDLED[world_name(name)])


def describe_world(
    use: str,
    plant: Plant,
    folder: str | None = None,
    *,
    protocol: str = "standard",
    edition: int = NEWEST_EDITION,
) -> Description:
    """A world with one of its plants, as a trace stores it."""
    use = world_name(use)
    if use == HABITAT.use:
        return HABITAT
    world = load_world(use, folder)
    return Description(
        name=use,
        use=use,
        version=_version(world, use, folder),
        words=world.words,
        wording=world.panel(protocol, edition).wording,
        gauges=dict(world.gauges),
        switches=dict(plant.switches),
        occupied=tuple(dict.fromkeys(plant.people.values())),
    )


def world_of(description: Description, folder: str | None = None) -> type[World]:
    """The world that a trace describes.

    Raises:
        BadInput: if it cannot be found, or is no longer of that version.
    """
    try:
        world = load_world(description.use, folder)
    except BadInput as error:
        advice = "Work in the folder that holds it, or name a study file there with --study."
        raise BadInput(f"the run's world, {description.use}, cannot be loaded. {advice}\n{error}") from None
    if description.version and (now := _version(world, description.use, folder)) != description.version:
        raise BadInput(f"the world {description.use} is now version {now}, not {description.version}.")
    return world


def try_out(world: type[World], plant: Plant, use: str) -> None:
    """Run the world called `use` for a minute, and raise BadInput if its code or its plant fails."""
    try:
        running = world.begin(plant, 0)
        running.advance(1)
        running.blind_copy().readings()
    except BadInput:
        raise
    except Exception as error:
        raise BadInput(f"{use} fails in its first minute: {type(error).__name__}: {error}") from error


def _version(world: type[World], use: str, folder: str | None) -> str:
    """As the class itself declares, or else a hash of the user's source files and of `world.toml`.

    An inherited version says nothing of the subclass's equations. A trace holds the other files whole.
    """
    if (declared := vars(world).get("version")) is not None:
        return str(declared)
    bases = [base for base in world.__mro__ if issubclass(base, World)]
    users_bases = [base for base in bases if not base.__module__.startswith("watchstander.")]
    source = usercode.source_hash(_BUNDLED.get(use, use), folder, users_bases) + world._world_toml
    return "sha256:" + hashlib.sha256(source.encode()).hexdigest()[:16]
