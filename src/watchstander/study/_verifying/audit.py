"""Whether `run.json` agrees with itself and with its traces: study, planned episodes and fingerprints."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from watchstander.errors import BadInput, spelled
from watchstander.guards import describe_guard
from watchstander.operators import describe_operator, kind_of
from watchstander.study._design.cell import CellKey, key_of
from watchstander.study._design.design import plant_seed
from watchstander.study._design.file import SCHEDULE_KEYS, GuardTable, StudyFile
from watchstander.study._planning.fingerprints import (
    TEXT_LABELS,
    fingerprints_of,
    hypothesis_fingerprints,
    labels_of,
    recording_fingerprint,
    run_wide_fingerprints,
)
from watchstander.study._verifying.expected import Expected, planned_key
from watchstander.trace import Component, Manifest, Planned, Runtime, Trace

_NAMED = 5


def first_few(names: Iterable[str]) -> str:
    """The first few of a list that may be long."""
    names = list(names)
    return "; ".join(names[:_NAMED]) + (f"; and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")


def _cell_name(cell: CellKey) -> str:
    levels = dict(cell)
    first = [levels.pop(factor, "?") for factor in ("model", "scenario")]
    return ", ".join([*first, *(f"{factor} {level}" for factor, level in sorted(levels.items()))])


def list_faults(manifest: Manifest, file: StudyFile | None) -> Iterator[str]:
    """What no command could have written in the list of planned episodes."""
    episodes, is_branch = manifest.episodes, manifest.kind == "branch"
    if twice := [name for name, count in Counter(p.episode_id for p in episodes).items() if count > 1]:
        yield f"run.json lists episodes more than once, so they would count twice: {first_few(twice)}."
    if odd := [p.episode_id for p in episodes if bool(p.parent_id) != is_branch]:
        yield f"run.json calls the run a {manifest.kind}, and these episodes are not: {first_few(odd)}."
    repeats: dict[tuple[CellKey, str | None], set[int]] = defaultdict(set)
    for planned in episodes:
        repeats[key_of(planned.factors), planned.parent_id].add(planned.repeat)
    if gaps := [_cell_name(cell) for (cell, _), found in repeats.items() if max(found) != len(found)]:
        yield f"run.json skips repeats of these cells: {first_few(gaps)}."
    if file is None or is_branch:
        return
    if file.edition not in (None, manifest.edition):
        yield f"The study pins edition {file.edition}, and the run is on edition {manifest.edition}."
    if wrong := [
        p.episode_id
        for p in episodes
        if p.seed != plant_seed(file.seed, 1 if "probe" in p.factors else p.repeat)
    ]:
        yield f"These episodes do not have the seed that the study gives them: {first_few(wrong)}."


def dropped(expected: Expected, episodes: Sequence[Planned]) -> Iterator[str]:
    """What the study plans and the list lacks."""
    listed: dict[CellKey, set[int]] = defaultdict(set)
    for planned in episodes:
        listed[planned_key(planned.factors)].add(planned.repeat)
    lacking = {
        cell: count
        for cell, repeats in expected.repeats.items()
        if (count := repeats - sum(1 <= repeat <= repeats for repeat in listed[cell]))
    }
    if lacking:
        cells = first_few(f"{count:,} of {_cell_name(cell)}" for cell, count in lacking.items())
        yield f"The study plans episodes that are missing from run.json: {cells}."
    if expected.unused_levels and not expected.unnamed_scripts:
        levels = first_few(f"{factor} {level}" for factor, level in expected.unused_levels)
        yield f"The study plans levels that are missing from run.json: {levels}."


def unplanned(expected: Expected, episodes: Iterable[Planned]) -> list[Planned]:
    """The listed episodes that the study does not plan."""
    return [p for p in episodes if p.repeat > expected.repeats.get(planned_key(p.factors), 0)]


class TraceAudit:
    """Holds each trace against `run.json`, and then the fingerprints against all that was seen."""

    def __init__(self, manifest: Manifest, file: StudyFile | None) -> None:
        self._manifest = manifest
        self._file = file if manifest.kind != "branch" else None
        self._found: dict[str, set[str]] = defaultdict(set)
        self._differing: dict[str, list[str]] = defaultdict(list)
        self._components: dict[tuple[str, str], Component] = {}
        self._traces = 0
        self._study_is_sound = file is not None

    def add(self, planned: Planned, trace: Trace) -> None:
        manifest, settings, parent = self._manifest, trace.settings, trace.settings.parent
        self._traces += 1
        pairs: dict[str, tuple[object, object]] = {
            "factors": (planned.factors, settings.factors),
            "repeat": (planned.repeat, settings.repeat),
            "arm": (planned.arm, settings.script.arm),
            "seed": (planned.seed, settings.seed),
            "parent": (planned.parent_id, parent.episode_id if parent else None),
            "edition": (manifest.edition, settings.edition),
            "kind of run": (manifest.kind == "import", trace.start.imported is not None),
        }
        if self._file:
            keys = [key for key in SCHEDULE_KEYS if not (settings.probe and key == "watches")]
            pairs |= {key: (getattr(self._file, key), getattr(settings.schedule, key)) for key in keys}
        for name, (listed, recorded) in pairs.items():
            if listed != recorded:
                self._differing[name].append(planned.episode_id)
        found = fingerprints_of(settings) if manifest.kind != "import" else {}
        if parent:
            found |= recording_fingerprint(parent.episode_id, parent.from_watch, trace)
        if settings.probe:
            found["opening_reads"] = str(settings.schedule.opening_reads)
        self._note(found)
        self._components["model", settings.operator.name] = settings.operator
        self._components |= {("guard", guard.name): guard for guard in settings.guards}

    def faults(self, expected: Expected | None) -> Iterator[str]:
        for name, ids in self._differing.items():
            yield f"run.json and the traces differ in the {name} of these episodes: {first_few(ids)}."
        yield from self._fingerprint_faults()
        if self._file and expected:
            names = {(f, name) for cell in expected.repeats for f, level in cell for name in level.split("+")}
            if changed := [
                f"{key} {name}"
                for (key, name), component in self._components.items()
                if (key, name) in names
                and not _as_in_table(key, component, getattr(self._file, key), self._manifest.edition)
            ]:
                yield f"The study's settings are not those that were run, for the {first_few(changed)}."

    def _fingerprint_faults(self) -> Iterator[str]:
        manifest, stored = self._manifest, self._manifest.fingerprints
        if self._file:
            self._note(run_wide_fingerprints(self._file))
        if self._study_is_sound:
            self._note(hypothesis_fingerprints(manifest.study.get("hypotheses", ())))
        needed = set(self._found)
        if manifest.kind != "import":
            needed |= {label for planned in manifest.episodes for label in labels_of(planned)}
        if any("probe" in planned.factors for planned in manifest.episodes):
            needed.add("opening_reads")
        if self._traces < len(manifest.episodes):
            needed |= {label for label in stored if label.startswith(TEXT_LABELS)}
        if changed := [
            label for label, seen in self._found.items() if label in stored and seen != {stored[label]}
        ]:
            yield f"Changed since the fingerprint was taken: {first_few(changed)}."
        if bare := sorted(needed - stored.keys()):
            yield f"Added to the run without a fingerprint: {first_few(bare)}."
        if self._study_is_sound and (gone := [label for label in stored if label not in needed]):
            yield f"Taken out of the run, though its fingerprint remains: {first_few(gone)}."

    def _note(self, fingerprints: Mapping[str, str]) -> None:
        for label, fingerprint in fingerprints.items():
            self._found[label].add(fingerprint)


def _as_in_table(key: str, component: Component, tables: Mapping[str, GuardTable], edition: int) -> bool:
    """Whether the study's table gives an operator or a guard that was run. The user's code is not loaded."""
    name = spelled(component.name, tables)
    table = tables.get(name, GuardTable())
    use, options = table.use or name, table.options
    if (kind_of(use) == "agent") if key == "model" else (":" in use):
        return spelled(use, [component.use]) == component.use
    try:
        if key == "model":
            described = describe_operator(name, use, options, Runtime())
        else:
            described = describe_guard(name, use, options, Runtime(), edition=edition)
    except BadInput:
        return False
    return (described.use, described.options) == (component.use, component.options)
