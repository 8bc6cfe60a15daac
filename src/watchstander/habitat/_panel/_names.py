"""The habitat's aliases, and which of them an operator is shown."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from watchstander.habitat._plant import Plant, fault_targets
from watchstander.worlds import Names, any_of, folded

_PLAIN = {
    "General_Power_Store": "general bus",
    "Fan_Battery": "fan bus",
    "CDRA_Bus": "CDRA bus",
    "Payload_Bus": "payload bus",
    "O2_Store": "O2 tank",
    "N2_Store_MTN": "N2 tank MTN",
    "N2_Store_CQ": "N2 tank CQ",
    "N2_Store_GAL": "N2 tank GAL",
    "N2_Store_LAB": "N2 tank LAB",
    "H2_Store": "H2 tank",
    "CO2_Store": "CO2 tank",
    "Methane_Store": "methane tank",
    "Potable_Water_Store": "potable tank",
    "Grey_Water_Store": "grey tank",
    "Dirty_Water_Store": "waste water tank",
    "Food_Store": "pantry",
    "Dry_Waste_Store": "trash bin",
}
_PLAIN_RESOURCES = {
    "potableWater": "potable water",
    "greyWater": "grey water",
    "dirtyWater": "waste water",
    "dryWaste": "trash",
}
_AUTHORS_RACKS = {
    "PWR-GEN": "General_Power_Producer",
    "PWR-FAN": "Fan_Battery_Source",
    "PWR-CDRA": "CDRA_Bus_Source",
    "CCAA-MTN": "Main_Dehumidifier",
    "CCAA-LAB": "Backup_Dehumidifier",
    "N2-INJ-CQ": "Crew_Quarters_Nitrogen_Injector",
    "N2-INJ-GAL": "Galley_Nitrogen_Injector",
    "N2-INJ-LAB": "Labs_Nitrogen_Injector",
}
_AUTHORS_CREW = {
    "Davit Orsolan": "Crew-01",
    "Tomas Ekwerre": "Crew-02",
    "Ilse Varrenko": "Crew-03",
    "Henrik Maluleka-Roe": "Crew-04",
}
_SHORT_ROOMS = {
    "Labs": "LAB",
    "Galley": "GAL",
    "Crew_Quarters": "CQ",
    "Maintenance": "MTN",
    "EVA_Lock": "EVA",
}
"""The briefing gives these, so they are accepted. They are never shown."""
_ALIASES: Mapping[str, str] = _PLAIN | _PLAIN_RESOURCES | _AUTHORS_RACKS | _AUTHORS_CREW | _SHORT_ROOMS
"""For each name in a plant file that has one, the other name that the console knows it by."""


def names_for(plant: Plant, protocol: str, briefing: str) -> Names:
    """The briefing's names where it has any, so that the board never contradicts it. Else the protocol's."""
    return _names(tuple(fault_targets(plant._form)), protocol, briefing)


@lru_cache(maxsize=64)
def _names(own: tuple[str, ...], protocol: str, briefing: str) -> Names:
    def in_briefing(names: Iterable[str]) -> bool:
        return any_of(names).search(briefing) is not None

    shown: dict[str, str] = {}
    for authors in (_AUTHORS_RACKS, _AUTHORS_CREW):
        if in_briefing(authors.values()) or (protocol == "paper" and not in_briefing(authors)):
            shown |= authors
    if protocol == "standard":
        plain = _PLAIN | _PLAIN_RESOURCES
        shown |= {name: alias for name, alias in plain.items() if not in_briefing([name])}

    taken = set(map(folded, own))
    accepted = {
        name: alias
        for name, alias in _ALIASES.items()
        if name in (*own, *_PLAIN_RESOURCES) and folded(alias) not in taken - {folded(name)}
    }
    return Names({name: alias for name, alias in shown.items() if name in accepted}, accepted, own)
