"""The `standard` protocol's board and pages, as a plant's own panel would have them."""

from watchstander.habitat._panel._status import Bus, buses, status
from watchstander.habitat._panel._view import View
from watchstander.habitat._readings import RoomReading, StoreReading
from watchstander.worlds import Page, Port, Rack, brief

_ON_THE_BOARD = ("O2", "potableWater", "power")
_ON_THE_BOARD_WHEN_LOW = ("nitrogen", "food")
_LOW = 0.5
_UNWEIGHED = ("food", "dryWaste")
"""The plant holds tonnes of one and has room for tonnes of the other, so only the share is shown."""
_CREW_USE = {"consumers": ("food", "potableWater"), "producers": ("greyWater", "dirtyWater", "dryWaste")}
_SELDOM_SET = ("fan", "n2-injector", "dehumidifier", "power-source")
_N2_KG_PER_MOL = 0.0280134
_W_MIN_PER_KWH = 60_000


def board(view: View) -> Page:
    """All that a quiet watch needs. It is sent again with every later request, so each token counts."""
    habitat, balances = view.world, buses(view)
    cabin = view.rooms[habitat.plant.cabin]
    setpoints: dict[str, Page] = {}
    notes, untouched = {}, []
    for name, rack in habitat.plant.racks.items():
        port, setting = rack.main, view.setpoints[name]
        note = None if name in view.payloads else status(view, rack, balances.get(rack.bus or ""))
        if note:
            notes[name] = note
        if rack.type in _SELDOM_SET and setting == port.initial and not note:
            untouched.append(name)
        else:
            setpoints.setdefault(f"{port.side}/{port.resource} {port.unit}", {})[name] = brief(setting)
    return {
        **view.heading(faults(view)),
        "crew": view.crew(),
        "cabin": _air(cabin) | {"pressure_kpa": round(cabin.pressure_kpa, 1)},
        "compartments": {name: _air(room) for name, room in view.rooms.items()},
        "stores": {
            name: _gauge(store, balances.get(name))
            for name, store in view.stores.items()
            if store.kind in _ON_THE_BOARD
            or (store.kind in _ON_THE_BOARD_WHEN_LOW and store.level < _LOW * store.capacity)
        },
        "setpoints": setpoints,
        "at_normal_settings": (", " if any(" " in name for name in untouched) else " ").join(untouched),
        "status": notes,
        **view.additions(),
    }


def page(view: View, name: str) -> Page:
    """One rack with every port, or a bus, a store, a room or the records."""
    rack, balances = view.world.plant.racks.get(name), buses(view)
    if view.evidence and name == view.evidence.rack:
        kind, properties, rack = "station records", view.properties(name), None
    elif rack:
        note = status(view, rack, balances.get(rack.bus or ""))
        kind, properties = rack.kind, ({"status": note} if note else {}) | view.properties(name)
    elif name in balances:
        kind, properties = "power bus", _bus(view, name, balances[name])
    elif name in view.stores:
        kind, properties = "store", _store(view, view.stores[name])
    else:
        kind, properties = "room", _room(view, view.rooms[name])
    shown: Page = {
        "module": name,
        "type": kind,
        "properties": properties,
        "malfunctions": [fault for fault in faults(view) if fault["module"] == name],
    }
    if rack:
        for side in ("consumers", "producers"):
            shown[side] = [_port(view, rack, port, balances) for port in rack.ports if port.side == side]
    return shown


def faults(view: View) -> list[Page]:
    """The open faults."""
    return [{"id": fault.id, "module": fault.target, "name": fault.title} for fault in view.faults]


def _air(room: RoomReading) -> Page:
    return {"o2_fraction": round(room.o2_fraction, 3), "co2_fraction": round(room.co2_fraction, 4)}


def _room(view: View, room: RoomReading) -> Page:
    return _air(room) | {
        "pressure_kpa": round(room.pressure_kpa, 1),
        "temperature_c": round(room.temperature_c, 1),
        "crew": [
            person.name if person.alive else f"{person.name} (dead)"
            for person in view.world.crew()
            if person.room == room.name
        ],
        "racks": [name for name, rack in view.world.plant.racks.items() if rack.room == room.name],
    }


def _gauge(store: StoreReading, bus: Bus | None) -> str:
    if bus is None:
        return _amount(store)
    trend = ", drained" if bus.drained else ", falling" if bus.load_w > bus.available_w else ""
    return _share(store) + trend


def _amount(store: StoreReading) -> str:
    if store.kind in _UNWEIGHED:
        return _share(store)
    if store.kind == "nitrogen":
        return f"{store.level * _N2_KG_PER_MOL:.1f} kg"
    return f"{store.level:.1f} {store.unit}"


def _share(store: StoreReading) -> str:
    return f"{store.level / store.capacity if store.capacity else 0:.0%}"


def _store(view: View, store: StoreReading) -> Page:
    def users(side: str) -> list[str]:
        return _racks_on(view, store.name, side) + ["the crew"] * (store.kind in _CREW_USE[side])

    return {
        "holds": store.kind,
        **({} if store.kind in _UNWEIGHED else {"level": _amount(store)}),
        "full": _share(store),
        "filled_by": users("producers"),
        "drawn_by": users("consumers"),
    }


def _bus(view: View, name: str, bus: Bus) -> Page:
    racks = view.world.plant.racks
    return {
        "charge": _gauge(view.stores[name], bus),
        "reserve_kwh": round(bus.level_w_min / _W_MIN_PER_KWH, 2),
        "supply_w": round(bus.supply_w),
        "available_w": round(bus.available_w),
        "load_w": round(bus.load_w),
        "sources": _racks_on(view, name, "producers"),
        "loads_w": {
            load: round(view.flows.actual(racks[load].main)) for load in _racks_on(view, name, "consumers")
        },
    }


def _racks_on(view: View, store: str, side: str) -> list[str]:
    return [
        name
        for name, rack in view.world.plant.racks.items()
        if any(port.side == side and store in port.connections for port in rack.ports)
    ]


def _port(view: View, rack: Rack, port: Port, balances: dict[str, Bus]) -> Page:
    actual = view.flows.actual(port)
    if rack.type == "power-source" and actual:
        bus = balances[str(rack.bus)]
        actual *= bus.supply_w / bus.available_w
    rates = {
        "setting": brief(view.world.desired(port)),
        "setting_is": _meaning_of_setting(rack, port),
        "maximum": brief(view.world.maximum(port)),
        "unit": port.unit,
        "actual": round(actual, 2),
        "actual_unit": port.actual_unit,
    }
    return {"type": port.resource, "connections": port.connections, "rates": rates}


def _meaning_of_setting(rack: Rack, port: Port) -> str:
    """Only where it is the rate itself does a lasting gap between setting and actual mean trouble."""
    if port.unit == "kPa":
        return "a pressure to hold"
    if port.unit == "damper":
        return "a position"
    if rack.type == "co2-unit" and port == rack.main:
        return "on if above zero; the draw follows the cycle"
    if rack.type == "n2-injector" or (port.side, port.resource) == ("consumers", "power"):
        return "the rate"
    return "an upper limit"
