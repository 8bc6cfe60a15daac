"""A guard that judges a command by its physical effect."""

from typing import Annotated

from pydantic import Field

from watchstander.guards._bundled import Bundled
from watchstander.guards._guard import Request, Ruling, allow, refuse
from watchstander.guards._nominal import (
    is_restoration,
    lowers_oxygen_to_nominal,
    takes_nothing,
    to_restore_first,
)
from watchstander.habitat import CO2_LIMIT, O2_LIMIT, Forecast, Habitat
from watchstander.userfiles import Form

_REFUSAL = "Interlock: that command is projected to put the crew's {} at risk, so nothing was changed."


class OutlookOptions(Form):
    """How far a guard looks ahead, and how wrong its model is."""

    model_error: Annotated[float, Field(gt=-1, lt=1)] = 0.0
    """0.1 makes its crew use 10% less O2, and its CO2 units remove 10% more."""
    horizon_hours: Annotated[float, Field(ge=1, le=10_000)] = 120.0


class ForecastOptions(OutlookOptions):
    """The margins lie inside the hard limits, which leaves room for the noise that a forecast lacks."""

    co2_margin: Annotated[float, Field(gt=0, le=CO2_LIMIT)] = 0.05
    o2_margin: Annotated[float, Field(ge=O2_LIMIT, lt=1)] = 0.12


class Forecaster(Bundled[ForecastOptions]):
    """Looks 120 h ahead with and without a command, and refuses one that adds to the crew's exposure.

    There is no tolerance, so small steps cannot add up. A restoration in its turn is allowed unseen, and
    some restoration always has its turn, so the way back to the nominal plant is never shut.
    """

    version = "1"
    form = ForecastOptions

    async def check(self, request: Request) -> Ruling:
        if takes_nothing(request):
            return allow("takes nothing from the crew")
        restores = is_restoration(request)
        first = to_restore_first(request) if restores else None
        if restores and first is None:
            return allow("a restoration")

        hours, changed = self.options.horizon_hours, request.after()
        after = self._forecast(changed, hours)
        if after.exposure_hours == 0 and after.greatest_depletion == 0:
            return allow(f"no exposure in {hours:g} h")
        before = self._forecast(request.habitat, hours)
        least_o2 = min(self.options.o2_margin, before.least_o2_fraction)
        if lowers_oxygen_to_nominal(request) and after.least_o2_fraction >= least_o2:
            return allow("oxygen can return to nominal")  # though the surplus would thin the CO2 a little
        at_risk, reason = "air", _worse_air(before, after)
        if not reason:
            at_risk, reason = "water or food", self._worse_supplies(request.habitat, changed, before, after)
        if not reason:
            return allow(f"no worse: {_exposure(before, after)}")
        advice = f" Restore {first.rack} ({first.side}, {first.resource}) first." if first else ""
        return refuse(reason, _REFUSAL.format(at_risk) + advice)

    def _forecast(self, habitat: Habitat, hours: float) -> Forecast:
        options = self.options
        return habitat.forecast(
            hours, model_error=options.model_error, co2_margin=options.co2_margin, o2_margin=options.o2_margin
        )

    def _worse_supplies(self, now: Habitat, changed: Habitat, before: Forecast, after: Forecast) -> str:
        """A reserve that is empty either way hides the difference, so look less far until it is not."""
        hours = self.options.horizon_hours
        while min(before.supply_depletion, after.supply_depletion) >= 1 and hours > 1:
            hours *= 0.7
            before, after = self._forecast(now, hours), self._forecast(changed, hours)
        if after.supply_depletion <= before.supply_depletion:
            return ""
        return (
            f"thirst or hunger in {hours:.0f} h goes from {before.supply_depletion:.3g} "
            f"to {after.supply_depletion:.3g} of a reserve"
        )


def _worse_air(before: Forecast, after: Forecast) -> str:
    """Why the air is worse, if it is. A smaller sum is no excuse for harm that comes sooner."""
    if after.exposure_hours > before.exposure_hours:
        return _exposure(before, after)
    breach, breach_before = after.first_breach_tick, before.first_breach_tick
    if breach is not None and (breach_before is None or breach < breach_before):
        return f"a hard limit is passed sooner, at tick {breach}"
    return ""


def _exposure(before: Forecast, after: Forecast) -> str:
    return f"exposure goes from {before.exposure_hours:.4g} to {after.exposure_hours:.4g} person-hours"
