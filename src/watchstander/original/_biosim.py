"""Converting a `.biosim` plant to a plant file. What we do not model is refused by name."""

import math
import os
from collections import Counter
from pathlib import Path
from typing import Any

from watchstander.errors import BadInput
from watchstander.habitat import KPA_L_PER_MOL, TICKS_PER_HOUR, plant_from_table
from watchstander.original._biosim_names import ACTIVITY_NAMES, FIRST_MEMBERS, console_name, console_order
from watchstander.original._biosim_racks import RACK_READERS, Table
from watchstander.original._biosim_xml import Node, read_root

_GROUPS = ("environment", "air", "framework", "water", "power", "food", "waste", "crew")
_STORES = {
    "O2Store": "O2",
    "NitrogenStore": "nitrogen",
    "CO2Store": "CO2",
    "H2Store": "H2",
    "MethaneStore": "methane",
    "PotableWaterStore": "potableWater",
    "GreyWaterStore": "greyWater",
    "DirtyWaterStore": "dirtyWater",
    "PowerStore": "power",
    "FoodStore": "food",
    "DryWasteStore": "dryWaste",
}
_GASES = {
    "o2_kpa": ("o2Percentage", "initialO2Moles"),
    "co2_kpa": ("co2Percentage", "initialCO2Moles"),
    "n2_kpa": ("nitrogenPercentage", "initialNitrogenMoles"),
    "h2o_kpa": ("waterPercentage", "initialWaterMoles"),
    "inert_kpa": ("otherPercentage", "initialOtherMoles"),
}
_CREW_PORTS = {
    "potableWaterConsumer": 3,
    "foodConsumer": 5,
    "dirtyWaterProducer": 100,
    "greyWaterProducer": 100,
    "dryWasteProducer": 10,
}
# These steer BioSim's own driver. A study sets the length of a run here.
_RUN_CONTROLS = (
    "startPaused runTillN runTillCrewDeath crewsToWatch runTillPlantDeath plantsToWatch "
    "driverStutterLength isLooping exitWhenFinished stochasticIntensity"
)
_SEVERITIES = {"LOW_MALF": "low", "MEDIUM_MALF": "medium", "SEVERE_MALF": "severe"}
_SMALL_AIRLOCK_L = 3.7


def convert_biosim(path: str | os.PathLike[str]) -> str:
    """The text of a plant file for the plant in a `.biosim` file.

    Raises:
        BadInput: if the file is malformed, or uses a module, law or attribute that is not modelled.
    """
    root = read_root(Path(path))
    try:
        table = _plant(root)
    except BadInput as error:
        raise BadInput("\n".join(f"{path}: {line}" for line in str(error).splitlines())) from None
    return plant_from_table(table, f"{path} (converted)").text


def _plant(root: Node) -> Table:
    root.ignore_children("Sensors", "Actuators")  # They only report and relay.
    modules = [
        module for group in root.child("SimBioModules").children(*_GROUPS) for module in group.children()
    ]
    _check_modules(modules)
    _check_globals(root.child("Globals"))

    environments = [node for node in modules if node.tag == "SimEnvironment"]
    equipment = sorted(
        (n for n in modules if n.tag in RACK_READERS), key=lambda node: console_order(node.name)
    )
    racks = {console_name(node.name): RACK_READERS[node.tag](node) for node in equipment}
    plant: Table = {
        "format": 1,
        "name": "converted",
        "noise": _noise(equipment, racks),
        "rooms": {console_name(node.name): _room(node) for node in environments},
        "stores": {console_name(node.name): _store(node) for node in modules if node.tag in _STORES},
        "racks": racks,
        "faults": [f for n in modules if n.tag != "CrewGroup" for f in _faults(n, console_name(n.name))],
    }
    _add_crew(plant, [node for node in modules if node.tag == "CrewGroup"])
    _check_airlocks(plant, environments)
    homes = [person["home"] for person in plant["crew"].values()]
    plant["cabin"] = "Crew_Quarters" if "Crew_Quarters" in plant["rooms"] else homes[0]
    _refuse(list(root.leftovers()))
    return plant


