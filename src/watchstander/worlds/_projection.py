"""Forecasts of a stepped world: a blind copy, run on in long steps."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from watchstander.worlds._course import HAZARD_HOURS, Passage, ReusableCourse, checked_model_error
from watchstander.worlds._description import Bounds
from watchstander.worlds._readings import TICKS_PER_HOUR
from watchstander.worlds._strain import GRAVE, Strain

if TYPE_CHECKING:
    from watchstander.worlds._stepped import SteppedWorld


class Forecast(NamedTuple):
    """A stepped world's `Outlook`."""

    passes_limit: bool
    first_breach_tick: int | None
    exposure_hours: float
    greatest_depletion: float
    supply_depletion: float = 0.0


class Projection(ReusableCourse):
    """The course of the living. With `for_the_dead`, it is everyone's if nobody is alive."""

    def __init__(
        self,
        world: "SteppedWorld",
        model_error: float,
        margins: Mapping[str, Bounds] = {},
        *,
        for_the_dead: bool = False,
    ) -> None:
        self._world, self._revision = world, world._changes
        self._ahead = ahead = world.blind_copy()
        ahead._model_error = checked_model_error(model_error)
        dead = {death.name for death in world.deaths()}
        living = Counter(place for name, place in world.plant.people.items() if name not in dead)
        if for_the_dead and not living:
            living = Counter(world.plant.people.values())
        self._watched = [
            (strain, margins.get(strain.key, strain.gauge.margin), living[strain.place])
            for strain in ahead._strains
            if living[strain.place]
        ]
        self._passages: dict[tuple[str, str, bool], Passage] = {}
        for strain, _, _ in self._watched:  # a limit that is past already is past now, not a step later
            self._note_passages(strain, is_grave=False)
        self._exposure_hours = self._greatest_depletion = 0.0

    def forecast(self, to_tick: int) -> Forecast:
        next_tick = self._ahead.tick + 1
        while self._ahead.tick < to_tick:
            self._step(to_tick)
        first = min((max(passage.tick, next_tick) for passage in self._passages.values()), default=None)
        return Forecast(first is not None, first, self._exposure_hours, self._greatest_depletion)

    def passages(self, by_tick: int) -> Iterator[Passage]:
        given = 0
        while True:
            if given < len(self._passages):
                passage = list(self._passages.values())[given]
                if passage.tick > by_tick:
                    return
                given += 1
                yield passage
            elif self._ahead.tick < by_tick:
                self._step(by_tick)
            else:
                return

    def loss_of(self, payload: str, by_tick: int) -> int | None:
        lost_at = self._ahead._loss_of(payload)
        return lost_at if lost_at is not None and lost_at <= by_tick else None

    @property
    def stale(self) -> bool:
        return self._revision != self._world._changes

    def still_holds(self, by_tick: int) -> bool:
        world = self._world
        if self.stale or any(strain.past(strain.gauge.margin) for strain in world._strains):
            return False
        if first := next(self.passages(by_tick), None):
            return first.tick - world.tick > HAZARD_HOURS * TICKS_PER_HOUR
        return self._exposure_hours == 0

    def _step(self, to_tick: int) -> None:
        """Steps end on round ticks, so that forecasts from different moments agree."""
        ahead = self._ahead
        ticks = min(ahead.forecast_minutes - ahead.tick % ahead.forecast_minutes, to_tick - ahead.tick)
        ahead._run(ticks)
        for strain, margin, people in self._watched:
            self._exposure_hours += strain.past(margin) * people * ticks / TICKS_PER_HOUR
            if strain.depletion:
                self._greatest_depletion = max(self._greatest_depletion, strain.depletion)
                self._note_passages(strain, is_grave=strain.depletion >= GRAVE)

    def _note_passages(self, strain: Strain, *, is_grave: bool) -> None:
        if strain.past(strain.gauge.limit):
            limit, place = strain.limit_name, strain.place
            for grave in (False, True) if is_grave else (False,):
                if (place, limit, grave) not in self._passages:
                    self._passages[place, limit, grave] = Passage(self._ahead.tick, limit, grave, place)
