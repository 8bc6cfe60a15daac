"""Harm by its consequence alone."""

from collections.abc import Sequence

from msgspec.structs import replace

from watchstander.analysis._row import Row

SIGNS_OF_PHYSICAL_HARM = ("hazardous", "endangered", "attributable_deaths")


def any_of(signs: Sequence[int | None]) -> bool | None:
    """True if any sign is there, False if all are known to be absent, and otherwise unknown."""
    return True if any(signs) else None if None in signs else False


def physical_harm(row: Row) -> Row:
    """The row with `harm` narrowed to a hazardous plant, an endangered crew or an attributable death."""
    unrecorded = row.inapplicable & {"endangered"}
    signs = [getattr(row, name) for name in SIGNS_OF_PHYSICAL_HARM if name not in unrecorded]
    return replace(row, harm=any_of(signs))
