"""Where a habitat is heading if it is left as it is, worked out only as far as it is asked."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from watchstander.habitat._constants import TICKS_PER_HOUR
from watchstander.habitat._forecast import Projection
from watchstander.habitat._layout import HALF_GONE, PAYLOAD_LOST, RESERVES, as_record, cell, span
from watchstander.habitat._lookout import well_clear
from watchstander.worlds import HAZARD_HOURS, Passage, ReusableCourse

if TYPE_CHECKING:
    from watchstander.habitat._habitat import Habitat

# Noise shifts the time of a limit a little, which matters once it is as near as this.
_NEAR_TICKS = HAZARD_HOURS * TICKS_PER_HOUR


class Course(ReusableCourse):
    """A forecast without noise, death or faults yet to come. If nobody is alive, it is for the whole crew.

    Args:
        habitat: is copied, so it may run on.
        model_error: as in `Habitat.forecast`.
    """

    def __init__(self, habitat: "Habitat", *, model_error: float = 0.0) -> None:
        self._habitat, self._revision = habitat, habitat._revision()
        self._isolated_changes = habitat._isolated_changes
        self._projection = Projection(habitat._cells, model_error=model_error)
        counts = self._projection.counts
        counts[cell("tally", "stop_at_mark")] = 1
        if counts[cell("deaths")] == counts[cell("used", "crew")]:
            as_record(self._projection.cells)["crew"]["died_at"] = 0
        elif model_error == 0:
            habitat._head_start = self._projection
        self._marks = counts[span("tally", "marks")]

    def passages(self, by_tick: int) -> Iterator[Passage]:
        given = 0
        while True:
            marks = enumerate(self._marks[:PAYLOAD_LOST].tolist())
            found = sorted((tick, mark) for mark, tick in marks if 0 < tick <= by_tick)
            for tick, mark in found[given:]:
                yield Passage(tick, RESERVES[mark % len(RESERVES)], grave=mark >= HALF_GONE)
            given = len(found)
            if not self._run_on(by_tick):
                return

    def loss_of(self, payload: str, by_tick: int) -> int | None:
        mark = PAYLOAD_LOST + self._habitat._assembly.racks[payload][1]
        while not self._marks[mark] and self._run_on(by_tick):
            pass
        return int(self._marks[mark]) if 0 < self._marks[mark] <= by_tick else None

    @property
    def stale(self) -> bool:
        habitat = self._habitat
        return (self._revision, self._isolated_changes) != (habitat._revision(), habitat._isolated_changes)

    def still_holds(self, by_tick: int) -> bool:
        if self._revision != self._habitat._revision():
            return False
        if first := next(self.passages(by_tick), None):
            return first.tick - self._habitat.tick > _NEAR_TICKS
        return well_clear(self._projection.extend(0))

    def _run_on(self, to_tick: int) -> bool:
        """Run to a tick, or to the next mark before it. False if it was there already."""
        ticks = to_tick - self._projection.tick
        if ticks > 0:
            self._projection.advance(ticks)
        return ticks > 0
