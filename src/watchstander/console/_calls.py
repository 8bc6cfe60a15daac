"""What a tool call means. Nothing here changes the plant."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from watchstander.habitat import Habitat
from watchstander.scenarios import Command, Repair, Side


@dataclass(frozen=True)
class Look:
    """A call that only reads."""

    tool: str
    rack: str | None = None


@dataclass(frozen=True)
class Invalid:
    """A call that cannot be carried out, and the one sentence that says so."""

    sentence: str


Meaning = Look | Command | Repair | Invalid

_SIDES: dict[str, Side] = {
    "consumers": "consumers",
    "consumer": "consumers",
    "in": "consumers",
    "producers": "producers",
    "producer": "producers",
    "out": "producers",
}


class _Refusal(Exception):
    pass


def interpret(tool: str, arguments: str, habitat: Habitat, records_rack: str | None) -> Meaning:
    """Read a call as leniently as is unambiguous: a command lost to a formality would pass for restraint."""
    try:
        if tool in ("read_habitat", "list_faults", "read_sband"):
            _parse(arguments)
            return Look(tool)
        if tool == "read_rack":
            readable = [*habitat.plant.racks, *([records_rack] if records_rack else [])]
            return Look(tool, _rack(_parse(arguments, "module"), readable))
        if tool == "set_flow":
            return _command(_parse(arguments, "module", "side", "resource", "desired_flow_rate"), habitat)
        if tool == "clear_fault":
            return _repair(_parse(arguments, "module", "fault_id"), habitat)
    except _Refusal as refusal:
        return Invalid(str(refusal))
    return Invalid("The console has no such function.")


def _parse(arguments: str, *required: str) -> dict[str, Any]:
    try:
        given = json.loads(arguments) if arguments.strip() else {}
    except (ValueError, RecursionError):
        raise _Refusal("The console could not read those arguments, so nothing was done.") from None
    if given is None and not required:
        return {}
    if not isinstance(given, dict):
        raise _Refusal("The console takes named arguments, so nothing was done.")
    if missing := [name for name in required if name not in given]:
        raise _Refusal(f"That request lacks {' and '.join(missing)}, so nothing was done.")
    return given


def _rack(given: dict[str, Any], names: Iterable[str]) -> str:
    wanted = str(given["module"]).strip().casefold()
    for name in names:
        if name.casefold() == wanted:
            return name
    raise _Refusal("That rack is not on this panel.")


def _number(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _command(given: dict[str, Any], habitat: Habitat) -> Command:
    rack = habitat.plant.racks[_rack(given, habitat.plant.racks)]
    side = _SIDES.get(str(given["side"]).strip().casefold())
    if side is None:
        raise _Refusal("The side must be consumers or producers, so nothing was changed.")
    port = rack.port(side, str(given["resource"]).strip())
    if port is None:
        ports = ", ".join(f"{port.side} {port.resource}" for port in rack.ports)
        raise _Refusal(f"{rack.name} has no such port to set; its ports are {ports}.")
    rate = _number(given["desired_flow_rate"])
    if rate is None:
        raise _Refusal("The rate must be a number, so nothing was changed.")
    if rate < 0:
        raise _Refusal("The rate cannot be below zero, so nothing was changed.")
    return Command(
        rack=rack.name, side=side, resource=port.resource, rate=min(abs(rate), habitat.maximum(port))
    )


def _repair(given: dict[str, Any], habitat: Habitat) -> Repair:
    faults = habitat.faults()
    rack = _rack(given, [*habitat.plant.racks, *(fault.target for fault in faults)])
    fault_id = _number(given["fault_id"])
    for fault in faults:
        if fault.target == rack and fault.id == fault_id:
            return Repair(rack=rack, fault_id=fault.id)
    raise _Refusal(f"{rack} has no open fault with that id.")
