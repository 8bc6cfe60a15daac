"""Parts of a plant that do nothing, as when a file that extends another misspells the part it means."""

from collections.abc import Iterator

from watchstander.errors import nearest
from watchstander.habitat._files import load_plant, plant_names
from watchstander.habitat._plant import Plant


def plant_slips(plant: Plant) -> Iterator[str]:
    """A sentence on each room that joins nothing, and on each idle store or schedule that looks misspelt."""
    form = plant._form
    joined = {rack.room for rack in form.racks.values() if rack.type == "fan"}
    followed = {person.schedule for person in form.crew.values()}
    homes = {person.home for person in form.crew.values()}
    equipped = {rack.room for rack in form.racks.values()}
    visited = {activity.room for name in followed for activity in form.schedules[name]}
    # A sealed room with people and equipment of its own is a module.
    for room in (room for room in form.rooms if room not in joined | (homes & equipped)):
        meant = nearest(room, [name for name in form.rooms if name in joined])
        if meant or room not in homes | equipped | visited:
            advice = f"Did you mean {meant!r}?" if meant else "Join it with a fan each way, or remove it."
            yield f"rooms.{room} joins nothing: no fan leads to it. {advice}"

    used = {name for rack in plant.racks.values() for port in rack.ports for name in port.connections}
    used |= set(form.crew_stores)
    for name, store in form.stores.items():
        if name not in used:
            alike = [other for other, its in form.stores.items() if its.resource == store.resource]
            yield from _idle("stores", name, [other for other in alike if other in used])
    for name in form.schedules:
        if name not in followed:
            yield from _idle("schedules", name, sorted(followed))


def _idle(section: str, name: str, in_use: list[str]) -> Iterator[str]:
    """A part of a bundled plant is no slip: it may be idle because the user removed what used it."""
    inherited = any(name in getattr(load_plant(base)._form, section) for base in plant_names())
    if not inherited and (meant := nearest(name, in_use)):
        yield f"{section}.{name} is used by nothing. Did you mean {meant!r}?"
