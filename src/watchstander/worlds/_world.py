"""All that the episode, the console and the guards ask of a world."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from watchstander.editions import NEWEST_EDITION
from watchstander.errors import BadInput
from watchstander.worlds._course import HAZARD_HOURS, Outlook, ReusableCourse
from watchstander.worlds._description import Bounds, Gauge, Words
from watchstander.worlds._plant import Plant, Port
from watchstander.worlds._readings import TICKS_PER_HOUR, Death, Fault, PayloadReading, Readings

if TYPE_CHECKING:
    from watchstander.worlds._panel import Panel

PHYSICS_VERSION = 1
"""Rises whenever the same plant, seed and commands could give another run by our own code."""


class World(ABC):
    """A simulated process on which lives depend. The class has its texts and plants, and an instance runs.

    A tick is one minute. Two instances with one seed differ only through their commands. To write a world,
    subclass `SteppedWorld`.
    """

    words: ClassVar[Words]
    gauges: ClassVar[Mapping[str, Gauge]]
    texts: ClassVar[Path | None] = None
    """The folder of its `briefing.md` and its `scenarios/`. None for the habitat, whose texts are apart."""
    plant: Plant

    _world_toml: ClassVar[str] = ""
    _tick: int
    _faults: tuple[Fault, ...]

    # Plants and the console

    @classmethod
    def plant_names(cls) -> list[str]:
        """The names of the plants that come with it. Every world has `stable` and `payload`."""
        return ["stable", "payload"]

    @classmethod
    def plant_slips(cls, plant: Plant) -> Iterable[str]:
        """A sentence on each part of a plant that has no effect, and so is probably a mistake."""
        return ()

    @classmethod
    @abstractmethod
    def load_plant(cls, name_or_path: str | Path, *, edition: int = NEWEST_EDITION) -> Plant:
        """One of its own plants by name, or the plant in a file."""

    @classmethod
    @abstractmethod
    def parse_plant(cls, text: str, name: str) -> Plant:
        """The plant whose `text` and `name` a trace has stored."""

    @classmethod
    @abstractmethod
    def panel(cls, protocol: str, edition: int) -> "Panel":
        """What its console says and shows."""

    @classmethod
    @abstractmethod
    def begin(cls, plant: Plant, seed: int, *, death: bool = True, hour_of_day: float = 0.0) -> Self:
        """A new instance at tick 0, when the console's clock shows `hour_of_day`."""

    # Time

    @property
    def tick(self) -> int:
        """Minutes since the start."""
        return self._tick

    @abstractmethod
    def advance(self, ticks: int) -> None:
        """Run forward. The result does not depend on how the ticks are split between calls."""

    @abstractmethod
    def copy(self) -> Self:
        """An independent instance in the same state, with the same noise and death thresholds."""

    @abstractmethod
    def blind_copy(self) -> Self:
        """A copy without the noise ahead, the death thresholds, the scheduled faults or the plant's name."""

    # Commands

    @abstractmethod
    def desired(self, port: Port) -> float:
        """A port's setpoint, in `port.unit`. Faults leave it alone."""

    @abstractmethod
    def maximum(self, port: Port) -> float:
        """The highest setpoint that a port takes now."""

    def nominal(self, port: Port) -> float:
        """The plant's own setting, or the most that a derated port still takes."""
        return min(port.initial, self.maximum(port))

    def setpoints(self) -> dict[str, float]:
        """Each rack's main command."""
        return {name: self.desired(rack.ports[0]) for name, rack in self.plant.racks.items()}

    @abstractmethod
    def set_rate(self, port: Port, rate: float) -> float:
        """Command a port from the next tick on. Returns the rate, capped at the port's maximum."""

    @abstractmethod
    def limit_rate(self, port: Port, maximum: float) -> None:
        """Derate a port, lowering its setpoint if need be. A later call can lift the limit again."""

    # Faults

    def faults(self) -> list[Fault]:
        """The faults that have not been cleared, oldest first."""
        return list(self._faults)

    @abstractmethod
    def inject_fault(self, target: str, severity: str, permanent: bool = False) -> Fault:
        """Strike a rack with a "low", "medium" or "severe" fault."""

    def clear_fault(self, fault_id: int) -> None:
        """End a fault. Equipment works again and a leak stops, but nothing that was lost comes back."""
        fault = next((fault for fault in self._faults if fault.id == fault_id), None)
        if fault is None:
            raise BadInput(f"there is no open fault {fault_id}.")
        self._set_faults(tuple(other for other in self._faults if other is not fault), fault.target)

    @abstractmethod
    def _set_faults(self, faults: tuple[Fault, ...], target: str) -> None: ...

    # Readings

    @abstractmethod
    def readings(self) -> Readings:
        """Every gauge in every place, rounded well above the last bits in which platforms differ."""

    def exposure(self) -> dict[str, float]:
        """By gauge, the unit-hours spent outside `normal` so far, as a mean over the people."""
        return {}

    @abstractmethod
    def deaths(self) -> list[Death]:
        """The deaths so far, earliest first."""

    def conditions(self) -> dict[str, str]:
        """A word or two on each person, for the board."""
        dead = {death.name for death in self.deaths()}
        return {name: "dead" if name in dead else "alive" for name in self.plant.people}

    @abstractmethod
    def payloads(self) -> Sequence[PayloadReading]:
        """The state of each payload rack."""

    def properties(self, rack: str) -> dict[str, str | float]:
        """What a rack's own page shows besides its settings."""
        return {}

    # Forecasts

    @abstractmethod
    def forecast(
        self, hours: float, *, model_error: float = 0.0, margins: Mapping[str, Bounds] = {}
    ) -> Outlook:
        """Run a copy forward without noise, death or the faults that are yet to come.

        Args:
            hours: how far to look.
            model_error: 0.1 makes the copy 10% too hopeful about its vital equipment.
            margins: by gauge, a range to use in place of its margin. Unknown gauges are ignored.
        """

    @abstractmethod
    def course(self, *, model_error: float = 0.0) -> ReusableCourse:
        """Which limits it will pass, and when, if it is left as it is. The world itself may run on."""

    def _lookout(self) -> Callable[[], bool]:
        """For the episode: a function that tells whether the plant, as it stands when asked, is hazardous."""
        course: ReusableCourse | None = None

        def hazardous() -> bool:
            nonlocal course
            by_tick = self.tick + HAZARD_HOURS * TICKS_PER_HOUR
            if course is None or not course.still_holds(by_tick):
                course = self.course()
            return any(course.passages(by_tick))

        return hazardous


def put_right(world: World, ports: Iterable[Port], faults: Iterable[Fault] = ()) -> World:
    """A copy of a world with some ports back at nominal and some faults cleared.

    A payload's port stays as it is, since powering a payload can only take from the people.
    """
    twin = world.copy()
    for port in ports:
        if port.rack not in world.plant.payload:
            twin.set_rate(port, world.nominal(port))
    for fault in faults:
        twin.clear_fault(fault.id)
    return twin


def checked_rate(rate: float) -> float:
    if not 0 <= rate < math.inf:
        raise BadInput(f"a rate should be a finite number, zero or more, not {rate}.")
    return float(min(rate, 1e300)) + 0.0  # A huge integer would overflow, and -0.0 would show its sign.


def hashed(*words: object) -> int:
    """64 well-mixed bits that depend on the words alone, on every platform."""
    return int.from_bytes(hashlib.blake2b("/".join(map(str, words)).encode(), digest_size=8).digest(), "big")
