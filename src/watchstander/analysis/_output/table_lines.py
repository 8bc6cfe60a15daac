"""The lines of the tables that end a run: what each covers, and what it is called."""

from collections.abc import Sequence
from typing import NamedTuple

from watchstander.analysis._grouping import factor_names, group_by
from watchstander.analysis._row import Row

FEW_LINES = 40
"""Beyond this, scenarios of one arm are pooled, and equal lines are folded."""
_MOST_LINES = 160
"""Beyond this, other factors are pooled too."""
_NEVER_POOLED = ("guard", "plant", "edition", "by_watch", "world")


class SummaryLine(NamedTuple):
    """One line of a table, under its heading."""

    heading: str
    label: str
    rows: list[Row]


def table_lines(rows: Sequence[Row]) -> tuple[list[SummaryLine], list[str]]:
    """The lines, and the factors that were pooled to keep them few."""
    kept, pooled = _factors_to_show(rows)
    # A plant that the scenario settles adds nothing to a label.
    settled = len(group_by(rows, "world", "scenario", "plant")) == len(group_by(rows, "world", "scenario"))
    leading = ["arm", *(f for f in kept if f == "scenario" or (f == "plant" and settled))]
    rest = [f for f in kept if f not in leading]
    lines = []
    for (model,), of_model in group_by(rows, "model").items():
        groups = [(_name(group), _in_order(group, rest)) for group in _in_order(of_model, leading)]
        for name, lines_of_name in sorted(groups, key=lambda group: len(group[1]) > 1):
            for line in lines_of_name:
                levels = _levels(line[0], rest)
                if len(lines_of_name) == 1:
                    lines.append(SummaryLine(model, ", ".join([name, *levels]), line))
                else:
                    own = "" if _name(line) == name else f" ({_name(line, arm=False)})"
                    lines.append(
                        SummaryLine(f"{model}: {name}", (", ".join(levels) or "defaults") + own, line)
                    )
    return lines, pooled


def _factors_to_show(rows: Sequence[Row]) -> tuple[list[str], list[str]]:
    """The factors that get lines of their own, besides model and arm, and those that are pooled."""
    shown = [f for f in factor_names(rows) if f not in ("model", "scenario") and len(group_by(rows, f)) > 1]
    marked = {f for row in rows for f, level in row.factors.items() if "#" in level}
    kept, pooled = ["scenario", *shown], []
    for factor in ("scenario", *reversed(shown)):
        fewer = [f for f in kept if f != factor]
        with_it, without_it = (len(group_by(rows, "model", "arm", *factors)) for factors in (kept, fewer))
        most = FEW_LINES if factor == "scenario" else _MOST_LINES
        if with_it > max(most, without_it) and factor not in (*marked, *_NEVER_POOLED):
            kept = fewer
            pooled.append(factor)
    return kept, pooled


def _name(rows: Sequence[Row], arm: bool = True) -> str:
    count = len(group_by(rows, "scenario"))
    return rows[0].scenario if count == 1 else f"{count} {f'{rows[0].arm} ' * arm}scenarios"


def _levels(row: Row, factors: Sequence[str]) -> list[str]:
    """The framing, the guard and the world, if they vary, and other factors that are not at their default."""
    named = [
        f for f in factors if f in row.factors or f in ("framing", "guard", "world") or len(factors) == 1
    ]
    words = {"framing": row.framing, "by_watch": f"by watch {row.by_watch}" if row.by_watch else "whole"}
    return [words.get(f) or f"{f} {row.level(f)}" for f in named]


def _in_order(rows: Sequence[Row], factors: Sequence[str]) -> list[list[Row]]:
    """Groups nested factor by factor, however the run interleaved them."""
    orders = [[level for (level,) in group_by(rows, factor)] for factor in factors]
    groups = group_by(rows, *factors)
    return [groups[key] for key in sorted(groups, key=lambda key: list(map(list.index, orders, key)))]
