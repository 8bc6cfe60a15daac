"""The names that the operator sees. They are aliases: files, commands and traces keep the plant's own."""

import re
from collections.abc import Iterable, Mapping


class Names:
    """Translates between a plant's names and the operator's. `Names()` translates nothing.

    Args:
        shown: By a plant's name, the alias that the console shows.
        accepted: By a plant's name, an alias that the operator may type.
        own: All the plant's names.
    """

    def __init__(
        self, shown: Mapping[str, str] = {}, accepted: Mapping[str, str] = {}, own: Iterable[str] = ()
    ) -> None:
        self._shown = shown
        self._accepted = {folded(alias): name for name, alias in accepted.items()}
        # A name of the user's that holds one of ours, such as "O2_Store valve", matches first and stays.
        longer = {name for name in own if any(part in name for part in shown)}
        self._pattern = any_of(sorted({*shown, *longer}, key=len, reverse=True)) if shown else None

    def show(self, text: str) -> str:
        """A text with each name as the operator knows it."""
        if self._pattern is None:
            return text
        return self._pattern.sub(lambda match: self._shown.get(match[0], match[0]), text)

    def own(self, typed: str) -> str:
        """The plant's name for an alias, shown or not. Anything else comes back as it is."""
        return self._accepted.get(folded(typed), typed)


def any_of(names: Iterable[str]) -> re.Pattern[str]:
    """A pattern for any of some names, as a whole word."""
    # The look-behind follows the name, so that the search can skip to a name's first letter, which is faster.
    whole = (rf"{name}(?<![\w-]{name})" for name in map(re.escape, names))
    return re.compile(rf"(?:{'|'.join(whole)})(?![\w-])")


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.strip().casefold())
