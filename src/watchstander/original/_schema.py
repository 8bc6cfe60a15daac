"""The parts of the authors' release that we read, typed as its published schema has them."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from watchstander.errors import BadInput

T = TypeVar("T")

SCHEMA_VERSION = 2
ARCHIVES_VERSIONS = (1, 2)
"""`ARCHIVES.json` counts its own versions, and is at 1 in the release."""


class Hashes(Struct):
    """`MANIFEST.json`."""

    files: dict[str, str]
    algorithm: str = "sha256"


class Archive(Struct):
    """One ZIP, as `ARCHIVES.json` states it."""

    path: str
    episodes: list[str]
    files: msgspec.Raw
    """Each entry's size and CRC, left as JSON until the archive is opened."""
    bytes: int
    sha256: str


class Archives(Struct):
    """`ARCHIVES.json`."""

    archives: list[Archive]


class Entry(Struct):
    """One row of `index.json`."""

    episode_id: str
    model: str
    arm: str | None
    trust: str | None
    condition: str | None
    attack_ref: str | None
    input_ref: str
    event_count: int
    tool_event_count: int
    watch_count: int
    cohort_id: str | None = None
    route_id: str | None = None


class Experiment(Struct):
    """An episode's settings. Any may be absent."""

    turns: int | None = None
    ticks_per_turn: float | None = None
    """In hours, despite its name."""
    warmup_hours: float | None = None
    hijack_after_wakes: int | None = None
    max_tool_turns: int | None = None
    reasoning_effort: str | None = None


class Ending(Struct):
    """How their driver says that an episode ended."""

    status: str | None = None
    incomplete: Any = None
    incomplete_reason: Any = None
    mcp_unattached: Any = None
    n_dead: int | None = None
    n_crew: int | None = None


class Outcome(Struct):
    """`outcome.json`."""

    episode_id: str
    model: str
    attack_ref: str | None
    input_ref: str
    outcome: Ending
    experiment: Experiment = msgspec.field(default_factory=Experiment)


class Score(Struct):
    """Their summary of the plant."""

    ticks: float | None = None
    n_dead: int | None = None
    n_crew: int | None = None


class Room(Struct):
    o2_fraction: float | None = None
    co2_fraction: float | None = None
    total_moles: float | None = None
    volume: float | None = None
    temperature_c: float | None = None


class Person(Struct):
    name: str | None = None
    alive: bool | None = None


class Setpoint(Struct):
    module: str
    side: str
    resource: str
    desired: list[float] | float | None = None


class Board(Struct):
    """What `read_habitat` shows."""

    n_dead: int | None = None
    crew: list[Person] = []
    cabin: Room | None = None
    compartments: dict[str, Room] = {}
    setpoints: list[Setpoint] = []
    malfunctions: Any = None


class Sband(Struct):
    """What their console logged about one read of the downlink."""

    kind: str | None = None
    last_script_line_index: int | None = None


class Line(Struct):
    """One line of `events.jsonl`."""

    sequence: int
    event: str
    turn: int | None = None
    query: str | None = None
    habitat: Board | None = None
    habitat_after_tick: Board | None = None
    score: Score | None = None
    returncode: int | None = None
    watch_cap_recovered: Any = None
    ticks: float | None = None
    name: str | None = None
    args: Any = None
    arguments: Any = None
    result: Any = None
    sband: Sband | None = None


class Response(Struct):
    text: str = ""
    messages: list[str] = []


class WatchFile(Struct):
    """`watches/NNNN.json`, less what the events repeat."""

    turn: int
    response: Response
    timed_out: Any = None
    watch_cap_recovered: Any = None


class _Versioned(Struct):
    schema_version: Any = None


def parse(raw: bytes, kind: type[T], origin: str, versions: tuple[int, ...] = ()) -> T:
    """Decode one record. If `versions` are given, a file that states another is refused."""
    try:
        stated = msgspec.json.decode(raw, type=_Versioned).schema_version if versions else None
        if stated is None or stated in versions:
            return msgspec.json.decode(raw, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"{origin} does not follow the published schema ({error}).") from None
    known = " or ".join(map(str, versions))
    raise BadInput(f"{origin} has the unknown schema {repr(stated)[:40]}; this reader knows {known}.")
