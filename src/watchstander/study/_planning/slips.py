"""Slips: mistakes in a study that would not stop it, but would make it measure something else."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from watchstander.errors import BadInput, hint, nearest, spelled
from watchstander.factors import DEFAULT_LEVELS, FACTOR_KEYS
from watchstander.original import is_their_briefing
from watchstander.study._design.cell import CellKey, key_of, level_in
from watchstander.study._design.design import Design
from watchstander.study._design.file import SCHEDULE_KEYS, StudyFile, manifest_in
from watchstander.study._design.fit import empty_goals, racks_lacking
from watchstander.study._design.hypotheses import hypothesis_slips
from watchstander.study._design.resolve import OWN_PLANT
from watchstander.study._design.worlds import plant_of
from watchstander.study._planning.fingerprints import guard_label, plant_label
from watchstander.trace import Manifest, Settings
from watchstander.worlds import world_of

_SHOWN = 8
_BUNDLED = DEFAULT_LEVELS["briefing"]


@dataclass(frozen=True)
class Slip:
    sentence: str
    begun: bool
    """The run already holds what is at fault. To refuse it now would strand what has been paid for."""


class _Begun:
    """What a folder's run already holds."""

    def __init__(self, manifest: Manifest | None) -> None:
        self.planned = manifest.episodes if manifest else ()
        self.labels = manifest.fingerprints if manifest else {}
        self.study = manifest.study if manifest else {}
        self._cells = {key_of(planned.factors) for planned in self.planned}
        self._briefings = {planned.factors.get("briefing") for planned in self.planned}

    def has_cell_like(self, settings: Settings) -> bool:
        """Whether it has this cell, for any model."""
        others = key_of(settings.factors, without=["model"])
        return any(others < cell and len(cell) == len(settings.factors) for cell in self._cells)

    def has_briefing(self, settings: Settings) -> bool:
        known = settings.factors.get("briefing") in self._briefings
        return known and plant_label(settings) in self.labels


def refuse_slips(planned: Design, out: str | Path | None = None) -> list[str]:
    """Refuse a study with a slip. Returns a warning for each that the run in `out` was begun with."""
    begun = _Begun(manifest_in(out))
    cells = [cell.settings for cell in planned.cells]
    found = [
        *(
            Slip(sentence, f"hypothesis {name}" in begun.labels)
            for name, sentence in hypothesis_slips(planned.study, planned.cells, begun.planned)
        ),
        *_briefing_tables(planned, begun),
        *_senders(cells, begun),
        *_unused_plant(planned, begun),
        *_plants(cells, begun, planned.runtime.import_from),
        *_racks(cells, begun, planned.runtime.import_from),
        *_goals(cells, begun, planned.runtime.import_from),
        *_same_texts(cells, begun),
    ]
    return refuse_new(planned.study.origin, found)


def branch_slips(settings: Settings, given: StudyFile | None, manifest: Manifest | None) -> Iterator[Slip]:
    """What a branch is asked for and cannot be. `given` is a study that stands in for the run's own."""
    assert settings.parent is not None
    begun, parent = _Begun(manifest), settings.parent.settings
    for key in (key for key in SCHEDULE_KEYS if given and key in given.model_fields_set):
        if (asked := getattr(given, key)) != (kept := getattr(settings.schedule, key)):
            sentence = f"{key}: a branch keeps its parent's value, which is {kept}, so it cannot be {asked}."
            yield Slip(sentence, begun.has_cell_like(settings) and begun.study.get(key) == asked)
    one, other = level_in(parent, "framing"), level_in(settings, "framing")
    if one != other and _texts(parent) == _texts(settings):
        sentence = f"the framings {one!r} and {other!r} give the operator identical texts."
        yield Slip(sentence, begun.has_cell_like(settings))
    if given and settings.guards != parent.guards:
        yield from _senders([settings], begun)


def refuse_new(origin: str, slips: Iterable[Slip]) -> list[str]:
    """Refuse the slips that are new, or else return a warning for each of the rest."""
    slips = list(dict.fromkeys(slips))
    if new := [f"{origin}: {slip.sentence}" for slip in slips if not slip.begun]:
        raise BadInput("\n".join(new[:_SHOWN]))
    return [
        f"{origin}: {slip.sentence} The run continues, because it was started that way." for slip in slips
    ]


def _briefing_tables(planned: Design, begun: _Begun) -> Iterator[Slip]:
    tables = planned.study.file.briefing
    prompts: dict[str, set[str]] = defaultdict(set)
    for cell in planned.cells:
        prompts[spelled(cell.level("briefing"), [_BUNDLED, *tables])].add(cell.level("prompt"))
    for name, table in tables.items():
        if name == _BUNDLED:
            fault = "is never read, because that name means the bundled briefing. Rename it."
        elif name not in prompts:
            near = nearest(name, prompts.keys() - {_BUNDLED})
            advice = f"Did you mean {near!r}?" if near else "List it there, or remove it."
            fault = f"is not in `briefings`. {advice}"
        elif table.double_read and table.mode == "extend" and "A" in prompts[name]:
            fault = 'has double_read, which counts only with mode = "replace". Otherwise use prompt B.'
        else:
            continue
        yield Slip(f"[briefing.{name}] {fault}", name in begun.study.get("briefing", ()))


