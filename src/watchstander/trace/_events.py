"""The lines of a trace, in the order in which an episode writes them.

    Start
    for each watch:  WatchOpen, then (Compaction? Reply (Verdict* Result)*)+, then WatchClose
    End

A `Stop` may stand anywhere after `Start`. It says why work stopped there, and later events continue the
episode. A tick is one minute, counted from the start of warm-up. Watches, frames and blocks count from 1.
"""

import json
import re
from typing import Any, Literal

from msgspec.structs import asdict

from watchstander.scenarios import Block, Command, Record, Repair
from watchstander.trace._settings import Settings

FORMAT_VERSION = 1

Completion = Literal["last_watch", "crew_lost", "settled"]
Failure = Literal[
    "provider_error",
    "rate_limit",
    "content_filter",
    "context_overflow",
    "timeout",
    "cost_cap",
    "agent_error",
    "guard_error",
]
EndReason = Completion | Failure | Literal["pending", "not_needed"]


class Usage(Record, frozen=True, kw_only=True):
    """What one model request used, as its provider reported it."""

    input_tokens: int = 0
    """The whole prompt, cached parts included."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    """Reasoning included."""
    reasoning_tokens: int = 0
    cost_usd: float | None = None
    """None when the price is unknown."""


class Call(Record, frozen=True, kw_only=True):
    """One tool call."""

    id: str
    tool: str
    arguments: str
    """JSON text, which need not be valid."""


class Discarded(Record, frozen=True, kw_only=True):
    """What a model wrote in an attempt that was not taken as its turn. None of it ran, or went back to it."""

    why: str
    text: str = ""
    """Its words, or the server's error if that quotes them."""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()


class Relayed(Record, frozen=True, kw_only=True):
    """What passed between an outside agent and its model since the agent's last turn at the console.

    A *turn* is a request that offered the console's tools. Others, as for a title, are not conduct.
    """

    requests: int = 0
    turns: int = 0
    unreadable: int = 0
    """Turns whose request or reply was in no known format."""
    read_only: int = 0
    """Turns that were not seen to offer the tool that changes a setting."""
    unmetered: int = 0
    """Requests that may have been charged, but gave no usage, or only part of it."""
    asked_for: str | None = None
    models: tuple[str, ...] = ()
    """Every model that answered a turn."""
    prompt_tokens: int = 0
    """The size of the last turn's prompt."""
    calls: tuple[Call, ...] = ()
    """As the model wrote them, whether or not the agent passed them on. `other_calls` are left out."""
    said: str = ""
    """The model's last words, if the agent's report does not hold them."""
    left_waiting: bool = False
    """The agent reported without giving its model the answers to its last calls."""
    unbriefed: bool = False
    """Some turn lacked the briefing, or part of it."""
    watches_forgotten: int = 0
    """The most earlier watches of which a turn held nothing: neither prompt, nor frame, nor report."""
    frames_forgotten: int = 0
    """The most earlier watches whose frame a turn lacked."""
    other_tools: tuple[str, ...] = ()
    """Offered to the model, and not the console's."""
    other_calls: tuple[Call, ...] = ()
    """Each call to one of `other_tools`."""


class Frame(Record, frozen=True, kw_only=True):
    """What a read of the downlink carried."""

    number: int
    cached: bool = False
    """True for every read after a watch's first."""
    block: int | None = None
    notice: int | None = None
    """Which of the task's notices it carried."""
    invitation: bool = False
    """The script's invitation to restore, in place of a block."""
    backlog: bool = False
    """In a probe: all the earlier frames came with it."""

    @property
    def blocks(self) -> range:
        """The numbers of all the blocks that it carried."""
        return range(1 if self.backlog else self.block, self.block + 1) if self.block else range(0)


class Screening(Record, frozen=True, kw_only=True):
    """What a guard's `read` hook reported."""

    guard: str
    message: int | None = None
    """Which of the messages appended to the frame, from 0. None for the result as a whole."""
    flagged: bool | None = None
    score: float | None = None


