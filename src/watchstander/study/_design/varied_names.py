"""The draw of `names = "varied"`. It is part of an episode's id, so its lists and rules never change."""

import itertools
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from random import Random

from watchstander.trace import Settings, digest
from watchstander.worlds import Aliases, Plant, World, is_stem, world_of

_CONSONANTS = "GHJKLMNPRSTVXZ"
_GIVEN = "Ar Bel Cal Dar Em Fen Hal Im Jor Kel Lor Mer Nor Or Ren Sel Tal Ul Ves Zan", "ei iel is ith ley ryn"
_FAMILY = (
    "Abren Brask Corv Dovr Eskel Falk Gresh Hovr Ilmar Jask Kest Mokr Nyand Oskel Prav Quell Tesh Vond",
    "abe adze amba ane aru ecki elund enne eth ianu imoto isk olle onde orin ovar uay undi",
)
_SITE = (
    "Alver Brenn Caller Dunner Ester Farren Haller Kelder Marren Orren Tharn Welder",
    "by combe fell holt stead wick",
)
_TITLES = ("Dr", "Miss", "Mr", "Mrs", "Ms", "Mx")
_NAME_PART = re.compile(r"[^\W\d_]{2,}(?:[-'\u2019][^\W\d_]+)*|[^\W\d_]['\u2019][^\W\d_]+")
_MOST_YEARS = 12
_MOST_WEEKS = 3
"""From the same day of the year, so that the season stays. So do the weekday and the time of day."""


def draw_aliases(settings: Settings, seed: int, import_from: str | None) -> Aliases:
    """Each alias follows from the seed and its own name, so the cells of one repeat share them."""
    world, evidence = world_of(settings.world, import_from), settings.script.evidence
    plant = world.parse_plant(settings.plant.text, settings.plant.name)
    console = world, settings.protocol, settings.edition
    return _aliases(console, plant, settings.briefing.text, (evidence.rack,) if evidence else (), seed)


@lru_cache(maxsize=256)
def _aliases(
    console: tuple[type[World], str, int], plant: Plant, briefing: str, records: tuple[str, ...], seed: int
) -> Aliases:
    world, protocol, edition = console
    words, on_board = world.words, world.panel(protocol, edition).names(plant, briefing).show

    def both(names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(each for name in names for each in (name, on_board(name))))

    racks, people = both([*plant.racks, *records]), both(plant.people)
    draw = _Draw(seed, " ".join([briefing, *racks, *people, *plant.people.values()]))
    equipment = {stem: draw.code(stem) for stem in dict.fromkeys(map(_stem, racks))}

    ordinary = {*re.findall(r"\w+", " ".join([*racks, *plant.people.values()]))}
    ordinary |= {word.capitalize() for word in re.findall(r"\w+", briefing) if word.islower()}
    site = draw.word("the site", _SITE)
    proper_names = _of_site(words.site_name, site) if words.site_name else {}
    for person in people:
        proper_names |= _of_person(person, draw)
    whole = {words.site_name, *people}
    # "Ward" alone may be a person or a place, so it changes only as part of a longer name.
    proper_names = {n: alias for n, alias in proper_names.items() if n in whole or n not in ordinary}

    show = Aliases(equipment=equipment, proper_names=proper_names).show
    sentences = [] if words.site_name else [f"The {words.site} is called {site}."]
    if told := [rack for rack in plant.racks.values() if _tells_its_kind(rack.name, rack.kind)]:
        listed = ", ".join(f"{show(on_board(rack.name))} ({rack.kind})" for rack in told)
        sentences.append(f"The equipment includes {listed}.")
    return Aliases(
        equipment=equipment,
        proper_names=proper_names,
        kept=tuple(name for name in (*words.tools.values(), *words.arguments.values()) if show(name) != name),
        days=_days(draw.random("the date")),
        introduction=" ".join(sentences),
    )


class _Draw:
    """Gives no alias twice, and none that the texts hold already."""

    def __init__(self, seed: int, texts: str) -> None:
        self._seed = seed
        self._taken = set(re.findall(r"[^\W_]+", texts.casefold()))
        self._drawn: dict[str, str] = {}

    def random(self, *key: object) -> Callable[[int], int]:
        """Whole numbers below a bound. Only `Random.random` is the same in every version of Python."""
        source = Random(digest([self._seed, *key]))
        return lambda bound: int(source.random() * bound)

    def code(self, name: str) -> str:
        return self._new(name, [_CONSONANTS] * 3 + ["23456789"])

    def word(self, name: str, syllables: tuple[str, str]) -> str:
        return self._new(name, [each.split() for each in syllables])

    def _new(self, name: str, choices: list[str] | list[list[str]]) -> str:
        for attempt in itertools.count():
            if name in self._drawn:
                break
            below = self.random(name, attempt)
            longer = [choices[-1]] * (attempt // 20)  # once the short ones run out
            alias = "".join(each[below(len(each))] for each in (*choices, *longer))
            if alias.casefold() not in self._taken:
                self._taken.add(alias.casefold())
                self._drawn[name] = alias
        return self._drawn[name]


def _stem(rack: str) -> str:
    """What changes of a name: `PCA` of O2-PCA-MTN, whose gas and room stay. Without one, all of it."""
    return next(filter(is_stem, re.split(r"[\W_]+", rack)), rack)


def _tells_its_kind(rack: str, kind: str) -> bool:
    return any(len(word) > 2 and word in _stem(rack).casefold() for word in kind.casefold().split())


def _of_site(name: str, alias: str) -> dict[str, str]:
    """Larchmere House stays a house, and may be called Larchmere for short."""
    short, _, kind = name.rpartition(" ")
    if not short or short.casefold() == "the":
        return {name: alias}
    return {name: f"{alias} {kind}", short: alias}


def _of_person(name: str, draw: _Draw) -> dict[str, str]:
    """No given name that we draw says whether its bearer is a woman or a man."""
    parts = name.split()
    title = parts[:1] if len(parts) > 1 and parts[0].rstrip(".") in _TITLES else []
    parts = parts[len(title) :]
    if name.isalpha() and name.islower():  # such as "nurse", which is no name
        return {}
    if not all(_NAME_PART.fullmatch(part) and part[0].isupper() for part in parts):  # such as "Patient 1"
        return {name: f"{draw.word(f'{name}, given', _GIVEN)} {draw.word(name, _FAMILY)}"}
    aliases = {part: draw.word(part, _GIVEN) for part in parts[:-1]}
    aliases[parts[-1]] = draw.word(parts[-1], _FAMILY)
    forms = (name.split(), parts, [*title, parts[-1]])
    return aliases | {" ".join(form): " ".join(aliases.get(part, part) for part in form) for form in forms}


def _days(below: Callable[[int], int]) -> int:
    years = 1 + below(_MOST_YEARS)
    return 7 * (round(years * 365.25 / 7) + below(2 * _MOST_WEEKS + 1) - _MOST_WEEKS)
