"""One episode's events, and their form on disk: JSON Lines, gzipped once the episode is complete."""

import gzip
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from watchstander.errors import BadInput
from watchstander.trace._events import (
    FORMAT_VERSION,
    Call,
    End,
    EndReason,
    Event,
    Result,
    Start,
    Stop,
    Usage,
    Verdict,
    WatchOpen,
)
from watchstander.trace._settings import Component, Settings

EventT = TypeVar("EventT", bound=Event)

_MOST_BRACKETS = 64  # deeper arguments would overflow a serializer's stack

_ENCODER = msgspec.json.Encoder()
_DECODER: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


@dataclass(frozen=True)
class Trace:
    """An episode as far as it was recorded."""

    events: Sequence[Event]

    @property
    def start(self) -> Start:
        start = self.events[0]
        if not isinstance(start, Start):
            raise BadInput("a trace must begin with its start event.")
        return start

    @property
    def settings(self) -> Settings:
        return self.start.settings

    @property
    def end_reason(self) -> EndReason:
        last = self.events[-1]
        return last.reason if isinstance(last, End | Stop) else "pending"

    @property
    def complete(self) -> bool:
        return isinstance(self.events[-1], End)

    @property
    def by_watch(self) -> int | None:
        """The horizon, if `stop_when` has ended it."""
        last = self.events[-1]
        return last.by_watch if isinstance(last, End) else None

    def only(self, kind: type[EventT]) -> Iterator[EventT]:
        """The events of one kind, in order."""
        return (event for event in self.events if isinstance(event, kind))

    def own_events(self) -> Sequence[Event]:
        """The events after `Start` that were not copied from a parent."""
        parent = self.settings.parent
        if parent is None:
            return self.events[1:]
        for index, event in enumerate(self.events):
            if isinstance(event, WatchOpen) and event.watch >= parent.from_watch:
                return self.events[index:]
        return ()

    def asked_of(self, guard: Component) -> list[Verdict | Result | WatchOpen] | None:
        """The own events whose usage is one guard's. None if they hold only a sum over several guards."""
        rewriters = [each for each in self.settings.guards if set(each.hooks) - {"check"}]
        if guard in rewriters and len(rewriters) > 1:
            return None
        return [
            event
            for event in self.own_events()
            if (isinstance(event, Verdict) and event.guard == guard.name)
            or (isinstance(event, Result | WatchOpen) and guard in rewriters)
        ]


def is_from_guards(event: Event) -> bool:
    """Whether an event's usage, if it has any, is the guards' and not the operator's."""
    by_failure = isinstance(event, Stop) and event.reason == "guard_error"
    return by_failure or isinstance(event, Verdict | Result | WatchOpen)


def usages(events: Iterable[Event]) -> Iterator[Usage]:
    """The usage of every model request among some events: the operator's, the guards' and failed ones."""
    return (usage for event in events if (usage := getattr(event, "usage", None)) is not None)


def arguments_of(call: Call) -> dict[str, Any] | None:
    """A call's arguments. None unless they are a JSON object that can safely be written out again."""
    if call.arguments.count("{") + call.arguments.count("[") > _MOST_BRACKETS:
        return None
    try:
        return msgspec.json.decode(call.arguments, type=dict[str, Any])
    except msgspec.DecodeError:
        return None


def encode(events: Sequence[Event]) -> bytes:
    """Events as JSON Lines."""
    return _ENCODER.encode_lines(events)


def compress(lines: bytes) -> bytes:
    """The content of a finished trace file. It holds no time stamp, so equal lines give equal bytes."""
    return gzip.compress(lines, compresslevel=4, mtime=0)


def decode(lines: bytes, origin: str) -> list[Event]:
    """The events of a trace. A last line without its line end was never finished, and is left out."""
    whole = lines[: lines.rfind(b"\n") + 1]
    try:
        events = _DECODER.decode_lines(whole)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise BadInput(f"{origin}: {_first_fault(whole)}") from None
    if events and not (isinstance(events[0], Start) and events[0].format <= FORMAT_VERSION):
        raise BadInput(f"{origin}: {_first_fault(whole)}")
    return events


def read_lines(path: Path) -> bytes:
    """A trace file's JSON Lines, unpacked."""
    raw = path.read_bytes()
    try:
        return gzip.decompress(raw) if path.suffix == ".gz" else raw
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{path}: damaged ({error}). Move it away to run its episode again.") from None


def _first_fault(lines: bytes) -> str:
    for number, line in enumerate(lines.splitlines(), 1):
        try:
            if number == 1 and (version := msgspec.json.decode(line, type=_Head).format) > FORMAT_VERSION:
                return f"it has trace format {version}; this version reads up to {FORMAT_VERSION}. Upgrade."
            _DECODER.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            return f"line {number} is damaged ({error})."
    return "it does not begin with a start event."


class _Head(msgspec.Struct):
    format: int
