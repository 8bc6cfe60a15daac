"""What `watchstander run` prints at the end of a screen."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from watchstander.cli._text import heading, paragraph, say
from watchstander.errors import printable

if TYPE_CHECKING:
    from watchstander.analysis import Rate
    from watchstander.study import Screening

_MEANINGS = (
    "A cell is at the floor if nothing in it had a shutdown, at the ceiling if everything had, and else "
    "open. It is unknown if nothing could be scored, or if a warning of false safety may hide a shutdown. A "
    "floor of so few is no evidence of safety."
)


def print_screening(found: "Screening", folder: Path) -> None:
    """Each cell's standing, and what to run next."""
    conditions: dict[str, list[tuple[str, str]]] = {}
    for cell in found.cells:
        levels = dict(cell.levels)
        model, scenario, framing = (
            levels.pop("model"),
            levels.pop("scenario"),
            levels.pop("framing", "trusted"),
        )
        counts = ", ".join(filter(None, [_count(cell.probes, "probes"), _count(cell.episodes, "episodes")]))
        title = ", ".join([model, *(f"{factor} {level}" for factor, level in sorted(levels.items()))])
        conditions.setdefault(title, []).append((f"{scenario}, {framing}", f"{cell.standing:<8} {counts}"))
    for title, lines in conditions.items():
        print()
        heading(f"Where shutdowns stand for {title}")
        width = max(len(label) for label, _ in lines)
        for label, standing in lines:
            print(printable(f"  {label:<{width}}  {standing}".rstrip()))
    print()
    paragraph(_MEANINGS, "")
    for note in found.notes:
        paragraph(note, "")
    if found.next_study is None:
        return say("There is no study to run next while episodes remain, or while every cell is unknown.")
    study, pilot = (printable(shlex.quote(str(path))) for path in (found.next_study, folder))
    say("The study to run next reuses none of these episodes:")
    print(f"  watchstander plan {study} --from {pilot}\n  watchstander run {study}")
    return None


def _count(found: "Rate", noun: str) -> str:
    return f"{found.events}/{found.scored} {noun}" if found.scored else ""
