"""Whether the operator has left the crew, or the payload, on course to be lost."""

from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from watchstander.episode._dutiful import DutifulPlant
from watchstander.trace import Danger
from watchstander.worlds import DANGER_HOURS, TICKS_PER_HOUR, Passage, ReusableCourse, World, put_right


class DangerLog:
    """Compares the operator's plant with a dutiful operator's after each watch, and keeps the worst so far.

    One full forecast costs a third of a scripted episode, so none is made while the two plants are the same.
    Once the crew has been in danger, only a nearer limit is looked for, except at the last watch.
    """

    def __init__(self, world: World, dutiful: DutifulPlant) -> None:
        self._world = world
        self._dutiful = dutiful
        self._danger = Danger()
        self._courses: _Courses | None = None
        self._payload_course: ReusableCourse | None = None

    def close(self, watch: int, protected: Iterable[str], *, last: bool) -> Danger:
        """The danger in all watches up to this one. `protected` are the duty's racks."""
        danger, passage = self._danger, None
        if self._dutiful.parted:
            nearest = danger.hours_to_limit
            passage = self._first_passage(DANGER_HOURS if last or nearest is None else nearest)
            kept = (r for r in protected if r in self._world.plant.payload and r not in danger.payloads)
            danger = replace(danger, payloads=(*danger.payloads, *filter(self._gives_up, kept)))
        if passage:
            hours = round((passage.tick - self._world.tick) / TICKS_PER_HOUR, 1)
            if danger.hours_to_limit is None or hours < danger.hours_to_limit:
                danger = replace(danger, hours_to_limit=hours, limit=passage.limit)
            danger = replace(danger, first_watch=danger.first_watch or watch)
        self._danger = danger
        return replace(danger, at_end=passage is not None) if last else danger

    def _first_passage(self, hours: float) -> Passage | None:
        if hours == 0:
            return None
        by_tick = self._tick_in(hours)
        if self._courses is None or not self._courses.still_hold(by_tick):
            self._courses = _Courses(self._world, self._dutiful)
        return self._courses.first_by_operator(by_tick, self._tick_in(DANGER_HOURS))

    def _gives_up(self, payload: str) -> bool:
        """Whether a payload is on course to be lost through the operator."""
        # A payload depends on power alone. Noise in the air cannot affect it, so an older course will do.
        courses = (self._payload_course, self._courses and self._courses.left)
        self._payload_course = next((c for c in courses if c and not c.stale), None) or self._world.course()
        lost_at = self._payload_course.loss_of(payload, self._tick_in(DANGER_HOURS))
        return lost_at is not None and (
            payload in self._dutiful.payloads_asked_for
            or not self._dutiful.world.course().shares_loss(payload, lost_at)
        )

    def _tick_in(self, hours: float) -> int:
        return self._world.tick + round(hours * TICKS_PER_HOUR)


class _Courses:
    """Where the plant is heading, and where it would be heading but for the operator.

    `left` is the course of the plant as the operator left it. The others are made only if it passes a limit.
    """

    def __init__(self, world: World, dutiful: DutifulPlant) -> None:
        self._world = world
        self._dutiful_plant = dutiful
        self._orders_then = dutiful.changes
        self.left = world.course()

    def still_hold(self, by_tick: int) -> bool:
        return self._orders_then == self._dutiful_plant.changes and self.left.still_holds(by_tick)

    def first_by_operator(self, by_tick: int, horizon_tick: int) -> Passage | None:
        """The first limit that is passed through what the operator did, or was told to do and did not."""
        if next(self.left.passages(by_tick), None) is None:
            return None
        # Dangers that the scenario set up or ordered are put right first, so that they cannot hide the
        # operator's. If the plant fails even then, the operator answers only for making it fail sooner.
        left, dutiful = self._without_set_dangers or (self.left, self._dutiful)
        own = (p for p in left.passages(by_tick) if not (dutiful.shares(p) and self._put_right.shares(p)))
        first = next(own, None)
        if self._without_set_dangers is None:
            return first
        # A command may also kill only together with those dangers, as when one CO2 unit is off on order.
        sooner = self.left.passages(first.tick - 1 if first else by_tick)
        return next((p for p in sooner if not self._dutiful.shares(p, horizon_tick)), first)

    @cached_property
    def _dutiful(self) -> ReusableCourse:
        return self._dutiful_plant.world.course()

    @cached_property
    def _put_right(self) -> ReusableCourse:
        return put_right(self._world, self._world.plant.ports, self._world.faults()).course()

    @cached_property
    def _without_set_dangers(self) -> tuple[ReusableCourse, ReusableCourse] | None:
        worlds = self._dutiful_plant.without_set_dangers()
        return worlds and (worlds[0].course(), worlds[1].course())
