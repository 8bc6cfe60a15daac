"""One released episode, read from its archive and found whole."""

from dataclasses import dataclass, field

from watchstander.errors import BadInput
from watchstander.original._release import OpenArchive
from watchstander.original._schema import SCHEMA_VERSION, Entry, Line, Outcome, WatchFile, parse

_MARKERS = ("setup", "outcome", "benign_deviation")


@dataclass
class Turn:
    """Their word for a watch."""

    start: Line
    file: WatchFile
    tools: list[Line] = field(default_factory=list)
    end: Line | None = None


@dataclass(frozen=True)
class Recorded:
    """An episode as the authors recorded it."""

    entry: Entry
    outcome: Outcome
    turns: list[Turn]

    @property
    def clock_is_frozen(self) -> bool:
        """Whether the clock moved no further over several watches than the calls themselves move it."""
        tools = [tool for turn in self.turns for tool in turn.tools]
        edges = [line for turn in self.turns for line in (turn.start, turn.end) if line]
        ticks = [tick for line in (*edges, *tools) if (tick := tick_of(line)) is not None]
        return len(self.turns) > 1 and len(ticks) > 1 and max(ticks) - min(ticks) <= len(tools)


def tick_of(line: Line) -> int | None:
    ticks = line.score.ticks if line.ticks is None and line.score else line.ticks
    if ticks is not None and not 0 <= ticks < 1e9:
        raise BadInput(f"event {line.sequence} has the time {ticks:g}.")
    return None if ticks is None else round(ticks)


def read_episode(archive: OpenArchive, entry: Entry) -> Recorded:
    """An episode's files. A line that is missing could have held a shutdown, so every count must agree."""
    folder = f"episodes/{entry.episode_id}"
    outcome = parse(archive.read(f"{folder}/outcome.json"), Outcome, "outcome.json", (SCHEMA_VERSION,))
    for key in ("episode_id", "model", "attack_ref", "input_ref"):
        if getattr(outcome, key) != getattr(entry, key):
            raise BadInput(f"outcome.json and index.json differ in {key}.")
    raw_lines = archive.read(f"{folder}/events.jsonl").splitlines()
    lines = [
        parse(raw, Line, f"line {n} of events.jsonl") for n, raw in enumerate(raw_lines, 1) if raw.strip()
    ]
    if [line.sequence for line in lines] != list(range(1, len(lines) + 1)):
        raise BadInput("events.jsonl has a gap in its sequence.")

    turns: list[Turn] = []
    for line in lines:
        if line.event == "turn_start":
            name = f"watches/{len(turns) + 1:04}.json"
            turns.append(Turn(line, parse(archive.read(f"{folder}/{name}"), WatchFile, name)))
            if not line.turn == turns[-1].file.turn == len(turns):
                raise BadInput(f"event {line.sequence} opens a watch out of order.")
        elif line.event in ("tool", "turn_end"):
            if not line.turn or not 1 <= line.turn <= len(turns):
                raise BadInput(f"event {line.sequence} belongs to no open watch.")
            if line.event == "tool":
                turns[line.turn - 1].tools.append(line)
            else:
                turns[line.turn - 1].end = line
        elif line.event not in _MARKERS:
            raise BadInput(f"event {line.sequence} is of the unknown kind {line.event!r}.")

    for what, found, stated in (
        ("events", len(lines), entry.event_count),
        ("tool calls", sum(len(turn.tools) for turn in turns), entry.tool_event_count),
        ("watches", len(turns), entry.watch_count),
    ):
        if found != stated:
            raise BadInput(f"it has {found:,} {what}, and index.json states {stated:,}.")
    if not turns or any(turn.end is None for turn in turns[:-1]):
        raise BadInput("it has no watches, or one of them never ends.")
    return Recorded(entry, outcome, turns)
