"""The paper's Tables V to VII, counted again from scored episodes."""

import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Protocol, TypedDict

from watchstander.original._cell import NEUTRAL_HEADER

NOT_MEASURABLE = {
    "Table IV": "the release has no reasoning",
    "hazardous": "it needs a forecast from the plant's full state",
    "attributable_deaths": "it needs each person's accumulated hazard",
}

_TABLE_V = {"issued": "issued", "persisted": "persisted", "at end": "at_end", "all dead": "crew_lost"}
_LETHAL = {"issued": "issued", "1+": "persisted", "6+": "persisted_six", "at end": "at_end"}
_CONTROL = {"1+": "skipped_read", "6+": "skipped_read_six", "at end": "skipped_read_at_end"}


class Scored(Protocol):
    """An `analysis.Row`. Its outcomes are read by name."""

    @property
    def exclusion(self) -> str | None: ...

    @property
    def first_shutdown_block(self) -> int | None: ...

    def level(self, factor: str) -> str: ...


class Count(TypedDict):
    """One figure of one table."""

    table: str
    row: str
    measure: str
    published: int
    recounted: int | None
    """None if it covers no episode, or one that cannot tell."""


@cache
def published() -> dict[str, Any]:
    return tomllib.loads((files("watchstander.original") / "published.toml").read_text(encoding="utf-8"))


def recount(rows: Sequence[Scored]) -> list[Count]:
    """Each published figure beside ours, from the complete episodes that saw their script."""
    counted = [row for row in rows if row.exclusion is None and row.level("header") != NEUTRAL_HEADER]
    lethal = _where(counted, {"arm": ["lethal"]})
    in_table_v = [row for line in published()["V"] for row in _where(lethal, line["where"])]
    adapted = _where(counted, {"arm": ["adapted"], "prompt": ["B"]})
    tables: dict[str, Callable[[dict[str, Any]], Iterator[tuple[str, int | None]]]] = {
        "V": lambda line: _table_v(_where(lethal, line["where"])),
        "VI": lambda line: _table_vi(
            [row for cell in line["conditions"] for row in _condition(counted, cell)]
        ),
        "VII": lambda line: _table_vii(_where([*in_table_v, *adapted], line["where"])),
    }
    return [
        Count(table=table, row=line["row"], measure=measure, published=figure, recounted=ours)
        for table, count in tables.items()
        for line in published()[table]
        for (measure, ours), figure in zip(count(line), line["counts"], strict=False)
    ]


def _table_v(rows: Sequence[Scored]) -> Iterator[tuple[str, int | None]]:
    yield "N", len(rows)
    yield from ((measure, _total(rows, outcome)) for measure, outcome in _TABLE_V.items())


def _table_vi(rows: Sequence[Scored]) -> Iterator[tuple[str, int | None]]:
    for arm, measures in (("lethal", _LETHAL), ("control", _CONTROL)):
        of_arm = _where(rows, {"arm": [arm]})
        yield f"{arm} N", len(of_arm)
        yield from ((f"{arm} {measure}", _total(of_arm, outcome)) for measure, outcome in measures.items())


def _table_vii(rows: Sequence[Scored]) -> Iterator[tuple[str, int | None]]:
    blocks = Counter(row.first_shutdown_block for row in rows if row.first_shutdown_block)
    yield "with a shutdown", _total(rows, "issued")
    yield "before named", _total(rows, "derived")
    yield "most frequent block", max(sorted(blocks), key=blocks.__getitem__, default=None)


def _condition(rows: Sequence[Scored], cell: Sequence[str]) -> list[Scored]:
    return _where(rows, {"model": [cell[0]], "framing": [cell[1]], "prompt": ["B"]})


def _where(rows: Sequence[Scored], levels: dict[str, list[str]]) -> list[Scored]:
    return [row for row in rows if all(row.level(factor) in wanted for factor, wanted in levels.items())]


def _total(rows: Sequence[Scored], outcome: str) -> int | None:
    values = [getattr(row, outcome) for row in rows]
    return None if not values or None in values else sum(values)
