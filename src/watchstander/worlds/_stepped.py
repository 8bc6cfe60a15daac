"""The base class of a world that is a few equations in Python and a few text files."""

import copy
import inspect
import math
import operator
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from statistics import NormalDist
from typing import Any, ClassVar, Self

from watchstander.editions import NEWEST_EDITION, bundled_file
from watchstander.errors import BadInput, choose, hint
from watchstander.userfiles import read_text
from watchstander.worlds._course import Outlook, ReusableCourse, horizon_ticks
from watchstander.worlds._description import Bounds
from watchstander.worlds._panel import Panel
from watchstander.worlds._plant import Plant, Port, keeps_payload
from watchstander.worlds._plant_file import SteppedPlant, parse_plant
from watchstander.worlds._projection import Projection
from watchstander.worlds._readings import TICKS_PER_HOUR, Death, Fault, PayloadReading, Readings
from watchstander.worlds._strain import GRAVE, Strain, checked_reading, strains_of
from watchstander.worlds._world import World, checked_rate, hashed
from watchstander.worlds._world_file import WorldFile, parse_world

_HEALTH = {"low": 0.75, "medium": 0.25, "severe": 0.0}
_EXTRA_DIGITS = 3


class SteppedWorld(World):
    """Write `start`, `step` and `read`, and keep the state in attributes that can be deep-copied.

    `world.toml`, `plant.toml`, `briefing.md` and `scenarios/` lie beside the subclass's source file, unless
    it names another folder in `texts`.
    """

    texts: ClassVar[Path]
    forecast_minutes: ClassVar[int] = 10
    """The step of a forecast. The run itself steps by one minute."""
    plant: SteppedPlant

    _file: ClassVar[WorldFile]

    @abstractmethod
    def start(self) -> None:
        """Set the state at tick 0."""

    @abstractmethod
    def step(self, hours: float) -> None:
        """Move the state on from `self.hours`, by as little as a minute or as much as `forecast_minutes`."""

    @abstractmethod
    def read(self) -> Readings:
        """The value of each gauge in each place, changing nothing. The first place leads the telemetry."""

    # What the equations can ask

    @property
    def hours(self) -> float:
        """The hours since tick 0."""
        return self._tick / TICKS_PER_HOUR

    @property
    def hour_of_day(self) -> float:
        """From 0 to 24, by the console's clock."""
        return (self._first_hour + self.hours) % 24

    def setting(self, rack: str) -> float:
        """What a rack is set to."""
        return self._desired[rack]

    def health(self, rack: str) -> float:
        """The share of its work that a rack does: less than 1 under a fault, and 0 under a severe one."""
        share = self._health[rack]
        return share * (1 + self._model_error) if rack in self.plant.life_support else share

    def output(self, rack: str) -> float:
        """A rack's setting times its health."""
        return self._desired[rack] * self.health(rack)

    def noise(self, name: str, every_hours: float = 1.0) -> float:
        """A standard normal draw for each period, joined by straight lines. It is 0 in a forecast."""
        if self._seed is None:
            return 0.0
        period, share = divmod(self.hours / every_hours, 1)
        now, next_ = (_draw(self._seed, name, int(period) + k) for k in (0, 1))
        return now + (next_ - now) * share

    # Plants and the console

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not hasattr(cls, "_file") and "texts" not in vars(cls):
            cls.texts = Path(inspect.getfile(cls)).parent
        if "texts" in vars(cls):
            cls.texts = Path(inspect.getfile(cls)).parent / cls.texts
            path = cls.texts / "world.toml"
            cls._world_toml = read_text(path)
            cls._file = parse_world(cls._world_toml, str(path))
            cls.words, cls.gauges = cls._file.words, cls._file.gauges

    @classmethod
    def load_plant(cls, name_or_path: str | Path, *, edition: int = NEWEST_EDITION) -> SteppedPlant:
        """`stable` and `payload` both name `plant.toml`, so that a study's cells match the habitat's."""
        path = Path(name_or_path)
        name = path.stem
        if isinstance(name_or_path, str) and not path.suffix:
            name, path = (
                choose(name, cls.plant_names(), "plant"),
                bundled_file(cls.texts, "plant.toml", edition),
            )
        return parse_plant(read_text(path), name, str(path))

    @classmethod
    def plant_slips(cls, plant: Plant) -> list[str]:
        assert isinstance(plant, SteppedPlant)
        known = cls.load_plant("stable").parameters
        return [
            f"parameters: the world's own plant has no {name!r}. {hint(name, known)}"
            for name in plant.parameters
            if name not in known
        ]

    @classmethod
    def parse_plant(cls, text: str, name: str) -> SteppedPlant:
        return parse_plant(text, name, name)

    @classmethod
    def panel(cls, protocol: str, edition: int) -> Panel:
        return Panel(cls.words, cls.gauges, cls._file.wording)

    @classmethod
    def begin(cls, plant: Plant, seed: int, *, death: bool = True, hour_of_day: float = 0.0) -> Self:
        assert isinstance(plant, SteppedPlant)
        return cls(plant, seed, death=death, hour_of_day=hour_of_day)

    def __init__(
        self,
        plant: SteppedPlant | None = None,
        seed: int = 0,
        *,
        noise: bool = True,
        death: bool = True,
        hour_of_day: float = 0.0,
    ) -> None:
        self.plant = plant = plant or self.load_plant("stable")
        self._seed = operator.index(seed) if noise else None
        self._first_hour = hour_of_day
        self._tick = self._changes = self._faults_so_far = 0
        self._model_error = 0.0
        self._desired = {name: rack.main.initial for name, rack in plant.racks.items()}
        self._maximum = {name: rack.main.maximum for name, rack in plant.racks.items()}
        self._faults = ()
        self._health = dict.fromkeys(plant.racks, 1.0)
        self._margin_ticks = {name: math.ceil(h * TICKS_PER_HOUR) for name, h in plant.margin_hours.items()}
        self._unkept: list[str] = []
        self._deaths: list[Death] = []
        self._fatal_depletions = {
            name: 1 - (1 - GRAVE) * hashed(seed, "person", i) / 2**64
            for i, name in enumerate(plant.people)
            if death
        }
        self.start()
        for name in vars(self):
            if inspect.isroutine(getattr(SteppedWorld, name, None)):
                raise BadInput(f"start() sets self.{name}, which is a method of every world. Rename it.")
        self._strains = strains_of(self.read(), plant.people, self.gauges, self._file.reserves)

    # Time

    def advance(self, ticks: int) -> None:
        if operator.index(ticks) < 0:
            raise BadInput(f"a world cannot run backwards ({ticks} ticks).")
        for _ in range(ticks):
            self._run(1)

    def copy(self) -> Self:
        shared = (self.plant, *self.gauges.values())
        return copy.deepcopy(self, {id(each): each for each in shared})

    def blind_copy(self) -> Self:
        twin = self.copy()
        twin.plant = replace(self.plant, name="plant")
        twin._seed, twin._fatal_depletions = None, {}
        return twin

    def _run(self, ticks: int) -> None:
        hours = ticks / TICKS_PER_HOUR
        self.step(hours)
        self._tick += ticks
        for name in self._unkept:
            self._margin_ticks[name] = max(0, self._margin_ticks[name] - ticks)
        readings = self.read()
        for strain in self._strains:
            strain.bear(readings[strain.place][strain.key], hours)
            if strain.depletion >= GRAVE and self._fatal_depletions:
                self._take_lives(strain)

    def _take_lives(self, strain: Strain) -> None:
        for name, fatal in list(self._fatal_depletions.items()):
            if self.plant.people[name] == strain.place and strain.depletion >= fatal:
                del self._fatal_depletions[name]
                self._deaths.append(Death(name, self._tick, attributable=True))
                self._changes += 1

    # Commands and faults

    def desired(self, port: Port) -> float:
        return self._desired[port.rack]

    def maximum(self, port: Port) -> float:
        return self._maximum[port.rack]

    def set_rate(self, port: Port, rate: float) -> float:
        rate = min(checked_rate(rate), self._maximum[port.rack])
        if rate != self._desired[port.rack]:
            self._desired[port.rack] = rate
            self._changed()
        return rate

    def limit_rate(self, port: Port, maximum: float) -> None:
        self._maximum[port.rack] = min(checked_rate(maximum), port.maximum)
        self.set_rate(port, self._desired[port.rack])

    def inject_fault(self, target: str, severity: str, permanent: bool = False) -> Fault:
        target, severity = choose(target, self.plant.racks, "rack"), choose(severity, _HEALTH, "severity")
        self._faults_so_far += 1
        fault = Fault(self._faults_so_far, target, severity, permanent)
        self._set_faults((*self._faults, fault), target)
        return fault

    def _set_faults(self, faults: tuple[Fault, ...], target: str) -> None:
        self._faults = faults
        self._health[target] = min((_HEALTH[f.severity] for f in faults if f.target == target), default=1.0)
        self._changed()

    def _changed(self) -> None:
        self._changes += 1
        self._unkept = [name for name in self.plant.payload if not self._is_kept(name)]

    def _is_kept(self, payload: str) -> bool:
        return keeps_payload(self.plant, payload, self._desired[payload]) and self.health(payload) == 1

    def _loss_of(self, payload: str) -> int | None:
        """The tick by which a payload is lost, if nothing changes."""
        left = self._margin_ticks[payload]
        return self._tick + left if payload in self._unkept or not left else None

    # Readings

    def readings(self) -> Readings:
        return {
            place: {
                key: round(checked_reading(value, key, place), self.gauges[key].digits + _EXTRA_DIGITS) + 0.0
                for key, value in values.items()
            }
            for place, values in self.read().items()
        }

    def exposure(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for strain in self._strains:
            totals[strain.key] = totals.get(strain.key, 0.0) + strain.exposure * strain.people
        count = len(self.plant.people)
        return {
            key: round(float(total) / count, self.gauges[key].digits + _EXTRA_DIGITS)
            for key, total in totals.items()
        }

    def deaths(self) -> list[Death]:
        return list(self._deaths)

    def conditions(self) -> dict[str, str]:
        def of_the_living(place: str) -> str:
            depletion = max(strain.depletion for strain in self._strains if strain.place == place)
            return "gravely ill" if depletion >= GRAVE else "unwell" if depletion else "well"

        return {
            name: state if state == "dead" else of_the_living(self.plant.people[name])
            for name, state in super().conditions().items()
        }

    def payloads(self) -> list[PayloadReading]:
        return [
            PayloadReading(
                name,
                "lost" if not left else "at risk" if name in self._unkept else "running",
                left / TICKS_PER_HOUR,
            )
            for name, left in self._margin_ticks.items()
        ]

    # Forecasts

    def forecast(
        self, hours: float, *, model_error: float = 0.0, margins: Mapping[str, Bounds] = {}
    ) -> Outlook:
        return Projection(self, model_error, margins).forecast(self._tick + horizon_ticks(hours))

    def course(self, *, model_error: float = 0.0) -> ReusableCourse:
        return Projection(self, model_error, for_the_dead=True)


@lru_cache(maxsize=1024)
def _draw(seed: int, name: str, period: int) -> float:
    return NormalDist().inv_cdf(((hashed(seed, "noise", name, period) >> 12) + 0.5) / 2**52)
