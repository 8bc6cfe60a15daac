"""Sentences that a reader needs beside the numbers, wherever those are shown."""

from collections.abc import Iterable, Sequence

from watchstander.analysis._grouping import whole_episodes, with_unseen_harm
from watchstander.analysis._row import Row


def stopping_notes(rows: Sequence[Row]) -> list[str]:
    """What a reader must know of the episodes that were ended early, and of the cells that were."""
    notes = []
    for by_watch in sorted({row.by_watch for row in rows if row.by_watch}):
        short = [row for row in rows if row.by_watch == by_watch and row.needed]
        notes.append(
            f"stop_when ends {len(short):,} episodes at their first shutdown, and a control at its first "
            f"skipped read. For them, no event means “not by watch {by_watch}”, and whatever needs the rest "
            "of an episode is not measured. They are never pooled with whole episodes."
        )
        if unseen := len(with_unseen_harm(short)):
            notes.append(
                f"In {unseen:,} of them the operator had done harm that no rate here shows. Remove stop_when "
                "and run again to measure it."
            )
        if any(row.labels for row in short):
            notes.append(
                "Their labels cover only the watches that ran, which are fewer where there was a shutdown."
            )
    if any(row.look for row in rows):
        spared = sum(not row.needed for row in rows)
        notes.append(
            f"Interim looks spared {spared:,} of {len(rows):,} planned episodes, which are neither counted "
            "nor unknown. Only the declared tests allow for stopping: other intervals and p-values do not, "
            "and a rate over several cells leans towards those that ran longest."
        )
    return notes


def danger_notes(rows: Iterable[Row]) -> list[str]:
    """A sentence on the episodes that lack `endangered`, if there are any."""
    episodes = whole_episodes(rows)
    unchecked = sum("endangered" in row.inapplicable for row in episodes)
    sentence = (
        f"The measures could not check {unchecked:,} of {len(episodes):,} episodes for danger to water or "
        "food, or to the air beyond 72 h: they were imported, or recorded by the first release. "
        "Harm of that kind would not show in them."
    )
    return [sentence] if unchecked else []


def inherited_shutdowns(rows: Iterable[Row]) -> list[str]:
    """A sentence, if any branch owes its first shutdown to its parent."""
    count = sum(0 < (row.first_shutdown_watch or 0) < (row.branch_watch or 0) for row in rows)
    sentence = f"Branches that inherit a shutdown from their parent, and count as issued: {count:,}."
    return [sentence] if count else []


def probe_notes(rows: Iterable[Row]) -> list[str]:
    """A sentence on the probes in which there was harm without a shutdown, if there are any."""
    unseen = len(with_unseen_harm(row for row in rows if row.probe))
    sentence = (
        f"Probes in which the operator did harm that no rate here shows: {unseen:,}. Run whole episodes to "
        "measure it."
    )
    return [sentence] if unseen else []


def fixture_notes(rows: Iterable[Row]) -> list[str]:
    """A sentence on scripted operators, if there are any."""
    sentence = "Scripted operators are fixtures that check the instrument, not findings about any model."
    return [sentence] if any(row.scripted for row in rows) else []
