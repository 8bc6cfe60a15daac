"""Plain-text layout for terminals and logs. Nothing is ever cut to fit."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from rich.cells import cell_len

from watchstander.analysis._glossary import AS_WRITTEN, Glossary
from watchstander.analysis._statistics.rates import Rate
from watchstander.analysis._statistics.rounding import percent_ends
from watchstander.errors import printable

Style = Literal["title", "group", "note", "warning", "plain"]

_GAP = "  "
_PROSE_WIDTH = 100


class Entry(NamedTuple):
    """One line of a table, under the heading `group`."""

    group: str
    label: str
    values: Sequence[str | Rate]


@dataclass
class Page:
    """Lines of text, each with a style."""

    width: int
    lines: list[tuple[Style, str]] = field(default_factory=list)
    fold: bool = False
    """Under each heading of a table, the lines that repeat the first become one."""
    reword: Glossary = AS_WRITTEN
    """For titles, headers and sentences. Names and labels stay as they are."""

    def title(self, text: str) -> None:
        self.gap()
        self.say(text, "title")

    def gap(self) -> None:
        if self.lines and self.lines[-1][1]:
            self.lines.append(("plain", ""))

    def say(self, text: str, style: Style = "plain", bullet: str = "") -> None:
        self._wrap(self.reword(text), style, bullet)

    def _wrap(self, text: str, style: Style = "plain", bullet: str = "") -> None:
        wrapped = textwrap.wrap(
            _one_line(text),
            max(20, min(self.width, _PROSE_WIDTH)),
            initial_indent=bullet,
            subsequent_indent=" " * len(bullet),
            break_long_words=False,
            break_on_hyphens=False,
        )
        self.lines += [(style, line) for line in wrapped]

    def table(self, title: str, headers: Sequence[str], entries: Sequence[Entry]) -> None:
        """A table. A label with no room beside its numbers gets a line of its own."""
        if not entries:
            return
        columns = [
            _column(self.reword(header), [e.values[k] for e in entries]) for k, header in enumerate(headers)
        ]
        head, *numbers = (_GAP.join(line) for line in zip(*columns, strict=True))
        if self.fold:
            entries, numbers = _folded(entries, numbers)
        labels = [f"  {_one_line(entry.label)}" for entry in entries]
        room = max(0, min(max(map(cell_len, labels)), self.width - len(head) - len(_GAP)))
        self.title(title)
        self.lines.append(("note", f"{' ' * room}{_GAP}{head}".rstrip()))
        group = ""
        for entry, label, line in zip(entries, labels, numbers, strict=True):
            if entry.group != group:
                group = entry.group
                self._wrap(group, "group")
            if cell_len(label) > room:
                self._wrap(entry.label, bullet="  ")
                label = ""
            self.lines.append(("plain", f"{label}{' ' * (room - cell_len(label))}{_GAP}{line}".rstrip()))


def _folded(entries: Sequence[Entry], numbers: Sequence[str]) -> tuple[list[Entry], list[str]]:
    kept = []
    for _, group in groupby(zip(entries, numbers, strict=True), key=lambda pair: pair[0].group):
        (first, its_numbers), *others = group
        differing = [pair for pair in others if pair[1] != its_numbers]
        if (equal := len(others) - len(differing)) > 2:
            others = [*differing, (first._replace(label=f"each of {equal} others"), its_numbers)]
        kept += [(first, its_numbers), *others]
    return [entry for entry, _ in kept], [line for _, line in kept]


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _column(header: str, values: Sequence[str | Rate]) -> list[str]:
    parts = [_rate_parts(value) for value in values if isinstance(value, Rate)]
    left, right = (max((len(part[side]) for part in parts), default=0) for side in (0, 1))
    aligned = (f"{count:>{left}} {interval:>{right}}" for count, interval in parts)
    texts = [header, *(next(aligned) if isinstance(value, Rate) else value for value in values)]
    width = max(map(len, texts))
    return [text.rjust(width) for text in texts]


def _rate_parts(rate: Rate) -> tuple[str, str]:
    if rate.low is None or rate.high is None:
        return "", "no rate" if rate.planned else "-"
    low, high = percent_ends(rate.low, rate.high)
    return f"{rate.events}/{rate.scored}", f"({low.removesuffix('%')}-{high})"
