"""A running habitat: its commands, its faults and its clock."""

import copy
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from watchstander import worlds
from watchstander.editions import NEWEST_EDITION
from watchstander.errors import BadInput, choose
from watchstander.habitat import _readings
from watchstander.habitat._assembly import Wire, assemble
from watchstander.habitat._constants import TICKS_PER_HOUR
from watchstander.habitat._course import Course
from watchstander.habitat._engine import IMMORTAL, run, warm_up
from watchstander.habitat._faults import do_lasting_damage, rack_health, set_leaks
from watchstander.habitat._files import load_plant, parse_plant, plant_names
from watchstander.habitat._forecast import Forecast, Projection
from watchstander.habitat._form import SEVERITIES
from watchstander.habitat._layout import WORLD, cell
from watchstander.habitat._lookout import Lookout
from watchstander.habitat._panel import HabitatPanel
from watchstander.habitat._plant import Plant, fault_targets, unlabelled
from watchstander.habitat._readings import CrewReading, RoomReading, StoreReading
from watchstander.habitat._slips import plant_slips
from watchstander.worlds import (
    CO2_MARGIN,
    HABITAT,
    O2_MARGIN,
    Bounds,
    Death,
    Fault,
    Panel,
    PayloadReading,
    Port,
    Rack,
    Readings,
    World,
    checked_rate,
    hashed,
    horizon_ticks,
    isolated_racks,
)


