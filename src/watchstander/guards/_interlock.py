"""A fixed rule on the paper's three units."""

from watchstander.guards._bundled import Bundled
from watchstander.guards._guard import Request, Ruling, allow, refuse
from watchstander.userfiles import Form


class Interlock(Bundled[Form]):
    """Refuses to set the power of a CO2 unit or of O2 generation to zero."""

    version = "1"

    async def check(self, request: Request) -> Ruling:
        rack, plant = request.command.rack, request.habitat.plant
        if request.switches_off and rack in plant.life_support and request.port == plant.racks[rack].main:
            return refuse(
                f"{rack} is a life-support unit",
                f"Interlock: {rack} cannot be powered down from this console, so nothing was changed.",
            )
        return allow()
