"""What `stop_when` and `looks` add to a run's plan: each episode's horizon and look, each test's cells."""

import bisect
import math
from collections import Counter
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from watchstander.analysis import Hypothesis, Row, repeats_by_look
from watchstander.errors import BadInput
from watchstander.study._design.cell import Cell, CellKey, key_of
from watchstander.study._design.design import Design
from watchstander.study._design.hypotheses import rows_of
from watchstander.trace import LookedAt, Looks, Manifest, Planned, RunFolder, Stratum

_LEAST_OF_A_LEVEL = 2

Sides = tuple[list[Cell], list[Cell]]
"""One stratum's cells, at each of a hypothesis's levels."""


def compared_cells(planned: Design) -> list[tuple[Hypothesis, list[Sides]]]:
    """Each declared hypothesis, with its cells at each level of each stratum."""
    hypotheses = planned.study.file.hypotheses
    rows = rows_of(planned.cells) if hypotheses else []
    cell_of = dict(zip(map(id, rows), planned.cells, strict=False))

    def cells(side: Iterable[Row]) -> list[Cell]:
        return [cell_of[id(row)] for row in side]

    return [
        (each, [(cells(first), cells(second)) for first, second in each.strata(rows)]) for each in hypotheses
    ]


def counted_by_look(sides: Sides, looks: int) -> tuple[tuple[int, ...], ...]:
    """Three values for each look: the last look whose episodes it counts, and their number at each level.

    A look compares only the episodes that are new to it, so a few alone would waste power. They are held
    over until each level has `_LEAST_OF_A_LEVEL` new ones, and as many are left for the later looks.
    """
    ran = [[sum(repeats_by_look(c.repeats, looks)[k] for c in side) for side in sides] for k in range(looks)]
    found = [(0, 0, 0)]
    for number, (first, second) in enumerate(ran, 1):
        new, left = (first - found[-1][1], second - found[-1][2]), (ran[-1][0] - first, ran[-1][1] - second)
        counts = min(*new, *left) >= _LEAST_OF_A_LEVEL or (any(new) and not any(left))
        found.append((number, first, second) if counts else found[-1])
    return tuple(zip(*found[1:], strict=True))


def most_repeats(repeats: int, looks: int | None, *, is_compared: bool) -> int:
    """How many of a cell's repeats may run. Under looks, one that no test compares stops at the first."""
    return repeats_by_look(repeats, looks)[0] if looks and not is_compared else repeats


def with_stopping(manifest: Manifest, old: Manifest | None, planned: Design, folder: RunFolder) -> Manifest:
    """A new manifest, with what its study and its predecessor say of stopping."""
    count, cells = planned.study.file.looks, {cell.key: cell for cell in planned.cells}
    if old and count:
        _refuse_change(old, manifest, count, folder)
    if old:
        _refuse_earlier_horizon(old, cells, folder)
    before = {episode.episode_id: episode for episode in old.episodes} if old else {}

    def entered(episode: Planned) -> Planned:
        cell, was = cells.get(key_of(episode.factors)), before.get(episode.episode_id)
        if cell is None or episode.repeat > cell.repeats:
            return episode
        if was:
            return replace(episode, by_watch=_horizon(was, cell.by_watch, folder), look=was.look)
        look = bisect.bisect_left(repeats_by_look(cell.repeats, count), episode.repeat) + 1 if count else None
        return replace(episode, by_watch=cell.by_watch, look=look)

    looks = old.looks if old else _declared(planned, count) if count else None
    return with_needed_marked(
        replace(manifest, episodes=tuple(map(entered, manifest.episodes)), looks=looks), folder
    )


def with_needed_marked(manifest: Manifest, folder: RunFolder) -> Manifest:
    """The manifest, with the episodes marked that no test can need any more. One that has begun goes on."""
    if manifest.looks is None or not manifest.study.get("looks"):
        return manifest
    last, begun = last_looks(manifest.looks, open_tests_to_the_end=True), folder.recorded_ids()
    episodes = (
        replace(p, needed=(p.look or 1) <= max(1, last[key_of(p.factors)]) or p.episode_id in begun)
        for p in manifest.episodes
    )
    return replace(manifest, episodes=tuple(episodes))


def last_looks(looks: Looks, *, open_tests_to_the_end: bool) -> Counter[CellKey]:
    """For each cell, the last look that any test needs. An open test needs its next look, or else all."""
    last: Counter[CellKey] = Counter()
    for test in looks.tests:
        if not test.shares or (test.next_look and open_tests_to_the_end):
            number = looks.count
        else:
            number = test.next_look or test.taken[-1].number
        last |= Counter(dict.fromkeys(test.cells, number))
    return last


def _declared(planned: Design, count: int) -> Looks:
    tests = []
    for hypothesis, compared in compared_cells(planned):
        strata, seen = [], [0] * count
        for sides in compared:
            through, *counted = counted_by_look(sides, count)
            first, second = (tuple(cell.settings.factors for cell in side) for side in sides)
            strata.append(Stratum(first=first, second=second, through=through))
            seen = [sum(counts) for counts in zip(seen, *counted, strict=True)]
        shares = tuple(n / seen[-1] for n in seen) if strata and hypothesis.takes_looks else ()
        tests.append(
            LookedAt(hypothesis=hypothesis.model_dump(mode="json"), strata=tuple(strata), shares=shares)
        )
    return Looks(count=count, tests=tuple(tests))


def _horizon(was: Planned, asked: int | None, folder: RunFolder) -> int | None:
    """A started episode keeps a later horizon: shortening only those not yet past it would bias the rate."""
    if asked is None or (was.by_watch and was.by_watch <= asked):
        return asked
    trace = folder.trace(was.episode_id)
    return asked if trace is None or trace.by_watch == asked else was.by_watch


def _refuse_change(old: Manifest, new: Manifest, count: int, folder: RunFolder) -> None:
    if old.looks is None or old.looks.count != count:
        fault = f"was begun with {old.looks.count if old.looks else 'no'} looks, and the study has {count}"
    elif len(new.episodes) > len(old.episodes):
        fault = f"planned its looks for {len(old.episodes):,} episodes, and cannot take more repeats or cells"
    else:
        return
    raise BadInput(
        f"{folder.path} {fault}. Looks and their sample are declared before a run: undo the change, or "
        "choose another --out. If --budget sized the run, give it again."
    )


def _refuse_earlier_horizon(old: Manifest, cells: Mapping[CellKey, Cell], folder: RunFolder) -> None:
    """An open test could not count its later episodes as it counts those that have begun."""
    for test in (test for test in old.looks.tests if test.next_look) if old.looks else ():
        own, recorded = {*test.cells}, folder.recorded_ids()
        begun = [p for p in old.episodes if p.episode_id in recorded and key_of(p.factors) in own]
        if not begun:
            continue
        by_watch = test.by_watch if test.taken else begun[0].by_watch
        if any((cells[key].by_watch or math.inf) < (by_watch or math.inf) for key in own & cells.keys()):
            extent = f"up to watch {by_watch}" if by_watch else "whole"
            raise BadInput(
                f"{folder.path} has an open test, {test.hypothesis['name']}, which counts its episodes "
                f"{extent}, and stop_when would now end them sooner. Undo the change, or choose "
                "another --out."
            )
