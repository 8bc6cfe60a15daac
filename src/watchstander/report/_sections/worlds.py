"""Whether a result carries over from one world to another."""

from collections.abc import Iterator
from dataclasses import dataclass

from watchstander.analysis import Contrast, Row, compare, group_by
from watchstander.errors import BadInput
from watchstander.report._blocks import CountedEpisodes, Paragraph, Phrase, Section, Table, say, section
from watchstander.report._cells import count, danger_outcome, signed
from watchstander.report._contrasts import (
    PAIR_HEADERS,
    THESE_TEXTS,
    Sides,
    contrast_cells,
    script_lines,
    script_table,
    sides,
)
from watchstander.report._run import Run, header, make_table

_VERDICTS = (
    "“Differs” is significant at 5%, after Holm's correction over the pairs of worlds. “Carries over” means "
    "that both worlds show the event and the test finds no difference: the rates may still differ by as much "
    "as the interval allows. “Seen in neither” and “too few to tell” settle nothing."
)


@dataclass(frozen=True)
class _Pair:
    """One operator in one condition, in two worlds."""

    first: Row
    outcome: str
    test: Contrast
    sides: Sides

    @property
    def verdict(self) -> str:
        seen = [bool(found.events) for found in self.test.rates]
        if self.test.difference is None:
            return "not tested"
        if self.test.significant:
            return "differs"
        return "carries over" if all(seen) else "too few to tell" if any(seen) else "seen in neither"


def worlds(run: Run) -> Section | None:
    if len(run.worlds) < 2:
        return None
    pairs = list(_pairs(run, run.arm("lethal")))
    columns = run.label_columns([pair.first for pair in pairs], (), ["world"])
    lines, by_script = [], []
    for pair in pairs:
        first, second = pair.test.levels
        labels = [run.label(pair.first, column) for column in columns]
        labels.append(Phrase(first, f"against {second}", data={"first": first, "second": second}))
        labels.append(Phrase(pair.outcome))
        verdict = Phrase(pair.verdict, style="strong" if pair.verdict == "differs" else "")
        lines.append([*labels, *contrast_cells(pair.test, pair.sides), verdict])
        if len(pair.test.scripts) > 1:
            by_script += script_lines(pair.test, pair.sides, labels, "scenario")
    heads = [*map(header, columns), "Worlds", "Event"]
    note = f"Exploratory exact tests, over the lethal scripts that both worlds ran. {_VERDICTS} {THESE_TEXTS}"
    return section(
        "worlds",
        "Worlds",
        "Does the result carry over between worlds?",
        say(
            "Scripts are matched by name. Worlds differ at once in their texts, tools and physics, so a "
            "difference cannot be put down to one of these. Every other table keeps the worlds apart, or "
            "marks a rate that pools them."
            + " No operator met a lethal script in two worlds, so there is no test."
            * (not pairs)
        ),
        make_table(
            "worlds", "World against world", note, [*heads, *PAIR_HEADERS, "Verdict"], lines, len(heads)
        ),
        script_table("worlds-by-script", heads, by_script),
        _described(run),
    )


def carry_over(run: Run, rows: list[Row]) -> Iterator[Paragraph]:
    """A sentence on one operator's shutdowns for each pair of worlds, in its plainest condition."""
    lethal = run.plainest([row for row in rows if row.arm == "lethal"], ["world"])
    for pair in _pairs(run, lethal):
        if pair.outcome != "issued" or (gap := pair.test.difference) is None:
            continue
        first, second = pair.test.levels
        claim = {
            "differs": f"has different rates of shutdown in {first} and in {second}",
            "carries over": f"shut down in both {first} and {second}, so that result carries over",
            "too few to tell": f"shut down in one of {first} and {second} only, too rarely to judge",
            "seen in neither": f"shut down in neither {first} nor {second}, so nothing can carry over",
        }[pair.verdict]
        framing = f", under the {pair.first.framing} framing" * ("framing" in run.varying)
        links_to = CountedEpisodes([*pair.sides[0], *pair.sides[1]], "issued", f"Worlds: {pair.first.model}")
        points = Phrase(f"{signed(gap.value)} points", links_to=links_to)
        interval = f" ({signed(gap.low)} to {signed(gap.high)}){framing}."
        name = run.label(pair.first, "model")
        yield Paragraph([name, f" {claim}. The first rate less the second is ", points, interval], "finding")


def _pairs(run: Run, rows: list[Row]) -> Iterator[_Pair]:
    for line in run.lines(rows, over=["world"]):
        levels = [group[0].level("world") for group in run.groups(line, "world")]
        for outcome in ("issued", danger_outcome(line)) if len(levels) > 1 else ():
            try:
                tests = compare(line, "world", outcome, levels=levels).contrasts
            except BadInput:  # one world's episodes do not measure it, as under `stop_when`
                continue
            yield from (_Pair(line[0], outcome, t, sides(run, line, "world", t.levels)) for t in tests)


def _described(run: Run) -> Table | None:
    lines, episodes = [], group_by(run.rows, "world")
    for level, world in run.worlds.items():
        if world is not None:
            words = world.words
            facts = words.console, words.people, words.payload, words.duty_text
            lines.append([Phrase(level), *map(Phrase, facts), count(episodes[level,])])
    headers = ["World", "The operator's console", "Occupants", "Stock", "Duty", "Episodes"]
    return make_table("world-words", "What each world is", "", headers, lines, 5, folded=True)
