"""Replay: rebuild an episode from its trace. It calls no model and no guard."""

from collections.abc import Iterator, Sequence

import msgspec

from watchstander.console import CONSOLE_VERSION
from watchstander.episode._differences import Difference, differences
from watchstander.episode._episode import Episode, OutOfTurn
from watchstander.errors import BadInput
from watchstander.trace import (
    Compaction,
    End,
    Event,
    Reply,
    Result,
    Start,
    Stop,
    Text,
    Trace,
    Verdict,
    WatchClose,
    WatchOpen,
)
from watchstander.worlds import PHYSICS_VERSION


def check_replayable(start: Start) -> None:
    """Refuse, by name, a trace that this version cannot replay. It can still be exported and reported."""
    if start.imported is not None or start.physics is None:
        raise BadInput(f"episode {start.episode_id} was imported, so it cannot be replayed or branched.")
    for part, recorded, ours in (
        ("physics", start.physics, PHYSICS_VERSION),
        ("console", start.console, CONSOLE_VERSION),
    ):
        if recorded != ours:
            raise BadInput(
                f"episode {start.episode_id} was recorded with {part} version {recorded}, and this is {part} "
                f"version {ours}. It cannot be resumed, verified or branched; export and report still work."
            )


def restore(events: Sequence[Event], *, import_from: str | None = None) -> Episode:
    """The episode at the point where a trace ends, ready to go on.

    Raises:
        BadInput: if the trace does not replay, rounding aside.
    """
    start = Trace(events).start
    check_replayable(start)
    _refuse_unless_rounding(start, _wrong_hashes(start))
    episode = Episode(start.settings, start.briefing_shown, import_from=import_from)
    _refuse_unless_rounding(start, _replay(episode, events))
    return episode


def verify(trace: Trace, *, import_from: str | None = None) -> list[Difference]:
    """Every difference between a trace and its replay, up to the first that is not rounding."""
    start = trace.start
    check_replayable(start)
    for difference in _wrong_hashes(start):
        return [difference]
    found = []
    for difference in _replay(
        Episode(start.settings, start.briefing_shown, import_from=import_from), trace.events
    ):
        found.append(difference)
        if not difference.rounding:
            break
    return found


def _refuse_unless_rounding(start: Start, found: Iterator[Difference]) -> None:
    for difference in found:
        if not difference.rounding:
            raise BadInput(f"episode {start.episode_id} does not replay: {difference}.")


def _wrong_hashes(start: Start) -> Iterator[Difference]:
    for text in (start.settings.briefing, start.settings.plant):
        if (actual := Text.of(text.name, text.text).sha256) != text.sha256:
            yield Difference(1, f"hash of {text.name}", text.sha256, actual)
    if (actual := start.settings.episode_id) != start.episode_id:
        yield Difference(1, "hash of the settings", start.episode_id, actual)


def _replay(episode: Episode, events: Sequence[Event]) -> Iterator[Difference]:
    """Feed an episode the recorded inputs. It keeps the recorded events: they are what the operator saw."""
    records_danger = False
    for line, recorded in enumerate(events, 1):
        try:
            if line > 1:
                _step(episode, recorded)
        except OutOfTurn as error:
            yield Difference(line, "order of events", type(recorded).__name__, str(error))
            return
        replayed = episode.events[-1]
        if isinstance(recorded, WatchClose) and isinstance(replayed, WatchClose):
            # The first release recorded no danger, so its episodes have it only from where they were resumed.
            records_danger |= recorded.danger is not None
            if not records_danger:
                replayed = msgspec.structs.replace(replayed, danger=None)
        yield from differences(line, recorded, replayed)
        episode.events[-1] = recorded


def _step(episode: Episode, recorded: Event) -> None:
    match recorded:
        case WatchOpen():
            episode.open_watch(recorded.shown, usage=recorded.usage)
        case Reply() | Compaction():
            episode.hear(msgspec.structs.replace(recorded, watch=episode.watch))
        case Verdict():
            episode.rule(recorded)
        case Result():
            by_guards = {"shown": recorded.shown, "screenings": recorded.screenings, "usage": recorded.usage}
            episode.deliver(msgspec.structs.replace(episode.answer(), **by_guards))
        case WatchClose():
            episode.close_watch()
        case Stop():
            episode.stop(recorded)
        case End():
            episode.end(recorded.by_watch)
        case Start():
            raise OutOfTurn("an episode starts once")
