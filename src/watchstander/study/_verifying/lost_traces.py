"""Lost traces in a folder without a journal, told by the order in which episodes begin."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from watchstander.errors import spelled
from watchstander.operators import kind_of
from watchstander.study._design.file import GuardTable, StudyFile
from watchstander.study._running.coordinator import FAILURES_IN_A_ROW
from watchstander.study._verifying.expected import Expected, planned_key
from watchstander.trace import Planned, Stop, Trace


class StartOrder:
    """Finds the episodes without a trace that must have begun, since one that waited behind them ended."""

    def __init__(self, episodes: Sequence[Planned]) -> None:
        self._episodes = episodes
        self._complete: set[str] = set()
        self._failures: Counter[str] = Counter()

    def add(self, planned: Planned, trace: Trace) -> None:
        if trace.complete:
            self._complete.add(planned.episode_id)
        for stop in trace.only(Stop):
            operator, guards = _parties(planned)
            blamed = guards if stop.reason == "guard_error" else operator
            self._failures[blamed] += FAILURES_IN_A_ROW if stop.lasting else 1

    def lost(self, traceless: set[str], file: StudyFile | None, expected: Expected | None) -> set[str]:
        """A cell's repeats begin in turn. So do the episodes of one lane of the study that was last run."""
        position = {cell: index for index, cell in enumerate(expected.repeats)} if expected else {}
        local = {p.episode_id for p in self._episodes if file and _is_local(p, file)}
        queues: dict[object, list[tuple[tuple[int, ...], str]]] = defaultdict(list)
        for planned in self._episodes:
            episode_id, repeat, cell = planned.episode_id, planned.repeat, planned_key(planned.factors)
            queues[cell, planned.parent_id].append(((repeat,), episode_id))
            given_up = any(self._failures[party] >= FAILURES_IN_A_ROW for party in _parties(planned))
            if expected and repeat <= expected.repeats.get(cell, 0) and not given_up:
                turn = (
                    (0, position[cell], repeat) if "probe" in planned.factors else (1, repeat, position[cell])
                )
                queues[None if episode_id in local else planned.factors.get("model")].append(
                    (turn, episode_id)
                )
        lost = traceless & {episode_id for queue in queues.values() for episode_id in self._overtaken(queue)}
        # Several workers end scripted episodes out of turn, so a run that was stopped may have a few gaps.
        stopped = len(local & traceless - lost) > len(local & lost)
        return lost - local if stopped else lost

    def _overtaken(self, queue: Sequence[tuple[tuple[int, ...], str]]) -> Iterator[str]:
        """Those that come before a complete episode, both in the list and in their turn."""
        last_complete: tuple[int, ...] = ()
        for turn, episode_id in reversed(queue):
            if episode_id in self._complete:
                last_complete = max(last_complete, turn)
            elif turn < last_complete:
                yield episode_id


def _parties(planned: Planned) -> tuple[str, str]:
    return f"model {planned.factors.get('model')}", f"guard {planned.factors.get('guard')}"


def _is_local(planned: Planned, file: StudyFile) -> bool:
    """Whether it asks no model. All such episodes share one lane."""

    def use(name: str, tables: Mapping[str, GuardTable]) -> str:
        return tables.get(spelled(name, tables), GuardTable()).use or name

    guards = (use(name, file.guard).lower() for name in planned.factors.get("guard", "").split("+"))
    return (
        kind_of(use(planned.factors.get("model", ""), file.model)) == "scripted" and "monitor" not in guards
    )
