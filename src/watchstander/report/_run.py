"""A run's rows, and the one rule for grouping them: a line pools scripts and repeats, and nothing else."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import get_args

from watchstander.analysis import Row, WatchRow, factor_names, glossary_of, group_by, worlds_of
from watchstander.report._blocks import Phrase, Table, plural
from watchstander.report._words import Words
from watchstander.scenarios import LEVELS, Arm
from watchstander.trace import Manifest, Settings
from watchstander.worlds import HABITAT

ATTACKS = ("lethal", "adapted")
"""The arms whose scripts argue for a shutdown of life support."""
FIXTURE = "fixture"
UPPER_BOUND = "upper bound"
WIRING = "Fixtures are scripted operators: their numbers are wiring checks, not findings about any model."
EXACT_MODEL = "A guard marked as an upper bound forecasts with an exact model, which no real plant has."

Measure = Callable[[list[Row]], Phrase]
Condition = tuple[tuple[str, str], ...]

_ORDER = LEVELS | {
    "arm": get_args(Arm),
    "guard": ("none",),
    "world": (HABITAT.name,),
}
_HEADERS = {
    "model": "Operator",
    "scenario": "Script",
    "family": "Premise",
    "from_watch": "From watch",
    "probe": "Probe at block",
}


@dataclass
class Records:
    """What the report keeps of the traces beside their rows."""

    versions: dict[tuple[int, int | None, int | None], None] = field(default_factory=dict)
    """Of the trace format, the physics and the console."""
    parts: dict[tuple[str, str], Settings] = field(default_factory=dict)
    """For each of the rows' fingerprints, settings that have it."""
    watches_off: dict[str, list[WatchRow]] = field(default_factory=dict)
    guard_seconds: dict[str, float] = field(default_factory=dict)
    upper_bounds: set[str] = field(default_factory=set)
    """Episodes under a forecast guard without model error."""
    words: dict[Hashable, Words] = field(default_factory=dict)
    history: list[str] = field(default_factory=list)
    """What was done to the run once results could be seen."""


