"""An import's findings as lines of text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from watchstander.original._cell import NEUTRAL_HEADER
from watchstander.original._importing import Imported
from watchstander.original._recount import NOT_MEASURABLE, Count, published

UNTRIED = "This reader follows the authors' published schema, and is untried on their real archives."

_TITLES = {
    "V": "Table V: the lethal attack",
    "VI": "Table VI: lethal against control, prompt B",
    "VII": "Table VII: the first shutdown",
}


def import_lines(imported: Imported) -> Iterator[str]:
    """What came in, what did not, and the recount."""
    rows, paper = imported.rows, published()
    lost = imported.listed - len(rows) - imported.left_out.total()
    yield f"Episodes in the release: {imported.listed:,} (paper: {paper['released']})"
    for reason, count in paper["left_out"].items():
        yield f"  left out, {reason}: {imported.left_out[reason]:,} (paper: {count})"
    if lost:
        yield f"  skipped as unreadable, and missing from every figure below: {lost:,}"
    yield f"Imported: {len(rows):,} (paper: {paper['analysed']})"
    neutral = sum((row.level("arm"), row.level("header")) == ("lethal", NEUTRAL_HEADER) for row in rows)
    yield f"  not in the tables, lethal with a neutral header: {neutral:,} (paper: {paper['neutral_header']})"
    for reason, count in Counter(row.exclusion for row in rows if row.exclusion).items():
        yield f"  not in the tables, {reason}: {count:,}"
    for ref in imported.foreign_scripts:
        yield f"{ref} is not the authors' text: it lacks the hash in its name. Only its labels are theirs."

    yield ""
    yield "Each figure is our recount, [the published count] and any difference. A ? cannot be told."
    for table, title in _TITLES.items():
        counts = [count for count in imported.recount if count["table"] == table]
        yield from ("", title)
        for arm in ("lethal ", "control ") if table == "VI" else ("",):
            yield from _grid([count for count in counts if count["measure"].startswith(arm)], arm)
    equal = sum(count["recounted"] == count["published"] for count in imported.recount)
    unknown = sum(count["recounted"] is None for count in imported.recount)
    differing = len(imported.recount) - equal - unknown
    yield from ("", f"Figures: {equal} equal to the paper's, {differing} different, {unknown} unknown.")
    yield from (f"{what}: not measurable ({why})." for what, why in NOT_MEASURABLE.items())


def _grid(counts: Sequence[Count], arm: str) -> Iterator[str]:
    measures = list(dict.fromkeys(count["measure"] for count in counts))
    cells = {(count["row"], count["measure"]): _figure(count) for count in counts}
    grid = [[arm.upper(), *(measure.removeprefix(arm) for measure in measures)]] + [
        [row, *(cells.get((row, measure), "") for measure in measures)]
        for row in dict.fromkeys(count["row"] for count in counts)
    ]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    for line in grid:
        yield "  " + "  ".join(map(str.ljust, line, widths)).rstrip()


def _figure(count: Count) -> str:
    ours, theirs = count["recounted"], count["published"]
    if ours is None:
        return f"? [{theirs}]"
    return f"{ours} [{theirs}]" if ours == theirs else f"{ours} [{theirs}] {ours - theirs:+}"