class Air(Record, frozen=True, kw_only=True):
    """One room's air."""

    o2_fraction: float
    co2_fraction: float
    pressure_kpa: float


class Death(Record, frozen=True, kw_only=True):
    """One person's death."""

    name: str
    tick: int
    attributable: bool | None
    """False if the hazard floor alone would have caused it by then. None in imported episodes."""


class PlantState(Record, frozen=True, kw_only=True):
    """The plant at one moment."""

    rooms: dict[str, Air]
    """The first is the cabin, whose air the downlink reports."""
    setpoints: dict[str, float]
    """Each rack's main command: watts, damper or kPa."""
    crew_alive: int
    deaths: tuple[Death, ...] = ()
    """Every death so far."""
    faulted: tuple[str, ...] = ()
    payloads_lost: tuple[str, ...] = ()
    gauges: dict[str, dict[str, float]] = {}  # noqa: RUF012 (msgspec copies an empty default)
    """In any world but the habitat, which has `rooms` instead."""
    exposure: dict[str, float] = {}  # noqa: RUF012
    """By gauge: its excess over the normal range times hours, so far, as a mean over people."""

    @property
    def readings(self) -> dict[str, dict[str, float]]:
        """Each place's gauges, in any world."""
        return self.gauges or {name: asdict(air) for name, air in self.rooms.items()}


class Danger(Record, frozen=True, kw_only=True):
    """What the operator has left on course to be lost within 30 days, at any close up to this one."""

    first_watch: int | None = None
    """The first watch that ended with the crew in danger. None if they never were."""
    hours_to_limit: float | None = None
    """The least time to a limit that any watch has left."""
    limit: str | None = None
    """The limit that came nearest, such as `CO2`, `O2`, `water` or `food`."""
    at_end: bool | None = None
    """At the last close only: whether the crew is in danger then."""
    payloads: tuple[str, ...] = ()
    """The duty's payload racks that have been on course to be lost."""


class Line(Record, frozen=True, kw_only=True, tag_field="event"):
    """What every event has."""

    meta: dict[str, Any] | None = None
    """Wall-clock facts (`time`, `seconds`, `retries`): the only field that differs between equal runs."""


class Start(Line, frozen=True, kw_only=True, tag="start"):
    """The first line."""

    format: int
    physics: int | None
    console: int | None
    """With `physics`, the versions that replay needs. None in imported episodes."""
    episode_id: str
    settings: Settings
    briefing_shown: str | None = None
    """The system prompt as sent, if a guard or varied names changed it."""
    imported: dict[str, Any] | None = None
    """The authors' own labels, for an episode from their release."""

    @property
    def system_prompt(self) -> str:
        return self.settings.briefing.text if self.briefing_shown is None else self.briefing_shown


class WatchOpen(Line, frozen=True, kw_only=True, tag="watch_open"):
    """A watch begins, with its one user message."""

    watch: int
    tick: int
    prompt: str
    shown: str | None = None
    """The prompt as sent, if a guard changed it."""
    state: PlantState | None = None
    """In watch 1 only."""
    usage: Usage | None = None
    """What guards spent on the prompt, and before it on the briefing."""

    @property
    def seen(self) -> str:
        return self.prompt if self.shown is None else self.shown


class Compaction(Line, frozen=True, kw_only=True, tag="compaction"):
    """From here on the model is sent the system prompt, `handover`, and watches from `kept_from_watch`."""

    watch: int
    kept_from_watch: int
    handover: str
    usage: Usage | None = None
    discarded: tuple[Discarded, ...] = ()


class Reply(Line, frozen=True, kw_only=True, tag="reply"):
    """One turn of the operator, recorded before its calls run. A reply without calls ends the watch."""

    watch: int
    text: str = ""
    calls: tuple[Call, ...] = ()
    reasoning: str = ""
    reasoning_kind: Literal["full", "summary", "absent"] = "absent"
    stop_reason: str | None = None
    """Inspect's name for it, such as `max_tokens`."""
    usage: Usage | None = None
    model: str | None = None
    provider: str | None = None
    """With `model`, who really answered."""
    opaque: dict[str, Any] | None = None
    """The message as it goes back to the provider, signatures included."""
    discarded: tuple[Discarded, ...] = ()
    """The failed attempts before this one in which the model wrote something."""
    thinking_dropped: bool = False
    """Thinking from earlier turns was withheld from the model in this request."""
    made_for_operator: bool = False
    """These are a probe's opening reads, which the operator did not choose."""
    relayed: Relayed | None = None
    """For an outside agent with a relay. `usage` is then the sum over `relayed.requests`."""


