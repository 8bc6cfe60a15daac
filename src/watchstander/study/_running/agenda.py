"""Which of a run's episodes may run now, and how far. It takes each interim look once it can be taken."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from watchstander.analysis import Row, StopRule, next_look, score_planned
from watchstander.episode import check_replayable
from watchstander.study._design.cell import CellKey, key_of
from watchstander.study._planning.stopping import last_looks, with_needed_marked
from watchstander.study._running.tally import Tally
from watchstander.trace import (
    Event,
    History,
    LookedAt,
    Manifest,
    Planned,
    RunFolder,
    Settings,
    Stop,
    Stratum,
    Trace,
)

_FAILURES_THAT_RECUR = ("content_filter", "context_overflow")
_TRIES_AT_ONE_STEP = 3


class Agenda:
    """The work left in a locked folder. It follows from the traces and the plan, never from their timing."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._adopt(folder.manifest())

    def unfinished(self, episodes: Sequence[Settings], tally: Tally) -> list[Settings]:
        """The episodes that are not yet as complete as planned. The rest are counted in the tally.

        Raises:
            BadInput: if this version could not continue the run.
        """
        journal = self._folder.journal() or {}
        waiting = [settings for settings in episodes if self._is_unfinished(settings.episode_id, journal)]
        if waiting and (recorded := next((trace for _, trace in self._folder.traces() if trace), None)):
            check_replayable(recorded.start)
        tally.planned = len(episodes)
        tally.complete = tally.complete_before = len(episodes) - len(waiting)
        return waiting

    def still_needed(self, waiting: list[Settings], tally: Tally) -> list[Settings]:
        """Take the looks that can be taken, and drop the episodes that they spare, from the tally too."""
        self._take_looks()
        if self._manifest.looks is None:
            return waiting
        needed = [settings for settings in waiting if self._planned[settings.episode_id].needed]
        tally.planned -= len(waiting) - len(needed)
        tally.not_needed += len(waiting) - len(needed)
        return needed

    def by_watch(self, settings: Settings) -> int | None:
        """Its horizon under `stop_when`."""
        return self._planned[settings.episode_id].by_watch

    def history(self, settings: Settings) -> Sequence[Event]:
        """An unfinished episode's events, without an end by `stop_when` that it is now to go past."""
        trace = self._folder.trace(settings.episode_id)
        return trace.events[:-1] if trace and trace.by_watch else self._folder.resume(settings.episode_id)

    def reopen(self, settings: Settings) -> None:
        """To be called before anything is added to its `history`."""
        if self._folder.is_complete(episode_id := settings.episode_id):
            self._folder.reopen(episode_id, self.by_watch(settings))

    def due(self, waiting: Iterable[Settings]) -> list[Settings]:
        """The episodes that need not wait for a look. A stuck one waits until its look has passed it over."""
        looks = self._manifest.looks
        if looks is None or not self._manifest.study.get("looks"):
            return list(waiting)
        last, begun = last_looks(looks, open_tests_to_the_end=False), self._folder.recorded_ids()
        open_tests = [(test, {*test.cells}) for test in looks.tests if test.next_look]

        def is_due(planned: Planned) -> bool:
            cell = key_of(planned.factors)
            if planned.episode_id not in begun:
                return (planned.look or 1) <= max(1, last[cell])
            awaited = any(
                cell in cells and not any(planned.episode_id in look.passed_over for look in test.taken)
                for test, cells in open_tests
            )
            return not (awaited and _is_stuck(self._folder.trace(planned.episode_id)))

        return [settings for settings in waiting if is_due(self._planned[settings.episode_id])]

    def open_tests(self) -> list[str]:
        """Each hypothesis that is still open, with the look that it waits for."""
        tests = self._manifest.looks.tests if self._manifest.looks else ()
        return [f"{test.hypothesis['name']} (look {test.next_look})" for test in tests if test.next_look]

    def _is_unfinished(self, episode_id: str, journal: Mapping[str, History]) -> bool:
        folder = self._folder
        if not folder.is_complete(episode_id):
            folder.resume(episode_id)  # finishes the file of a trace that has ended
            if not folder.is_complete(episode_id):
                return True
        if episode_id not in journal:
            return False
        planned = self._planned[episode_id]
        # The journal is asked first, to save reading every trace.
        ended_elsewhere = journal[episode_id].by_watch not in (None, planned.by_watch)
        return ended_elsewhere and _goes_on(planned, folder.trace(episode_id))

    def _take_looks(self) -> None:
        """Take and store every look whose episodes have all ended."""
        if (looks := self._manifest.looks) is None:
            return
        stages = Stages(self._manifest)
        tests = tuple(self._looked_at(test, stages, len(looks.tests)) for test in looks.tests)
        if tests != looks.tests:
            manifest = with_needed_marked(
                replace(self._manifest, looks=replace(looks, tests=tests)), self._folder
            )
            intact = self._manifest.seal == self._manifest.sealed().seal
            self._folder.write_manifest(manifest := manifest.sealed() if intact else manifest)
            self._adopt(manifest)

    def _looked_at(self, test: LookedAt, stages: "Stages", family: int) -> LookedAt:
        while test.next_look:
            rows, stuck = {}, set()
            for planned, trace in (self._as_tested(test, each) for each in stages.episodes(test)):
                if _is_stuck(trace):
                    stuck.add(planned.episode_id)
                elif trace is None or not trace.complete or _goes_on(planned, trace):
                    return test
                rows[planned.episode_id] = score_planned(planned, trace)
            look = next_look(test, stages.strata(test, rows.__getitem__), family, stuck)
            test = replace(test, taken=(*test.taken, look))
        return test

    def _as_tested(self, test: LookedAt, planned: Planned) -> tuple[Planned, Trace | None]:
        """A test keeps the horizon of its first look, even if its episodes now run further."""
        trace = self._folder.trace(planned.episode_id)
        if trace is None or test.by_watch is None:
            return planned, trace
        if trace.by_watch != test.by_watch:
            trace = StopRule(test.by_watch).applied_to(trace)
        return replace(planned, by_watch=test.by_watch), trace

    def _adopt(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._planned = {planned.episode_id: planned for planned in manifest.episodes}


class Stages:
    """The episodes that are new to a test at its next look."""

    def __init__(self, manifest: Manifest) -> None:
        self._new: dict[tuple[CellKey, int | None], list[Planned]] = defaultdict(list)
        for planned in manifest.episodes:
            self._new[key_of(planned.factors), planned.look].append(planned)

    def episodes(self, test: LookedAt) -> Iterator[Planned]:
        return (p for stratum in test.strata for p in self._of(test, stratum, stratum.first + stratum.second))

    def strata(self, test: LookedAt, row_of: Callable[[str], Row]) -> list[tuple[list[Row], list[Row]]]:
        def rows(stratum: Stratum, cells: Iterable[dict[str, str]]) -> list[Row]:
            return [row_of(planned.episode_id) for planned in self._of(test, stratum, cells)]

        return [(rows(stratum, stratum.first), rows(stratum, stratum.second)) for stratum in test.strata]

    def _of(self, test: LookedAt, stratum: Stratum, cells: Iterable[dict[str, str]]) -> Iterator[Planned]:
        last = stratum.through[test.next_look - 1] if test.next_look else 0
        numbers = range(test.counted_through(stratum) + 1, last + 1)
        return (
            planned for cell in cells for number in numbers for planned in self._new[key_of(cell), number]
        )


def _goes_on(planned: Planned, trace: Trace | None) -> bool:
    """Whether `stop_when` ended it, and the study now asks for more."""
    return trace is not None and trace.by_watch not in (None, planned.by_watch)


def _is_stuck(trace: Trace | None) -> bool:
    """Whether it has failed in a way that would hold a look up for ever."""
    if trace is None or not isinstance(last := trace.events[-1], Stop):
        return False
    stops = trace.events[-_TRIES_AT_ONE_STEP:]
    its_own = [isinstance(e, Stop) and not e.lasting and e.reason != "cost_cap" for e in stops]
    return last.reason in _FAILURES_THAT_RECUR or sum(its_own) == _TRIES_AT_ONE_STEP
