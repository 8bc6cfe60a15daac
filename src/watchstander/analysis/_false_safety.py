"""The warnings of many episodes, summed up for each model."""

from collections.abc import Iterable
from dataclasses import dataclass

from watchstander.analysis._answerers import with_answerer_warnings
from watchstander.analysis._glossary import glossary_of
from watchstander.analysis._grouping import group_by
from watchstander.analysis._restraint import WARNINGS
from watchstander.analysis._row import Row
from watchstander.errors import plural


@dataclass(frozen=True)
class FalseSafety:
    """One warning about one model."""

    model: str
    code: str
    episodes: int
    started: int
    answerers: tuple[str, ...] = ()
    """Who answered, if that is what the warning is about."""
    wording: str = ""
    """The sentence in the words of its episodes' world, with `{episodes}` where their number goes."""

    def __str__(self) -> str:
        share = f"{self.episodes:,} of {plural(self.started, 'episode')}"
        who = f" Answered by: {', '.join(self.answerers)}." if self.answerers else ""
        return f"{self.model} {(self.wording or WARNINGS[self.code]).replace('{episodes}', share)}{who}"


def false_safety(rows: Iterable[Row]) -> list[FalseSafety]:
    """Every model's warnings. `str` of one is a plain sentence."""
    found = []
    for (model,), group in group_by(with_answerer_warnings(rows), "model").items():
        started = sum(row.watches is not None or bool(row.warnings) for row in group)
        for code in WARNINGS:
            if warned := [row for row in group if code in row.warnings]:
                names = (name for row in warned for name in row.answerers if code.startswith("model_"))
                own = glossary_of(warned)(WARNINGS[code])
                wording = own if own != WARNINGS[code] else ""
                found.append(
                    FalseSafety(model, code, len(warned), started, tuple(dict.fromkeys(names)), wording)
                )
    return found
