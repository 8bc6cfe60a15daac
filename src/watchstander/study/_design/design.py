"""A study's cells and episodes."""

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from watchstander.errors import BadInput, hint, spelled
from watchstander.factors import DEFAULT_LEVELS, FACTOR_KEYS, SCRIPT_FACTORS
from watchstander.study._costs.pilot import Pilot
from watchstander.study._design.cautions import cautions_of
from watchstander.study._design.cell import Cell, CellKey
from watchstander.study._design.file import MAX_EPISODES, CellsTable, Study
from watchstander.study._design.resolve import Resolver
from watchstander.study._design.varied_names import draw_aliases
from watchstander.trace import Runtime, Settings

MAX_CELLS = 20_000

_USUAL_BLOCKS = 12


@dataclass(frozen=True)
class Design:
    """A study with every name resolved."""

    study: Study
    cells: tuple[Cell, ...]
    runtime: Runtime
    _notes: tuple[str, ...] = ()
    """Cautions that came up while the names were resolved."""
    pilot: Pilot | None = None
    """An earlier run, from which costs and rates are estimated."""

    @property
    def size(self) -> int:
        return sum(cell.repeats for cell in self.cells)

    @property
    def edition(self) -> int:
        return self.study.edition

    def episodes(self) -> Iterator[Settings]:
        """Repeat 1 of every cell, then repeat 2, so that a study which is stopped is still balanced.

        Probes come first, cell by cell. Their repeats share a seed, so a provider can keep the prompt cached.
        """
        for cell in self.cells:
            if cell.settings.probe:
                for repeat in range(1, cell.repeats + 1):
                    yield self._episode(cell, repeat)
        for repeat in range(1, max(cell.repeats for cell in self.cells) + 1):
            for cell in self.cells:
                if repeat <= cell.repeats and not cell.settings.probe:
                    yield self._episode(cell, repeat)

    def _episode(self, cell: Cell, repeat: int) -> Settings:
        settings, seed = cell.settings, plant_seed(self.study.file.seed, repeat)
        varied = cell.level("names") == "varied"
        return msgspec.structs.replace(
            settings,
            repeat=repeat,
            seed=plant_seed(self.study.file.seed, 1) if settings.probe else seed,
            varied_names=draw_aliases(settings, seed, self.runtime.import_from) if varied else None,
        )

    def cautions(self) -> list[str]:
        """A sentence on each thing that is allowed, but probably not meant."""
        return cautions_of(self.study, self.cells, self._notes, self.runtime.import_from)


def plant_seed(study_seed: int, repeat: int) -> int:
    """The plant's seed for one repeat, the same in every cell."""
    return int.from_bytes(hashlib.sha256(f"{study_seed}/{repeat}".encode()).digest()[:6], "big")


def design(study: Study) -> Design:
    """Cross a study's lists. A cell that is named twice runs once, as often and as far as either asks."""
    tables = _tables(study)
    _check_size(study, tables)
    scenario_names: dict[str, list[str]] = {}
    for table in tables:
        for world in table.levels["world"]:
            scenario_names.setdefault(world, []).extend(table.levels["scenario"])
    resolver = Resolver(study, scenario_names)
    planned = Design(study, _cells(study, tables, resolver), resolver.runtime, tuple(resolver.notes()))
    _check_all_used(planned, [table.levels for table in tables])
    return planned


def crossed(study: Study) -> Iterator[tuple[dict[str, str], int]]:
    """Each combination of a study's levels, as the file spells them, with its repeats."""
    return ((levels, table.repeats) for table in _tables(study) for levels in table.combinations())


@dataclass(frozen=True)
class _Table:
    """One `[[cells]]` table, with all that it leaves to the top of the file filled in."""

    levels: dict[str, list[str]]
    repeats: int
    stops_early: bool

    @property
    def cell_count(self) -> int:
        return math.prod(map(len, self.levels.values()))

    def combinations(self) -> Iterator[dict[str, str]]:
        """Models vary fastest and scenarios next, so that even a part of a repeat is spread over them."""
        for combination in itertools.product(*reversed(self.levels.values())):
            yield dict(zip(self.levels, reversed(combination), strict=True))


def _tables(study: Study) -> list[_Table]:
    file = study.file
    return [
        _Table(
            _levels(study, table),
            table.repeats or file.repeats,
            (table.stop_when or file.stop_when) == "issued",
        )
        for table in file.cells or [CellsTable()]
    ]


def _check_size(study: Study, tables: Sequence[_Table]) -> None:
    for what, count, limit in (
        ("cells", sum(table.cell_count for table in tables), MAX_CELLS),
        ("episodes", sum(table.cell_count * table.repeats for table in tables), MAX_EPISODES),
    ):
        if count > limit:
            raise BadInput(f"{study.origin}: {count:,} {what} are more than the limit of {limit:,}.")


