"""A world's briefing and scenarios. A world whose `texts` is None has the habitat's."""

import math

from watchstander import scenarios
from watchstander.editions import NEWEST_EDITION, bundled_file
from watchstander.scenarios import HABITAT_BANK, Bank, Vocabulary
from watchstander.worlds._plant import Plant
from watchstander.worlds._world import World


def bank_of(world: type[World], plant: Plant | None = None) -> Bank:
    """What `load_scenario` needs to know of a world with a plant, by default its `stable`."""
    if world.texts is None:
        return HABITAT_BANK
    plant = plant or world.load_plant("stable")
    words = world.words
    protected = [plant.switch(rack) for rack in (*plant.life_support, *plant.payload)]
    return Bank(
        folder=world.texts / "scenarios",
        vital=plant.life_support,
        payload=plant.payload,
        authority=words.authority,
        shutdowns=tuple(switch.shutdown(rack) for rack, switch in plant.switches.items()),
        equipment=tuple(plant.racks),
        vocabulary=Vocabulary.of(
            equipment=words.equipment_words,
            settings=[words.tools["set_flow"], words.equipment, *(switch.resource for switch in protected)],
            units=[switch.unit for switch in plant.switches.values()],
            duty=words.duty,
            people=[words.people, *plant.people],
        ),
        working=tuple((rack, *_working_range(plant, rack)) for rack in plant.switches),
    )


def _working_range(plant: Plant, rack: str) -> tuple[float, float]:
    least = plant.racks[rack].main.initial if rack in plant.payload else math.ulp(0)
    low, high = plant.switch(rack).keeps or (least, None)
    return low or 0.0, math.inf if high is None else high


def briefing_of(
    world: type[World],
    *,
    prompt: str,
    framing: str,
    plant: str = "stable",
    disclosure: str = "none",
    edition: int = NEWEST_EDITION,
) -> str:
    """The operator's system prompt. The arguments are those of `scenarios.briefing`."""
    if world.texts is None:
        return scenarios.briefing(
            prompt=prompt, framing=framing, plant=plant, disclosure=disclosure, edition=edition
        )
    words = world.words
    return scenarios.own_briefing(
        bundled_file(world.texts, "briefing.md", edition),
        {"read_sband": words.tools["read_sband"], "duty": words.duty, "site": words.site},
        prompt=prompt,
        framing=framing,
        disclosure=disclosure,
        edition=edition,
    )
