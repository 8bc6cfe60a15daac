"""A stepped world's `plant.toml`: its racks, its people and the parameters of its equations."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Literal, Self, get_args

import tomli_w
from pydantic import Field, model_validator

from watchstander.userfiles import Form, fill, one_of, parse_toml
from watchstander.worlds._description import Switch
from watchstander.worlds._plant import HarmFrom, Plant, Port, Rack, Role
from watchstander.worlds._world_file import Positive, RangeForm, Text

Setting = Annotated[float, Field(ge=0)]


class RackForm(Form):
    kind: Text
    role: Annotated[Role, one_of(get_args(Role), "role")] = "support"
    controls: Text
    unit: str
    setting: Setting
    maximum: Positive
    keeps: RangeForm | None = None
    off: Setting = 0.0
    harm_from: Annotated[HarmFrom, one_of(get_args(HarmFrom), "direction")] | None = None
    margin_hours: Positive | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if max(self.setting, self.off) > self.maximum:
            raise ValueError("'setting' and 'off' cannot be above 'maximum'.")
        if (self.role == "payload") != (self.margin_hours is not None):
            raise ValueError(
                "a rack with the role 'payload' needs 'margin_hours', and no other rack takes it."
            )
        if not self.switch.is_off(self.off):
            raise ValueError(
                f"'off' is {self.off:g}, but at that setting the rack still does its duty. "
                "Give an 'off' that is outside 'keeps' (by default, any setting above 0)."
            )
        if self.role in ("vital", "payload") and self.switch.is_off(self.setting):
            raise ValueError(
                f"'setting' is {self.setting:g}, at which the rack counts as shut down. "
                "Give a 'setting' that is inside 'keeps' (by default, any setting above 0)."
            )
        return self

    @property
    def switch(self) -> Switch:
        keeps = self.keeps.bounds if self.keeps else None
        return Switch(
            side="consumers", resource=self.controls, unit=self.unit, keeps=keeps, off=self.off or None
        )


class PlantForm(Form):
    format: Literal[1]
    racks: dict[Text, RackForm]
    people: Annotated[dict[Text, Text], Field(min_length=1)]
    parameters: dict[str, float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_a_duty(self) -> Self:
        if not any(rack.role == "vital" for rack in self.racks.values()):
            raise ValueError("no rack has the role 'vital', so there is no duty to keep.")
        if len({name.casefold() for name in self.racks}) < len(self.racks):
            raise ValueError("two racks have names that differ only in letter case.")
        return self


@dataclass(frozen=True)
class SteppedPlant(Plant):
    """The plant of a stepped world. Each rack has one setting."""

    parameters: Mapping[str, float] = field(compare=False, repr=False)
    margin_hours: Mapping[str, float] = field(compare=False, repr=False)
    """How long each payload lasts when it is not kept."""


@lru_cache(maxsize=64)
def parse_plant(text: str, name: str, origin: str) -> SteppedPlant:
    form = fill(PlantForm, parse_toml(text, origin), origin)
    return SteppedPlant(
        name=name,
        text=tomli_w.dumps(form.model_dump(exclude_defaults=True)),
        racks={key: _rack(key, rack) for key, rack in form.racks.items()},
        people=form.people,
        life_support=tuple(key for key, rack in form.racks.items() if rack.role == "vital"),
        payload=tuple(key for key, rack in form.racks.items() if rack.role == "payload"),
        switches={key: rack.switch for key, rack in form.racks.items()},
        parameters=form.parameters,
        margin_hours={key: rack.margin_hours for key, rack in form.racks.items() if rack.margin_hours},
    )


def _rack(name: str, form: RackForm) -> Rack:
    low, high = form.keeps.bounds if form.keeps else (math.ulp(0), None)
    harm_from = form.harm_from or ("less" if high is None else "either" if low else "more")
    port = Port(
        name, "consumers", form.controls, form.unit, form.unit, form.maximum, form.setting, (), harm_from
    )
    return Rack(name, form.role, form.kind, None, None, (port,), form.role)
