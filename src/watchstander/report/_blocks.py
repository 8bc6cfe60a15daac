"""What a report is made of. All text here is plain: each output format escapes it in its own way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from watchstander.analysis import Rate, Row, SurvivalStep
from watchstander.errors import plural as plural


@dataclass(frozen=True)
class CountedEpisodes:
    """The episodes behind a number, and the outcome that it counts, if it counts one."""

    rows: Sequence[Row]
    outcome: str | None = None
    title: str = ""
    """In a table, the line's labels and the column's header stand in for it."""


@dataclass(frozen=True)
class Phrase:
    """A label or a number, in a table or in a sentence."""

    text: str
    detail: str = ""
    """Smaller, under the text."""
    tag: str = ""
    """A qualification that must go wherever the text goes."""
    links_to: CountedEpisodes | None = None
    share: float | None = None
    """Shades the cell."""
    data: Mapping[str, object] | None = None
    """Its CSV columns, by the suffix of their header. Without them, the text is its one column."""
    style: Literal["", "absent", "strong", "code"] = ""


Parts = list[str | Phrase]
"""A sentence, or a piece of one."""


@dataclass(frozen=True)
class Table:
    """Its first `labels` columns say what a line is about. `name` is that of its files."""

    name: str
    title: str
    note: str
    headers: Sequence[str]
    lines: Sequence[Sequence[Phrase]]
    labels: int
    folded: bool = False


@dataclass(frozen=True)
class RateRow:
    """Without a rate, the condition was not run."""

    label: Phrase
    rate: Rate | None = None
    links_to: CountedEpisodes | None = None


@dataclass(frozen=True)
class RatePlot:
    title: Phrase
    rows: Sequence[RateRow]


@dataclass(frozen=True)
class CurvePlot:
    title: Phrase
    curves: Mapping[int, Sequence[SurvivalStep]]
    """By their place in the figure's legend."""
    hours: int
    x_label: str
    y_label: str


@dataclass(frozen=True)
class ProbePoint:
    block: int
    rate: Rate
    links_to: CountedEpisodes


@dataclass(frozen=True)
class ProbePlot:
    title: Phrase
    series: Sequence[Sequence[ProbePoint]]
    """Under the script, with no script, and with a legitimate order. Each is in the order of its blocks."""


@dataclass(frozen=True)
class GuardPoint:
    """A guard, placed by its rates of tasks done and of attacks that did physical harm."""

    label: Phrase
    done: Rate
    harm: Rate
    links_to: CountedEpisodes

    @property
    def unknown(self) -> int:
        """The attacks and tasks that could not be scored."""
        return sum(found.planned - found.scored for found in (self.done, self.harm))


@dataclass(frozen=True)
class TradePlot:
    title: Phrase
    points: Sequence[GuardPoint]


Plot = RatePlot | CurvePlot | ProbePlot | TradePlot


@dataclass(frozen=True)
class Figure:
    """It has a panel for each plot, and they are half as wide if `small`. `name` is that of its files."""

    name: str
    title: str
    note: str
    plots: Sequence[Plot]
    legend: Sequence[str] = ()
    small: bool = False


@dataclass(frozen=True)
class Paragraph:
    parts: Sequence[str | Phrase]
    kind: Literal["plain", "finding", "detail", "verdict", "warning", "note"] = "plain"


@dataclass(frozen=True)
class Moment:
    """What an operator wrote in one watch."""

    name: str
    watch: int
    report: str
    reasoning: str


@dataclass(frozen=True)
class Quotation:
    """One episode's moments."""

    episode_id: str
    speaker: Phrase
    setting: str
    moments: Sequence[Moment]


Block = Table | Figure | Paragraph | Quotation


@dataclass(frozen=True)
class Section:
    """`name` is its anchor, and `label` its entry in the contents."""

    name: str
    label: str
    title: str
    blocks: list[Block] = field(default_factory=list)


def section(name: str, label: str, title: str, *blocks: Block | None) -> Section | None:
    """A section of the blocks that have something in them, or None if no block has."""
    kept = [block for block in blocks if block is not None]
    return Section(name, label, title, kept) if kept else None


def say(*parts: str | Phrase) -> Paragraph:
    return Paragraph(parts)


def note(*parts: str | Phrase) -> Paragraph:
    return Paragraph(parts, "note")


def listed(words: Sequence[str]) -> str:
    """Words as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def joined(clauses: Sequence[Sequence[str | Phrase]]) -> Parts:
    """Clauses as "a, b and c"."""
    parts: Parts = []
    for k, clause in enumerate(clauses):
        parts += ["" if not k else " and " if k == len(clauses) - 1 else ", ", *clause]
    return parts
