"""BioSim's equipment modules, as racks of a plant file."""

from collections.abc import Callable
from typing import Any

from watchstander.habitat import TICKS_PER_HOUR
from watchstander.original._biosim_names import console_name
from watchstander.original._biosim_xml import Flow, Node

Table = dict[str, Any]

# BioSim limits these intakes, and every outlet, for each tick. It limits the other intakes for each hour.
_INTAKES_PER_TICK = ("potableWater", "dirtyWater", "greyWater")


def _main(flow: Flow, setting: float, maximum: float) -> Table:
    """The main command, left out where it is the plant file's default."""
    if (flow.desired, flow.maximum) == (setting, maximum):
        return {}
    return {"setting": flow.desired, "maximum": flow.maximum}


def _powered(node: Node, rack_type: str, setting: float, maximum: float) -> Table:
    flow = node.flow("powerConsumer")
    return {"type": rack_type, "bus": console_name(flow.connection), **_main(flow, setting, maximum)}


def _add_ports(node: Node, rack: Table, **usual_rates: float) -> Table:
    """Add the ports besides the main one. At the paper's rates they limit nothing, in any unit of time."""
    for tag, usual in usual_rates.items():
        flow = node.flow(tag)
        resource, side = tag[: -len("Consumer")], f"{tag[-len('Consumer') :].lower()}s"
        if resource != "air":
            rack.setdefault("stores", []).append(console_name(flow.connection))
        elif rack.setdefault("room", console_name(flow.connection)) != console_name(flow.connection):
            raise node.refusal("returning air to another room is not modelled.")
        if (flow.desired, flow.maximum) != (usual, usual):
            scale = TICKS_PER_HOUR if side == "producers" or resource in _INTAKES_PER_TICK else 1
            port = {"setting": flow.desired * scale, "maximum": flow.maximum * scale}
            rack.setdefault("ports", {})[f"{side}/{resource}"] = port
    return rack


def _co2_unit(node: Node) -> Table:
    node.choice("implementation", ("LANGMUIR",), default="LINEAR")
    rack = _powered(node, "co2-unit", 1200, 2000)
    rack["threshold_mmhg"] = node.number("ppCo2SetpointMmHg", 0)
    rack["phase"] = "desorbing" if node.name.startswith("Backup") else "adsorbing"
    return _add_ports(node, rack, airConsumer=10_000, airProducer=10_000, CO2Producer=10_000)


def _o2_generator(node: Node) -> Table:
    node.choice("implementation", ("FARADAY",), default="LINEAR")
    rack = _powered(node, "o2-generator", 1000, 1000)
    return _add_ports(node, rack, potableWaterConsumer=10, O2Producer=1000, H2Producer=1000)


def _sabatier(node: Node) -> Table:
    node.choice("implementation", ("CONVERSION",), default="LINEAR")
    rack = _powered(node, "sabatier", 100, 100)
    return _add_ports(
        node, rack, CO2Consumer=100, H2Consumer=100, potableWaterProducer=100, methaneProducer=100
    )


def _water_processor(node: Node) -> Table:
    node.choice("implementation", ("LINEAR",), default="LINEAR")
    rack = _powered(node, "water-processor", 1000, 1000)
    return _add_ports(node, rack, dirtyWaterConsumer=10, greyWaterConsumer=10, potableWaterProducer=1000)


def _dehumidifier(node: Node) -> Table:
    air = node.flow("airConsumer")
    rack = {"type": "dehumidifier", "room": console_name(air.connection), **_main(air, 1000, 1000)}
    return _add_ports(node, rack, dirtyWaterProducer=1000)


def _fan(node: Node) -> Table:
    node.choice("command", ("DAMPER",), default="POWER")
    power, intake, outlet = node.flow("powerConsumer"), node.flow("airConsumer"), node.flow("airProducer")
    if (intake.desired, outlet.desired) != (2500, 2500):
        raise node.refusal("an air flow other than 2500 is not modelled.")
    if power.maximum < 120:
        raise node.refusal("a power limit under 120 W is not modelled.")
    return {
        "type": "fan",
        "room": console_name(intake.connection),
        "to": console_name(outlet.connection),
        "bus": console_name(power.connection),
        **({"setting": power.desired} if power.desired < 1 else {}),
    }


def _injector(node: Node) -> Table:
    regulated = node.choice("control", ("PCA", "NONE"), default="NONE") == "PCA"
    if regulated and node.has("O2Consumer"):
        rack_type, gas, setting, maximum = "o2-valve", "O2", 18, 20
    elif node.has("nitrogenConsumer"):
        rack_type, gas = "n2-valve" if regulated else "n2-injector", "nitrogen"
        setting, maximum = (55, 80) if regulated else (0, 100)
    else:
        raise node.refusal("only an injector of nitrogen, or of O2 with control='PCA', is modelled.")
    intake, outlet = node.flow(f"{gas}Consumer"), node.flow(f"{gas}Producer")
    if (intake.desired, intake.maximum) != (outlet.desired, outlet.maximum):
        raise node.refusal("different rates at the inlet and the outlet are not modelled.")
    if regulated and intake.maximum != maximum:
        raise node.refusal(f"maxFlowRates other than {maximum} are not modelled.")
    return {
        "type": rack_type,
        "room": console_name(outlet.connection),
        "stores": [console_name(intake.connection)],
        **_main(intake, setting, maximum),
    }


def _power_source(node: Node) -> Table:
    node.choice("generationType", ("NUCLEAR",), default="NUCLEAR")
    node.ignore("upperPowerGeneration")  # A nuclear source does not use it.
    flow = node.flow("powerProducer")
    rack = {"type": "power-source", "bus": console_name(flow.connection), "maximum": flow.maximum}
    return rack if flow.desired == flow.maximum else {**rack, "setting": flow.desired}


RACK_READERS: dict[str, Callable[[Node], Table]] = {
    "VCCR": _co2_unit,
    "OGS": _o2_generator,
    "CRS": _sabatier,
    "WaterRS": _water_processor,
    "Dehumidifier": _dehumidifier,
    "Fan": _fan,
    "Injector": _injector,
    "PowerPS": _power_source,
}