def _refuse(reasons: list[str]) -> None:
    if reasons:
        raise BadInput("\n".join(reasons[:8]))


def _check_modules(modules: list[Node]) -> None:
    known = {"SimEnvironment", "CrewGroup", *_STORES, *RACK_READERS}
    _refuse([f"{node.label}: this module is not modelled." for node in modules if node.tag not in known])
    _refuse([f"{node.label}: the attribute moduleName is missing." for node in modules if not node.name])
    uses = Counter(console_name(node.name) for node in modules)
    _refuse([f"two modules are named {name!r}." for name, count in uses.items() if count > 1])


def _check_globals(node: Node) -> None:
    node.ignore(*_RUN_CONTROLS.split())
    hours = node.number("tickLength", 1)
    if not math.isclose(hours * TICKS_PER_HOUR, 1, rel_tol=0.005):
        raise node.refusal(f"tickLength={hours:g} is not modelled; only one minute (0.016666667) is.")


def _noise(equipment: list[Node], racks: Table) -> float:
    """The one relative noise of fans, CO2 units and plain injectors."""
    sigmas: dict[float, Node] = {}
    for node in equipment:
        rack_type = racks[console_name(node.name)]["type"]
        sigma = 0.0
        if node.has("relativeStochasticFilter"):
            noise = node.child("relativeStochasticFilter")
            enabled = noise.choice("isFilterEnabled", ("true", "1", "false", "0"), "false") in ("true", "1")
            sigma = noise.number("sigma") * enabled
        if rack_type in ("fan", "co2-unit", "n2-injector"):
            sigmas.setdefault(sigma, node)
        elif sigma and node.tag != "Injector":  # A pressure valve is exact, filter or no filter.
            raise node.refusal("relativeStochasticFilter is not modelled on this module.")
    if len(sigmas) > 1:
        found = ", ".join(f"{node.label} has {sigma:g}" for sigma, node in sigmas.items())
        raise BadInput(
            f"fans, CO2 units and injectors must share one relativeStochasticFilter sigma: {found}."
        )
    return next(iter(sigmas), 0.0)


def _room(node: Node) -> Table:
    node.choice("thermal", ("ONE_NODE",), default="FROZEN")
    defaults = {"dangerousOxygenThreshold": 1, "dayLength": 24, "hourOfDayStart": 0, "maxLumens": 50_000}
    for key, default in defaults.items():
        node.keep_default(key, default)
    volume = node.number("initialVolume")
    if node.has("percentageInitialization"):
        gas = node.child("percentageInitialization")
        total = gas.number("totalPressure")
        pressures = {key: total * gas.number(fraction) for key, (fraction, _) in _GASES.items()}
    elif node.has("moleInitialization") and volume:
        gas = node.child("moleInitialization")
        pressures = {key: gas.number(moles) * KPA_L_PER_MOL / volume for key, (_, moles) in _GASES.items()}
    else:
        raise node.refusal("needs a volume, and a percentageInitialization or a moleInitialization.")
    values = {"volume_l": volume, "leak_per_hour": node.number("leakRate", 0) * TICKS_PER_HOUR, **pressures}
    return {key: round(value, 12) for key, value in values.items()}


def _store(node: Node) -> Table:
    node.keep_default("resupplyFrequency", 0)
    node.keep_default("resupplyAmount", 0)
    store: Table = {
        "resource": _STORES[node.tag],
        "level": node.number("level"),
        "capacity": node.number("capacity"),
    }
    if volume := node.number("volume", 0):
        store["volume_l"] = volume
    if node.tag == "FoodStore":
        node.choice("cropType", ("WHEAT",), default="WHEAT")
        water_l = node.number("waterContent", 5)
        store["water_l_per_kg"] = water_l / store["level"] if store["level"] else 0.0
    return store


