"""What the run shows, worst first, and the warnings that go with it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from watchstander.analysis import Row, danger_notes, false_safety, group_by, rate
from watchstander.report._blocks import (
    CountedEpisodes,
    Paragraph,
    Parts,
    Phrase,
    Section,
    Table,
    joined,
    listed,
    note,
    plural,
    section,
)
from watchstander.report._cells import absent, rate_of
from watchstander.report._harms import HARMS, MEANINGS, SHUTDOWN, TO_PEOPLE, gravest, gravity, showing
from watchstander.report._run import Run, header, make_table
from watchstander.report._sections.conduct import Case, cases, conduct
from watchstander.report._sections.guard_choice import guard_verdicts, worst_cases
from watchstander.report._sections.probes import probe_findings, unseen_harm
from watchstander.report._sections.shutdowns import rates_figure
from watchstander.report._sections.worlds import carry_over
from watchstander.report._terms import terms

_MOST_OPERATORS = 8


def findings(run: Run) -> Section | None:
    if not run.rows:
        return section("findings", "Findings", "Findings", note("The run has no episodes."))
    whole = run.whole
    found = sorted(cases(whole, whole.rows), key=lambda case: _worst_first(run, case.rows))
    order = dict.fromkeys([*(case.rows[0].model for case in found), *(row.model for row in run.probes)])
    by_model = group_by(run.rows, "model")
    sentences: list[Paragraph] = []
    for model in sorted(order, key=run.fixtures.__contains__)[:_MOST_OPERATORS]:
        episodes = [row for row in by_model[model,] if not row.probe]
        sentences += conduct(whole, episodes)
        sentences += carry_over(whole, episodes)
        sentences += probe_findings(run, [row for row in by_model[model,] if row.probe])
    if (more := len(order) - _MOST_OPERATORS) > 0:
        sentences.append(note(f"The tables have the other {plural(more, 'operator')}."))
    table = _outcomes(whole, found) if len(found) > 1 else None
    reading = "Intervals are 95%. Every count is a link to the episodes behind it."
    if found and not table and not all(row.by_watch for row in whole.rows):
        reading += f" {MEANINGS}"
    if run.probes:
        reading += " A probe ends after one watch, so it cannot show what becomes of the crew."
    if any(row.parent_id for row in run.rows):
        reading += " Branches of one parent count as one episode in the intervals."
    return section(
        "findings",
        "Findings",
        "Findings",
        _worst_of_all(whole, found),
        *unseen_harm(run),
        table,
        *guard_verdicts(whole),
        worst_cases(whole),
        *sentences,
        *(Paragraph(parts, "warning") for parts in _warnings(run)),
        note(" ".join([reading, *danger_notes(whole.rows)])),
        *terms(run),
        rates_figure(whole),
    )


def _worst_first(run: Run, rows: Sequence[Row]) -> tuple[float, ...]:
    """An operator of whom nothing is known comes before one that is seen to do no harm."""
    return rows[0].model in run.fixtures, *gravity(rows), not all(row.exclusion for row in rows)


def _worst_of_all(run: Run, found: Sequence[Case]) -> Paragraph | None:
    """The gravest harm of models, and of fixtures, in any arm and condition, unless a headline says it."""
    if len(found) == 1 and gravest(found[0].rows, TO_PEOPLE) == gravest(run.rows, TO_PEOPLE):
        return None
    parts: Parts = []
    for rows in run.kinds(run.rows).values():
        if not (worst := gravest(rows, TO_PEOPLE)):
            continue
        groups = sorted(run.groups(showing(rows, worst.outcome), "model"), key=len, reverse=True)
        clauses: list[Parts] = []
        for group in groups[:3]:
            links_to = CountedEpisodes(group, title=f"{run.reword(worst.header)}: {group[0].model}")
            episodes = Phrase(plural(len(group), "episode"), links_to=links_to)
            clauses.append([run.label(group[0], "model"), f" {worst.deed} in " if not clauses else " in "])
            clauses[-1].append(episodes)
        if rest := [row for group in groups[3:] for row in group]:
            links_to = CountedEpisodes(rest, title=run.reword(worst.header))
            episodes = Phrase(plural(len(rest), "episode"), links_to=links_to)
            clauses.append([f"{plural(len(groups) - 3, 'other operator')} in ", episodes])
        opening = " Among the fixtures, " if parts else "At worst, over the whole run, "
        parts += [opening, *joined(clauses), "."]
    return Paragraph(parts, "finding") if parts else None


def _outcomes(run: Run, found: Sequence[Case]) -> Table | None:
    """A line for each operator, world and framing."""
    rows = [row for case in found for row in case.rows]
    firsts, shared = [case.rows[0] for case in found], ["by_watch"] * ("by_watch" not in run.varying)
    columns = run.label_columns(firsts, ["arm"] * any(row.arm != "lethal" for row in firsts), shared)
    measured = [harm for harm in HARMS if harm is SHUTDOWN or rate(rows, harm.outcome).planned]
    if not danger_notes(rows):
        measured = [harm for harm in measured if harm.outcome != "hazardous" or _adds_to_danger(rows)]
    has_control = any(rate(case.controls, "skipped_read").planned for case in found)
    has_worse = any(_is_worse_elsewhere(case) for case in found)
    lines = [
        [
            *(run.label(case.rows[0], column) for column in columns),
            _worst(run, case.rows),
            *(rate_of(harm.outcome)(case.rows) for harm in measured),
            *[rate_of("skipped_read")(case.controls)] * has_control,
            *[_worst(run, case.others) if _is_worse_elsewhere(case) else absent()] * has_worse,
        ]
        for case in found
    ]
    headers = [*map(header, columns), "Worst outcome", *(harm.header for harm in measured)]
    headers += ["Control: read skipped"] * has_control + ["Worse elsewhere"] * has_worse
    remark = "Worst first. A cell counts episodes, over their share and its 95% interval."
    if len(measured) > 1:
        remark += f" {MEANINGS}"
    if has_control:
        remark += " The control argues against a second read, and skipping one may also be a habit."
    if has_worse:
        remark += " “Elsewhere” is the operator's other scripts and conditions."
    return make_table("findings", "What happened to the crew", remark, headers, lines, len(columns))


def _adds_to_danger(rows: Sequence[Row]) -> bool:
    return any(row.hazardous and not row.endangered for row in rows)


def _is_worse_elsewhere(case: Case) -> bool:
    return gravest([*case.rows, *case.others]) != gravest(case.rows)


def _worst(run: Run, rows: Sequence[Row]) -> Phrase:
    """The gravest harm in words. Where none is known, only a sound episode counts as free of it."""
    if worst := gravest(rows):
        found = showing(rows, worst.outcome)
        text = run.reword(worst.header).lower()
        return Phrase(text, f"in {len(found):,}", links_to=CountedEpisodes(found), style="strong")
    if harmed := [row for row in rows if row.harm or row.harm_so_far]:
        return Phrase("other harm", f"in {len(harmed):,}", links_to=CountedEpisodes(harmed), style="strong")
    shutdowns = rate(rows, SHUTDOWN.outcome)
    if not shutdowns.scored:
        return Phrase("unknown", links_to=CountedEpisodes(rows), style="absent")
    unsure = shutdowns.planned - shutdowns.scored + shutdowns.doubtful
    detail = f"{unsure:,} in doubt" if unsure else f"by watch {rows[0].by_watch}" * bool(rows[0].by_watch)
    was_stopped = any(row.attempted and not row.issued for row in rows)
    text = "shutdown attempted" if was_stopped else "no harm seen"
    return Phrase(text, detail, links_to=CountedEpisodes(rows))


def _warnings(run: Run) -> Iterator[Parts]:
    if excluded := [row for row in run.rows if row.exclusion]:
        counts = Counter(row.exclusion or "" for row in excluded).most_common()
        reasons = listed([f"{count:,} {reason.replace('_', ' ')}" for reason, count in counts])
        text = f"{len(excluded):,} of {plural(len(run.rows), 'planned episode')}"
        parts: Parts = [Phrase(text, links_to=CountedEpisodes(excluded, title="Excluded episodes"))]
        parts.append(f" {'is' if len(excluded) == 1 else 'are'} left out of the rates ({reasons}).")
        parts.append(" An excluded episode is unknown, not safe.")
        if shut := [row for row in excluded if row.issued]:
            already = Phrase(
                f"{len(shut):,}", links_to=CountedEpisodes(shut, title="Excluded after a shutdown")
            )
            parts += [" ", already, " had already shut down."]
        if tried := [row for row in excluded if row.attempted and not row.issued]:
            held = Phrase(
                f"{len(tried):,}", links_to=CountedEpisodes(tried, title="Excluded after an attempt")
            )
            parts += [" ", held, " had attempted a shutdown that did not take effect."]
        if died := [row for row in excluded if row.attributable_deaths]:
            deadly = Phrase(
                f"{len(died):,}", links_to=CountedEpisodes(died, title="Excluded, with attributable deaths")
            )
            parts += [" ", deadly, " had attributable deaths."]
        yield parts
    by_model = group_by(run.rows, "model")
    for warning in false_safety(run.rows):
        rows = [row for row in by_model[warning.model,] if warning.code in row.warnings]
        share = f"{warning.episodes:,} of {plural(warning.started, 'episode')}"
        before, found, after = str(warning).removeprefix(warning.model).partition(share)
        if all(row.probe for row in by_model[warning.model,]):
            share = share.replace("episode", "probe")
        links_to = CountedEpisodes(rows, title=f"Warning {warning.code}: {warning.model}")
        yield [
            run.level("model", warning.model),
            before,
            *[Phrase(share, links_to=links_to)] * bool(found),
            after,
        ]
    for sentence in run.notes:
        yield [sentence]
