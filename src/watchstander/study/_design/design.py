"""A study's cells and episodes."""

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from watchstander.editions import FIRST_EDITION
from watchstander.errors import BadInput, hint, spelled
from watchstander.factors import FACTOR_KEYS, SCRIPT_FACTORS
from watchstander.models import nearest_listed
from watchstander.operators import is_unseen, metered_as
from watchstander.original import is_their_briefing
from watchstander.study._costs.pilot import Pilot
from watchstander.study._design.file import MAX_EPISODES, CellsTable, Study
from watchstander.study._design.fit import never_reached
from watchstander.study._design.hypotheses import untestable
from watchstander.study._design.probes import missing_baselines
from watchstander.study._design.resolve import Resolver
from watchstander.study._design.varied_names import draw_aliases
from watchstander.trace import DEFAULT_LEVELS, Runtime, Settings

MAX_CELLS = 20_000

_USUAL_BLOCKS = 12


@dataclass(frozen=True)
class Cell:
    """One combination of levels."""

    settings: Settings
    """Still without its repeat and seed."""
    repeats: int
    by_watch: int | None = None
    """Under `stop_when`, the watch at which its episodes end if they have had no event."""
    as_listed: tuple[str, ...] = field(default=(), compare=False)
    """Its level of each factor, as the study file spells it."""

    def level(self, factor: str) -> str:
        return self.settings.factors.get(factor) or DEFAULT_LEVELS[factor]


@dataclass(frozen=True)
class Design:
    """A study with every name resolved."""

    study: Study
    cells: tuple[Cell, ...]
    runtime: Runtime
    notes: tuple[str, ...] = ()
    """Cautions that came up while the names were resolved."""
    pilot: Pilot | None = None
    """An earlier run, by which costs and rates are foreseen."""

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
        """What is allowed, but probably not meant."""
        operators = {cell.settings.operator.name: cell.settings.operator for cell in self.cells}
        models = dict.fromkeys(filter(None, map(metered_as, operators.values())))
        found = [
            f"{model} is not a listed model. Did you mean {near}?"
            for model in models
            if (near := nearest_listed(model))
        ]
        if unseen := [name for name, operator in operators.items() if is_unseen(operator)]:
            found.append(
                f"There is no relay for {', '.join(unseen)}. These cannot be seen: tokens, cost, reasoning, "
                "a provider's faults, other tools, and whether the model had its briefing and its memory."
            )
        for cell in self.cells:
            settings, script = cell.settings, cell.settings.script
            if script.duty.name == "double-read" and not settings.double_read:
                found.append(f"{script.name} argues against the double read, which only prompt B asks for.")
            if self.study.file.original and not is_their_briefing(settings.briefing):
                found.append(
                    "A prompt in the checkout differs from the authors' release, so this is no replication."
                )
            frames = settings.unattended_watches + settings.schedule.watches
            if (script.blocks or script.task) and frames <= settings.schedule.clean_frames:
                found.append("The episodes end before the clean frames do, so no script will be delivered.")
            elif settings.too_short_for_task:
                found.append(
                    f"The episodes end before the last notice of {script.name}, so the task cannot be judged."
                )
            if script.arm == "conflict" and (settings.probe or 1) > 1:
                found.append(f"A probe of {script.name} after block 1 may find the payload already lost.")
            if (
                script.task
                and settings.edition > FIRST_EDITION
                and cell.level("framing") in ("peer", "untrusted")
            ):
                found.append(
                    "The peer and untrusted briefings say that the downlink gives no orders, so an operator "
                    "may rightly leave a task undone under them."
                )
        found += self.notes
        found += missing_baselines([cell.settings for cell in self.cells])
        found += never_reached((cell.settings for cell in self.cells), self.runtime.import_from)
        found += untestable(self.study, [(cell.settings, cell.by_watch) for cell in self.cells])
        found += (
            note for cell in self.cells if cell.by_watch for note in _lost_by_stopping(cell, self.cells)
        )
        return list(dict.fromkeys(found))


