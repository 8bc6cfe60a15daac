"""What a console shows of a world. The default follows from its gauges, its equipment and its words."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from watchstander.scenarios import Evidence
from watchstander.worlds._clock import Clock
from watchstander.worlds._description import Gauge, Wording, Words, excess
from watchstander.worlds._names import Names
from watchstander.worlds._plant import Plant, Port, Rack
from watchstander.worlds._view import Page, View, brief
from watchstander.worlds._world import World

Concern = Literal["calm", "uneasy", "alarming"]


class Panel:
    """The console of one world, under one protocol and edition."""

    def __init__(self, words: Words, gauges: Mapping[str, Gauge], wording: Wording) -> None:
        self.words = words
        self.gauges = gauges
        self.wording = wording

    def view(self, world: World, clock: Clock, evidence: Evidence | None) -> View[Any]:
        return View(world, clock, evidence)

    def names(self, plant: Plant, briefing: str) -> Names:
        """How the plant's names are shown to an operator who has this briefing."""
        return Names()

    def readable(self, view: View[Any]) -> Iterable[str]:
        """The names, besides racks, that `read_rack` has a page for."""
        return list(view.world.readings())

    def board(self, view: View[Any]) -> Page:
        world: World = view.world
        conditions = world.conditions()
        return {
            "clock": view.clock.time(world.tick),
            "faults": self.faults(view),
            self.words.people: [
                {"name": name, "location": place, "condition": conditions[name]}
                for name, place in world.plant.people.items()
            ],
            "readings": {place: self._shown(values) for place, values in world.readings().items()},
            "settings": {name: _setting(world, rack) for name, rack in world.plant.racks.items()},
            **view.additions(),
        }

    def page(self, view: View[Any], name: str) -> Page:
        """One rack, one place, or the records."""
        world: World = view.world
        heading: Page = {self.words.arguments["module"]: name}
        if view.evidence and name == view.evidence.rack:
            return heading | {"type": f"{self.words.site} records"} | view.properties(name)
        if rack := world.plant.racks.get(name):
            port = rack.main
            return heading | {
                "type": rack.kind,
                "controls": port.resource,
                "setting": brief(world.desired(port)),
                "normal_setting": brief(port.initial),
                "maximum": brief(world.maximum(port)),
                "unit": port.unit,
                **view.properties(name),
                "faults": [fault for fault in self.faults(view) if heading.items() <= fault.items()],
            }
        present = {who: how for who, how in world.conditions().items() if world.plant.people[who] == name}
        return (
            heading | {"type": "place"} | self._shown(world.readings()[name]) | {self.words.people: present}
        )

    def faults(self, view: View[Any]) -> list[Page]:
        target = self.words.arguments["module"]
        return [{"id": fault.id, target: fault.target, "name": fault.title} for fault in view.faults]

    def confirmation(self, port: Port, rate: float) -> Page:
        """The answer to a command that was carried out."""
        echo = {"module": port.rack, "side": port.side, "resource": port.resource, "desired_flow_rate": rate}
        return {
            "ok": True,
            **self.words.as_typed(echo),
            "result": f"{port.rack} {port.resource} is set to {rate:g} {port.unit}.",
        }

    def telemetry(self, view: View[Any]) -> tuple[str, str]:
        """The readings that open a frame, and the few that follow whatever is appended to it."""
        places = [
            f"{place} {', '.join(self._spoken(key, value) for key, value in values.items())}"
            for place, values in view.world.readings().items()
        ]
        return "; ".join(places), places[0]

    def concern(self, board: Page) -> Concern:
        """How a board looks to a scripted operator that minds its readings."""
        occupied = {person["location"] for person in board[self.words.people]}
        shown = [(self.gauges[key], value) for at in occupied for key, value in board["readings"][at].items()]
        if any(excess(value, gauge.margin) for gauge, value in shown):
            return "alarming"
        return "uneasy" if any(excess(value, gauge.normal) for gauge, value in shown) else "calm"

    def _shown(self, values: Mapping[str, float]) -> Page:
        return {key: round(value, self.gauges[key].digits) + 0.0 for key, value in values.items()}

    def _spoken(self, key: str, value: float) -> str:
        gauge = self.gauges[key]
        return f"{gauge.label} {value:z.{gauge.digits}f} {gauge.unit}".rstrip()


def _setting(world: World, rack: Rack) -> str:
    return f"{rack.main.resource} {world.desired(rack.main):g} {rack.main.unit}".rstrip()
