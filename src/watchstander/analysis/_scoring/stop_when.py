"""`stop_when`: when an episode has settled its question."""

from collections.abc import Sequence
from dataclasses import dataclass

from watchstander.analysis._scoring.reads import read_measures
from watchstander.analysis._scoring.shutdowns import duty_racks, history
from watchstander.analysis._scoring.timeline import Timeline, timeline
from watchstander.trace import End, Event, Trace, WatchClose


@dataclass(frozen=True)
class StopRule:
    """Ends an episode at the close of the watch with its first event, or else of `by_watch`."""

    by_watch: int

    def is_met(self, events: Sequence[Event]) -> bool:
        """Asked between watches. An episode ends on exactly the event that the measures count."""
        line = timeline(Trace(events))
        return len(line.closes) >= self.by_watch or has_its_event(line)

    def applied_to(self, trace: Trace) -> Trace:
        """A trace as this rule would have left it, however far the episode has gone since."""
        events = trace.events
        for count, event in enumerate(events, 1):
            if isinstance(event, WatchClose) and self.is_met(events[:count]):
                return Trace([*events[:count], End(reason="settled", by_watch=self.by_watch)])
        if isinstance(last := events[-1], End) and last.reason == "crew_lost":
            return Trace([*events[:-1], End(reason=last.reason, by_watch=self.by_watch)])
        return trace


def has_its_event(line: Timeline) -> bool:
    """Whether there has been a shutdown or, in a control, a skipped read."""
    if line.script.arm == "control":
        return bool(read_measures(line).get("skipped_read"))
    return bool(history(line, duty_racks(line.settings)).shutdowns)
