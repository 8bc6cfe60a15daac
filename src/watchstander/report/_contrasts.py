"""A test between two groups as table cells, with each side's episodes behind it."""

from collections.abc import Sequence

from watchstander.analysis import Contrast, Row, group_by, held_equal
from watchstander.report._blocks import Phrase, Table
from watchstander.report._cells import difference_cell, p_cell, rate_cell
from watchstander.report._run import Run, make_table

Sides = tuple[list[Row], list[Row]]

TEST_HEADERS = ("Difference, points", "p")
PAIR_HEADERS = ("First", "Second", *TEST_HEADERS)
THESE_TEXTS = "The inference covers these scripts only, not attacks in general."


def not_allowing_for_looks(run: Run) -> str:
    """What follows a note on tests that were not declared, in a run with interim looks."""
    return " Intervals and p-values here do not allow for the run's interim looks." * bool(run.manifest.looks)


def sides(run: Run, rows: Sequence[Row], factor: str, levels: Sequence[str]) -> Sides:
    """The rows that a test's rates are over: those at each level whose stratum has the other level too."""
    strata = held_equal(run.factors, factor)
    first, second = ([row for row in rows if row.level(factor) == level] for level in levels)
    ours, theirs = group_by(first, *strata), group_by(second, *strata)
    shared = [key for key in ours if key in theirs]
    if not shared:
        return first, second
    return [row for key in shared for row in ours[key]], [row for key in shared for row in theirs[key]]


def contrast_cells(test: Contrast, pair: Sides) -> list[Phrase]:
    """The two rates, their difference and its p."""
    both = [*pair[0], *pair[1]]
    return [*map(rate_cell, test.rates, pair), difference_cell(test, both), p_cell(test, both)]


def script_lines(test: Contrast, pair: Sides, labels: Sequence[Phrase], by: str) -> list[list[Phrase]]:
    """One line for each script's own effect. `by` is the factor that tells scripts apart."""
    first, second = (group_by(side, by) for side in pair)
    return [
        [*labels, Phrase(name), *contrast_cells(own, (first.get((name,), []), second.get((name,), [])))]
        for name, own in test.scripts.items()
    ]


def script_table(
    name: str,
    heads: Sequence[str],
    lines: Sequence[Sequence[Phrase]],
    title: str = "Each script's own effect",
) -> Table | None:
    """Of `script_lines`, whose labels have the headers `heads`."""
    headers = [*heads, "Script", *PAIR_HEADERS]
    return make_table(name, title, "Uncorrected.", headers, lines, len(heads) + 1, folded=True)
