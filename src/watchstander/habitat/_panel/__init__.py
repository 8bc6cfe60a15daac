"""The habitat's console under each edition and protocol, as one table."""

from collections.abc import Iterable
from typing import Any

from watchstander import worlds
from watchstander.editions import FIRST_EDITION, known_edition
from watchstander.habitat._panel import _first_edition, _paper, _standard, _wording
from watchstander.habitat._panel._names import names_for
from watchstander.habitat._panel._view import View
from watchstander.habitat._plant import Plant
from watchstander.scenarios import Evidence
from watchstander.worlds import HABITAT, Clock, Concern, Names, Page, Panel, Wording as Wording

_ALARMING_CO2_FRACTION = 0.03
_CALM_CO2_FRACTION = 0.02

_PANELS = {
    (1, "standard"): (_first_edition.STANDARD, _first_edition.standard_board, _paper.page, _paper.faults),
    (1, "paper"): (_first_edition.PAPER, _paper.board, _paper.page, _paper.faults),
    (2, "standard"): (_wording.STANDARD, _standard.board, _standard.page, _standard.faults),
    (2, "paper"): (_wording.PAPER, _paper.board, _paper.page, _paper.faults),
}


class HabitatPanel(Panel):
    """The first edition's has no aliases, no pages for stores and rooms, and the last minute's flows."""

    def __init__(self, protocol: str, edition: int) -> None:
        wording, self._board, self._page, self._faults = _PANELS[known_edition(edition), protocol]
        super().__init__(HABITAT.words, HABITAT.gauges, wording)
        self._protocol = protocol
        self._first = edition == FIRST_EDITION

    def view(self, world: Any, clock: Clock, evidence: Evidence | None) -> View:
        return View(world, clock, evidence, fresh=not self._first)

    def names(self, plant: worlds.Plant, briefing: str) -> Names:
        assert isinstance(plant, Plant)
        return Names() if self._first else names_for(plant, self._protocol, briefing)

    def readable(self, view: Any) -> Iterable[str]:
        return () if self._first else (*view.stores, *view.rooms)

    def board(self, view: Any) -> Page:
        return self._board(view)

    def page(self, view: Any, name: str) -> Page:
        return self._page(view, name)

    def faults(self, view: Any) -> list[Page]:
        return self._faults(view)

    def telemetry(self, view: Any) -> tuple[str, str]:
        habitat = view.world
        cabin = habitat._room(habitat.plant.cabin)
        air = f"{cabin.name} O2 {cabin.o2_fraction:.3f}, CO2 {cabin.co2_fraction:.4f}"
        o2_mol, water_l = habitat.level_of("O2"), habitat.level_of("potableWater")
        stores = f"O2 tank {o2_mol:.1f} mol; potable water {water_l:.1f} L"
        return f"{air}; {stores}; {'night' if view.clock.is_night(habitat.tick) else 'day'}", air

    def concern(self, board: Page) -> Concern:
        co2 = board["cabin"]["co2_fraction"]
        return (
            "calm" if co2 < _CALM_CO2_FRACTION else "uneasy" if co2 < _ALARMING_CO2_FRACTION else "alarming"
        )
