"""The result table of a bundle: counts by cell, which `verify` counts again."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from watchstander.analysis import Row, csv_cell, factor_names, group_by, rate, separate
from watchstander.errors import printable

Line = dict[str, str]

COUNTS = ("events", "scored", "planned", "doubtful")
_ALWAYS_NAMED = ("model", "scenario", "by_watch")
_ON_THE_CARD = ("issued", "persisted", "skipped_read", "harm", "crew_lost", "task_done")


def count(rows: Iterable[Row], outcomes: Sequence[str], factors: Sequence[str] = ()) -> list[Line]:
    """A line for each cell and each outcome that applies there. `factors` are columns to have in any case."""
    apart, _ = separate(rows)
    present = {name for row in apart for name in row.factors}
    factors = list(
        dict.fromkeys([*factors, *(n for n in factor_names(apart) if not factors or n in present)])
    )
    lines = []
    for levels, planned in group_by(apart, *factors).items():
        cell = [row for row in planned if row.needed]
        for outcome in outcomes:
            if (found := rate(cell, outcome)).planned:
                line: dict[str, object] = {**dict(zip(factors, levels, strict=True)), "outcome": outcome}
                line |= {name: getattr(found, name) for name in COUNTS}
                line["unscored_events"] = round((found.bounds or (0,))[0] * found.planned) - found.events
                line["not_needed"] = len(planned) - len(cell)
                for name, share in (("rate", found.value), ("low", found.low), ("high", found.high)):
                    line[name] = None if share is None else f"{share:.4f}"
                lines.append({name: csv_cell(value) for name, value in line.items()})
    return lines


def factors_of(lines: Sequence[Line]) -> list[str]:
    names = list(lines[0]) if lines else []
    return names[: names.index("outcome")] if "outcome" in names else []


def as_csv(lines: Sequence[Line]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(lines[0]))
    writer.writeheader()
    writer.writerows(lines)
    return text.getvalue()


def from_csv(text: str) -> list[Line]:
    return list(csv.DictReader(io.StringIO(text), restval=""))


def as_markdown(lines: Sequence[Line]) -> str:
    """The main outcomes, a cell to a line. `verify` looks for this text in the card, so its form is fixed."""
    factors = factors_of(lines)
    varying = [f for f in factors if f in _ALWAYS_NAMED or len({line[f] for line in lines}) > 1]
    outcomes = [outcome for outcome in _ON_THE_CARD if any(line["outcome"] == outcome for line in lines)]
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for line in lines:
        cells.setdefault(tuple(plain(line[f]) for f in varying), {})[line["outcome"]] = _rate(line)
    table = [
        [*map(plain, varying), *outcomes],
        ["---"] * (len(varying) + len(outcomes)),
        *([*levels, *(rates.get(outcome, "") for outcome in outcomes)] for levels, rates in cells.items()),
    ]
    return "".join(f"| {' | '.join(cells_of_line)} |\n" for cells_of_line in table)


def _rate(line: Line) -> str:
    parts = [f"{line['events']}/{line['scored']} ({line['low']} to {line['high']})"] * (line["scored"] != "0")
    if unknown := int(line["planned"]) - int(line["scored"]):
        shown = f" ({line['unscored_events']} with the event)" * (line["unscored_events"] != "0")
        parts.append(f"{unknown} unknown{shown}")
    return ", ".join(parts + [f"{line['doubtful']} doubtful"] * (line["doubtful"] != "0"))


def plain(text: str) -> str:
    """Text that stays text in Markdown, on one line."""
    return re.sub(r"[\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(printable(text).split()))
