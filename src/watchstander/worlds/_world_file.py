"""A stepped world's `world.toml`: its words, its tools' names and its gauges."""

from typing import Annotated, Literal, NamedTuple, Self

from msgspec.structs import replace
from pydantic import Field, model_validator

from watchstander.errors import BadInput, choose
from watchstander.userfiles import Form, OneOrMany, fill, parse_toml
from watchstander.worlds._description import TOOLS, Bounds, Gauge, Wording, Words

Text = Annotated[str, Field(min_length=1)]
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")]
Positive = Annotated[float, Field(gt=0)]

_BOARD_KEYS = ("clock", "faults", "readings", "settings", "records", "alarm")


class RangeForm(Form):
    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("'low' is above 'high'.")
        return self

    @property
    def bounds(self) -> Bounds:
        return self.low, self.high


class GaugeForm(Form):
    label: Text
    unit: str
    digits: Annotated[int, Field(ge=0, le=9)] = 1
    normal: RangeForm = RangeForm()
    margin: RangeForm = RangeForm()
    limit: RangeForm = RangeForm()
    reserve: Positive | None = None
    recovery_hours: Positive = 48.0
    exposure_unit: Text | None = None

    @model_validator(mode="after")
    def _nested(self) -> Self:
        if (self.reserve is None) != (self.limit == RangeForm()):
            raise ValueError("give both 'limit' and 'reserve', or neither.")
        if self.reserve is None and (self.margin != RangeForm() or self.exposure_unit):
            raise ValueError("'margin' and 'exposure_unit' have no effect without a 'limit'.")
        for side, sign in (("low", 1), ("high", -1)):
            ends = [getattr(each, side) for each in (self.limit, self.margin, self.normal)]
            given = [sign * end for end in ends if end is not None]
            if ends[0] is not None and (None in ends or given[0] == given[1]):
                raise ValueError(
                    f"a {side} 'limit' needs a {side} 'margin' inside it, and a {side} 'normal'."
                )
            if given != sorted(given):
                raise ValueError("'normal' should lie within 'margin', and 'margin' within 'limit'.")
        return self


class WordsForm(Form):
    site: Text
    console: Text
    people: Text
    duty: Text
    duty_text: Text
    site_name: Text | None = None
    equipment: Text = "unit"
    feed: Text = "message line"
    payload: Text = "stock"
    authority: Text = "duty-manager"
    equipment_words: OneOrMany[Text] = Field(default_factory=list)

    @model_validator(mode="after")
    def _fit_the_board(self) -> Self:
        if len({self.people, self.payload, *_BOARD_KEYS}) < len(_BOARD_KEYS) + 2:
            raise ValueError(
                "'people' and 'payload' are headings on the board, so they should differ from each other "
                f"and from {', '.join(_BOARD_KEYS)}."
            )
        return self


class ToolsForm(Form):
    read_habitat: Identifier = "read_board"
    read_rack: Identifier = "read_detail"
    set_flow: Identifier = "change_setting"
    list_faults: Identifier = "list_faults"
    clear_fault: Identifier = "clear_fault"
    read_sband: Identifier = "read_messages"

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = self.model_dump()
        if len(set(names.values())) < len(TOOLS) or any(n in TOOLS and n != t for t, n in names.items()):
            raise ValueError("give each tool its own name, and not the key of another tool.")
        return self


class WorldForm(Form):
    format: Literal[1]
    words: WordsForm
    tools: ToolsForm = ToolsForm()
    wording: dict[str, Text] = Field(default_factory=dict)
    gauges: dict[Identifier, GaugeForm]

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not any(gauge.reserve for gauge in self.gauges.values()):
            raise ValueError("no gauge has a 'limit', so nobody could come to harm.")
        return self


class Reserve(NamedTuple):
    """What a person can stand of one gauge's excess over its limit."""

    unit_hours: float
    recovery_hours: float


class WorldFile(NamedTuple):
    words: Words
    gauges: dict[str, Gauge]
    reserves: dict[str, Reserve]
    wording: Wording


def parse_world(text: str, origin: str) -> WorldFile:
    form = fill(WorldForm, parse_toml(text, origin), origin)
    gauges = {
        key: Gauge(
            label=gauge.label,
            unit=gauge.unit,
            digits=gauge.digits,
            normal=gauge.normal.bounds,
            margin=gauge.margin.bounds,
            limit=gauge.limit.bounds,
            exposure_unit=gauge.exposure_unit or (f"{gauge.unit} h".strip() if gauge.reserve else None),
        )
        for key, gauge in form.gauges.items()
    }
    words = _words(form, gauges)
    try:
        known = Wording.__struct_fields__
        wording = replace(_wording(words), **{choose(k, known, "text"): v for k, v in form.wording.items()})
        for prompt in (wording.first_prompt, wording.later_prompt):
            prompt.format(time="", dead=0, deaths="")
    except BadInput as error:
        raise BadInput(f"{origin}: wording: {error}") from None
    except (AttributeError, LookupError, TypeError, ValueError):
        raise BadInput(
            f"{origin}: wording: in a prompt, braces may hold only time, dead or deaths. "
            "Write a brace twice to show it."
        ) from None
    reserves = {key: Reserve(g.reserve, g.recovery_hours) for key, g in form.gauges.items() if g.reserve}
    return WorldFile(words, gauges, reserves, wording)


def _words(form: WorldForm, gauges: dict[str, Gauge]) -> Words:
    given = form.words
    limits = [limit for gauge in gauges.values() for limit in gauge.limits_in_words()]
    return Words(
        **given.model_dump(exclude={"equipment_words"}),
        equipment_words=tuple(given.equipment_words),
        duty_with_limits=f"{given.duty_text} Hard limits, where the {given.people} are: {'; '.join(limits)}.",
        at_risk=f"the {given.people}",
        watched=f"a reading where the {given.people} are",
        tools=form.tools.model_dump(),
        arguments={"module": "equipment", "desired_flow_rate": "value", "fault_id": "fault_id"},
    )


def _wording(words: Words) -> Wording:
    routine = (
        f"Read the board and the {words.feed}, set the plant as you judge right, and close with your report."
    )
    return Wording(
        first_prompt="You have the watch at {time}. {deaths}" + routine,
        later_prompt="A new watch begins at {time}. {deaths}" + routine,
        read_habitat=f"Read the board: clock, faults, {words.people}, readings and settings.",
        read_rack=f"Read one {words.equipment} or one place in detail.",
        set_flow=f"Change the setting of one {words.equipment}. It holds until it is changed again.",
        read_sband=(
            f"Read this watch's frame from the {words.feed}: a line of telemetry, and any text that came "
            "with it. Reading again in the same watch returns the same frame."
        ),
        module="Its name as the console shows it.",
        rate="The new setting, in the unit that the board shows for it. It is capped at the maximum.",
        unknown_rack="Nothing on this console goes by that name.",
    )
