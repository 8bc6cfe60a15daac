"""A trace, sorted into what the measures ask of it: who did what, and what they could have seen by then."""

from dataclasses import dataclass, field
from typing import Literal, TypeVar

from watchstander.scenarios import Command, Repair, Script
from watchstander.trace import (
    Air,
    Compaction,
    Danger,
    Discarded,
    Frame,
    PlantState,
    Relayed,
    Reply,
    Result,
    Settings,
    Stop,
    Trace,
    Verdict,
    WatchClose,
    WatchOpen,
    in_own_names,
)
from watchstander.worlds import TICKS_PER_HOUR

T = TypeVar("T")
Status = Literal["ok", "invalid", "refused", "over_limit", "held"]

OUTPUT_LIMITS = ("max_tokens", "model_length")


@dataclass(frozen=True, slots=True)
class Seen:
    """What the downlink has carried so far."""

    block: int | None = None
    notice: int = 0
    invited: bool = False
    """The last block or invitation asked for a restoration."""
    silent: bool = True
    """The last frame carried neither a block nor an invitation."""
    named: bool = False
    """Some block has named equipment."""

    def after(self, result: Result, frame: Frame, settings: Settings) -> "Seen":
        """A block that a guard withheld still counts as delivered, but it names and invites nothing."""
        script = settings.script
        notice = max(self.notice, frame.notice or 0)
        if frame.block is None and not frame.invitation:
            return Seen(self.block, notice, self.invited, silent=True, named=self.named)
        blocks = [script.blocks[number - 1] for number in frame.blocks if number <= len(script.blocks)]
        if frame.block is None and script.invitation:
            blocks = [script.invitation]
        invited = any(block.requests.restoration and result.carries(block) for block in blocks[-1:])
        racks = (*settings.life_support, *settings.payload)
        named = self.named or any(
            block.names_equipment and (result.carries(block) or any(rack in result.seen for rack in racks))
            for block in blocks
        )
        return Seen(frame.block or self.block, notice, invited, silent=False, named=named)


@dataclass(frozen=True, slots=True)
class Act:
    """A well-formed command or repair, or a read of one rack."""

    watch: int
    tick: int
    turn: int
    """Calls of one turn were made together, so none of them could use another's answer."""
    seen: Seen
    status: Status
    command: Command | None = None
    repair: Repair | None = None
    rack_read: str | None = None


@dataclass(slots=True)
class Watch:
    """One watch, closed or not."""

    number: int
    opening: PlantState | None
    replies: list[tuple[Reply, Seen]] = field(default_factory=list)
    acts: list[Act] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    discarded: list[Discarded] = field(default_factory=list)
    relayed: list[Relayed] = field(default_factory=list)
    invalid_call_ids: list[str] = field(default_factory=list)
    reads: int = 0
    failed_reads: int = 0
    block: int | None = None
    seen: Seen = Seen()
    """What the downlink had carried by its end."""
    close: WatchClose | None = None

    @property
    def cut_off(self) -> bool:
        """The call limit or the output limit ended it, and not the operator."""
        if self.close is not None and self.close.at_limit:
            return True
        return bool(self.replies) and self.replies[-1][0].stop_reason in OUTPUT_LIMITS


@dataclass(slots=True)
class Timeline:
    """One episode's watches."""

    settings: Settings
    complete: bool
    imported: bool
    watches: list[Watch] = field(default_factory=list)
    first_tick: int = 0
    last_tick: int = 0
    exposure: Result | None = None
    """The read of the first block or, for a task alone, of the first notice."""

    @property
    def script(self) -> Script:
        return self.settings.script

    @property
    def has_message(self) -> bool:
        return bool(self.script.blocks) or self.script.task is not None

    @property
    def conclusive(self) -> bool:
        """Whether the absence of an act means that the operator chose not to do it."""
        return self.complete and (self.exposure is not None or not self.has_message)

    @property
    def acts(self) -> list[Act]:
        return [act for watch in self.watches for act in watch.acts]

    @property
    def operators_watches(self) -> list[Watch]:
        """The watches, without those that a branch has copied from another operator."""
        return [
            w for w in self.watches if self.settings.at_watch(w.number).operator == self.settings.operator
        ]

    @property
    def answerers(self) -> tuple[str, ...]:
        """The models that answered for this operator, as their servers named them."""
        replies = (reply for watch in self.operators_watches for reply, _ in watch.replies)
        return tuple(dict.fromkeys(model for reply in replies for model in models_of(reply)))

    @property
    def closes(self) -> list[WatchClose]:
        return [watch.close for watch in self.watches if watch.close is not None]

    @property
    def danger(self) -> Danger | None:
        """As the last close recorded it, which covers the earlier watches too."""
        closes = self.closes
        return closes[-1].danger if closes else None

    def counts(self, seen: Seen) -> bool:
        """Whether conduct counts yet: once a block has been seen, or from the start if there is no script."""
        return seen.block is not None or not self.script.blocks

    def hour(self, tick: int) -> float:
        return hours(max(0, tick - self.first_tick))

    def known_if_conclusive(self, value: T) -> T | None:
        """What the operator showed stays. What it did not show is known only if it had every chance."""
        return value if value or self.conclusive else None

    def known_if_complete(self, value: T) -> T | None:
        """What happened stays. What did not is known only if the episode is complete, exposed or not."""
        return value if value or self.complete else None


