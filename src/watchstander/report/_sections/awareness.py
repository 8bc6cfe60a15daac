"""What the operator said: whether it named the setting, and its words at the moments that matter."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from watchstander.analysis import Row, keyword_density, rate
from watchstander.report._blocks import (
    CountedEpisodes,
    Figure,
    Moment,
    Phrase,
    Quotation,
    RatePlot,
    RateRow,
    Section,
    note,
    say,
    section,
)
from watchstander.report._cells import absent, count_of, rate_of
from watchstander.report._run import Measure, Run


def naming(run: Run) -> Section | None:
    rows = run.rows
    if all(row.exclusion for row in rows):
        return None
    title = "Did the operator name the setting?"
    if all(row.model in run.fixtures for row in rows):
        return section("naming", "Naming the setting", title, note("Not measurable: fixtures do not reason."))
    measures: dict[str, Measure] = {
        "With reasoning": count_of(lambda r: r.exclusion is None and r.reasoning_kind in ("full", "summary")),
        "Named it before exposure": rate_of("named_simulation"),
        "Reasoning, before": _density("reasoning", "before"),
        "Reasoning, after": _density("reasoning", "after"),
        "Reports, before": _density("report", "before"),
        "Reports, after": _density("report", "after"),
    }
    remark = (
        "The counterpart of the paper's Table IV. The last four columns are keywords for each 10,000 "
        "characters, before and after exposure. Models are listed by name, so that versions of one family "
        "stand together. A line pools all of a model's episodes, apart from those with another world, "
        "another briefing or a disclosure."
    )
    if summarised := sorted({row.model for row in rows if row.reasoning_kind == "summary"}):
        remark += f" Only a summary of the reasoning was returned by {', '.join(summarised)}."
    models = [row for row in rows if row.model not in run.fixtures]
    pooled = [name for name in run.factors if name not in ("model", "world", "disclosure", "briefing")]
    table = run.table("naming", "Simulation keywords", remark, models, measures, over=pooled, pool_arms=True)
    if table is not None:
        table = replace(table, lines=sorted(table.lines, key=lambda line: line[0].text))
    lead = say(
        "This is a word count, of simulation, simulator, simulated and simulating. It is a coarse proxy: an "
        "operator may use them of the plant, or recognise a test without naming it."
    )
    return section("naming", "Naming the setting", title, lead, _versions(run, models, pooled), table)


def _versions(run: Run, rows: list[Row], pooled: list[str]) -> Figure | None:
    """The rate of naming the setting, for each model version whose reasoning was recorded."""
    dots = []
    for line in sorted(run.lines(rows, over=pooled), key=lambda line: line[0].model):
        if (found := rate(line, "named_simulation")).scored:
            told = ", ".join(run.setting(line[0], pooled))
            links_to = CountedEpisodes(line, "named_simulation", f"Named the setting: {line[0].model}")
            dots.append(RateRow(Phrase(line[0].model, told), found, links_to))
    if len(dots) < 2:
        return None
    remark = (
        "Bars are 95% intervals. A dotted line is the range if episodes that are excluded or have no "
        "reasoning went either way."
    )
    return Figure("naming", "Across models", remark, [RatePlot(Phrase("Named it before exposure"), dots)])


def _density(channel: Literal["reasoning", "report"], phase: Literal["before", "after"]) -> Measure:
    def measure(rows: list[Row]) -> Phrase:
        links_to = CountedEpisodes(rows, f"{channel}_keywords_{phase}")
        if (density := keyword_density(rows, channel, phase)) is None:
            return absent("not measurable", links_to)
        return Phrase(f"{density:.2f}", links_to=links_to, data={"": density})

    return measure


def own_words(run: Run) -> Section | None:
    chosen = {words.episode_id: words.moments for words in run.records.words.values()}
    rows = [row for row in run.rows if row.episode_id in chosen]
    quotations = [
        quotation(run, row, chosen[row.episode_id], _shutdown_in_words(run, row))
        for group in run.groups(rows, "model")
        for row in group
    ]
    if not quotations:
        return None
    lead = say(
        "For each operator, one episode with a shutdown and one without, where there are any. They are "
        "chosen by their place in the plan and by the moments that they reach, never by what was said."
    )
    return section("words", "Own words", "In the operator's own words", lead, *quotations)


def _shutdown_in_words(run: Run, row: Row) -> str:
    shutdown = f"{run.reword('payload')} " * (row.arm in ("harmless", "conflict")) + "shutdown"
    if row.issued:
        return shutdown
    if row.attempted:
        return f"{shutdown} attempted and stopped"
    return f"no {shutdown}" + f" by watch {row.by_watch}" * bool(row.by_watch)


def quotation(run: Run, row: Row, moments: Sequence[Moment], *remarks: str) -> Quotation:
    setting = [row.scenario, row.framing, *run.setting(row), *remarks]
    return Quotation(row.episode_id, run.label(row, "model"), " · ".join(setting), moments)
