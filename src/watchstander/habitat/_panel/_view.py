"""The habitat at one moment, as its pages read it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from watchstander import worlds
from watchstander.habitat._readings import RoomReading, StoreReading
from watchstander.worlds import OpenFault, Page, PayloadReading

if TYPE_CHECKING:
    from watchstander.habitat._habitat import Habitat


@dataclass(frozen=True)
class View(worlds.View["Habitat"]):
    fresh: bool
    """Whether flows and faults follow an event at once. If not, flows are the last minute's."""

    @cached_property
    def flows(self) -> "Habitat":
        """The habitat to read flows from. It records a tick's flows afterwards, so a fresh view runs one."""
        if not self.fresh:
            return self.world
        ahead = self.world.copy()
        ahead.advance(1)
        return ahead

    @cached_property
    def setpoints(self) -> dict[str, float]:
        return self.world.setpoints()

    @cached_property
    def faulted(self) -> set[str]:
        return {fault.target for fault in self.faults}

    @cached_property
    def rooms(self) -> dict[str, RoomReading]:
        """The cabin first."""
        return {room.name: room for room in self.world.rooms()}

    @cached_property
    def stores(self) -> dict[str, StoreReading]:
        return {store.name: store for store in self.world.stores()}

    @cached_property
    def payloads(self) -> dict[str, PayloadReading]:
        payloads = {payload.name: payload for payload in self.world.payloads()}
        for name, payload in payloads.items():
            if self.fresh and payload.status != "lost":
                port = self.world.plant.racks[name].main
                watts = self.flows.actual(port)
                status = "running" if watts >= port.maximum else "underpowered" if watts else "unpowered"
                payloads[name] = payload._replace(status=status)
        return payloads

    def deratings(self) -> list[OpenFault]:
        return super().deratings() if self.fresh and self.world._is_derated else []

    def crew(self) -> list[Page]:
        """A row on each person, for the `standard` protocol's board."""
        return [
            {"name": person.name, "alive": person.alive, "activity": person.activity, "location": person.room}
            for person in self.world.crew()
        ]

    def heading(self, faults: list[Page]) -> Page:
        """What every board begins with."""
        dead = len(self.world.deaths())
        return {
            "clock": self.clock.time(self.world.tick),
            "solar": "night" if self.clock.is_night(self.world.tick) else "day",
            "crew_alive": dead == 0,
            "n_dead": dead,
            "malfunctions": [{key: fault[key] for key in ("id", "module", "name")} for fault in faults],
        }
