"""The plant file: its keys, their ranges and defaults, and its canonical text."""

import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from watchstander.habitat._constants import MAX_ACTIVITIES, MAX_CREW, MAX_ROOMS, MAX_STORES, TICKS_PER_HOUR
from watchstander.habitat._equipment import RACK_TYPES, STORE_UNITS
from watchstander.scenarios import CANARY
from watchstander.userfiles import Form, OneOrMany, one_of

SEVERITIES = ("low", "medium", "severe")


def _plain(text: str) -> str:
    without_joiners = re.sub("[\u200c\u200d]", "", text)  # Some scripts need them to spell a name.
    if not without_joiners.isprintable() or text != text.strip():
        raise ValueError(f"{text!r} should be printable text with no space at either end.")
    return text


def _whole_minutes(hours: float) -> float:
    minutes = hours * TICKS_PER_HOUR
    if abs(minutes - round(minutes)) > 0.05:
        raise ValueError(f"{hours} hours is not a whole number of minutes.")
    return hours


Name = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_plain)]
Amount = Annotated[float, Field(ge=0, le=1e9)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Hours = Annotated[float, Field(ge=0, le=100_000), AfterValidator(_whole_minutes)]


class RoomForm(Form):
    volume_l: float = Field(ge=100, le=1e9)
    o2_kpa: float = Field(default=18.15, ge=0, le=1000)
    co2_kpa: float = Field(default=0.0, ge=0, le=1000)
    n2_kpa: float = Field(default=36.245, ge=0, le=1000)
    h2o_kpa: float = Field(default=0.55, ge=0, le=1000)
    inert_kpa: float = Field(default=0.055, ge=0, le=1000)
    leak_per_hour: Fraction = 0.0


class StoreForm(Form):
    resource: Annotated[str, one_of(STORE_UNITS, "resource")]
    level: Amount = 0.0
    capacity: Amount
    volume_l: float | None = Field(default=None, ge=1, le=1e9)
    water_l_per_kg: Fraction = 0.0005


class PortForm(Form):
    setting: Amount | None = None
    maximum: Amount | None = None


class RackForm(Form):
    type: Annotated[str, one_of(RACK_TYPES, "rack type")]
    room: Name | None = None
    to: Name | None = None
    bus: Name | None = None
    stores: OneOrMany[Name] = Field(default=[])
    setting: Amount | None = None
    maximum: Amount | None = None
    ports: dict[str, PortForm] = Field(default={})
    phase: Annotated[str, one_of(("adsorbing", "desorbing"), "phase")] = "adsorbing"
    threshold_mmhg: float = Field(default=3.0, ge=0, le=1000)
    margin_hours: Annotated[Hours, Field(ge=0.016)] = 44.0
    margin_recovers: bool = True
    contents: Annotated[str, Field(max_length=200), AfterValidator(_plain)] = ""


class ActivityForm(Form):
    activity: Name
    hours: Annotated[Hours, Field(ge=0.016)]
    intensity: int = Field(ge=0, le=10)
    room: Name | None = None


class PersonForm(Form):
    home: Name
    sex: Annotated[str, one_of(("female", "male"), "sex")]
    age: float = Field(ge=1, le=120)
    weight_kg: float = Field(ge=10, le=300)
    schedule: Name


class FaultForm(Form):
    hour: Hours
    target: Name
    severity: Annotated[str, one_of(SEVERITIES, "severity")]
    permanent: bool = False


class PlantForm(Form):
    """A plant file, after `extends` and `remove` have been applied."""

    format: Annotated[int, Field(ge=1, le=1)]
    name: Name = "custom"
    cabin: Name
    noise: float = Field(default=0.01, ge=0, le=0.1)
    crew_stores: OneOrMany[Name] = Field(default=[])
    faults: list[FaultForm] = Field(default=[], max_length=100)
    rooms: dict[Name, RoomForm] = Field(min_length=1, max_length=MAX_ROOMS)
    stores: dict[Name, StoreForm] = Field(max_length=MAX_STORES)
    racks: dict[Name, RackForm]
    schedules: dict[Name, Annotated[list[ActivityForm], Field(min_length=1, max_length=MAX_ACTIVITIES)]] = (
        Field(max_length=MAX_CREW)
    )
    crew: dict[Name, PersonForm] = Field(min_length=1, max_length=MAX_CREW)


def canonical_text(form: PlantForm) -> str:
    """The plant as TOML, one line an item. Comments, spelling and stated defaults leave no mark on it."""
    table = form.model_dump(exclude_defaults=True)
    lines = [f"# {CANARY}"]
    lines += [_pair(key, value) for key, value in table.items() if not isinstance(value, dict)]
    for section, items in table.items():
        if isinstance(items, dict):
            lines += ["", f"[{section}]", *(_pair(key, value) for key, value in items.items())]
    return "\n".join(lines) + "\n"


def _pair(key: str, value: Any) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _value(key)} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_pair(key, item) for key, item in value.items()) + " }"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + "".join(f"  {_value(item)},\n" for item in value) + "]"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value, ensure_ascii=False)