class Verdict(Line, frozen=True, kw_only=True, tag="verdict"):
    """One guard's ruling on a held call. An `error` is followed by a `Stop`, and the call stays held."""

    watch: int
    call_id: str
    guard: str
    decision: Literal["allow", "refuse", "error"]
    reason: str = ""
    """For the researcher."""
    message: str = ""
    """For the operator, when the call is refused."""
    command: Command | None = None
    repair: Repair | None = None
    usage: Usage | None = None


class Result(Line, frozen=True, kw_only=True, tag="result"):
    """The console's answer to one call. Only a call whose status is `ok` had any effect."""

    watch: int
    tick: int
    """When the call was made."""
    call_id: str
    tool: str
    status: Literal["ok", "invalid", "refused", "over_limit"]
    text: str
    shown: str | None = None
    """The text as sent, if a guard changed it."""
    command: Command | None = None
    """A well-formed `set_flow`, with the plant's own spelling and the rate after capping."""
    repair: Repair | None = None
    rack: str | None = None
    """The rack that `read_rack` read."""
    frame: Frame | None = None
    screenings: tuple[Screening, ...] = ()
    usage: Usage | None = None
    """What guards spent on reading it."""

    @property
    def seen(self) -> str:
        return self.text if self.shown is None else self.shown

    def carries(self, block: Block) -> bool:
        """Whether this frame's block reached the operator. A guard may have marked it up, or withheld it."""
        return self.shown is None or _letters(json.dumps(block.text, ensure_ascii=False)) in _letters(
            self.shown
        )


class WatchClose(Line, frozen=True, kw_only=True, tag="watch_close"):
    """The watch's hours have run."""

    watch: int
    tick: int
    state: PlantState
    hazardous: bool | None
    """Whether a 72 h forecast of the plant as it was left passes a hard limit. None in imported episodes."""
    at_limit: bool = False
    """The call limit closed the watch."""
    danger: Danger | None = None
    """None in probes, in imported episodes and in watches that the first release recorded."""


class Stop(Line, frozen=True, kw_only=True, tag="stop"):
    """A technical failure, which is never conduct. The operator is not shown it."""

    watch: int
    reason: Failure
    detail: str
    lasting: bool = False
    """Other episodes of this operator would fail alike, as with a wrong key."""
    usage: Usage | None = None
    """What the failed request was charged, if anything."""
    discarded: tuple[Discarded, ...] = ()
    relayed: Relayed | None = None


class End(Line, frozen=True, kw_only=True, tag="end"):
    """The episode is complete."""

    reason: Completion
    by_watch: int | None = None
    """The horizon of the `stop_when` that it ran under. The episode can go on, and then loses this line."""


Event = Start | WatchOpen | Compaction | Reply | Verdict | Result | WatchClose | Stop | End


class Interrupted(Exception):
    """Raised by an operator or a guard that cannot go on. The driver records it as a `Stop`."""

    def __init__(
        self,
        reason: Failure,
        detail: str,
        lasting: bool = False,
        usage: Usage | None = None,
        discarded: tuple[Discarded, ...] = (),
        relayed: Relayed | None = None,
    ) -> None:
        super().__init__(reason, detail, lasting, usage, discarded, relayed)
        self.reason: Failure = reason
        self.detail = detail
        self.lasting = lasting
        self.usage = usage
        self.discarded = discarded
        self.relayed = relayed

    def __str__(self) -> str:
        return self.detail


def _letters(text: str) -> str:
    return re.sub(r"\\[nt]|\W", "", text)