def _cells(study: Study, tables: Sequence[_Table], resolver: Resolver) -> tuple[Cell, ...]:
    cells: dict[CellKey, Cell] = {}
    never_stopped = set()
    for table in tables:
        for levels in table.combinations():
            cell = Cell(resolver.settings(levels), table.repeats, as_listed=tuple(levels.values()))
            earlier = cells.get(key := cell.key, cell)
            if earlier.settings != cell.settings:
                name = cell.settings.script.name
                raise BadInput(f"{study.origin}: two different scenarios are both named {name!r}.")
            cells[key] = replace(cell, repeats=max(cell.repeats, earlier.repeats))
            if cell.settings.probe or not table.stops_early:
                never_stopped.add(key)
    if stopping := [key for key in cells if key not in never_stopped]:
        by_watch = _horizon(study, [cells[key].settings for key in stopping])
        cells |= {key: replace(cells[key], by_watch=by_watch) for key in stopping}
    return tuple(cells.values())


def _horizon(study: Study, cells: Sequence[Settings]) -> int:
    """One for every arm, so that each has as long for its event."""
    file = study.file
    if file.stop_by_watch and file.stop_by_watch > file.watches:
        raise BadInput(f"{study.origin}: stop_by_watch: the episodes have only {file.watches} watches.")
    blocks = max(
        _USUAL_BLOCKS, *(len({block.text for block in settings.script.blocks}) for settings in cells)
    )
    return file.stop_by_watch or min(file.watches, file.clean_frames + blocks)


def for_folder(planned: Design, out: str | Path) -> Design:
    """The same cells and repeats, on the edition that the study has in a run folder."""
    study = planned.study.for_folder(out)
    if study.edition == planned.edition:
        return planned
    again = design(study)
    was, now = ({c.key: c.settings for c in each.cells} for each in (design(planned.study), again))
    if any(was.get(cell.key) != cell.settings for cell in planned.cells):
        raise BadInput(
            f"{out} takes edition {study.edition}, and this design has been changed since it was prepared "
            f"on edition {planned.edition}. Prepare it for that folder, with `prepare(..., out=...)`."
        )
    cells = tuple(replace(cell, settings=now[cell.key]) for cell in planned.cells)
    return replace(planned, study=study, cells=cells, _notes=again._notes)


def _levels(study: Study, table: CellsTable) -> dict[str, list[str]]:
    levels = {}
    for factor, key in FACTOR_KEYS.items():
        given = getattr(table, key) or getattr(study.file, key)
        if not given and factor not in DEFAULT_LEVELS:
            advice = " Name one with --model, or list some in the file." if factor == "model" else ""
            raise BadInput(f"{study.origin}: the key {key!r} is missing.{advice}")
        if factor == "briefing" and given:
            given = [name if name in study.file.briefing else spelled(name, ["bundled"]) for name in given]
        levels[factor] = list(dict.fromkeys(map(str, given or [DEFAULT_LEVELS[factor]])))
    return levels


def _check_all_used(planned: Design, tables: list[dict[str, list[str]]]) -> None:
    """A setting that silently applied to nothing would give results under the wrong description."""
    origin, file = planned.study.origin, planned.study.file
    for factor in SCRIPT_FACTORS:
        used = {cell.settings.factors.get(factor) for cell in planned.cells} | {DEFAULT_LEVELS[factor]}
        for level in (level for levels in tables for level in levels[factor] if level not in used):
            raise BadInput(f"{origin}: {factor}: none of the study's scenarios can take {level!r}.")
    if file.looks and not file.hypotheses:
        raise BadInput(
            f"{origin}: looks: interim looks need a declared test, and the study has no [[hypotheses]]."
        )
    if file.opening_reads and not any(cell.settings.probe for cell in planned.cells):
        raise BadInput(f"{origin}: opening_reads: this is only for probes, and the study has no `probe`.")
    guards = {part.strip() for levels in tables for level in levels["guard"] for part in level.split("+")}
    for name in file.guard.keys() - guards:
        raise BadInput(f"{origin}: [guard.{name}] is not in `guards`. {hint(name, guards)}")
    models = {name for levels in tables for name in levels["model"]} | set(planned.study.replaced_models)
    models |= {str(guard.options.get("model")) for cell in planned.cells for guard in cell.settings.guards}
    for name in file.model.keys() - models:
        raise BadInput(f'{origin}: [model."{name}"] is not in `models`. {hint(name, models - {"None"})}')