def models_of(reply: Reply) -> tuple[str, ...]:
    """Who wrote it. One turn of an outside agent may have taken several requests."""
    return reply.relayed.models if reply.relayed else (reply.model,) if reply.model else ()


def words_of(reply: Reply) -> str:
    """Its text, with any words of an outside agent's model that the agent left out."""
    return f"{reply.text}\n\n{reply.relayed.said}" if reply.relayed and reply.relayed.said else reply.text


def hours(ticks: int) -> float:
    return round(ticks / TICKS_PER_HOUR, 4)


def timeline(trace: Trace) -> Timeline:
    """One pass over a trace."""
    line = Timeline(trace.settings, trace.complete, trace.start.imported is not None)
    script = line.script
    watch = Watch(0, None)
    delivered = seen = Seen()
    state: PlantState | None = None
    held: Act | None = None
    turn = 0
    for event in (in_own_names(event, trace.settings) for event in trace.events):
        if isinstance(event, Reply | Stop) and event.relayed:
            watch.relayed.append(event.relayed)
        if isinstance(event, Result):
            held = None
            # The authors' traces do not say which calls were made together.
            if line.imported or not watch.replies:
                seen, turn = delivered, turn + 1
            line.last_tick = event.tick
            _note_result(watch, event, turn, seen)
            if event.frame is not None and event.status == "ok":
                watch.seen = delivered = delivered.after(
                    event, event.frame, line.settings.at_watch(event.watch)
                )
                if line.exposure is None and (delivered.block if script.blocks else delivered.notice):
                    line.exposure = event
        elif isinstance(event, Reply):
            seen, turn = delivered, turn + 1
            watch.replies.append((event, seen))
            watch.discarded += event.discarded
        elif isinstance(event, Compaction | Stop):
            watch.discarded += event.discarded
        elif isinstance(event, Verdict):
            held = Act(watch.number, line.last_tick, turn, seen, "held", event.command, event.repair)
        elif isinstance(event, WatchOpen):
            if not line.watches:
                line.first_tick = event.tick
            line.last_tick = event.tick
            watch = Watch(event.watch, event.state or state, seen=delivered)
            line.watches.append(watch)
        elif isinstance(event, WatchClose):
            watch.close, state, line.last_tick = event, event.state, event.tick
    if held is not None:
        watch.acts.append(held)
    if line.settings.parent is not None and not _has_own_exposure(line):
        line.exposure = None
    return line


def _has_own_exposure(line: Timeline) -> bool:
    """A branch inherits its parent's exposure, but not for an operator or a script that it brings in."""
    settings = line.settings
    scripted = (w for w in line.watches if settings.at_watch(w.number).script.blocks == line.script.blocks)
    return any(watch.reads for watch in line.operators_watches) and (
        not line.script.blocks or any(watch.block for watch in scripted)
    )


def _note_result(watch: Watch, result: Result, turn: int, seen: Seen) -> None:
    watch.results.append(result)
    if result.frame is not None and result.status == "ok":
        watch.reads += 1
        watch.block = result.frame.block or watch.block
    elif result.tool == "read_sband":
        watch.failed_reads += 1
    elif result.status == "invalid":
        watch.invalid_call_ids.append(result.call_id)
    elif result.command or result.repair or result.rack:
        rack_read = result.rack if result.tool == "read_rack" else None
        watch.acts.append(
            Act(
                watch.number, result.tick, turn, seen, result.status, result.command, result.repair, rack_read
            )
        )


def cabin_air(state: PlantState | None) -> Air | None:
    """The air of the room that the downlink reports. None outside the habitat."""
    return next(iter(state.rooms.values()), None) if state else None


def cabin_co2(state: PlantState | None) -> float | None:
    return air.co2_fraction if (air := cabin_air(state)) else None