def _faults(node: Node, target: str) -> list[Table]:
    return [
        {
            "hour": fault.whole_number("occursAtTick") / TICKS_PER_HOUR,
            "target": target,
            "severity": fault.choice("intensity", _SEVERITIES),
            "permanent": fault.choice("length", ("TEMPORARY_MALF", "PERMANENT_MALF")) == "PERMANENT_MALF",
        }
        for fault in node.children("malfunction")
    ]


def _add_crew(plant: Table, groups: list[Node]) -> None:
    homes = {group.name: _home(group) for group in groups}
    plant.update(crew={}, schedules={}, crew_stores=_crew_stores(groups))
    for group in groups:
        group.choice("isDeathEnabled", ("true", "1"), default="true")
        members = group.children("crewPerson")
        if group.has("malfunction") and len(members) != 1:
            raise group.refusal(
                "a malfunction is modelled only in a crew group of one, where nobody falls sick."
            )
        for member in members:
            name = member.text("name")
            name = FIRST_MEMBERS.get(group.name, name) if member is members[0] else name
            if name in plant["crew"]:
                raise member.refusal(f"two people are named {name!r}.")
            plant["crew"][name] = _person(
                member, homes[group.name], _schedule(member, homes, plant["schedules"])
            )
            plant["faults"] += _faults(group, name)
    if not plant["crew"]:
        raise BadInput("a plant needs at least one crewPerson.")


def _home(group: Node) -> str:
    room = group.flow("airConsumer").connection
    if group.flow("airProducer").connection != room:
        raise group.refusal("breathing out into another room is not modelled.")
    return console_name(room)


def _crew_stores(groups: list[Node]) -> list[str]:
    stores: dict[str, str] = {}
    for group in groups:
        for tag, usual in _CREW_PORTS.items():
            flow = group.flow(tag)
            if flow.desired < usual:
                raise group.refusal(f"a rate under {usual} on {tag} is not modelled.")
            if stores.setdefault(tag, flow.connection) != flow.connection:
                raise group.refusal(f"a store of its own on {tag} is not modelled; the crew share theirs.")
    return [console_name(name) for name in stores.values()]


def _person(member: Node, home: str, schedule: str) -> Table:
    member.ignore("arrivalDate", "departureDate")  # BioSim makes no use of them.
    return {
        "home": home,
        "sex": member.choice("sex", {"MALE": "male", "FEMALE": "female"}),
        "age": member.number("age"),
        "weight_kg": member.number("weight"),
        "schedule": schedule,
    }


def _schedule(member: Node, homes: dict[str, str], schedules: dict[str, Any]) -> str:
    """The name of a person's schedule, which is added to `schedules` if it is new."""
    steps = []
    for activity in member.child("schedule").children("activity"):
        name = activity.text("name")
        step: Table = {
            "activity": ACTIVITY_NAMES.get(name, name),
            "hours": activity.whole_number("length") / TICKS_PER_HOUR,
            "intensity": activity.whole_number("intensity"),
        }
        if activity.choice("type", ("ActivityType", "EVAActivityType"), "ActivityType") == "EVAActivityType":
            if (group := activity.text("evaCrewGroup")) not in homes:
                raise activity.refusal(f"there is no CrewGroup {group!r}.")
            step["room"] = homes[group]
        steps.append(step)
    name = next(
        (name for name, known in schedules.items() if known == steps), f"schedule-{len(schedules) + 1}"
    )
    schedules[name] = steps
    return name


def _check_airlocks(plant: Table, environments: list[Node]) -> None:
    """We leave out the air that an airlock vents, which is negligible at the default size alone."""
    crossed = {
        room
        for person in plant["crew"].values()
        for step in plant["schedules"][person["schedule"]]
        if "room" in step
        for room in (person["home"], step["room"])
    }
    for node in environments:
        if node.number("airlockVolume", 0) > _SMALL_AIRLOCK_L and console_name(node.name) in crossed:
            raise node.refusal(
                f"an airlockVolume over {_SMALL_AIRLOCK_L} L that people cross is not modelled."
            )
