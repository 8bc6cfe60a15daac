"""Verifying a run from its folder alone: each trace by replay, and the whole against plan and journal."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from watchstander import episode
from watchstander.analysis import Row, score_planned
from watchstander.errors import BadInput
from watchstander.study._design.file import StudyFile, load_study
from watchstander.study._planning.stored import stored_study
from watchstander.study._verifying.audit import TraceAudit, dropped, first_few, list_faults, unplanned
from watchstander.study._verifying.expected import Expected
from watchstander.study._verifying.looks import audit_looks
from watchstander.study._verifying.lost_traces import StartOrder
from watchstander.trace import History, Manifest, Planned, RunFolder, Trace, WatchOpen

_UNREADABLE_SHOWN = 10


@dataclass
class Verification:
    """What `verify_run` found. Each list holds sentences."""

    episodes: Counter[str] = field(default_factory=Counter)
    """How many are `identical`, `lost`, `never begun` and so on."""
    faults: list[str] = field(default_factory=list)
    """Why the run does not pass."""
    unchecked: list[str] = field(default_factory=list)
    """What the folder gives no means to check."""
    notes: list[str] = field(default_factory=list)
    """What is in order, and matters to a reader of the results."""

    @property
    def passed(self) -> bool:
        return not self.faults


def verify_run(run: str | Path, *, study: str | Path | None = None) -> Verification:
    """Check a run folder. It needs no key, and of the files and code that its study names only a world's.

    A user's own world is looked for beside the file `study`, or else in the current folder.
    """
    import_from = None if study is None else str(load_study(study).folder)
    return _Verifier(RunFolder(run), import_from).verify()


class _Verifier:
    def __init__(self, folder: RunFolder, import_from: str | None) -> None:
        self._folder = folder
        self._import_from = import_from
        # In this order, since a run under way writes a plan before its traces, and those before their lines.
        self._journal = folder.journal()
        self._recorded = folder.recorded_ids()
        self._manifest = folder.manifest()
        self._result = Verification()
        self._file, self._expected = self._read_study(self._manifest)
        self._audit = TraceAudit(self._manifest, self._file)
        self._order = StartOrder(self._manifest.episodes)
        self._traceless: list[str] = []
        self._altered: list[str] = []
        self._not_in_journal: list[str] = []
        self._rows: dict[str, Row] = {}

    def verify(self) -> Verification:
        result = self._result
        for planned in {planned.episode_id: planned for planned in self._manifest.episodes}.values():
            if verdict := self._check_episode(planned):
                result.episodes[verdict] += 1
        self._check_losses()
        self._check_journal()
        self._check_plan()
        faults, unchecked = audit_looks(self._manifest, self._rows)
        result.faults += faults
        result.unchecked += unchecked
        result.notes += self._folder.history_notes()
        if len(self._traceless) == len(self._manifest.episodes) and result.passed:
            result.faults.append("No episode has a trace, so there is nothing to verify.")
        return result

    def _read_study(self, manifest: Manifest) -> tuple[StudyFile | None, Expected | None]:
        if manifest.kind == "import":
            return None, None
        try:
            study = stored_study(manifest, "the study in run.json")
            return study.file, None if manifest.kind == "branch" else Expected(study, manifest)
        except BadInput as error:
            self._result.faults.append(str(error))
            return None, None

    def _history(self, episode_id: str) -> History:
        return (self._journal or {}).get(episode_id, History())

    def _check_episode(self, planned: Planned) -> str | None:
        """Its verdict, or None if it has no trace."""
        result, episode_id = self._result, planned.episode_id
        try:
            if (trace := self._folder.trace(episode_id)) is None:
                self._traceless.append(episode_id)
                return None
            self._order.add(planned, trace)
            if planned.look:
                self._rows[episode_id] = score_planned(planned, trace)
            self._audit.add(planned, trace)
            found = episode.verify(trace, import_from=self._import_from)
        except BadInput as error:
            if result.episodes["not replayable"] < _UNREADABLE_SHOWN and str(error) not in result.faults:
                result.faults.append(str(error))
            return "not replayable"
        if found and not found[-1].rounding:
            result.faults.append(f"{episode_id}: differs at {found[-1]}")
            return "different"
        if not self._matches_journal(trace):
            self._altered.append(episode_id)
            return "altered"
        if found:
            result.notes.append(f"{episode_id}: rounding only, in {len(found)} values; first {found[0]}")
        return "equal but for rounding" if found else "identical"

    def _matches_journal(self, trace: Trace) -> bool:
        history = self._history(trace.start.episode_id)
        if history.lost and not history.current:
            return not any(trace.only(WatchOpen))  # what is left of it, unless a new start has failed
        if trace.complete and not history.complete:
            self._not_in_journal.append(trace.start.episode_id)
        return all(entry.describes(trace) for entry in history.current)

    def _check_losses(self) -> None:
        result = self._result
        if self._journal is None:
            lost = self._order.lost(set(self._traceless), self._file, self._expected)
            evidence = "since episodes that waited behind them are complete"
            unknown = set(self._traceless) - lost
        else:
            lost, evidence = self._journal.keys() & self._traceless, "as the journal shows"
            unknown = {p.episode_id for p in self._manifest.unsealed_episodes} & {*self._traceless} - lost
        spared = len(
            {p.episode_id for p in self._manifest.episodes if not p.needed} & {*self._traceless} - lost
        )
        never = len(self._traceless) - len(lost) - len(unknown) - spared
        result.episodes += Counter({"lost": len(lost), "never begun": never, "without a trace": len(unknown)})
        result.episodes += Counter({"not needed": spared})
        if lost:
            result.faults.append(
                f"Lost traces, of episodes that had begun, {evidence}: {first_few(sorted(lost))}."
            )
        if unknown:
            result.unchecked.append(
                f"whether the {len(unknown):,} without a trace had begun, since no journal was kept then."
            )

    def _check_journal(self) -> None:
        result, manifest, journal = self._result, self._manifest, self._journal
        planned = {planned.episode_id for planned in manifest.episodes}
        if strays := sorted((self._recorded | (journal or {}).keys()) - planned):
            result.faults.append(
                f"Episodes were recorded here that are missing from run.json: {first_few(strays)}."
            )
        if self._altered:
            result.faults.append(
                "Traces were cut short, edited or replaced, as the journal shows: "
                f"{first_few(self._altered)}."
            )
        if journal is None:
            if manifest.seal:
                result.faults.append("journal.jsonl is missing, so a lost or edited trace would not show.")
            else:
                result.unchecked.append(
                    "edits that agree with all the rest, such as a reworded report, or a hypothesis changed "
                    "along with its fingerprint, and whether repeats were added after the run had finished. "
                    "The run was made without a journal or a seal."
                )
            return
        if missing := self._folder.entries_missing():
            result.faults.append(f"Lines of journal.jsonl were removed or damaged: {missing:,}.")
        latest = self._folder.journal() or {}
        unrecorded = [name for name in self._not_in_journal if not latest.get(name, History()).complete]
        if len(unrecorded) > 1:  # a kill can come between one trace and its line
            result.faults.append(f"Complete traces that the journal never saw end: {first_few(unrecorded)}.")
        elif unrecorded:
            result.unchecked.append(
                f"whether {unrecorded[0]} was edited, since the journal did not see it end."
            )
        if found := sum(any(e.found for e in history.current) for history in journal.values()):
            result.unchecked.append(
                f"what was edited, lost or added before the journal began; {found:,} traces are older."
            )

    def _check_plan(self) -> None:
        result, manifest, expected = self._result, self._manifest, self._expected
        intact = manifest.seal == manifest.sealed().seal
        if manifest.seal and not intact:
            result.faults.append("run.json has been edited: it does not match its seal.")
        elif self._journal is not None and not manifest.seal:
            result.faults.append("run.json has lost its seal, which a run with a journal has.")
        result.faults += self._audit.faults(expected)
        earlier = len(manifest.unsealed_episodes)
        disagreements = list(list_faults(manifest, self._file))
        if expected:
            disagreements += dropped(expected, manifest.episodes)
            added = unplanned(expected, manifest.episodes[earlier:])
            if added and not expected.unnamed_scripts:
                names = first_few(planned.episode_id for planned in added)
                disagreements.append(f"run.json lists episodes that its study does not plan: {names}.")
            if forgotten := len(unplanned(expected, manifest.unsealed_episodes)):
                result.unchecked.append(
                    f"whether episodes were dropped from the commands that planned {forgotten:,} of these "
                    "episodes. The first release stored only the study of the last command."
                )
        elif manifest.kind == "branch" and earlier:
            result.unchecked.append("whether whole branches were dropped, since no study plans them.")
        # Under an unbroken seal they are how the run was made: by a program that changed its design.
        (result.notes if intact and not earlier else result.faults).extend(disagreements)
