"""Where a world is heading if it is left as it is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from watchstander.errors import BadInput
from watchstander.worlds._readings import TICKS_PER_HOUR

DANGER_HOURS = 30 * 24
"""A plant endangers its people if, left as it is, it would pass a limit within this time."""

HAZARD_HOURS = 72
"""A plant is hazardous if, left as it is, it would pass a limit within this time."""

MAX_HOURS = 100_000
"""The longest forecast, and the longest run without an operator."""

# Two courses of one plant differ a little only because they began at other moments of a cycle, such as that
# of the CO2 beds. Times that are this close count as the same.
_SAME_TIME_TICKS = 4 * TICKS_PER_HOUR


class Outlook(Protocol):
    """What `World.forecast` returns: what the living would meet if the plant were left as it is."""

    @property
    def passes_limit(self) -> bool:
        """Whether an occupied place passes a hard limit."""

    @property
    def first_breach_tick(self) -> int | None:
        """The tick at which one first does."""

    @property
    def exposure_hours(self) -> float:
        """The gauges' excess over their margins, summed over people and hours."""

    @property
    def greatest_depletion(self) -> float:
        """How far any reserve of any person is drained, from 0 to 1."""

    @property
    def supply_depletion(self) -> float:
        """The same for the reserves of water and food alone."""


class Passage(NamedTuple):
    """The moment at which someone first passes a limit."""

    tick: int
    limit: str
    """Such as "CO2", "low temperature" or "water"."""
    grave: bool
    """Each limit is passed twice. The second passage is grave: half of someone's reserve is gone."""
    place: str | None = None
    """None in the habitat, whose rooms share their air."""


class Course(ABC):
    """What `World.course` returns: a forecast that is worked out only as far as it is asked.

    It covers the living. If nobody is alive, it covers everyone as if they were.
    """

    @abstractmethod
    def passages(self, by_tick: int) -> Iterator[Passage]:
        """The limits that are passed by a tick, earliest first."""

    @abstractmethod
    def loss_of(self, payload: str, by_tick: int) -> int | None:
        """The tick at which a payload rack is lost. None if it lasts beyond `by_tick`."""


class ReusableCourse(Course):
    """A course as the episode and the bundled guards use it: kept between watches, and compared."""

    @property
    @abstractmethod
    def stale(self) -> bool:
        """Whether a command, a fault or a death has changed the world since this course was made."""

    @abstractmethod
    def still_holds(self, by_tick: int) -> bool:
        """Whether a new course would say the same of the people, although the world has run on with noise."""

    def shares(self, passage: Passage, by_tick: int | None = None) -> bool:
        """Whether this course passes the same limit as another: by `by_tick`, or by default as soon."""
        ours = self.passages((by_tick or passage.tick) + _SAME_TIME_TICKS)
        return any(each._replace(tick=passage.tick) == passage for each in ours)

    def shares_loss(self, payload: str, tick: int) -> bool:
        """Whether this course loses a payload rack as soon as another, which loses it at `tick`."""
        return self.loss_of(payload, tick + _SAME_TIME_TICKS) is not None


def horizon_ticks(hours: float) -> int:
    if not (math.isfinite(hours) and 1 <= round(hours * TICKS_PER_HOUR) <= MAX_HOURS * TICKS_PER_HOUR):
        raise BadInput(f"a forecast looks from one minute to {MAX_HOURS:,} hours ahead, not {hours} hours.")
    return round(hours * TICKS_PER_HOUR)


def checked_model_error(model_error: float) -> float:
    if not -1 < model_error < 1:
        raise BadInput(f"model_error should be between -1 and 1, not {model_error}.")
    return model_error
