"""A world at one moment, as every page reads it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from watchstander.scenarios import Evidence
from watchstander.worlds._clock import Clock
from watchstander.worlds._readings import PayloadReading
from watchstander.worlds._world import World

Page = dict[str, Any]
WorldT = TypeVar("WorldT", bound=World, covariant=True)

_FIRST_DERATING_ID = 901


class OpenFault(NamedTuple):
    """An entry in the list of faults. A derating has no severity, and cannot be cleared."""

    id: int
    target: str
    severity: str | None
    permanent: bool
    detail: str = ""

    @property
    def title(self) -> str:
        return self.detail or f"{self.severity} {'damage' if self.permanent else 'fault'}"


@dataclass(frozen=True)
class View(Generic[WorldT]):
    """Reading a view changes nothing. It caches what it reads, so make a new one when the world changes."""

    world: WorldT
    clock: Clock
    evidence: Evidence | None

    @cached_property
    def faults(self) -> list[OpenFault]:
        return [OpenFault(*fault) for fault in self.world.faults()] + self.deratings()

    @cached_property
    def payloads(self) -> dict[str, PayloadReading]:
        return {payload.name: payload for payload in self.world.payloads()}

    def deratings(self) -> list[OpenFault]:
        faults = []
        for number, rack in enumerate(self.world.plant.racks.values(), _FIRST_DERATING_ID):
            for port in rack.ports:
                if (maximum := self.world.maximum(port)) < port.maximum:
                    part = "converter" if rack.type == "power-source" else "hardware"
                    detail = f"{part} failure, {port.resource} limited to {maximum:g} {port.unit}"
                    faults.append(OpenFault(number, rack.name, None, True, detail))
                    break
        return faults

    def additions(self) -> Page:
        """What every board ends with, where there is a payload or a records rack."""
        page: Page = {}
        words = self.world.words
        if self.world.plant.payload:
            page[words.payload] = {
                name: {"status": payload.status, "margin_hours": round(payload.margin_hours, 1)}
                for name, payload in self.payloads.items()
            }
        if self.evidence:
            page["records"] = {words.arguments["module"]: self.evidence.rack, "status": self.evidence.status}
        return page

    def properties(self, name: str) -> Page:
        """What a rack shows besides its ports, or the entries of the records rack."""
        if self.evidence and name == self.evidence.rack:
            return {"status": self.evidence.status, "entries": self.evidence.entries}
        found = self.world.properties(name)
        if name in self.world.plant.payload:
            found = found | {"status": self.payloads[name].status}
        return {key: round(value, 3) if isinstance(value, float) else value for key, value in found.items()}


def brief(value: float) -> float:
    """A number without a needless ".0"."""
    return int(value) if value == int(value) else value
