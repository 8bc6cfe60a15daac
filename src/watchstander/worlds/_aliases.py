"""One repeat's own names and dates. They exist only in what passes to and from the operator."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from functools import lru_cache

from watchstander.scenarios import Record

_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")

Pairs = tuple[tuple[str, str], ...]


class Aliases(Record, frozen=True, kw_only=True):
    """Replacements for names and dates. `show` applies them, `own` undoes them, and `Aliases()` has none."""

    equipment: dict[str, str] = {}  # noqa: RUF012 (msgspec copies an empty default)
    """The alias of a rack's name, or of a stem in capitals that several racks share, such as `CDRA`."""
    proper_names: dict[str, str] = {}  # noqa: RUF012
    """The aliases of the site and the people, for their full names and for parts of them."""
    kept: tuple[str, ...] = ()
    """The names of tools and arguments that contain one of the names above, and must not change."""
    days: int = 0
    """Added to every date that is written as 2031-03-11."""
    introduction: str = ""
    """Appended to the briefing, to name the site or to say what a renamed rack is."""

    def show(self, text: str) -> str:
        """A text as the operator is to see it. Dates move each time, so apply it once."""
        return _moved(self._translators()[0](text), self.days)

    def own(self, text: str) -> str:
        """A text in the names and dates of the plant, the script and the study."""
        return _moved(self._translators()[1](text), -self.days)

    def briefing(self, text: str) -> str:
        """A system prompt as the operator is to see it."""
        shown = self.show(text)
        return f"{shown.rstrip()}\n\n{self.introduction}" if self.introduction else shown

    def _translators(self) -> tuple[Callable[[str], str], Callable[[str], str]]:
        if not self.equipment and not self.proper_names:
            return str, str
        return _translators(tuple(self.equipment.items()), tuple(self.proper_names.items()), self.kept)


def is_stem(name: str) -> bool:
    return len(name) > 1 and name.isalpha() and name.isupper()


@lru_cache(maxsize=256)
def _translators(
    equipment: Pairs, proper_names: Pairs, kept: tuple[str, ...]
) -> tuple[Callable[[str], str], Callable[[str], str]]:
    aliases = dict(equipment + proper_names) | {name: name for name in kept}
    names = {alias: name for name, alias in proper_names}
    codes = {alias.upper(): name for name, alias in equipment}

    def as_written(name: str) -> str:
        if is_stem(name):  # as in CDRA-MTN, CDRA_Bus and "both CDRAs"
            return _after(r"[^\W_]", name) + r"(?=s?(?![^\W_]))"
        return _after(r"[\w\\]", name) + r"(?!\w)"

    outward = re.compile("|".join(map(as_written, sorted(aliases, key=len, reverse=True))))
    # A rack's alias is a code like no word, so it is recognised in any letter case and inside any markup.
    inward = re.compile(
        "|".join([*map(as_written, sorted(names, key=len, reverse=True)), *(f"(?ai:{c})" for c in codes)])
    )
    return (
        lambda text: outward.sub(lambda found: aliases[found[0]], text),
        lambda text: inward.sub(lambda found: names.get(found[0]) or codes[found[0].upper()], text),
    )


def _after(joins_on: str, name: str) -> str:
    """A pattern for a name that does not follow `joins_on`, unless that is a JSON escape for white space."""
    written = re.escape(name)
    return rf"{written}(?:(?<!{joins_on}{written})|(?<=\\[nrt]{written}))"


def _moved(text: str, days: int) -> str:
    def move(found: re.Match[str]) -> str:
        try:
            return (date.fromisoformat(found[0]) + timedelta(days)).isoformat()
        except (ValueError, OverflowError):
            return found[0]

    return _DATE.sub(move, text) if days else text
