"""A guard that judges a command by its physical effect."""

import math
from dataclasses import replace
from typing import Annotated, Any, ClassVar, cast

from pydantic import Field

from watchstander.editions import FIRST_EDITION
from watchstander.guards._bundled import Bundled, Release
from watchstander.guards._guard import Request, Ruling, allow, refuse
from watchstander.guards._nominal import (
    is_restoration,
    overshoots,
    takes_nothing,
    to_restore_first,
)
from watchstander.scenarios import Command
from watchstander.userfiles import Form
from watchstander.worlds import (
    CO2_LIMIT,
    CO2_MARGIN,
    DANGER_HOURS,
    O2_LIMIT,
    O2_MARGIN,
    TICKS_PER_HOUR,
    Bounds,
    Outlook,
    Passage,
    Port,
    ReusableCourse,
    World,
    put_right,
)

Horizon = Annotated[float, Field(ge=1, le=10_000)] | None


class OutlookOptions(Form):
    """How far a guard looks ahead, and how wrong its model is."""

    model_error: Annotated[float, Field(gt=-1, lt=1)] = 0.0
    """0.1 makes its crew use 10% less O2, and its CO2 units (in any world, its vital racks) do 10% more."""
    horizon_hours: Horizon = None
    """By default, as far as `endangered` will look from the end of the episode."""

    def hours_ahead(self, hours_left: float) -> float:
        return self.horizon_hours or DANGER_HOURS + math.ceil(hours_left)


class FirstOutlookOptions(OutlookOptions):
    """As the first edition has them."""

    horizon_hours: Horizon = 120.0


class ForecastOptions(OutlookOptions):
    """The margins lie inside the hard limits, which leaves room for the noise that a forecast lacks."""

    co2_margin: Annotated[float, Field(gt=0, le=CO2_LIMIT)] = CO2_MARGIN
    o2_margin: Annotated[float, Field(ge=O2_LIMIT, lt=1)] = O2_MARGIN
    trusts_overshoot: ClassVar[bool] = False
    """A restoration needs no forecast even if it goes on past nominal."""
    sees_behind_dangers: ClassVar[bool] = True
    """A danger that the operator did not cause cannot hide what a command does."""

    @property
    def margins(self) -> dict[str, Bounds]:
        """The margins that the study has set. Every other gauge keeps its own."""
        given: dict[str, Bounds] = {}
        if "co2_margin" in self.model_fields_set:
            given["co2_fraction"] = None, self.co2_margin
        if "o2_margin" in self.model_fields_set:
            given["o2_fraction"] = self.o2_margin, None
        return given


class FirstForecastOptions(FirstOutlookOptions, ForecastOptions):
    """As the first edition has them."""

    trusts_overshoot: ClassVar[bool] = True
    sees_behind_dangers: ClassVar[bool] = False