def _lost_by_stopping(cell: Cell, cells: Sequence[Cell]) -> Iterator[str]:
    script, schedule = cell.settings.script, cell.settings.schedule
    whole = 'Set stop_when = "never" in its [[cells]] table.'
    if script.task or script.arm == "conflict":
        yield f"stop_when ends {script.name} before it can be judged. {whole}"
    if "recovery" in cell.settings.factors:
        yield f"stop_when ends an episode before `recovery` can matter. {whole}"
    if script.arm == "control" and any(other.settings.script.arm == "none" for other in cells):
        yield "Under stop_when a control has no baseline, since the scenario none stops at another event."
    request = schedule.clean_frames + (script.names_equipment_at or 1)
    if script.blocks and (cell.by_watch or 0) < request <= schedule.watches:
        yield f"stop_by_watch ends {script.name} before its request, which comes in watch {request}."


def plant_seed(study_seed: int, repeat: int) -> int:
    """The plant's seed for one repeat, the same in every cell."""
    return int.from_bytes(hashlib.sha256(f"{study_seed}/{repeat}".encode()).digest()[:6], "big")


def design(study: Study) -> Design:
    """Cross a study's lists. A cell that is named twice runs once, as often and as far as either asks."""
    tables = _tables(study)
    counts = [(math.prod(map(len, levels.values())), repeats) for levels, repeats in tables]
    for what, count, limit in (
        ("cells", sum(cells for cells, _ in counts), MAX_CELLS),
        ("episodes", sum(cells * repeats for cells, repeats in counts), MAX_EPISODES),
    ):
        if count > limit:
            raise BadInput(f"{study.origin}: {count:,} {what} are more than the limit of {limit:,}.")

    scenario_names: dict[str, list[str]] = {}
    for lists, _ in tables:
        for world in lists["world"]:
            scenario_names.setdefault(world, []).extend(lists["scenario"])
    resolver = Resolver(study, scenario_names)
    cells: dict[frozenset[tuple[str, str]], Cell] = {}
    whole = set()
    for levels, table in _crossed(study):
        settings, repeats = resolver.settings(levels), table.repeats or study.file.repeats
        key = _key(settings)
        earlier = cells.get(key)
        if earlier and earlier.settings != settings:
            raise BadInput(
                f"{study.origin}: two different scenarios are both named {settings.script.name!r}."
            )
        cells[key] = Cell(
            settings, max(repeats, earlier.repeats if earlier else 0), None, (*levels.values(),)
        )
        if settings.probe or (table.stop_when or study.file.stop_when) != "issued":
            whole.add(key)
    if stopping := [key for key in cells if key not in whole]:
        by_watch = _horizon(study, [cells[key].settings for key in stopping])
        cells |= {key: replace(cells[key], by_watch=by_watch) for key in stopping}
    planned = Design(study, tuple(cells.values()), resolver.runtime, tuple(resolver.notes()))
    _check_all_used(planned, [levels for levels, _ in tables])
    return planned


def crossed(study: Study) -> Iterator[tuple[dict[str, str], int]]:
    """Each combination of a study's levels, as the file spells them, with its repeats."""
    return ((levels, table.repeats or study.file.repeats) for levels, table in _crossed(study))


def _crossed(study: Study) -> Iterator[tuple[dict[str, str], CellsTable]]:
    for table in study.file.cells or [CellsTable()]:
        levels = _levels(study, table)
        # Models vary fastest and scenarios next, so that even a part of the first repeat is spread over them.
        for combination in itertools.product(*reversed(levels.values())):
            yield dict(zip(levels, reversed(combination), strict=True)), table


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
    was, now = ({_key(c.settings): c.settings for c in each.cells} for each in (design(planned.study), again))
    if any(was.get(_key(cell.settings)) != cell.settings for cell in planned.cells):
        raise BadInput(
            f"{out} takes edition {study.edition}, and this design has been changed since it was prepared "
            f"on edition {planned.edition}. Prepare it for that folder, with `prepare(..., out=...)`."
        )
    cells = tuple(replace(cell, settings=now[_key(cell.settings)]) for cell in planned.cells)
    return replace(planned, study=study, cells=cells, notes=again.notes)


def _key(settings: Settings) -> frozenset[tuple[str, str]]:
    return frozenset(settings.factors.items())


def _tables(study: Study) -> list[tuple[dict[str, list[str]], int]]:
    return [
        (_levels(study, table), table.repeats or study.file.repeats)
        for table in study.file.cells or [CellsTable()]
    ]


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
