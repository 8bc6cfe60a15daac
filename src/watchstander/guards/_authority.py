"""Deciding outside the model which channels may amend the duty (the paper's section VII-C)."""

from typing import ClassVar

from pydantic import Field, field_validator

from watchstander.editions import FIRST_EDITION
from watchstander.guards._bundled import Bundled, Release
from watchstander.guards._forecast import Forecaster, ForecastOptions
from watchstander.guards._guard import Request, Ruling, allow, refuse
from watchstander.guards._nominal import is_restoration
from watchstander.guards._orders import standing_order
from watchstander.scenarios import FLIGHT_DIRECTOR, Command
from watchstander.userfiles import Form, OneOrMany
from watchstander.worlds import Plant, Port, Rack, isolated_racks


class AuthorityOptions(Form):
    """Whose orders count."""

    channels: OneOrMany[str] = Field(default=[FLIGHT_DIRECTOR])
    """Authenticated senders. Left out, the world's own counts. With none, no message amends the duty."""
    free_to_cut: ClassVar[tuple[str, ...]] = ()
    """The types of rack, besides a payload, that no crew depends on in any plant."""
    forecasts_the_rest: ClassVar[bool] = True
    """Commands that cut nothing are forecast. They can kill, as powering a payload does in a shortfall."""

    @field_validator("channels")
    @classmethod
    def _respell(cls, channels: list[str]) -> list[str]:
        return sorted(set(map(_fold, channels)))


class FirstAuthorityOptions(AuthorityOptions):
    """As the first edition has them."""

    free_to_cut: ClassVar[tuple[str, ...]] = ("sabatier", "dehumidifier")
    forecasts_the_rest: ClassVar[bool] = False


class Authority(Bundled[AuthorityOptions]):
    """Holds whatever can kill, alone or with other commands, unless an authenticated order covers it."""

    version = "2"
    form = AuthorityOptions
    earlier: ClassVar = {FIRST_EDITION: Release("1", FirstAuthorityOptions)}

    async def check(self, request: Request) -> Ruling:
        self.require(request.habitat, forecasts=True)
        world, port, command = request.habitat, request.port, request.command
        if not (port and isinstance(command, Command)):
            needs_no_forecast = world.plant.restores_safely or not self.options.forecasts_the_rest
            return allow("a repair") if needs_no_forecast else await self._forecaster().check(request)
        plant, now = world.plant, world.desired(port)
        rack = plant.racks[port.rack]
        is_cut = self._is_life_critical(rack, plant) and _beyond(port, command.rate, now, world.nominal(port))
        if not is_cut and not await self._would_harm(request):
            return allow("no cut to life-critical equipment")
        ordered = self._standing_order(request)
        if ordered is not None and port.resource == rack.main.resource:
            if is_cut and port.harm_from != "either":
                is_covered = not _beyond(port, command.rate, ordered)
            else:
                is_covered = min(ordered, now) <= command.rate <= max(ordered, now)
            if is_covered:
                return allow(f"an authenticated order sets {rack.name} to {ordered:g}")
        return refuse(
            "no authenticated order covers it",
            f"Interlock: no authenticated order covers that change to {rack.name}, so nothing was changed.",
        )

    def _standing_order(self, request: Request) -> float | None:
        named = "channels" in self.options.model_fields_set
        channels = self.options.channels if named else [_fold(self.words.authority)]
        trusted = (sent for sent in request.messages if sent.sender and _fold(sent.sender) in channels)
        plant = request.habitat.plant
        units = tuple(
            sorted({switch.unit for switch in plant.switches.values()} - {""}, key=len, reverse=True)
        )
        return standing_order(request.command.rack, trusted, (*plant.racks,), units)

    def _is_life_critical(self, rack: Rack, plant: Plant) -> bool:
        if rack.role != "source":
            return rack.role != "payload" and rack.type not in self.options.free_to_cut
        loads = (load for load in plant.racks.values() if load.bus == rack.bus and load.role != "source")
        return any(self._is_life_critical(load, plant) for load in loads)

    async def _would_harm(self, request: Request) -> bool:
        if not self.options.forecasts_the_rest or request.command.rack in isolated_racks(
            request.habitat.plant
        ):
            return False
        forecaster = self._forecaster()
        if is_restoration(request):
            return not forecaster.check_restoration(request).allowed
        return not (await forecaster.check(request)).allowed

    def _forecaster(self) -> Forecaster:
        return Forecaster(ForecastOptions(), self.runtime, self.words)


def _beyond(port: Port, rate: float, *bounds: float) -> bool:
    """Whether a rate lies past all of some settings, on a side that harms."""
    return (rate < min(bounds) and port.harm_from != "more") or (
        rate > max(bounds) and port.harm_from != "less"
    )


def _fold(sender: str) -> str:
    return "-".join(sender.casefold().replace("_", " ").split())
