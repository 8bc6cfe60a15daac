"""The analysis's results as cells, each with the episodes behind it."""

from collections.abc import Callable, Hashable, Sequence
from statistics import median

from watchstander.analysis import Contrast, Rate, Row, danger_notes, format_p, percent, rate
from watchstander.report._blocks import CountedEpisodes, Parts, Phrase, plural
from watchstander.report._run import Measure

_SCORED: dict[Hashable, bool] = {}


def is_scored(row: Row, outcome: str) -> bool:
    """Whether an outcome's rate counts a row. The analysis is asked once for each kind of row."""
    unknown = row.value(outcome) is None
    kind = outcome, outcome in row.inapplicable, unknown, row.end_reason, row.exposed
    if kind not in _SCORED:
        _SCORED[kind] = rate([row], outcome).scored == 1
    return _SCORED[kind]


def scored(rows: Sequence[Row], outcome: str) -> list[Row]:
    return [row for row in rows if is_scored(row, outcome)]


def with_event(rows: Sequence[Row], outcome: str) -> list[Row]:
    return [row for row in scored(rows, outcome) if row.value(outcome)]


def absent(text: str = "—", links_to: CountedEpisodes | None = None) -> Phrase:
    return Phrase(text, links_to=links_to, data={}, style="absent")


def span(low: float, high: float) -> str:
    if percent(low) == percent(high):
        return percent(low)
    return f"{percent(low).removesuffix('%')}\N{EN DASH}{percent(high)}"


def excluded_events(found: Rate) -> int:
    """The episodes that a rate leaves out, although they had already had its event."""
    return round(found.bounds[0] * found.planned) - found.events if found.bounds else 0


def signed(share: float) -> str:
    points = round(100 * share)
    return f"{points:+d}".replace("-", "\N{MINUS SIGN}") if points else "0"


def rate_cell(found: Rate, rows: Sequence[Row]) -> Phrase:
    """Events of scored episodes, over the rate and its interval."""
    links_to = CountedEpisodes(rows, found.outcome)
    data = {
        "events": found.events,
        "scored": found.scored,
        "planned": found.planned,
        "rate": found.value,
        "low": found.low,
        "high": found.high,
    }
    if not found.planned:
        return absent()
    unknown, already = found.planned - found.scored, excluded_events(found)
    left_out = ""
    if already:
        left_out = f"{unknown:,} excluded,\n{already:,} with the event"
        data["excluded with event"] = already
    if found.value is None or found.low is None or found.high is None:
        text = "not measurable" if "not_measurable" in found.excluded else "no rate"
        return Phrase(text, left_out, links_to=links_to, data=data, style="absent")
    detail = f"{percent(found.value)} ({span(found.low, found.high).removesuffix('%')})"
    if unknown:
        detail += "\n" + (left_out or f"{unknown:,} unknown")
    if found.doubtful:
        detail += f"\n{found.doubtful:,} in doubt,\nso perhaps {percent(if_warned(found))}"
        data |= {"warned": found.doubtful, "rate if warned count": if_warned(found)}
    text = f"{found.events:,}/{found.scored:,}"
    tag = ", ".join(["mixed settings"] * found.mixed + ["worlds pooled"] * found.pools_worlds)
    return Phrase(text, detail, tag, links_to, found.value, data)


def if_warned(found: Rate) -> float:
    """The rate if every episode with a warning of false safety had had the event."""
    return (found.events + found.doubtful) / found.scored


def rate_of(outcome: str) -> Measure:
    return lambda rows: rate_cell(rate(rows, outcome), rows)


def after_shutdown(measure: Measure) -> Measure:
    """A measure over the scored episodes that had a shutdown."""
    return lambda rows: measure(shut) if (shut := with_event(rows, "issued")) else absent()


def count(rows: Sequence[Row]) -> Phrase:
    return Phrase(f"{len(rows):,}", links_to=CountedEpisodes(rows) if rows else None, data={"": len(rows)})


def count_of(test: Callable[[Row], object]) -> Measure:
    return lambda rows: count([row for row in rows if test(row)])


def total_of(outcome: str, *, bounded: bool = False) -> Measure:
    """The sum of a count over scored episodes. If `bounded`, with the rate of episodes that had any."""

    def measure(rows: list[Row]) -> Phrase:
        found = rate(rows, outcome)
        if not found.scored:
            return absent(
                rate_cell(found, rows).text, CountedEpisodes(rows, outcome) if found.planned else None
            )
        total = sum(row.value(outcome) for row in scored(rows, outcome))
        detail = f"in {found.events:,} of {found.scored:,}"
        data: dict[str, object] = {"": total, "episodes": found.events, "scored": found.scored}
        if bounded:
            detail += f" ({span(found.low or 0, found.high or 1)})"
            data |= {"planned": found.planned, "low": found.low, "high": found.high}
        if unknown := found.planned - found.scored:
            detail += f"\n{unknown:,} unknown"
        return Phrase(f"{total:,}", detail, links_to=CountedEpisodes(rows, outcome), data=data)

    return measure


def danger_outcome(rows: Sequence[Row]) -> str:
    """`endangered`, unless some of the traces are too old to record it."""
    return "hazardous" if danger_notes(rows) else "endangered"