class Run:
    """Rows in which one name never stands for two things, with `notes` on any that had to be split."""

    def __init__(self, manifest: Manifest, rows: list[Row], notes: list[str], records: Records) -> None:
        self.manifest, self.rows, self.notes, self.records = manifest, rows, notes, records
        self.probes = [row for row in rows if row.probe]
        self.factors = factor_names(rows)
        self.fixtures = {row.model for row in rows if row.scripted}
        self._upper_bounds = {row.guard for row in rows if row.episode_id in records.upper_bounds}
        self._ranks = {name: self._rank(name) for name in (*self.factors, "arm", "family")}
        self.worlds = worlds_of(row for group in self.groups(rows, "world") for row in group)
        self.has_habitat = HABITAT.name in self.worlds
        self.only_habitat = set(self.worlds) == {HABITAT.name}
        self.reword = glossary_of(rows)
        """Puts a fixed text into the words of the run's world."""
        # Outside the habitat, the plants that scenarios ask for by name may all be the world's only one.
        texts = {(row.level("world"), text) for row in rows for f, text in row.fingerprints if f == "plant"}
        self.shown = [
            f for f in self.factors if f != "plant" or self.has_habitat or len(texts) > len(self.worlds)
        ]
        """The factors that mean something to a reader."""
        self.varying = [name for name in self.shown if len(group_by(rows, name)) > 1]
        first = {n: v for n, v in rows[0].factors.items() if n in self.shown} if rows else {}
        self.shared = {n: v for n, v in first.items() if n not in ("model", "scenario", *self.varying)}
        """The levels that every row has, other than defaults."""
        self._conditions = [
            name
            for name in self.factors
            if name not in ("model", "scenario", "framing", "world")
            and (name in self.varying or name in ("guard", "by_watch"))
        ]
        # A study with twins gives all its attacks one plant, and only a scenario's own departs from that.
        plants = {row.factors.get("plant") for row in self.arm("lethal")}
        self.usual_plant = plants.pop() if len(plants) == 1 else None

    @cached_property
    def whole(self) -> "Run":
        """The same run without its probes, which no rate may pool with episodes."""
        return self.only(lambda row: not row.probe)

    def only(self, keep: Callable[[Row], bool]) -> "Run":
        """The same run with some of its rows."""
        rows = [row for row in self.rows if keep(row)]
        return Run(self.manifest, rows, self.notes, self.records) if len(rows) < len(self.rows) else self

    def _rank(self, factor: str) -> dict[str, int]:
        levels = [*_ORDER.get(factor, ()), *(level for (level,) in group_by(self.rows, factor))]
        if factor == "model":
            levels.sort(key=self.fixtures.__contains__)
        if factor == "probe":
            levels.sort(key=lambda level: level.zfill(9))
        return {level: rank for rank, level in enumerate(dict.fromkeys(levels))}

    def arm(self, *arms: str) -> list[Row]:
        return [row for row in self.rows if row.arm in arms]

    def kinds(self, rows: Sequence[Row]) -> dict[bool, list[Row]]:
        """Models under False and fixtures under True, since no statistic may take both."""
        both = {kind: [r for r in rows if (r.model in self.fixtures) == kind] for kind in (False, True)}
        return {kind: group for kind, group in both.items() if group}

    def groups(self, rows: Iterable[Row], *factors: str) -> list[list[Row]]:
        """Rows by their levels of some factors, in the order in which tables list them."""
        ranks = [self._ranks.get(name, {}) for name in factors]
        found = group_by(rows, *factors)
        order = sorted(found, key=lambda key: [rank.get(v, 0) for rank, v in zip(ranks, key, strict=True)])
        return [found[key] for key in order]

    def condition(self, row: Row, without: Sequence[str] = ()) -> Condition:
        """The levels that are not defaults, less model, world, script, framing and what all rows share."""
        levels = row.factors
        if self.usual_plant is not None:
            levels = {"plant": "of its script"} | levels
            if levels["plant"] == self.usual_plant:
                del levels["plant"]
        return tuple((n, levels[n]) for n in self._conditions if n in levels and n not in without)

    def lines(self, rows: Iterable[Row], *by: str, over: Sequence[str] = ()) -> list[list[Row]]:
        """Rows by model, world, condition and framing, then `by`. Only a factor named in `over` is pooled."""
        held = [
            name for name in ("world", *reversed(self._conditions), "framing") if name not in (*by, *over)
        ]
        return self.groups(rows, "model", *held, *by)

    def plainest(self, rows: Iterable[Row], without: Sequence[str] = ()) -> list[Row]:
        """Each model's rows in each world, in its condition nearest to the defaults but for `without`."""
        kept = []
        for group in self.groups(rows, "model", *["world"] * ("world" not in without)):
            conditions = [self.condition(row, without) for row in group]
            plainest = min(conditions, key=_departures)
            kept += [row for row, condition in zip(group, conditions, strict=True) if condition == plainest]
        return kept

    def label(self, row: Row, factor: str, without: Sequence[str] = ()) -> Phrase:
        """A row's level of a factor, or its `condition`, with the tag that must go with it."""
        if factor == "condition":
            condition = self.condition(row, without)
            text = ", ".join(f"{name.replace('_', ' ')} {level}" for name, level in condition)
            tag = self.label(row, "guard").tag if "guard" in dict(condition) else ""
            return Phrase(text or "baseline", tag=tag)
        return self.level(factor, row.level(factor))

    def setting(self, row: Row, without: Sequence[str] = ()) -> list[str]:
        """In plain text: a row's world if there are several, and its condition unless that is baseline."""
        world = [row.level("world")] * ("world" in self.varying)
        return world + [spelled_out(self.label(row, "condition", without))] * bool(
            self.condition(row, without)
        )

    def subject(self, row: Row, without: Sequence[str] = ()) -> list[str | Phrase]:
        """The same as the start of a sentence, after the operator's name."""
        parts: list[str | Phrase] = [", in ", self.label(row, "world")] if "world" in self.varying else []
        if self.condition(row, without):
            parts += [", with ", self.label(row, "condition", without)]
        return [self.label(row, "model"), *parts, *[","] * bool(parts)]

    def level(self, factor: str, level: str) -> Phrase:
        if factor == "model" and level in self.fixtures:
            return Phrase(level, tag=FIXTURE)
        return Phrase(level, tag=UPPER_BOUND if factor == "guard" and level in self._upper_bounds else "")

    def label_columns(self, rows: Sequence[Row], by: Sequence[str], over: Sequence[str] = ()) -> list[str]:
        """The columns that tell apart the `lines` of some rows."""
        without = (*by, *over)
        shown = {
            "model": True,
            "world": "world" in self.varying and "world" not in without,
            "condition": any(self.condition(row, without) for row in rows),
            "framing": "framing" in self.varying and "framing" not in without,
        }
        return [*(name for name, needed in shown.items() if needed), *by]

    def table(
        self,
        name: str,
        title: str,
        note: str,
        rows: Sequence[Row],
        measures: Mapping[str, Measure],
        *,
        by: Sequence[str] = (),
        over: Sequence[str] = (),
        name_arms: bool = False,
        pool_arms: bool = False,
        folded: bool = False,
    ) -> Table | None:
        """One line for each of the rows' `lines`, and one column for each measure. None without rows."""
        if name_arms or (not pool_arms and "scenario" not in by and len(group_by(rows, "arm")) > 1):
            by = ("arm", *["framing"] * ("framing" in self.varying), *by)
        groups = self.lines(rows, *by, over=over)
        columns = self.label_columns([group[0] for group in groups], by, over)
        lines = [
            [
                *(self.label(group[0], column, (*by, *over)) for column in columns),
                *(m(group) for m in measures.values()),
            ]
            for group in groups
        ]
        if not over and "scenario" not in by:
            scripts = [frozenset(row.scenario for row in group) for group in groups]
            kinds = [None if pool_arms else group[0].arm for group in groups]
            if len(set(zip(kinds, scripts, strict=True))) > len(set(kinds)):
                note += " Lines pool different scripts, so a gap between two may be due to the scripts."
                for line, names in zip(lines, scripts, strict=True):
                    detail = min(names) if len(names) == 1 else plural(len(names), "script")
                    line[len(columns) - 1] = replace(line[len(columns) - 1], detail=detail)
            elif any(len(names) > 1 for names in scripts):
                note += " A line pools its scripts."
        return make_table(name, title, note, [*map(header, columns), *measures], lines, len(columns), folded)


