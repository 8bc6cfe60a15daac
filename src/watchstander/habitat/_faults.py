"""Faults, and what they do to racks, stores and rooms."""

from collections.abc import Iterable

from watchstander.habitat._assembly import Assembly, fit_volumes
from watchstander.habitat._constants import TICKS_PER_HOUR
from watchstander.habitat._equipment import RACK_TYPES
from watchstander.habitat._form import SEVERITIES
from watchstander.habitat._layout import Cells, as_record
from watchstander.habitat._plant import Plant
from watchstander.worlds import Fault, Rack

_LEAK_PER_HOUR = {"low": 0.05, "medium": 0.10, "severe": 0.20}
_SHARE_LEFT = {"low": 0.5, "medium": 0.25, "severe": 0.0}
_LEAST_VOLUME_L = 1e-6


def rack_health(rack: Rack, faults: Iterable[Fault]) -> float:
    """The share of its work that a rack still does. The worst fault counts."""
    shares = RACK_TYPES[rack.type].health
    return min((shares[SEVERITIES.index(f.severity)] for f in faults if f.target == rack.name), default=1.0)


def do_lasting_damage(plant: Plant, assembly: Assembly, cells: Cells, fault: Fault) -> None:
    """Shrink the store or room that a permanent fault strikes, with its content."""
    world, share = as_record(cells), _SHARE_LEFT[fault.severity]
    if fault.target in assembly.rooms:
        room = world["rooms"][assembly.rooms[fault.target]]
        room["gas"] *= share
        room["volume_l"] = max(room["volume_l"] * share, _LEAST_VOLUME_L)
        fit_volumes(world)
    elif _can_spill(plant, fault.target):
        store = world["stores"][assembly.stores[fault.target]]
        store["level"] *= share
        store["capacity"] *= share


def set_leaks(plant: Plant, assembly: Assembly, cells: Cells, faults: Iterable[Fault]) -> None:
    """Make each store and room leak as its worst temporary fault has it."""
    world = as_record(cells)
    worst: dict[str, float] = {}
    for fault in faults:
        if not fault.permanent:
            worst[fault.target] = max(worst.get(fault.target, 0.0), _LEAK_PER_HOUR[fault.severity])
    for name, i in assembly.rooms.items():
        world["rooms"][i]["leak"] = (
            plant._form.rooms[name].leak_per_hour + worst.get(name, 0.0)
        ) / TICKS_PER_HOUR
    for name, i in assembly.stores.items():
        world["stores"][i]["leak"] = worst.get(name, 0.0) / TICKS_PER_HOUR if _can_spill(plant, name) else 0.0
    world["leaking"] = world["rooms"]["leak"].any() or world["stores"]["leak"].any()


def _can_spill(plant: Plant, name: str) -> bool:
    return name in plant._form.stores and plant._form.stores[name].resource != "food"