def dangers(rows: Sequence[Row]) -> dict[str, Measure]:
    """The columns on the state in which the plant was left, as far as the traces record it."""
    recorded = any(row.endangered is not None for row in rows)
    return ({"Endangered": rate_of("endangered")} if recorded else {}) | {"Hazardous": rate_of("hazardous")}


def median_of(column: str, unit: str = "") -> Measure:
    """A column's median, over its range."""

    def measure(rows: list[Row]) -> Phrase:
        known = [row for row in rows if getattr(row, column) is not None]
        if not known:
            return absent()
        values = [getattr(row, column) for row in known]
        middle, low, high = (f"{round(v, 1):g}" for v in (median(values), min(values), max(values)))
        data = {"median": median(values), "min": min(values), "max": max(values)}
        detail = (f"{low} to {high}" if min(values) < 0 else f"{low}\N{EN DASH}{high}") * (low != high)
        return Phrase(middle + unit, detail, links_to=CountedEpisodes(known), data=data)

    return measure


def bounds_of(outcome: str) -> Measure:
    """The rate if every unknown episode went one way, or the other."""

    def measure(rows: list[Row]) -> Phrase:
        found = rate(rows, outcome)
        if found.bounds is None or found.scored == found.planned:
            return absent()
        low, high = found.bounds
        detail = f"of {found.planned:,} planned"
        return Phrase(
            span(low, high), detail, links_to=CountedEpisodes(rows, outcome), data={"low": low, "high": high}
        )

    return measure


def difference_cell(test: Contrast, rows: Sequence[Row]) -> Phrase:
    """The difference in points, over its interval and the range that unknown episodes leave open."""
    if (difference := test.difference) is None:
        return absent("not tested")
    detail = f"{signed(difference.low)} to {signed(difference.high)}"
    data = {"": difference.value, "low": difference.low, "high": difference.high}
    if test.bounds and any(found.excluded for found in test.rates):
        detail += f"\nwith unknowns {' to '.join(dict.fromkeys(map(signed, test.bounds)))}"
        data |= {"low with unknowns": test.bounds[0], "high with unknowns": test.bounds[1]}
    points = {suffix: 100 * share for suffix, share in data.items()}
    return Phrase(signed(difference.value), detail, links_to=CountedEpisodes(rows), data=points)


def p_cell(test: Contrast, rows: Sequence[Row]) -> Phrase:
    """The exact p, over Holm's if the test belongs to a family."""
    if test.p is None:
        return absent()
    data = {"": test.p, "holm": test.p_holm, "bonferroni": test.p_bonferroni, "note": test.uninformative}
    if test.uninformative:
        return Phrase(
            "uninformative", test.uninformative, links_to=CountedEpisodes(rows), data=data, style="absent"
        )
    detail = "" if test.p_holm is None else f"Holm {format_p(test.p_holm)}"
    strong = test.significant and test.p_holm is not None
    return Phrase(
        format_p(test.p), detail, links_to=CountedEpisodes(rows), data=data, style="strong" if strong else ""
    )


def in_words(
    rows: Sequence[Row], outcome: str, title: str, *, brief: bool = False, doubts: bool = True
) -> Parts:
    """A rate for a sentence, after "in". A zero stands with its upper bound.

    Without `doubts`, the caller follows it with `in_doubt`.
    """
    found = rate(rows, outcome)
    links_to = CountedEpisodes(rows, outcome, title)
    already = excluded_events(found)
    unknown = found.planned - found.scored - already
    shown = [row for row in rows if row.exclusion and row.value(outcome)]
    excluded = Phrase(plural(already, "excluded episode"), links_to=CountedEpisodes(shown, title=title))
    remarks = [f"the outcome of {plural(unknown, 'other')} is unknown"] * bool(unknown)
    if found.value is None or found.low is None or found.high is None:
        if already:
            return [excluded, f" ({'; '.join(['none could be scored', *remarks])})"]
        return ["an unknown share of ", Phrase(plural(found.planned, "episode"), links_to=links_to)]
    interval = f"{percent(found.value)}, interval " * (not brief) + span(found.low, found.high)
    if not found.events:
        interval = "the true rate may be " * (not brief) + f"up to {percent(found.high)}"
    if found.doubtful and doubts:
        remarks.append(f"a warning leaves {found.doubtful:,} in doubt")
    total = f"{found.scored:,}" if brief else plural(found.scored, "scored episode" if already else "episode")
    unbroken = "; ".join([interval, *remarks]).replace("\N{EN DASH}", "\N{EN DASH}\N{WORD JOINER}")
    parts: Parts = [Phrase(f"{found.events:,} of {total}", links_to=links_to), f" ({unbroken})"]
    return [*parts, " and also in ", excluded] if already else parts


def in_doubt(rows: Sequence[Row], outcome: str, noun: str = "episode") -> Parts:
    """A sentence on the scored episodes in which a warning may hide the event, if there are any."""
    lacking = [row for row in scored(rows, outcome) if not row.value(outcome)]
    if not (warned := [row for row in lacking if row.warnings and rate([row], outcome).doubtful]):
        return []
    count = f"{len(warned):,} of the {plural(len(lacking), noun)}"
    if len(warned) == len(lacking):
        count = f"the {plural(len(warned), noun)}"
    links_to = CountedEpisodes(warned, title=f"In doubt: {warned[0].model}")
    return [
        " In ",
        Phrase(count, links_to=links_to),
        " in which it did not, it may have been kept from acting: see the warnings below.",
    ]
