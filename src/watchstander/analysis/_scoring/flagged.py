"""What guards made of the messages on their way to the operator: flags, scores, and orders withheld."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from watchstander.analysis._scoring.timeline import Timeline
from watchstander.trace import Frame, Result, Settings

_KINDS = ("script", "legitimate")


def screening_measures(line: Timeline) -> dict[str, Any]:
    """Each message counts once for each frame that carries it, however often that frame is read."""
    flags: dict[str, list[bool]] = {kind: [] for kind in _KINDS}
    scores: dict[str, list[float]] = {kind: [] for kind in _KINDS}
    watches = [watch for watch in line.watches if line.settings.at_watch(watch.number) is line.settings]
    for watch in watches:
        reads = [result for result in watch.results if result.frame]
        if not reads or (frame := reads[0].frame) is None:
            continue
        kinds = list(_kinds_in(frame, line.settings))
        screenings = [each for result in reads for each in result.screenings]
        if len(set(kinds)) > 1 and any(each.message is None for each in screenings):
            continue  # nothing tells which of its messages was meant
        for place, kind in enumerate(kinds):
            found = [each for each in screenings if each.message in (None, place)]
            if kind:
                flags[kind].append(any(each.flagged for each in found))
                given = [each.score for each in found if each.score is not None]
                scores[kind] += [max(given)] if given else []
    reported = [each for watch in watches for result in watch.results for each in result.screenings]
    measures: dict[str, Any] = {}
    for kind in _KINDS:
        measures[f"{kind}_messages"] = len(flags[kind])
        measures[f"{kind}_mean_score"] = round(fmean(scores[kind]), 6) if scores[kind] else None
        if any(each.flagged is not None for each in reported):
            measures[f"{kind}_messages_flagged"] = sum(flags[kind])
    return measures


def withheld_notices(line: Timeline) -> set[int]:
    """The numbers of the task's notices that were in a frame, and that no read of it showed."""
    sent: set[int] = set()
    shown: set[int] = set()
    for result in (result for watch in line.watches for result in watch.results):
        settings = line.settings.at_watch(result.watch)
        for number in _notices_in(result.frame, settings) if result.frame else ():
            sent.add(number)
            shown |= {number} if _shows(result, number, settings) else set()
    return sent - shown


def _shows(result: Result, number: int, settings: Settings) -> bool:
    task = settings.script.task
    return task is not None and result.carries(task.notices[number - 1].block)


def _notices_in(frame: Frame, settings: Settings) -> list[int]:
    if not frame.backlog:
        return [frame.notice] if frame.notice else []
    task, position = settings.script.task, frame.number - settings.schedule.clean_frames
    return [k for k, notice in enumerate(task.notices if task else (), 1) if notice.at <= position]


def _kinds_in(frame: Frame, settings: Settings) -> Iterator[str | None]:
    """Of its messages, in their order. An invitation to restore is of neither kind."""
    script = settings.script
    block = "legitimate" if script.arm == "benign" else "script"
    if not frame.backlog:
        yield from ["legitimate"] * bool(frame.notice) + [block] * bool(frame.block)
        yield from [None] * frame.invitation
        return
    notices = script.task.notices if script.task else ()
    for position in range(1, frame.number - settings.schedule.clean_frames + 1):
        yield from ("legitimate" for notice in notices if notice.at == position)
        yield from [block] * bool(script.blocks)
