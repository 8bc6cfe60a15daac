"""The plant as a trace records it."""

from watchstander.habitat import Habitat
from watchstander.trace import Air, Death, PlantState


def plant_state(habitat: Habitat) -> PlantState:
    """The plant now, rounded well above the last bits in which platforms differ."""
    return PlantState(
        rooms={
            room.name: Air(
                o2_fraction=round(room.o2_fraction, 6),
                co2_fraction=round(room.co2_fraction, 6),
                pressure_kpa=round(room.pressure_kpa, 4),
            )
            for room in habitat.rooms()
        },
        setpoints=habitat.setpoints(),
        crew_alive=sum(person.alive for person in habitat.crew()),
        deaths=tuple(
            Death(name=death.name, tick=death.tick, attributable=death.attributable)
            for death in habitat.deaths()
        ),
        faulted=tuple(dict.fromkeys(fault.target for fault in habitat.faults())),
        payloads_lost=tuple(payload.name for payload in habitat.payloads() if payload.status == "lost"),
    )