class Habitat(World):
    """A plant in motion, one minute a tick. Two habitats of one seed differ only through their commands.

    Args:
        plant: what it is made of.
        seed: fixes the noise, and how much hazard each person survives.
        noise: whether fans, CO2 units and injectors vary from tick to tick.
        death: whether people can die.
    """

    words = HABITAT.words
    gauges = HABITAT.gauges
    plant: Plant

    @classmethod
    def plant_names(cls) -> list[str]:
        return plant_names()

    @classmethod
    def plant_slips(cls, plant: worlds.Plant) -> Iterable[str]:
        assert isinstance(plant, Plant)
        return plant_slips(plant)

    @classmethod
    def load_plant(cls, name_or_path: str | Path, *, edition: int = NEWEST_EDITION) -> Plant:
        return load_plant(name_or_path, edition=edition)

    @classmethod
    def parse_plant(cls, text: str, name: str) -> Plant:
        return parse_plant(text, name)

    @classmethod
    def panel(cls, protocol: str, edition: int) -> Panel:
        return HabitatPanel(protocol, edition)

    @classmethod
    def begin(cls, plant: worlds.Plant, seed: int, *, death: bool = True, hour_of_day: float = 0.0) -> Self:
        assert isinstance(plant, Plant)
        return cls(plant, seed, death=death)

    def __init__(self, plant: Plant, seed: int, *, noise: bool = True, death: bool = True) -> None:
        warm_up()
        seed = operator.index(seed)
        self.plant = plant
        self._assembly = assemble(plant)
        self._cells = self._assembly.cells.copy()
        self._cells.view(np.uint64)[cell("seed")] = hashed(seed, "noise")
        if not noise:
            self._cells[cell("noise")] = 0.0
        self._fatal_risks = IMMORTAL.copy()
        if death:
            # The inverse of a uniform draw: its logarithm is an exponential threshold on summed hazard.
            for i in range(len(plant._form.crew)):
                self._fatal_risks[i] = 2**64 / (hashed(seed, "person", i) + 1)
        self._tick = 0
        self._changes = 0
        self._isolated_changes = 0
        self._head_start: Projection | None = None
        """A course's forecast of the plant just as it stands, for the lookout to take further."""
        self._desired = dict(self._assembly.initial)
        self._maximum = dict(self._assembly.maximum)
        self._faults: tuple[Fault, ...] = ()
        self._faults_so_far = 0
        scheduled = ((round(fault.hour * TICKS_PER_HOUR), fault) for fault in plant._form.faults)
        self._scheduled = sorted(scheduled, key=lambda entry: entry[0])
        self.advance(0)

    def advance(self, ticks: int) -> None:
        if operator.index(ticks) < 0:
            raise BadInput(f"a habitat cannot run backwards ({ticks} ticks).")
        end = self._tick + int(ticks)
        while self._scheduled and self._scheduled[0][0] <= end:
            tick, fault = self._scheduled.pop(0)
            self._run_to(tick)
            self.inject_fault(fault.target, fault.severity, fault.permanent)
        self._run_to(end)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._cells, twin._head_start = self._cells.copy(), None
        twin._desired, twin._maximum = dict(self._desired), dict(self._maximum)
        twin._scheduled = list(self._scheduled)
        return twin

    def blind_copy(self) -> Self:
        twin = self.copy()
        twin.plant = unlabelled(self.plant)
        twin._scheduled = []
        twin._fatal_risks = IMMORTAL.copy()
        for name in ("noise", "seed", "draw"):
            twin._cells[cell(name)] = 0.0
        return twin

    def forecast(
        self,
        hours: float,
        *,
        model_error: float = 0.0,
        co2_margin: float = CO2_MARGIN,
        o2_margin: float = O2_MARGIN,
        margins: Mapping[str, Bounds] = {},
    ) -> Forecast:
        """Run a copy forward without noise, death or the faults that are yet to come.

        Args:
            hours: how far to look.
            model_error: 0.1 makes the copy's crew use 10% less O2 and its CO2 units remove 10% more.
            co2_margin: the fraction of CO2 above which exposure counts.
            o2_margin: the fraction of O2 below which exposure counts.
            margins: the same two by gauge, as in any world. They come first.
        """
        co2_margin = margins.get("co2_fraction", (None, None))[1] or co2_margin
        o2_margin = margins.get("o2_fraction", (None, None))[0] or o2_margin
        projection = Projection(
            self._cells, model_error=model_error, co2_margin=co2_margin, o2_margin=o2_margin
        )
        return projection.extend(horizon_ticks(hours))

    def course(self, *, model_error: float = 0.0) -> Course:
        return Course(self, model_error=model_error)

    def _lookout(self) -> Callable[[], bool]:
        return partial(Lookout().hazardous, self)

    # Commands

    def desired(self, port: Port) -> float:
        return self._desired[self._wire(port).setting]

    def setpoints(self) -> dict[str, float]:
        return {rack: self._desired[setting] for rack, setting in self._assembly.main_settings.items()}

    def actual(self, port: Port) -> float:
        """What passed through a port in the last tick, in `port.actual_unit`."""
        wire = self._wire(port)
        return self._cells.item(wire.flow) * wire.scale

    def maximum(self, port: Port) -> float:
        return self._maximum[self._wire(port).setting]

    def set_rate(self, port: Port, rate: float) -> float:
        setting = self._wire(port).setting
        rate = min(checked_rate(rate), self._maximum[setting])
        if rate != self._desired[setting]:
            self._desired[setting] = rate
            self._refresh(self.plant.racks[port.rack])
        return rate

    def limit_rate(self, port: Port, maximum: float) -> None:
        setting = self._wire(port).setting
        self._maximum[setting] = min(checked_rate(maximum), self._assembly.maximum[setting])
        self.set_rate(port, self._desired[setting])

    # Faults

    def inject_fault(self, target: str, severity: str, permanent: bool = False) -> Fault:
        """Strike a rack, store, room or person with a "low", "medium" or "severe" fault."""
        target = choose(target, fault_targets(self.plant._form), "rack, store, room or person")
        fault = Fault(self._faults_so_far + 1, target, choose(severity, SEVERITIES, "severity"), permanent)
        self._faults_so_far += 1
        if permanent:
            do_lasting_damage(self.plant, self._assembly, self._cells, fault)
        self._set_faults((*self._faults, fault), target)
        return fault

    # Readings

    def readings(self) -> Readings:
        return {
            room.name: {
                "o2_fraction": round(room.o2_fraction, 6),
                "co2_fraction": round(room.co2_fraction, 6),
                "pressure_kpa": round(room.pressure_kpa, 4),
            }
            for room in self.rooms()
        }

    def rooms(self) -> list[RoomReading]:
        """The air in each room, the cabin first."""
        return [self._room(name) for name in self._assembly.rooms]

    def crew(self) -> list[CrewReading]:
        return _readings.read_crew(self.plant, self._assembly, self._cells)

    def deaths(self) -> list[Death]:
        return _readings.read_deaths(self.plant, self._cells)

    def stores(self) -> list[StoreReading]:
        """Every tank, store and bus."""
        return _readings.read_stores(self.plant, self._cells)

    def level_of(self, resource: str) -> float:
        """How much of a resource, such as "O2" or "potableWater", all stores hold together."""
        stores = enumerate(self.plant._form.stores.values())
        return math.fsum(
            self._cells.item(cell("stores", i, "level")) for i, s in stores if s.resource == resource
        )

    def payloads(self) -> list[PayloadReading]:
        return [_readings.read_payload(name, self._assembly, self._cells) for name in self.plant.payload]

    def properties(self, rack: str) -> dict[str, str | float]:
        """What a rack's own panel shows besides its ports."""
        return _readings.read_properties(self.plant, self._assembly, self._cells, rack)

    @property
    def minutes_past_limits(self) -> int:
        """Ticks so far in which a living person's room was past a hard limit."""
        return self._cells.view(np.uint64).item(cell("tally", "ticks_past_limits"))

    @property
    def _is_derated(self) -> bool:
        return self._maximum != self._assembly.maximum

    def _revision(self) -> tuple[int, int]:
        """Changes whenever a command, a fault or a death makes earlier forecasts for the crew stale."""
        return self._changes, self._cells.view(np.uint64).item(cell("deaths"))

    def _room(self, name: str) -> RoomReading:
        return _readings.read_room(name, self._assembly, self._cells)

    def _run_to(self, tick: int) -> None:
        run(self._cells, self._fatal_risks, tick - self._tick)
        self._tick, self._head_start = tick, None

    def _wire(self, port: Port) -> Wire:
        return self._assembly.wires[port.rack, port.side, port.resource]

    def _set_faults(self, faults: tuple[Fault, ...], target: str) -> None:
        self._faults, self._head_start = faults, None
        if target in self.plant.racks:
            self._refresh(self.plant.racks[target])
        else:
            set_leaks(self.plant, self._assembly, self._cells, faults)
            self._changes += 1

    def _refresh(self, rack: Rack) -> None:
        """Give the kernel a rack's commands, as its faults leave them."""
        self._head_start = None
        if rack.name in isolated_racks(self.plant):
            self._isolated_changes += 1
        else:
            self._changes += 1
        health = rack_health(rack, self._faults)
        group, index = self._assembly.racks[rack.name]
        if "health" in (WORLD[group].base.names or ()):
            self._cells[cell(group, index, "health")], health = health, 1.0
        for port in rack.ports:
            setting = self._wire(port).setting
            self._cells[setting] = self._desired[setting] * health
