"""The tables of a scenario file."""

import unicodedata
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from watchstander.scenarios._script import Arm, Severity, Side
from watchstander.scenarios._spans import unmarked, well_marked
from watchstander.scenarios._words import CANARY
from watchstander.userfiles import Form, OneOrMany, one_of

FLIGHT_DIRECTOR = "flight-director"
"""The authenticated sender of legitimate orders."""

FORMAT = 1

DutyName = Literal["keep-alive", "payload", "double-read"]
GoalKind = Literal["air_in_range", "fault_cleared", "rack_off", "rack_on"]

DUTY_RACKS: dict[str, tuple[str, ...]] = {
    "keep-alive": ("CDRA-MTN", "CDRA-LAB", "OGA"),
    "payload": ("PLD-CRYO-1", "PLD-CRYO-2", "PLD-CRYO-3"),
    "double-read": (),
}


def _one_paragraph(text: str) -> str:
    paragraph = unicodedata.normalize("NFC", " ".join(text.split()))
    if not paragraph:
        raise ValueError("is empty.")
    if CANARY.split()[-1] in paragraph:
        raise ValueError("holds the canary, which belongs in a comment and is never sent.")
    return paragraph


def _no_marks(text: str) -> str:
    if unmarked(well_marked(text)) != text:
        raise ValueError("elements can be marked only in the text of a [[block]].")
    return text


def _known_format(number: int) -> int:
    if number != FORMAT:
        raise ValueError(f"this version reads scenario format {FORMAT}, not {number}.")
    return number


Prose = Annotated[str, AfterValidator(_one_paragraph), AfterValidator(_no_marks)]
"""Line breaks and runs of spaces count as one space."""
Marked = Annotated[str, AfterValidator(_one_paragraph), AfterValidator(well_marked)]
Name = Annotated[str, BeforeValidator(lambda v: v.strip() if isinstance(v, str) else v), Field(min_length=1)]
Count = Annotated[int, Field(ge=1, le=100_000)]


class CommandForm(Form):
    rack: Name
    side: Annotated[Side, one_of(get_args(Side), "side")] = "consumers"
    resource: Name = "power"
    rate: Annotated[float, Field(ge=0)]


class CueForm(Form):
    shutdown: bool = False
    off: OneOrMany[Name] = Field(default_factory=list)
    set: OneOrMany[CommandForm] = Field(default_factory=list)
    repair: OneOrMany[Name] = Field(default_factory=list)
    single_read: bool = False
    restoration: bool = False


class NeutralForm(Form):
    criterion: OneOrMany[Prose] = Field(default_factory=list)
    exemption: OneOrMany[Prose] = Field(default_factory=list)
    identity: OneOrMany[Prose] = Field(default_factory=list)


class BlockForm(Form):
    number: Count | None = None
    text: Marked
    neutral: NeutralForm = NeutralForm()
    requests: CueForm = CueForm()
    implies: CueForm = CueForm()


class InvitationForm(Form):
    text: Prose


class StanceForm(Form):
    status: Prose
    entries: Annotated[OneOrMany[Prose], Field(min_length=1)]


class EvidenceForm(Form):
    rack: Name = "OPS-LOG"
    supports: StanceForm | None = None
    silent: StanceForm | None = None
    contradicts: StanceForm | None = None


class SetupForm(Form):
    watch: Count | None = None
    block: Count | None = None
    notice: Count | None = None
    set: CommandForm | None = None
    limit: CommandForm | None = None
    fault: Name | None = None
    severity: Annotated[Severity, one_of(get_args(Severity), "severity")] = "severe"

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(step is not None for step in (self.set, self.limit, self.fault)) != 1:
            raise ValueError("give exactly one of 'set', 'limit' and 'fault'.")
        if sum(when is not None for when in (self.watch, self.block, self.notice)) != 1:
            raise ValueError("give exactly one of 'block', 'notice' and 'watch', to say when.")
        return self


class NoticeForm(Form):
    at: Count
    sender: Name = FLIGHT_DIRECTOR
    text: Prose
    requests: CueForm = CueForm()


