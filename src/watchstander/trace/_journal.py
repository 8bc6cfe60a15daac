"""A run's journal: a line for each trace as it begins, stops or ends, so that its loss or a change shows."""

import codecs
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from watchstander.scenarios import Record
from watchstander.trace._events import Compaction, End, Event, Reply, Result, Start, Stop, Verdict, WatchOpen
from watchstander.trace._settings import digest
from watchstander.trace._trace import Trace


class Entry(Record, frozen=True, kw_only=True):
    """How far one trace had come."""

    episode_id: str
    events: int = 0
    """0 says that what the earlier entries describe was found lost, and is to be recorded anew."""
    sha256: str = ""
    """The hash of the inputs among those events. Replay checks all the rest."""
    complete: bool = False
    found: bool = False
    """The trace was not entered as it was written, but found in the folder by a later command."""
    number: int = 0
    """Counts the journal's entries from 1, so that the removal of one shows."""
    by_watch: int | None = None
    """The horizon, if `stop_when` ended it. That end may be taken off later, so `events` leaves it out."""

    def describes(self, trace: Trace | None) -> bool:
        events = trace.events[: self.events] if trace else ()
        return len(events) == self.events and _inputs_sha256(events) == self.sha256


@dataclass
class History:
    """One episode's entries."""

    current: list[Entry] = field(default_factory=list)
    lost: list[Entry] = field(default_factory=list)
    """The entries of recordings that a later command found lost."""

    @property
    def complete(self) -> bool:
        return any(entry.complete for entry in self.current)

    @property
    def by_watch(self) -> int | None:
        return self.current[-1].by_watch if self.current else None

    @property
    def redrawn(self) -> bool:
        """Whether a lost recording has been replaced by one that is not known to be the same."""
        if not (self.lost and self.current):
            return False
        alike = (entry for entry in self.lost + self.current if entry.by_watch == self.lost[-1].by_watch)
        return not self.lost[-1].complete or len({entry.sha256 for entry in alike if entry.complete}) > 1


def entry_for(episode_id: str, events: Sequence[Event], *, found: bool = False) -> Entry:
    by_watch = Trace(events).by_watch
    lasting = events[:-1] if by_watch else events
    return Entry(
        episode_id=episode_id,
        by_watch=by_watch,
        events=len(lasting),
        sha256=_inputs_sha256(lasting),
        complete=isinstance(events[-1], End),
        found=found,
    )


def entries_in(journal: bytes) -> Iterator[Entry]:
    """A journal's entries. A line that a crash left unfinished says nothing."""
    decoder = msgspec.json.Decoder(Entry)
    for line in journal.removeprefix(codecs.BOM_UTF8).splitlines():
        with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
            yield decoder.decode(line)


def histories(entries: Iterable[Entry]) -> dict[str, History]:
    """A journal's entries by episode."""
    found: dict[str, History] = {}
    for entry in entries:
        history = found.setdefault(entry.episode_id, History())
        if entry.events:
            history.current.append(entry)
        else:
            history.lost, history.current = history.lost + history.current, []
    return found


def _inputs_sha256(events: Iterable[Event]) -> str:
    """A hash of all that replay takes on trust. It leaves out readings, which may differ by rounding."""

    def given(event: Event) -> object:
        if isinstance(event, Reply | Verdict | Compaction | Stop):
            return replace(event, meta=None)
        screenings = event.screenings if isinstance(event, Result) else ()
        if isinstance(event, Result | WatchOpen) and (event.usage or screenings):
            return event.shown, event.usage, screenings
        return event.briefing_shown if isinstance(event, Start) else getattr(event, "shown", None)

    return digest([given(event) for event in events])
