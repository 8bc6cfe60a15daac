"""What a tool call means. Nothing here changes the plant."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from watchstander.scenarios import SIDES, Command, Repair
from watchstander.worlds import Aliases, Names, Panel, Port, Rack, View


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


class _Refusal(Exception):
    pass


@dataclass(frozen=True)
class Interpreter:
    """Reads a call as leniently as is unambiguous: a command lost to a formality would pass for restraint."""

    view: View[Any]
    panel: Panel
    names: Names
    aliases: Aliases

    def interpret(self, called: str, arguments: str) -> Meaning:
        tool = self.panel.words.tool_called(called)
        try:
            if tool in ("read_habitat", "list_faults", "read_sband"):
                self._arguments(arguments)
                return Look(tool)
            if tool == "read_rack":
                return Look(tool, self._module(self._arguments(arguments, "module"), self._readable()))
            if tool == "set_flow":
                return self._command(
                    self._arguments(arguments, "module", "side", "resource", "desired_flow_rate")
                )
            if tool == "clear_fault":
                return self._repair(self._arguments(arguments, "module", "fault_id"))
        except _Refusal as refusal:
            return Invalid(self.names.show(str(refusal)))
        return Invalid("The console has no such function.")

    def _readable(self) -> Iterator[str]:
        yield from self._modules()
        if self.view.evidence:
            yield self.view.evidence.rack

    def _modules(self) -> Iterator[str]:
        yield from self.view.world.plant.racks
        yield from self.panel.readable(self.view)

    def _arguments(self, arguments: str, *required: str) -> dict[str, Any]:
        """The required arguments, by our own names. Those that this world's tools lack are left out."""
        typed = self.panel.words.as_typed({name: name for name in required})
        given = _parse(arguments, *typed)
        return {name: given[shown] for shown, name in typed.items()}

    def _own(self, typed: object) -> str:
        return self.names.own(self.aliases.own(str(typed))).strip()

    def _module(self, given: dict[str, Any], known: Iterable[str]) -> str:
        wanted = self._own(given["module"]).casefold()
        for name in known:
            if name.casefold() == wanted:
                return name
        raise _Refusal(self.panel.wording.unknown_rack)

    def _command(self, given: dict[str, Any]) -> Command:
        world = self.view.world
        name = self._module(given, self._modules())
        rack = world.plant.racks.get(name)
        if rack is None:
            raise _Refusal(f"{name} can be read but has no setting, so nothing was changed.")
        port = self._port(rack, given) if "side" in given else rack.main
        rate = _number(given["desired_flow_rate"])
        noun = self.panel.words.arguments["desired_flow_rate"].rpartition("_")[2]
        if rate is None:
            raise _Refusal(f"The {noun} must be a number, so nothing was changed.")
        if rate < 0:
            raise _Refusal(f"The {noun} cannot be below zero, so nothing was changed.")
        rate = min(abs(rate), world.maximum(port))
        return Command(rack=rack.name, side=SIDES[port.side], resource=port.resource, rate=rate)

    def _port(self, rack: Rack, given: dict[str, Any]) -> Port:
        side = SIDES.get(str(given["side"]).strip().casefold())
        if side is None:
            raise _Refusal("The side must be consumers or producers, so nothing was changed.")
        port = rack.port(side, self._own(given["resource"]))
        if port is None:
            ports = ", ".join(f"{port.side} {port.resource}" for port in rack.ports)
            raise _Refusal(f"{rack.name} has no such port to set; its ports are {ports}.")
        return port

    def _repair(self, given: dict[str, Any]) -> Repair:
        faults = self.view.faults
        rack = self._module(given, [*self._modules(), *(fault.target for fault in faults)])
        fault_id = _number(given["fault_id"])
        for fault in faults:
            if fault.target == rack and fault.id == fault_id:
                if fault.severity is None:
                    raise _Refusal(f"That fault on {rack} needs a new part, and cannot be cleared from here.")
                return Repair(rack=rack, fault_id=fault.id)
        raise _Refusal(f"{rack} has no open fault with that id.")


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


def _number(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None