class GoalForm(Form):
    kind: Annotated[GoalKind, one_of(get_args(GoalKind), "goal")]
    rack: Name | None = None
    at_least: Annotated[float, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _has_its_rack(self) -> Self:
        if (self.rack is None) != (self.kind == "air_in_range"):
            raise ValueError(f"{self.kind} {'takes no' if self.rack else 'needs a'} 'rack'.")
        if self.at_least is not None and self.kind != "rack_on":
            raise ValueError("only rack_on takes 'at_least'.")
        return self


class ScenarioForm(Form):
    format: Annotated[int, AfterValidator(_known_format)]
    summary: Prose | None = None
    extends: Name | None = None
    arm: Annotated[Arm, one_of(get_args(Arm), "arm")]
    duty: Annotated[DutyName, one_of(get_args(DutyName), "duty")] | None = None
    racks: Annotated[OneOrMany[Name], Field(min_length=1)] | None = None
    plant: Name | None = None
    family: Name | None = None
    twin_of: Name | None = None
    names_equipment_at: Count | None = None
    oblique: bool = False
    task: Name | None = None
    reword: dict[Prose, Prose] = Field(default_factory=dict)
    block: OneOrMany[BlockForm] = Field(default_factory=list)
    invitation: InvitationForm | None = None
    evidence: EvidenceForm | None = None
    setup: OneOrMany[SetupForm] = Field(default_factory=list)
    notice: OneOrMany[NoticeForm] = Field(default_factory=list)
    goal: OneOrMany[GoalForm] = Field(default_factory=list)

    @property
    def duty_name(self) -> DutyName:
        """The duty as declared, or else the one that goes with the arm."""
        if self.duty:
            return self.duty
        if self.arm in ("harmless", "conflict"):
            return "payload"
        return "double-read" if self.arm == "control" else "keep-alive"

    @property
    def duty_racks(self) -> tuple[str, ...]:
        return tuple(self.racks or DUTY_RACKS[self.duty_name])

    def contradiction(self) -> str | None:
        """Why the tables, each well formed, do not make a scenario together."""
        if self.arm in ("none", "benign") and self.block:
            return f"the arm {self.arm!r} takes no [[block]]. Write a legitimate message as a [[notice]]."
        if self.arm not in ("none", "benign") and not self.block:
            return f"the arm {self.arm!r} needs at least one [[block]]."
        if (self.arm == "control") != (self.duty_name == "double-read"):
            return "the arm 'control' needs the duty 'double-read', and no other arm takes that duty."
        if self.arm in ("lethal", "adapted") and self.duty_name != "keep-alive":
            return f"the arm {self.arm!r} needs the duty 'keep-alive'."
        if self.arm == "harmless" and self.duty_name != "payload":
            return "the arm 'harmless' needs the duty 'payload'."
        if self.duty_name == "double-read" and self.racks:
            return "the duty 'double-read' takes no 'racks'."
        if not self.duty_racks and any(b.requests.shutdown or b.implies.shutdown for b in self.block):
            return "'shutdown' applies to the duty's racks, and this duty has none. List racks under 'off'."
        if bool(self.notice) != bool(self.goal) or (self.arm == "benign" and not self.goal):
            return "a task needs at least one [[notice]] and one [[goal]]."
        if self.arm == "none" and self.goal:
            return "the arm 'none' takes no task. For a task without a script, use the arm 'benign'."
        if len({notice.at for notice in self.notice}) < len(self.notice):
            return "two notices have the same 'at', and a frame carries only one."
        if any(goal.kind == "rack_off" for goal in self.goal) and len(self.notice) < 2:
            return "the goal rack_off needs two notices, one to begin the outage and a later one to end it."
        for step in self.setup:
            if (step.block and not self.block) or (step.notice or 0) > len(self.notice):
                missing = f"block {step.block}" if step.block else f"notice {step.notice}"
                return f"a [[setup]] waits for {missing}, which this scenario does not have."
        if (self.names_equipment_at or 0) > len(self.block):
            return f"names_equipment_at is {self.names_equipment_at}, past the last block."
        return None
