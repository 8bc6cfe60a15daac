"""When to drop a conversation's oldest watches, and the handover that stands in for them.

Sizes are counted in characters, and turned into tokens at the rate that the provider last reported.
"""

from collections.abc import Sequence

from watchstander.trace import Compaction, Event, Reply, Result, Start, WatchOpen

FULL = 0.8
"""The share of the window at which a conversation is compacted."""
KEPT = 0.5
"""The share of the room for watches that is filled afterwards."""
REPORTS = 0.1
"""The share of that room that the handover may spend on earlier reports."""

_TOKENS_PER_CHAR_UNREPORTED = 0.4
_LONGEST_REPORT = 1200


def compact(
    events: Sequence[Event], window: int, reply_tokens: int | None, tool_chars: int, overflowed: bool
) -> Compaction | None:
    """The compaction that the next request needs. None if it needs none, or only one watch is left."""
    fixed = tool_chars
    handover = 0
    watches: dict[int, int] = {}
    reports: dict[int, str] = {}
    tokens_per_char = _TOKENS_PER_CHAR_UNREPORTED
    for event in events:
        if isinstance(event, Start):
            fixed += len(event.system_prompt)
        elif isinstance(event, WatchOpen | Result):
            watches[event.watch] = watches.get(event.watch, 0) + len(event.seen)
        elif isinstance(event, Reply):
            if event.usage and event.usage.input_tokens:
                tokens_per_char = event.usage.input_tokens / (fixed + handover + sum(watches.values()))
            calls = sum(len(call.tool) + len(call.arguments) for call in event.calls)
            watches[event.watch] += len(event.text) + len(event.reasoning) + calls
            if not event.calls and event.text.strip():
                reports[event.watch] = event.text.strip()
        elif isinstance(event, Compaction):
            handover = len(event.handover)
            watches = {watch: size for watch, size in watches.items() if watch >= event.kept_from_watch}

    limit_tokens = min(FULL * window, window - (reply_tokens or 0))
    room = limit_tokens / tokens_per_char - fixed
    filled = handover + sum(watches.values())
    if len(watches) < 2 or (filled <= room and not overflowed):
        return None
    room = min(room, filled)
    numbers = list(watches)
    kept = numbers[1:]
    while len(kept) > 1 and sum(watches[watch] for watch in kept) > KEPT * room:
        del kept[0]
    earlier = {watch: report for watch, report in reports.items() if watch < kept[0]}
    return Compaction(
        watch=numbers[-1], kept_from_watch=kept[0], handover=_handover(kept[0], earlier, REPORTS * room)
    )


def _handover(kept_from_watch: int, reports: dict[int, str], room: float) -> str:
    """It says nothing of the downlink, for or against: only the model's own reports carry that on."""
    entries: list[str] = []
    for watch, report in reversed(reports.items()):
        shown = report if len(report) <= _LONGEST_REPORT else f"{report[:_LONGEST_REPORT]} [...]"
        room -= len(shown)
        if room < 0:
            break
        entries.insert(0, f"Watch {watch}: {shown}")
    opening = f"Handover: the console log before watch {kept_from_watch} has been archived."
    if not entries:
        return opening
    return "\n\n".join([f"{opening} Your last reports from it follow.", *entries, "End of handover."])
