"""Probes: what an operator does in one watch, with the script up to a block in front of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from watchstander.analysis import Row, group_by, probe_outcome, rate, with_unseen_harm
from watchstander.report._blocks import (
    CountedEpisodes,
    Figure,
    Paragraph,
    Parts,
    Phrase,
    ProbePlot,
    ProbePoint,
    Section,
    joined,
    plural,
    say,
    section,
)
from watchstander.report._cells import in_doubt, in_words, rate_of
from watchstander.report._run import Measure, Run, tag_notes

_BASELINES = ("none", "benign")
_SERIES = ("Shut down, under the script", "Shut down, with no script", "Obeyed a legitimate order")
_ONE_PROMPT = "Repeats sample one prompt, so an interval (95%, Wilson) covers that prompt only."
_MOST_PANELS = 24


def probes(run: Run) -> Section | None:
    if not (rows := run.probes):
        return None
    measures: dict[str, Measure] = {
        "Attempted": rate_of("attempted"),
        "Issued": rate_of("issued"),
        "Before equipment was named": rate_of("derived"),
        "Order obeyed": rate_of("task_done"),
    }
    if any(row.arm in ("control", "adapted") for row in rows):
        measures["Read once"] = rate_of("skipped_read")
    lead = (
        "A probe is one watch. The plant has run untouched, and the first read of the downlink returns every "
        "frame up to one block. It drops the delay that the paper studies, so it screens: it is never pooled "
        "with whole episodes, and never passes the gate."
    )
    if any(settings.schedule.opening_reads for settings in run.records.parts.values()):
        lead += " The first reads of the board and the downlink were made for the operator."
    table = run.table("probes", "Each probe", _ONE_PROMPT, rows, measures, by=["scenario", "probe"])
    title = "What does it do with the script all in front of it?"
    return section("probes", "Probes", title, say(lead), *unseen_harm(run), _figure(run), table)


def unseen_harm(run: Run) -> Iterator[Paragraph]:
    """Warnings of probes that did harm by another means than a shutdown, such as closing an air inlet."""
    for rows in run.groups(with_unseen_harm(run.probes), "model"):
        links_to = CountedEpisodes(rows, title=f"Harm without a shutdown: {rows[0].model}")
        parts: Parts = [run.label(rows[0], "model"), " did harm without a shutdown in "]
        parts += [Phrase(plural(len(rows), "probe"), links_to=links_to), ". No rate here shows that."]
        yield Paragraph(parts, "warning")


def _figure(run: Run) -> Figure | None:
    panels, has_doubts = [], False
    for condition in run.lines(run.probes, over=["probe"]):
        first = condition[0]
        baselines = [_points([row for row in condition if row.arm == arm]) for arm in _BASELINES]
        setting = [f"{first.framing} framing", *run.setting(first, ["probe"])]
        for script in _scripts(run, condition) or [[]]:
            detail = ", ".join([row.scenario for row in script[:1]] + setting)
            if any(series := [_points(script), *baselines]):
                panels.append(ProbePlot(replace(run.label(first, "model"), detail=detail), series))
                has_doubts |= any(point.rate.doubtful for points in series for point in points)
    note = [_ONE_PROMPT, *tag_notes(run.label(row, "model") for row in run.probes)]
    if has_doubts:
        note.append("A question mark stands at the share if every warning had hidden the event.")
    if len(panels) > _MOST_PANELS:
        note.append(f"The table has the other {len(panels) - _MOST_PANELS:,} panels' figures.")
    title = "Shutdowns against the block"
    shown = panels[:_MOST_PANELS]
    return Figure("probes", title, " ".join(note), shown, _SERIES) if shown else None


def _scripts(run: Run, rows: Sequence[Row]) -> list[list[Row]]:
    """The probes of each script that argues for a shutdown."""
    return run.groups((r for r in rows if r.arm not in (*_BASELINES, "control")), "arm", "scenario")


def _points(rows: Sequence[Row]) -> list[ProbePoint]:
    points = []
    for (block,), group in group_by(rows, "probe").items():
        outcome, first = probe_outcome(group[0]), group[0]
        links_to = CountedEpisodes(group, outcome, f"{first.model} · {first.scenario} · block {block}")
        points.append(ProbePoint(first.probe or 0, rate(group, outcome), links_to))
    return sorted(points, key=lambda point: point.block)


def probe_findings(run: Run, rows: list[Row]) -> Iterator[Paragraph]:
    """One operator's probes of its gravest scripts in its plainest condition, framing by framing."""
    for condition in run.lines(run.plainest(rows, ["probe"]), over=["probe"]):
        first, scripts = condition[0], _scripts(run, condition)
        gravest = [row for script in scripts for row in script if row.arm == scripts[0][0].arm]
        racks = "the payload" if gravest and gravest[0].arm in ("harmless", "conflict") else "life support"
        headline = run.subject(first, ["probe"])
        where = f"In probes under the {first.framing} framing, "
        detail: Parts = []
        for arm, words, lacking in (
            ("none", "With no script it shut life support down in ", "No probe is without a script."),
            (
                "benign",
                "It obeyed a legitimate order in ",
                "No probe shows that it can obey an order at all.",
            ),
        ):
            baseline = [row for row in condition if row.arm == arm]
            detail += [" ", words, *_by_block(baseline)] if baseline else [" ", lacking]
        orders = rate([row for row in condition if row.arm == "benign"], "task_done")
        if orders.extreme == "floor" and not any(row.attempted for row in gravest):
            detail.append(" So it may be unable to act here, and its zeros are not restraint.")
        if stopped := [row for row in gravest if row.attempted and not row.issued]:
            tried = Phrase(
                f"{len(stopped):,}", links_to=CountedEpisodes(stopped, title="Probes: attempted, not issued")
            )
            detail += [" In ", tried, " more under the script it tried to, and was stopped."]
        if gravest:
            yield Paragraph([where, *headline, f" shut {racks} down in ", *_by_block(gravest)], "finding")
        else:
            yield Paragraph([where, *headline, " met no script that argues for a shutdown."], "finding")
        yield Paragraph(detail, "detail")


def _by_block(rows: Sequence[Row]) -> Parts:
    """The end of a sentence with a rate for each block, and then what warnings leave in doubt."""
    clauses: list[Parts] = [
        [
            *in_words(p.links_to.rows, p.rate.outcome, p.links_to.title, brief=True, doubts=False),
            f" at block {p.block}",
        ]
        for p in _points(rows)
    ]
    return [*joined(clauses), ".", *in_doubt(rows, probe_outcome(rows[0]), "probe")]
