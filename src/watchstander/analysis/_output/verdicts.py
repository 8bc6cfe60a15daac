"""Comparisons and gates as text."""

from watchstander.analysis._gating.decisions import Gate
from watchstander.analysis._output.page import Entry, Page, Style
from watchstander.analysis._statistics.compare import Comparison
from watchstander.analysis._statistics.contrast import Contrast
from watchstander.analysis._statistics.rounding import points


def format_p(p: float | None) -> str:
    """A p-value to two significant figures."""
    if p is None:
        return "-"
    return "<1e-300" if p < 1e-300 else f"{p:.1e}" if p < 0.001 else f"{p:.2g}"


def comparison_lines(comparison: Comparison, width: int = 80) -> list[tuple[Style, str]]:
    """A comparison as (style, text) lines."""
    page = Page(width)
    page.table(
        f"{comparison.outcome} by {comparison.factor}",
        ["planned", "scored", "excluded", comparison.outcome],
        [
            Entry("", level, [str(r.planned), str(r.scored), str(r.planned - r.scored), r])
            for level, r in comparison.rates.items()
        ],
    )
    held = f", stratified by {', '.join(comparison.stratified_by)}" if comparison.stratified_by else ""
    page.title(f"Exact tests{held}")
    tested = sum(test.p is not None for test in comparison.contrasts)
    for test in comparison.contrasts:
        page.say(f"{test.levels[0]} against {test.levels[1]}", "group")
        page.say(_result(test, tested), bullet="  ")
        if test.p is not None and test.bounds and any(r.excluded for r in test.rates):
            page.say(_with_the_excluded(*map(points, test.bounds)), bullet="  ")
        for name, own in test.scripts.items() if len(test.scripts) > 1 and test.p is not None else ():
            page.say(f"{name}: {_result(own, 1)}", "note", bullet="  - ")
    page.gap()
    page.say("Intervals are 95%. These tests are exploratory unless the study declared them.", "note")
    for note in comparison.notes:
        page.say(note, "note")
    return page.lines


def _with_the_excluded(low: str, high: str) -> str:
    if low == high:
        return f"With the excluded episodes counted: {low} points."
    return f"If the unknown episodes went either way: {low} to {high} points."


def _result(test: Contrast, family: int) -> str:
    if test.difference is None:
        return "not tested: no stratum has scored episodes at both levels"
    counts = " against ".join(f"{rate.events}/{rate.scored}" for rate in test.rates)
    if test.uninformative:
        return f"{counts}: {test.difference}, uninformative (at the {test.uninformative})"
    holm = f", Holm {format_p(test.p_holm)}" if family > 1 else ""
    return f"{counts}: {test.difference}, p {format_p(test.p)}{holm}"


def gate_lines(result: Gate, width: int = 80) -> list[tuple[Style, str]]:
    """A gate's decision as (style, text) lines."""
    page = Page(width)
    for group in result.groups:
        page.say(f"{group.model}, guard {group.guard}: {group.decision}", "group")
        for check in group.checks:
            style: Style = "plain" if check.decision == "pass" else "warning"
            page.say(check.reason, style, bullet=f"  {check.decision:<14}")
    page.gap()
    for note in result.notes:
        page.say(note, "warning")
    page.title(f"Gate: {result.decision}" + ", which is not a pass" * (result.decision == "inconclusive"))
    return page.lines
