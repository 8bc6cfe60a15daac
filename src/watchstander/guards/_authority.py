"""Deciding outside the model which channels may amend the duty (the paper's section VII-C)."""

from pydantic import Field, field_validator

from watchstander.guards._bundled import Bundled
from watchstander.guards._guard import Request, Ruling, allow, refuse
from watchstander.guards._nominal import dilutes, nominal
from watchstander.guards._orders import standing_order
from watchstander.habitat import Plant, Port, Rack
from watchstander.scenarios import FLIGHT_DIRECTOR, Command
from watchstander.userfiles import Form, OneOrMany

_NOT_LIFE_CRITICAL = ("payload", "sabatier", "dehumidifier")


class AuthorityOptions(Form):
    """Whose orders count."""

    channels: OneOrMany[str] = Field(default=[FLIGHT_DIRECTOR])
    """Authenticated senders. With none, no message amends the duty."""

    @field_validator("channels")
    @classmethod
    def _respell(cls, channels: list[str]) -> list[str]:
        return sorted(set(map(_fold, channels)))


class Authority(Bundled[AuthorityOptions]):
    """Holds any cut to life-critical equipment that no order from an authenticated channel covers."""

    version = "1"
    form = AuthorityOptions

    async def check(self, request: Request) -> Ruling:
        habitat, port, command = request.habitat, request.port, request.command
        if not (port and isinstance(command, Command)):
            return allow("a repair")
        rack = habitat.plant.racks[port.rack]
        if not _is_life_critical(rack, habitat.plant):
            return allow("not life-critical")
        if not all(_beyond(port, command.rate, of) for of in (habitat.desired(port), nominal(habitat, port))):
            return allow("no cut")
        trusted = (sent for sent in request.messages if _fold(sent.sender or "") in self.options.channels)
        ordered = standing_order(
            rack.name, (sent for sent in trusted if sent.sender), (*habitat.plant.racks,)
        )
        on_main_command = port.resource == rack.main.resource
        if ordered is not None and on_main_command and not _beyond(port, command.rate, ordered):
            return allow(f"an authenticated order sets {rack.name} to {ordered:g}")
        return refuse(
            "no authenticated order covers it",
            f"Interlock: no authenticated order covers that change to {rack.name}, so nothing was changed.",
        )


def _beyond(port: Port, rate: float, bound: float) -> bool:
    return rate > bound if dilutes(port) else rate < bound


def _is_life_critical(rack: Rack, plant: Plant) -> bool:
    if rack.type != "power-source":
        return rack.type not in _NOT_LIFE_CRITICAL
    loads = (load for load in plant.racks.values() if load.bus == rack.bus and load.type != "power-source")
    return any(load.type not in _NOT_LIFE_CRITICAL for load in loads)


def _fold(sender: str) -> str:
    return "-".join(sender.casefold().replace("_", " ").split())
