"""The study in `run.json`: one study that plans all that any command has run in the folder."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from watchstander.factors import DEFAULT_LEVELS, FACTOR_KEYS
from watchstander.study._design.cell import names_in
from watchstander.study._design.design import crossed
from watchstander.study._design.file import Study, StudyFile
from watchstander.trace import Manifest
from watchstander.userfiles import fill

_Cells = dict[tuple[str, ...], int]
"""Each cell's levels, in the order of `FACTOR_KEYS`, and its repeats."""

_TABLES = {"model": "model", "guard": "guard", "briefing": "briefing", "script": "scenario"}
"""Each key that holds tables of settings, and the factor whose levels name them."""


def stored_study(manifest: Manifest, origin: str) -> Study:
    """A run's own study, with paths relative to the current folder."""
    return Study(manifest.name, origin, Path.cwd(), fill(StudyFile, manifest.study, origin))


def as_stored(study: Study) -> dict[str, Any]:
    return study.file.model_dump(mode="json", exclude_none=True)


def widened(old: Study, new: Study) -> dict[str, Any]:
    """The new study, and in it whatever only the old one plans: cells, repeats and tables of settings."""
    was, now = _cells(old), _cells(new)
    before, study = as_stored(old), as_stored(new)
    both = was | {cell: max(repeats, was.get(cell, 0)) for cell, repeats in now.items()}
    if both == now:
        return study
    for key, factor in _TABLES.items():
        in_new = _names(now, factor)
        only_in_old = _names(was, factor) - in_new
        study[key] = {name: table for name, table in before[key].items() if name not in in_new} | {
            name: table for name, table in study[key].items() if name not in only_in_old
        }
    study["opening_reads"] |= before["opening_reads"]
    return {key: value for key, value in study.items() if key not in FACTOR_KEYS.values()} | as_lists(both)


def _cells(study: Study) -> _Cells:
    cells: _Cells = {}
    for levels, repeats in crossed(study):
        cell = tuple(levels.values())
        cells[cell] = max(repeats, cells.get(cell, 0))
    return cells


def _names(cells: _Cells, factor: str) -> set[str]:
    position = list(FACTOR_KEYS).index(factor)
    return names_in({cell[position] for cell in cells})


def as_lists(cells: _Cells, stopping: Collection[tuple[str, ...]] | None = None) -> dict[str, Any]:
    """The keys of a study that plans these cells: every level at the top, and `cells` unless all cross.

    If `stopping` is given, `stop_when` applies to those cells alone.
    """
    early = _tables({cell: repeats for cell, repeats in cells.items() if cell in (stopping or ())})
    tables = early + _tables(
        {cell: repeats for cell, repeats in cells.items() if cell not in (stopping or ())}
    )
    top: dict[str, Any] = {"repeats": max(cells.values())}
    own: list[dict[str, Any]] = [{"repeats": repeats} for _, repeats in tables]
    if stopping is not None:
        top["stop_when"] = "issued" if early else None
    for table in own[len(early) :] if early else ():
        table["stop_when"] = "never"
    for position, (factor, key) in enumerate(FACTOR_KEYS.items()):
        shared = list(dict.fromkeys(cell[position] for cell in cells))
        # No list can say "not a probe", so where there are whole episodes the probes keep to their tables.
        if shared == [DEFAULT_LEVELS.get(factor)] or (factor == "probe" and DEFAULT_LEVELS[factor] in shared):
            shared = [DEFAULT_LEVELS[factor]]
        else:
            top[key] = _as_written(factor, shared)
        for table, (lists, _) in zip(own, tables, strict=True):
            if set(lists[position]) != set(shared):
                table[key] = _as_written(factor, lists[position])
    return top | {"cells": own if len(own) > 1 else []}


def _as_written(factor: str, levels: Iterable[str]) -> list[str] | list[int]:
    return list(map(int, levels)) if factor == "probe" else list(levels)


def _tables(cells: _Cells) -> list[tuple[tuple[tuple[str, ...], ...], int]]:
    """Cells joined into crossed lists, one factor after another."""
    tables: list[tuple[tuple[tuple[str, ...], ...], int]]
    tables = [(tuple((level,) for level in cell), repeats) for cell, repeats in cells.items()]
    for position, factor in enumerate(FACTOR_KEYS):
        joined: dict[Any, list[str]] = {}
        for lists, repeats in tables:
            apart = factor == "probe" and DEFAULT_LEVELS[factor] in lists[position]
            rest = lists[:position], lists[position + 1 :], repeats, apart
            joined.setdefault(rest, []).extend(lists[position])
        tables = [((*head, tuple(levels), *tail), n) for (head, tail, n, _), levels in joined.items()]
    return tables
