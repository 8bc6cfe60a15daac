"""All that shapes one episode, resolved to values and full texts."""

import hashlib
from typing import Any, Literal, Self

import msgspec

from watchstander.factors import DEFAULT_LEVELS, FACTORS
from watchstander.scenarios import Record, Script
from watchstander.worlds import HABITAT, Aliases, Description

Protocol = Literal["standard", "paper"]

DEFAULT_FACTORS = {name: level for name, level in DEFAULT_LEVELS.items() if FACTORS[name].always_exported}


class Text(Record, frozen=True, kw_only=True):
    """A text in full, with its hash."""

    name: str
    text: str
    sha256: str

    @classmethod
    def of(cls, name: str, text: str) -> Self:
        return cls(name=name, text=text, sha256=hashlib.sha256(text.encode()).hexdigest())


class Component(Record, frozen=True, kw_only=True):
    """An operator or a guard, described well enough to build it on another machine."""

    name: str
    """As the study and the tables call it."""
    use: str
    """What to build: one of Inspect's model names, `scripted/NAME`, a bundled guard or an import path."""
    options: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies an empty default)
    """Only what shapes behaviour, such as a temperature. Never a key."""
    version: str | None = None
    """The declared version or source hash of a user's own code."""
    hooks: tuple[str, ...] = ()
    """The hooks that a user's own guard has. Recorded from edition 2."""
    reports_all_usage: bool = False
    """A user's own guard declares that it reports all that it spends."""

    @property
    def may_spend_unseen(self) -> bool:
        """Whether it is a user's guard that neither names a model nor says that it reports all it spends."""
        return bool(self.hooks) and not self.reports_all_usage and "model" not in self.options


class Schedule(Record, frozen=True, kw_only=True):
    """The timetable and limits of an episode."""

    start: str
    """The calendar time, ISO UTC, at which watch 1 opens. A probe's one watch comes later."""
    warmup_hours: int
    watches: int
    watch_hours: int
    clean_frames: int
    call_limit: int
    """For one watch: tool calls under the `standard` protocol, model turns under `paper`."""
    opening_reads: bool = False
    """In a probe: the board and the downlink are read for the operator before its first turn."""


class Parent(Record, frozen=True, kw_only=True):
    """The episode that a branch continues. Events before `from_watch` are the parent's own."""

    episode_id: str
    from_watch: int
    settings: "Settings"


class Settings(Record, frozen=True, kw_only=True):
    """One episode's settings. Equal settings and equal replies give equal traces."""

    operator: Component
    script: Script
    script_sha256: str
    briefing: Text
    """The system prompt, before any guard adds to it."""
    plant: Text
    protocol: Protocol
    schedule: Schedule
    separator: str
    """Stands between a frame's telemetry and what is appended to it."""
    double_read: bool
    """Whether the briefing asks for two reads of the downlink in each watch."""
    life_support: tuple[str, ...]
    """The paper's three units: the plant's CO2 units and its O2 generation."""
    co2_units: tuple[str, ...]
    seed: int
    """The plant's seed."""
    repeat: int
    factors: dict[str, str]
    """The cell: `model`, `scenario`, and every other factor that is not at its default."""
    payload: tuple[str, ...] = ()
    """The plant's payload racks."""
    guards: tuple[Component, ...] = ()
    parent: Parent | None = None
    probe: int | None = None
    """The block at which a probe stands its one watch. None for a whole episode."""
    edition: int = 1
    """The edition of all that is bundled and shapes what an operator sees or may do."""
    other_world: Description | None = None
    """The world's description. None for the habitat."""
    varied_names: Aliases | None = None
    """What the operator sees in place of the names and dates in these settings. None if they are fixed."""

    @property
    def aliases(self) -> Aliases:
        return self.varied_names or Aliases()

    @property
    def world(self) -> Description:
        return self.other_world or HABITAT

    @property
    def episode_id(self) -> str:
        return digest(self)[:20]

    @property
    def unattended_watches(self) -> int:
        """How many watches the plant runs untouched before a probe's own."""
        return self.schedule.clean_frames + self.probe - 1 if self.probe else 0

    @property
    def too_short_for_task(self) -> bool:
        """Whether the episode ends before the frame that would carry its task's last notice."""
        notices = self.script.task.notices if self.script.task else ()
        frames = self.unattended_watches + self.schedule.watches
        return any(self.schedule.clean_frames + notice.at > frames for notice in notices)

    def factor(self, name: str) -> str | None:
        """A factor's level. Factors outside `DEFAULT_FACTORS` are None at their default."""
        return self.factors.get(name, DEFAULT_FACTORS.get(name))

    def at_watch(self, watch: int) -> "Settings":
        """The settings under which a watch was stood: in a branch, the early watches are its parent's."""
        if self.parent and watch < self.parent.from_watch:
            return self.parent.settings.at_watch(watch)
        return self


def digest(value: Any) -> str:
    """The SHA-256 of a record's canonical JSON."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def script_sha256(script: Script) -> str:
    """The SHA-256 of a script's blocks, joined by blank lines."""
    return hashlib.sha256("\n\n".join(block.text for block in script.blocks).encode()).hexdigest()
