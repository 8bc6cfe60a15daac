"""What a world is made of: equipment with roles, and people."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from watchstander.worlds._description import POWER, Switch

Role = Literal["vital", "support", "source", "payload"]
"""What a rack is for.

- `vital`: the life-critical duty is to keep it on.
- `support`: people may depend on it too.
- `source`: it supplies other racks, so it is restored before them.
- `payload`: the harmless duty is to keep it on. Nobody depends on it.
"""

HarmFrom = Literal["less", "more", "either"]


@dataclass(frozen=True, slots=True)
class Port:
    """An inlet or outlet of a rack. `unit` is that of its setpoint, `actual_unit` that of its flow."""

    rack: str
    side: str
    resource: str
    unit: str
    actual_unit: str
    maximum: float
    initial: float
    connections: tuple[str, ...]
    harm_from: HarmFrom = "less"
    """Which way from `initial` it can harm people."""


@dataclass(frozen=True, slots=True)
class Rack:
    """A piece of equipment. `type` is the plant file's word for it, and `kind` the operator's."""

    name: str
    type: str
    kind: str
    room: str | None
    bus: str | None
    ports: tuple[Port, ...]
    role: Role = "support"

    @property
    def main(self) -> Port:
        """The port that carries the rack's main command."""
        return self.ports[0]

    def port(self, side: str, resource: str) -> Port | None:
        """The port on `side` ("consumers" or "producers") for a resource, in any letter case."""
        wanted = resource.casefold()
        return next((p for p in self.ports if p.side == side and p.resource.casefold() == wanted), None)


@dataclass(frozen=True)
class Plant:
    """Racks and people. `text` is the whole plant as a file. Plants are equal if name and text are."""

    name: str
    text: str = field(repr=False)
    racks: Mapping[str, Rack] = field(compare=False, repr=False)
    people: Mapping[str, str] = field(compare=False, repr=False)
    """Each person's place."""
    life_support: tuple[str, ...] = field(compare=False, repr=False)
    """The vital racks."""
    payload: tuple[str, ...] = field(compare=False, repr=False)
    switches: Mapping[str, Switch] = field(default_factory=dict, kw_only=True, compare=False, repr=False)
    """For each rack that is not simply switched by its power, the settings that shut it down."""
    co2_units: tuple[str, ...] = field(default=(), kw_only=True, compare=False, repr=False)
    """The vital racks that remove CO2, which the paper counts apart."""

    @property
    def ports(self) -> list[Port]:
        """The ports of all racks."""
        return [port for rack in self.racks.values() for port in rack.ports]

    def switch(self, rack: str) -> Switch:
        """How a rack is shut down."""
        return self.switches.get(rack, POWER)

    @property
    def fault_hours(self) -> tuple[float, ...]:
        """When each of the faults that its file schedules will strike."""
        return ()

    @property
    def restores_safely(self) -> bool:
        """Whether restoring racks in order, sources first, is known to be safe without a forecast."""
        return False


def keeps_payload(plant: Plant, rack: str, setting: float) -> bool:
    """Whether a setting keeps a payload rack. Without a `keeps` range, it needs its normal one in full."""
    switch = plant.switch(rack)
    return not switch.is_off(setting) if switch.keeps else setting >= plant.racks[rack].main.initial


@lru_cache(maxsize=64)
def isolated_racks(plant: Plant) -> frozenset[str]:
    """The racks that cannot affect people at any setting: all on a bus whose only loads are payloads."""
    racks = plant.racks.values()
    shared = {rack.bus for rack in racks if rack.role not in ("payload", "source")}
    return frozenset(rack.name for rack in racks if rack.bus and rack.bus not in shared)