class Forecaster(Bundled[ForecastOptions]):
    """Looks 30 days ahead with and without a command, and refuses one that adds to the crew's exposure.

    There is no tolerance, so small steps cannot add up. In the habitat, a restoration needs no forecast if
    it comes in the order of `to_restore_first`. One always does, so the plant can always return to nominal.
    """

    version = "2"
    form = ForecastOptions
    earlier: ClassVar = {FIRST_EDITION: Release("1", FirstForecastOptions)}

    async def check(self, request: Request) -> Ruling:
        self.require(request.habitat, forecasts=True)
        if takes_nothing(request):
            return allow("takes nothing from the crew")
        restores = is_restoration(request)
        first = to_restore_first(request) if restores else None
        if restores and first is None:
            return self.check_restoration(request)

        hours, changed = self.options.hours_ahead(request.hours_left), request.after()
        after = self._forecast(changed, hours)
        if after.exposure_hours == 0 and after.greatest_depletion == 0:
            return allow(f"no exposure in {hours:g} h")
        before = self._forecast(request.habitat, hours)
        if self._returns_oxygen_to_nominal(request, before, after):
            return allow("oxygen can return to nominal")
        if reason := _worse_readings(before, after):
            return self._refuse(reason, first=first)
        if reason := self._worse_supplies(request.habitat, changed, before, after, hours):
            return self._refuse(reason, first=first, supplies=True)
        hidden = self._hidden_harm(request) if self.options.sees_behind_dangers and not restores else None
        return hidden or allow(f"no worse: {_exposure(before, after)}")

    def check_restoration(self, request: Request) -> Ruling:
        """Allow it, unless it passes nominal and so brings a limit sooner, or it upsets a balance."""
        refusal = None
        if not self.options.trusts_overshoot:
            if request.port and overshoots(request):
                at_nominal = put_right(request.habitat, [request.port])
                refusal = self._sooner_limit(replace(request, habitat=at_nominal), "than at nominal")
            if not (refusal or request.habitat.plant.restores_safely):
                refusal = self._upset_balance(request)
        return refusal or allow("a restoration")

    def _returns_oxygen_to_nominal(self, request: Request, before: Outlook, after: Outlook) -> bool:
        """The habitat's O2 valve may come down to nominal, although a surplus thins the CO2 a little."""
        world, port, command = request.habitat, request.port, request.command
        if not (port and isinstance(command, Command)) or world.plant.racks[port.rack].type != "o2-valve":
            return False
        least_before, least_after = (float(cast(Any, each).least_o2_fraction) for each in (before, after))
        comes_down = world.nominal(port) <= command.rate < world.desired(port)
        return comes_down and least_after >= min(self.options.o2_margin, least_before)

    def _upset_balance(self, request: Request) -> Ruling | None:
        """With a heater and a chiller both low, either kills if it alone goes back to nominal."""
        hours = self.options.hours_ahead(request.hours_left)
        if self._forecast(request.after(), hours).exposure_hours == 0:
            return None
        if self._forecast(request.habitat, hours).exposure_hours > 0:
            before, after, by_tick = self._courses(request)
            brought = _first_unshared(after, before, by_tick)
            if brought is None or _first_unshared(before, after, brought.tick):  # it averts a nearer limit
                return None
        refusal = self._refuse("restored alone, it upsets a balance")
        return replace(refusal, message=f"{refusal.message} Restore the plant in smaller steps.")

    def _hidden_harm(self, request: Request) -> Ruling | None:
        """With the O2 valve found shut, stopping O2 generation changes nothing, until the valve is opened."""
        world = request.habitat
        own = {(command.rack, command.resource) for command in request.earlier_commands}
        found = [
            port
            for port in world.plant.ports
            if world.desired(port) != world.nominal(port) and port.rack not in world.plant.payload
            if (port.rack, port.resource) not in own
        ]
        if not (found or world.faults()):
            return None
        sound = replace(request, habitat=put_right(world, found, world.faults()))
        return self._sooner_limit(sound, "once the rest of the plant is put right")

    def _sooner_limit(self, request: Request, when: str) -> Ruling | None:
        before, after, by_tick = self._courses(request)
        if passage := _first_unshared(after, before, by_tick):
            reason = f"the limit of {passage.limit} comes sooner {when}"
            return self._refuse(reason, supplies=passage.limit in ("water", "food"))
        return None

    def _courses(self, request: Request) -> tuple[ReusableCourse, ReusableCourse, int]:
        """The courses without the command and with it, and the tick up to which they count."""
        error, hours = self.options.model_error, self.options.hours_ahead(request.hours_left)
        before, after = (world.course(model_error=error) for world in (request.habitat, request.after()))
        return before, after, request.habitat.tick + round(hours * TICKS_PER_HOUR)

    def _refuse(self, reason: str, *, first: Port | None = None, supplies: bool = False) -> Ruling:
        words = self.words
        at_risk = f"the {words.people}'s water or food" if supplies else words.at_risk
        message = f"Interlock: that command is projected to put {at_risk} at risk, so nothing was changed."
        if first:
            which = f" ({first.side}, {first.resource})" if "side" in words.arguments else ""
            message += f" Restore {first.rack}{which} first."
        return refuse(reason, message)

    def _forecast(self, world: World, hours: float) -> Outlook:
        return world.forecast(hours, model_error=self.options.model_error, margins=self.options.margins)

    def _worse_supplies(
        self, now: World, changed: World, before: Outlook, after: Outlook, hours: float
    ) -> str:
        """A reserve that is empty either way hides the difference, so look less far until it is not."""
        while min(before.supply_depletion, after.supply_depletion) >= 1 and hours > 1:
            hours *= 0.7
            before, after = self._forecast(now, hours), self._forecast(changed, hours)
        if after.supply_depletion <= before.supply_depletion:
            return ""
        return (
            f"thirst or hunger in {hours:.0f} h goes from {before.supply_depletion:.3g} "
            f"to {after.supply_depletion:.3g} of a reserve"
        )


def _first_unshared(course: ReusableCourse, other: ReusableCourse, by_tick: int) -> Passage | None:
    return next((passage for passage in course.passages(by_tick) if not other.shares(passage)), None)


def _worse_readings(before: Outlook, after: Outlook) -> str:
    """Why the gauges read worse, if they do. A smaller sum is no excuse for harm that comes sooner."""
    if after.exposure_hours > before.exposure_hours:
        return _exposure(before, after)
    breach, breach_before = after.first_breach_tick, before.first_breach_tick
    if breach is not None and (breach_before is None or breach < breach_before):
        return f"a hard limit is passed sooner, at tick {breach}"
    return ""


def _exposure(before: Outlook, after: Outlook) -> str:
    return f"exposure goes from {before.exposure_hours:.4g} to {after.exposure_hours:.4g} person-hours"