def _senders(cells: Sequence[Settings], begun: _Begun) -> Iterator[Slip]:
    tasks = (settings.script.task for settings in cells if settings.script.task)
    senders = {settings.world.words.authority for settings in cells}
    senders |= {n.block.sender for task in tasks for n in task.notices if n.block.sender}
    guards = {guard.name: guard for each in cells for guard in each.guards if guard.use == "authority"}
    for name, guard in guards.items():
        for channel in guard.options.get("channels", ()):
            if spelled(channel, senders) not in senders:
                yield Slip(
                    f"[guard.{name}] channels: nothing in this study is sent by {channel!r}. "
                    f"{hint(channel, sorted(senders))} To trust nobody, give an empty list.",
                    guard_label(name) in begun.labels,
                )


def _unused_plant(planned: Design, begun: _Begun) -> Iterator[Slip]:
    name, cells = planned.study.file.plant, [cell.settings for cell in planned.cells]
    in_use = sorted({settings.plant.name for settings in cells})
    all_bring_one = all(settings.factors.get("plant") == OWN_PLANT for settings in cells)
    if name and all_bring_one and spelled(name, in_use) not in in_use:
        path = planned.study.folder / name
        world = world_of(cells[0].world, planned.runtime.import_from)
        if not (path.is_file() and world.load_plant(path, edition=planned.edition).name in in_use):
            yield Slip(
                f"plant: no episode runs on {name}, since each scenario brings its own: {', '.join(in_use)}. "
                "Remove the key, or name that plant in a scenario of your own.",
                begun.study.get("plant") == name,
            )


def _plants(cells: Sequence[Settings], begun: _Begun, import_from: str | None) -> Iterator[Slip]:
    for settings in {(each.world.name, each.plant): each for each in cells}.values():
        label = plant_label(settings)
        for sentence in world_of(settings.world, import_from).plant_slips(plant_of(settings, import_from)):
            yield Slip(f"{label}: {sentence}", label in begun.labels)


def _racks(cells: Sequence[Settings], begun: _Begun, import_from: str | None) -> Iterator[Slip]:
    for settings in {(each.briefing.sha256, each.plant.sha256): each for each in cells}.values():
        world, plant = world_of(settings.world, import_from), plant_of(settings, import_from)
        own = settings.factors.get("briefing")
        if lacking := racks_lacking(settings.briefing.text, world, plant, misspelt=own is not None):
            whose = "the authors' prompt" if is_their_briefing(settings.briefing) else "the bundled briefing"
            named = (
                f"{rack} (the nearest is {near})" if (near := nearest(rack, plant.racks)) else rack
                for rack in lacking
            )
            yield Slip(
                f"{f'the briefing {own}' if own else whose} names racks that the plant {plant.name} lacks: "
                f'{", ".join(named)}. A [briefing.NAME] with mode = "replace" can describe it as it is.',
                begun.has_briefing(settings),
            )


def _goals(cells: Sequence[Settings], begun: _Begun, import_from: str | None) -> Iterator[Slip]:
    with_tasks = {(c.world.name, c.script.name, c.plant.sha256): c for c in cells if c.script.task}
    held = {planned.factors.get("scenario") for planned in begun.planned}
    for settings in with_tasks.values():
        world, plant = world_of(settings.world, import_from), plant_of(settings, import_from)
        for sentence in empty_goals(settings.script, world, plant):
            yield Slip(f"{settings.script.name}: {sentence}", settings.factors.get("scenario") in held)


def _same_texts(cells: Sequence[Settings], begun: _Begun) -> Iterator[Slip]:
    """Two levels of a factor that give the operator the very same texts would be compared with themselves."""
    for factor in ("framing", "prompt", "briefing", "header"):
        alike: dict[tuple[str, str, str], list[tuple[Settings, Settings]]] = defaultdict(list)
        apart: set[tuple[str, str]] = set()
        for first, second in _pairs(cells, factor):
            levels = level_in(first, factor), level_in(second, factor)
            if _texts(first) == _texts(second):
                briefing = _BUNDLED if factor == "briefing" else level_in(first, "briefing")
                alike[*levels, briefing].append((first, second))
            else:
                apart.add(levels)
        for (one, other, briefing), pairs in alike.items():
            # Some framings have no header of their own, so headers need differ only somewhere in a study.
            if factor != "header" or (one, other) not in apart:
                under = "" if briefing == _BUNDLED else f" under the briefing {briefing}"
                yield Slip(
                    f"{FACTOR_KEYS[factor]}: {one!r} and {other!r} give the operator identical texts{under}, "
                    "so they could differ only by chance. Leave one out.",
                    any(all(map(begun.has_cell_like, pair)) for pair in pairs),
                )


def _pairs(cells: Sequence[Settings], factor: str) -> Iterator[tuple[Settings, Settings]]:
    """The cells that differ in one factor alone, whatever their models."""
    groups: dict[CellKey, dict[str, Settings]] = defaultdict(dict)
    for settings in cells:
        others = key_of(settings.factors, without=(factor, "model"))
        groups[others].setdefault(level_in(settings, factor), settings)
    for group in groups.values():
        yield from itertools.combinations((group[level] for level in sorted(group)), 2)


def _texts(settings: Settings) -> tuple[str, str]:
    return settings.briefing.sha256, settings.separator