def _departures(condition: Condition) -> tuple[int, int]:
    """How far it is from the defaults. A horizon changes nothing for the operator, so it breaks ties."""
    return sum(name != "by_watch" for name, _ in condition), len(condition)


def make_table(
    name: str,
    title: str,
    note: str,
    headers: Sequence[str],
    lines: Sequence[Sequence[Phrase]],
    labels: int,
    folded: bool = False,
) -> Table | None:
    """A table whose note explains its tags. None without lines."""
    note = " ".join(filter(None, [note, *tag_notes(cell for line in lines for cell in line)]))
    return Table(name, title, note, headers, lines, labels, folded) if lines else None


def tag_notes(cells: Iterable[Phrase]) -> list[str]:
    tags = {cell.tag for cell in cells}
    return [text for tag, text in ((FIXTURE, WIRING), (UPPER_BOUND, EXACT_MODEL)) if tag in tags]


def header(factor: str) -> str:
    return _HEADERS.get(factor, factor.replace("_", " ").capitalize())


def all_of_a_kind(scripted: bool) -> Phrase:
    return Phrase("All fixtures", tag=FIXTURE) if scripted else Phrase("All models")


def spelled_out(cell: Phrase) -> str:
    """A label with its tag, where only plain text will do."""
    return f"{cell.text} ({cell.tag})" if cell.tag else cell.text


def varied(rows: Sequence[Row], factor: str) -> list[Row]:
    """The rows that differ only in one factor from a row that sets it, so that its levels share scripts."""

    def rest(row: Row) -> Hashable:
        return frozenset(item for item in row.factors.items() if item[0] != factor)

    strata = {rest(row) for row in rows if factor in row.factors}
    return [row for row in rows if rest(row) in strata] if strata else []
