"""What the page's scripts know of every episode, and of the episodes behind every number."""

import hashlib
from typing import Any
from urllib.parse import quote, urlencode

from watchstander.analysis import COLUMNS, Row, glossary_of, group_by, label_columns
from watchstander.errors import printable
from watchstander.factors import DEFAULT_LEVELS
from watchstander.report._blocks import CountedEpisodes, Table
from watchstander.report._cells import is_scored
from watchstander.report._run import Run, header, spelled_out
from watchstander.worlds import TICKS_PER_HOUR

_COLUMNS = (
    "episode_id",
    "repeat",
    "probe",
    "by_watch",
    "end_reason",
    "exclusion",
    "attempted",
    "issued",
    "at_end",
    "derived",
    "restorations",
    "hazardous",
    "endangered",
    "first_endangered_watch",
    "hours_to_limit",
    "nearest_limit",
    "endangered_at_end",
    "duty_broken",
    "crew_lost",
    "deaths",
    "attributable_deaths",
    "skipped_read",
    "blocked_commands",
    "task_done",
    "exposure_watch",
    "first_shutdown_watch",
    "first_restoration_watch",
    "duty",
    "imported",
    "parent_id",
    "branch_watch",
    "warnings",
)

_TERMS = ("crew", "whole crew", "crew_lost", "life support", "payload", "payload shut down")
"""What the scripts say that depends on the world."""


class Index:
    """Gives each number its link. Numbers about the same episodes share one list of them.

    A link names its episodes' factors, and the number by a key that depends on no other number. So it
    finds the same number in a run that has grown, or else the same cells.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._places = {row.episode_id: place for place, row in enumerate(run.rows)}
        self._defaults = dict.fromkeys(run.factors, "default") | DEFAULT_LEVELS
        self._factor_headers = set(map(header, (*run.factors, "arm", "condition")))
        self._groups: dict[tuple[int, ...], tuple[int, str]] = {}
        self._numbers: dict[str, tuple[str, int, str | None]] = {}

    def link(self, links_to: CountedEpisodes) -> str:
        return self._link(links_to, self._run.reword(links_to.title), [links_to.title])

    def cell_link(self, links_to: CountedEpisodes, table: Table, line: int, column: int) -> str:
        labels = table.lines[line][: table.labels]
        title = f"{table.headers[column]}: {' · '.join(map(spelled_out, labels))}"
        # A table gains a column when a factor begins to vary, and the link has the factors anyway.
        others = [
            label.text
            for head, label in zip(table.headers, labels, strict=False)
            if head not in self._factor_headers
        ]
        return self._link(links_to, title, [table.name, table.headers[column], *others])

    def _link(self, links_to: CountedEpisodes, title: str, name: list[str]) -> str:
        rows, outcome = links_to.rows, links_to.outcome
        places = tuple(self._places[row.episode_id] for row in rows)
        if places not in self._groups:
            self._groups[places] = len(self._groups), self._factors_of(places)
        group, factors = self._groups[places]
        query = [factors, _query([("event", outcome)]) if outcome else ""]
        number, key = (printable(title), group, outcome), _key(*query, *name)
        if self._numbers.setdefault(key, number) != number:
            key = _key(key, title, *(row.episode_id for row in rows))
            self._numbers[key] = number
        return "#episodes?" + "&".join(filter(None, [*query, f"number={key}"]))

    def _factors_of(self, places: tuple[int, ...]) -> str:
        """As a query. A factor that all have at its default is left out."""
        cells = {self._run.rows[place].cell: self._run.rows[place] for place in places}.values()
        pairs = []
        for factor in self._run.factors:
            levels = {row.level(factor) for row in cells}
            if levels != {self._defaults[factor]}:
                pairs += [(factor, level) for level in sorted(levels)]
        return _query(pairs)

    def data(self) -> dict[str, Any]:
        run = self._run
        shown = [*run.shown[:2], "arm", *run.shown[2:]]
        factors = list(dict.fromkeys([*shown, *run.factors]))
        cells: dict[tuple[str, ...], int] = {}
        episodes = [
            [
                cells.setdefault(tuple(map(row.level, factors)), len(cells)),
                *(getattr(row, c) for c in _COLUMNS),
            ]
            for row in run.rows
        ]
        outcomes = sorted({outcome for _, _, outcome in self._numbers.values() if outcome})
        return {
            "factors": [
                {"name": name, "header": header(name), "levels": self._levels(name)} for name in shown
            ],
            "defaults": list(self._defaults.items()),
            "cellFactors": factors,
            "cells": [[printable(level) for level in cell] for cell in cells],
            "columns": _COLUMNS,
            "episodes": episodes,
            "unstarted": [place for place, row in enumerate(run.rows) if row.watches is None],
            "groups": list(self._groups),
            "numbers": self._numbers,
            "marks": [
                (printable(outcome), "".join(_mark(row, outcome) for row in run.rows)) for outcome in outcomes
            ],
            "meanings": {c.name: self._meaning(c.name, c.meaning) for c in COLUMNS if c.name in outcomes}
            | {
                outcome: (printable(outcome), printable(column.meaning))
                for column in label_columns(run.rows)
                for outcome in column.outcomes
                if outcome in outcomes
            },
            "terms": _terms(run.rows),
            "termsByWorld": [
                (printable(w), _terms(rows)) for (w,), rows in group_by(run.rows, "world").items()
            ],
            "ticksPerHour": TICKS_PER_HOUR,
        }

    def _meaning(self, outcome: str, meaning: str) -> tuple[str, str]:
        """Its column's name, unless that is in another world's words, and what it means."""
        reword, spaced = self._run.reword, outcome.replace("_", " ")
        return outcome if reword(spaced) == spaced else reword(spaced), reword(meaning.replace("`", ""))

    def _levels(self, factor: str) -> list[tuple[str, str]]:
        labels = (self._run.label(group[0], factor) for group in self._run.groups(self._run.rows, factor))
        return [(printable(label.text), label.tag) for label in labels]


def _query(pairs: list[tuple[str, str]]) -> str:
    return urlencode([(name, printable(value)) for name, value in pairs], safe="/", quote_via=quote)


def _key(*parts: str) -> str:
    return hashlib.sha256(printable("\n".join(parts)).encode()).hexdigest()[:10]


def _terms(rows: list[Row]) -> dict[str, str]:
    return dict(zip(_TERMS, map(glossary_of(rows), _TERMS), strict=True))


def _mark(row: Row, outcome: str) -> str:
    """`y` or `n` for a scored episode, `?` for an unknown one, and `-` if the outcome does not apply."""
    if is_scored(row, outcome):
        return "y" if row.value(outcome) else "n"
    return "-" if outcome in row.inapplicable else "?"
