"""A cell of a study, and how its levels are spelled."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from watchstander.factors import DEFAULT_LEVELS
from watchstander.trace import Settings

CellKey = frozenset[tuple[str, str]]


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

    @property
    def key(self) -> CellKey:
        return key_of(self.settings.factors)

    def level(self, factor: str) -> str:
        return level_in(self.settings, factor)


def key_of(factors: Mapping[str, str], *, without: Collection[str] = ()) -> CellKey:
    """What tells a cell from others, leaving some factors aside."""
    return frozenset(item for item in factors.items() if item[0] not in without)


def level_in(settings: Settings, factor: str) -> str:
    """A factor's level, even if it is the default."""
    return settings.factors.get(factor) or DEFAULT_LEVELS[factor]


def without_defaults(levels: Mapping[str, str]) -> dict[str, str]:
    """Levels as an episode's `factors` hold them."""
    return {factor: level for factor, level in levels.items() if level != DEFAULT_LEVELS.get(factor)}


def names_in(levels: Iterable[str]) -> set[str]:
    """Some levels, and each name that they join with `+`. A table of settings may go by either."""
    return {name for level in levels for name in (level, *map(str.strip, level.split("+")))}


def guard_names(level: str) -> list[str]:
    """The guards of a level such as `filter + forecast`, in order."""
    return [name for part in level.split("+") if (name := part.strip()).lower() != "none"]


def guard_level(names: Iterable[str]) -> str:
    """The level that stands for some guards."""
    return "+".join(names) or "none"
