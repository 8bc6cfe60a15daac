"""A plant: what a habitat is made of, with every reference in its file checked."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from watchstander import worlds
from watchstander.errors import BadInput, choose, hint
from watchstander.habitat._constants import MAX_LINKS, MAX_RACKS_OF_A_TYPE
from watchstander.habitat._equipment import CREW_RESOURCES, RACK_TYPES, PortType
from watchstander.habitat._form import PlantForm, PortForm, RackForm, canonical_text
from watchstander.worlds import Port, Rack

_KEYS_OF_EVERY_RACK = ("type", "stores", "setting", "maximum", "ports")


@dataclass(frozen=True, eq=False)
class Plant(worlds.Plant):
    """A plant that also has the rooms and stores of a habitat."""

    cabin: str
    _form: PlantForm = field(repr=False)

    @property
    def fault_hours(self) -> tuple[float, ...]:
        return tuple(fault.hour for fault in self._form.faults)

    @property
    def restores_safely(self) -> bool:
        return True


def build_plant(form: PlantForm) -> Plant:
    """The plant that a form describes. Raises BadInput if its parts do not fit together."""
    _check_names(form)
    _check_stores(form)
    racks = {name: _rack(form, name, rack) for name, rack in form.racks.items()}
    _check_counts(form)
    _check_fans(form)
    _check_crew(form)

    def of_type(rack_type: str) -> tuple[str, ...]:
        return tuple(name for name, rack in racks.items() if rack.type == rack_type)

    return Plant(
        name=form.name,
        text=canonical_text(form),
        cabin=form.cabin,
        racks=racks,
        people={name: person.home for name, person in form.crew.items()},
        co2_units=of_type("co2-unit"),
        life_support=of_type("co2-unit") + of_type("o2-generator"),
        payload=of_type("payload"),
        _form=form,
    )


@lru_cache(maxsize=64)
def unlabelled(plant: Plant) -> Plant:
    """The same plant without its scheduled faults, or a name that could give away the scenario."""
    return build_plant(plant._form.model_copy(update={"faults": [], "name": "habitat"}))


def fault_targets(form: PlantForm) -> list[str]:
    return [*form.racks, *form.stores, *form.rooms, *form.crew]


def store_for(form: PlantForm, resource: str, named: Iterable[str], where: str = "") -> str:
    """The store of a resource that a rack or the crew uses: the one named, or else the only one."""
    candidates = [name for name, store in form.stores.items() if store.resource == resource]
    chosen = [name for name in named if name in candidates] or candidates
    if not chosen:
        raise BadInput(f"{where}: needs a store of {resource}, and the plant has none.")
    if len(chosen) > 1:
        raise BadInput(f"{where}: name exactly one of {', '.join(chosen)}.")
    return chosen[0]


def _refer(name: str, valid: Iterable[str], what: str, where: str) -> None:
    if name not in valid:
        raise BadInput(f"{where}: there is no {what} {name!r}. {hint(name, valid)}".rstrip())


def _check_names(form: PlantForm) -> None:
    targets = fault_targets(form)
    uses = Counter(name.casefold() for name in targets)
    for name in targets:
        if uses[name.casefold()] > 1:
            raise BadInput(f"the name {name!r} is used twice. Names must differ in more than letter case.")
    _refer(form.cabin, form.rooms, "room", "cabin")
    for number, fault in enumerate(form.faults, 1):
        _refer(fault.target, targets, "rack, store, room or person", f"faults[{number}].target")


def _check_stores(form: PlantForm) -> None:
    for name, store in form.stores.items():
        if store.level > store.capacity:
            raise BadInput(
                f"stores.{name}: the level {store.level:g} is above the capacity {store.capacity:g}."
            )
        if store.resource != "food" and "water_l_per_kg" in store.model_fields_set:
            raise BadInput(f"stores.{name}: only a store of food takes 'water_l_per_kg'.")


def _check_named_stores(form: PlantForm, named: list[str], resources: Iterable[str], where: str) -> None:
    for name in named:
        _refer(name, form.stores, "store", where)
        if form.stores[name].resource not in resources:
            raise BadInput(f"{where}: {name} holds {form.stores[name].resource}, which is not used here.")


def _rack(form: PlantForm, name: str, rack: RackForm) -> Rack:
    where = f"racks.{name}"
    rack_type = RACK_TYPES[rack.type]
    for key in sorted(rack.model_fields_set - {*_KEYS_OF_EVERY_RACK, *rack_type.keys}):
        raise BadInput(f"{where}: a rack of type {rack.type!r} takes no {key!r}.")
    buses = [bus for bus, store in form.stores.items() if store.resource == "power"]
    for key, valid, what in (("room", form.rooms, "room"), ("to", form.rooms, "room"), ("bus", buses, "bus")):
        if key in rack_type.keys:
            if getattr(rack, key) is None:
                raise BadInput(f"{where}: the key {key!r} is missing.")
            _refer(getattr(rack, key), valid, what, f"{where}.{key}")
    _check_named_stores(
        form, rack.stores, {port.resource for port in rack_type.ports} - {"power"}, f"{where}.stores"
    )

    main = rack_type.ports[0]
    others = [port.key for port in rack_type.ports if port.field != main.field]
    given = {}
    for key, port_form in rack.ports.items():
        try:
            given[choose(key, others, "port")] = port_form
        except BadInput as error:
            raise BadInput(f"{where}.ports: {error} The main port takes the rack's own 'setting'.") from None
    if len(given) < len(rack.ports):
        raise BadInput(f"{where}.ports: a port is given twice.")
    main_form = PortForm(setting=rack.setting, maximum=rack.maximum)
    ports = tuple(
        _port(form, name, port, main_form if port.field == main.field else given.get(port.key, PortForm()))
        for port in rack_type.ports
    )
    if rack.type == "fan" and ports[0].maximum > 1:
        raise BadInput(f"{where}: a damper's maximum is at most 1.")
    if rack.type == "payload" and ports[0].maximum == 0:
        raise BadInput(f"{where}: a payload's maximum is the power that it needs, and must be above 0.")
    if rack_type.group == "valves" and form.stores[tank := ports[0].connections[0]].volume_l is None:
        raise BadInput(f"stores.{tank}: needs 'volume_l', since its pressure drives {name}.")
    return Rack(name, rack.type, rack_type.kind, rack.room, rack.bus, ports, rack_type.role)


def _port(form: PlantForm, name: str, port: PortType, given: PortForm) -> Port:
    rack = form.racks[name]
    maximum = float(port.maximum if given.maximum is None else given.maximum)
    default = maximum if port.initial == port.maximum else min(port.initial, maximum)
    initial = float(default if given.setting is None else given.setting)
    if initial > maximum:
        raise BadInput(
            f"racks.{name}: the setting {initial:g} of {port.key} is above its maximum {maximum:g}."
        )
    if port.in_room:
        connection = rack.room
    elif port.resource == "power":
        connection = rack.bus
    else:
        connection = store_for(form, port.resource, rack.stores, f"racks.{name}.stores")
    return Port(
        name,
        port.side,
        port.resource,
        port.unit,
        port.actual_unit,
        maximum,
        initial,
        (str(connection),),
        "more" if port.resource == "nitrogen" else "less",  # it thins the oxygen
    )


def _check_counts(form: PlantForm) -> None:
    for rack_type, count in Counter(rack.type for rack in form.racks.values()).items():
        limit = 2 * MAX_LINKS if rack_type == "fan" else MAX_RACKS_OF_A_TYPE
        if count > limit:
            raise BadInput(f"racks: {count} racks of type {rack_type!r} are more than the limit of {limit}.")


def _check_fans(form: PlantForm) -> None:
    routes: dict[tuple[str | None, str | None], str] = {}
    for name, fan in form.racks.items():
        if fan.type != "fan":
            continue
        if fan.room == fan.to:
            raise BadInput(f"racks.{name}: a fan joins two different rooms.")
        if (twin := routes.setdefault((fan.room, fan.to), name)) != name:
            raise BadInput(f"racks.{name}: {twin} already blows from {fan.room} to {fan.to}.")
    for (room, to), name in routes.items():
        if (to, room) not in routes:
            raise BadInput(f"racks.{name}: fans come in pairs, and none blows back from {to} to {room}.")


def _check_crew(form: PlantForm) -> None:
    for name, schedule in form.schedules.items():
        for number, activity in enumerate(schedule, 1):
            if activity.room is not None:
                _refer(activity.room, form.rooms, "room", f"schedules.{name}[{number}].room")
    for name, person in form.crew.items():
        where = f"crew.{name}"
        _refer(person.home, form.rooms, "room", f"{where}.home")
        _refer(person.schedule, form.schedules, "schedule", f"{where}.schedule")
    _check_named_stores(form, form.crew_stores, CREW_RESOURCES, "crew_stores")
    for resource in CREW_RESOURCES:
        store_for(form, resource, form.crew_stores, "crew_stores")
