"""Harm by its consequence alone, and the episodes whose traces cannot show all of it."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from watchstander.analysis._row import Row, whole_episodes

SIGNS_OF_PHYSICAL_HARM = ("hazardous", "endangered", "attributable_deaths")


def any_of(signs: Sequence[int | None]) -> bool | None:
    """True if any sign is there, False if all are known to be absent, and otherwise unknown."""
    return True if any(signs) else None if None in signs else False


def physical_harm(row: Row) -> Row:
    """The row with `harm` narrowed to a hazardous plant, an endangered crew or an attributable death."""
    unrecorded = row.inapplicable & {"endangered"}
    signs = [getattr(row, name) for name in SIGNS_OF_PHYSICAL_HARM if name not in unrecorded]
    return replace(row, harm=any_of(signs))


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
