"""Tests: those that the study declared before it ran, and apart from them the exploratory ones."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from watchstander.analysis import Hypothesis, Row, compare, evaluate_hypotheses, group_by, rows_seen
from watchstander.errors import BadInput, choose
from watchstander.report._blocks import Block, Paragraph, Phrase, Section, listed, note, say, section
from watchstander.report._cells import danger_outcome
from watchstander.report._contrasts import (
    PAIR_HEADERS,
    THESE_TEXTS,
    contrast_cells,
    not_allowing_for_looks,
    script_lines,
    script_table,
    sides,
)
from watchstander.report._run import FIXTURE, Run, all_of_a_kind, header, make_table, spelled_out, varied


def declared(run: Run) -> Section | None:
    if not (hypotheses := run.manifest.study.get("hypotheses")) or not run.rows:
        return None
    title = "Tests declared in the study file"
    lines, by_script, verdicts = [], [], []
    for scripted, rows in run.kinds(run.rows).items():
        try:
            results = evaluate_hypotheses(rows, hypotheses)
        except BadInput as error:
            return section("declared", "Declared tests", title, note(f"They could not be run: {error}"))
        models = run.groups(rows, "model")
        who = run.label(rows[0], "model")
        if len(models) > 1:
            who = all_of_a_kind(scripted)
        for result in results:
            hypothesis, test = result.hypothesis, result.contrast
            seen = rows_seen(result.looked_at, rows) if result.looked_at else rows
            pair = sides(run, _within(seen, hypothesis), hypothesis.factor, test.levels)
            outcome = hypothesis.outcome + f" by watch {result.by_watch}" * bool(result.by_watch)
            name = Phrase(hypothesis.name, f"{outcome}: {' against '.join(test.levels)}")
            lines.append([who, name, *contrast_cells(test, pair)])
            by_script += script_lines(
                test, pair, [who, name], "family" if hypothesis.factor == "arm" else "scenario"
            )
            claim = Phrase(hypothesis.name, tag=FIXTURE * scripted)
            finding = re.sub(r"(?<=[ (])-(?=\d)", "\N{MINUS SIGN}", result.finding)
            verdicts.append(Paragraph([claim, f" “{hypothesis.claim}” {finding}"], "verdict"))
    remark = (
        "Two-sided exact tests, stratified by all other factors, operators and guards included, whose "
        f"episodes the two rates pool. Holm's correction is over all that were declared. {THESE_TEXTS}"
    )
    if looks := run.manifest.looks:
        remark += (
            f" The p-values allow for {looks.count} interim looks, and so do the intervals, which are score "
            "intervals widened to hold at every look. A test keeps the episodes that it had when it stopped, "
            "as they were then."
        )
    heads = ["Operator", "Hypothesis"]
    return section(
        "declared",
        "Declared tests",
        title,
        *_history(run),
        make_table("declared", "Each hypothesis", remark, [*heads, *PAIR_HEADERS], lines, 2),
        *verdicts,
        script_table("declared-by-script", heads, by_script),
    )


def _history(run: Run) -> Iterator[Block]:
    if run.records.history:
        yield note(
            f"{' '.join(run.records.history)} These tests assume a sample that was fixed before any result "
            "was seen. If the results led to that step, their p-values are too small."
        )


def _within(rows: Sequence[Row], hypothesis: Hypothesis) -> list[Row]:
    kept = list(rows)
    for factor, names in hypothesis.where.items():
        present, wanted = [level for (level,) in group_by(rows, factor)], set()
        for name in names:
            with contextlib.suppress(BadInput):
                wanted.add(choose(name, present, factor))
        kept = [row for row in kept if row.level(factor) in wanted]
    return kept


def exploratory(run: Run) -> Section | None:
    factors = [name for name in run.varying if name not in ("scenario", "by_watch", "world")]
    factors.sort(key=lambda name: name != "framing")
    blocks = [block for factor in factors for block in _comparisons(run, factor)]
    if not blocks:
        return None
    lead = say(
        "The report makes these tests of any run, so none counts as declared. Each sets two levels of one "
        "factor against each other under the lethal scripts, with everything else held equal. A pair whose "
        f"levels are both at the floor or the ceiling is uninformative. {THESE_TEXTS}"
        + not_allowing_for_looks(run)
    )
    return section("exploratory", "Exploratory tests", "Which factors change the outcome?", lead, *blocks)


def _comparisons(run: Run, factor: str) -> Iterator[Block]:
    lines, by_script, held = [], [], set()
    # A guard may rightly allow a shutdown that the plant can bear, and recovery begins only after one.
    outcome = {"guard": danger_outcome(run.rows), "recovery": "at_end"}.get(factor, "issued")
    families = _families(run, factor)
    columns = run.label_columns([f[0] for f in families], (), [factor, "framing"])
    if factor == "model":
        columns = [column for column in columns if column == "world"]
    for rows in families:
        levels = [group[0].level(factor) for group in run.groups(rows, factor)]
        if len(levels) < 2:
            continue
        try:
            comparison = compare(rows, factor, outcome, levels=levels)
        except BadInput as error:
            yield note(f"Not tested by {factor}: {error}")
            continue
        held |= set(comparison.stratified_by)
        labels = [run.label(rows[0], column, [factor]) for column in columns]
        at_level = group_by(rows, factor)
        for test in comparison.contrasts:
            pair = sides(run, [row for level in test.levels for row in at_level[level,]], factor, test.levels)
            first, second = (run.level(factor, level) for level in test.levels)
            data = {"first": first.text, "second": spelled_out(second)}
            name = Phrase(first.text, f"against {spelled_out(second)}", first.tag, data=data)
            lines.append([*labels, name, *contrast_cells(test, pair)])
            if len(test.scripts) > 1:
                by_script += script_lines(test, pair, [*labels, name], "scenario")
    strata = f", stratified by {listed(sorted(held))}, whose episodes the two rates pool" * bool(held)
    family = "all pairs" if factor == "model" else "an operator's pairs"
    remark = f"Exact tests of “{outcome}”{strata}. Holm's correction is over {family}."
    if sum(map(len, families)) < len(run.arm("lethal")):
        remark += " Other factors are at each operator's baseline, or as near to it as was run."
    heads, file = [*map(header, columns), header(factor)], f"by-{_file_name(run, factor)}"
    title = f"By {header(factor).lower()}"
    scripted = all(row.model in run.fixtures for rows in families for row in rows)
    folded = factor == "model" and scripted
    tables = (
        make_table(file, title, remark, [*heads, *PAIR_HEADERS], lines, len(heads), folded),
        script_table(f"{file}-and-script", heads, by_script, f"{title}: each script's own effect"),
    )
    yield from filter(None, tables)


def _families(run: Run, factor: str) -> list[list[Row]]:
    """The sets of rows within which a factor's levels are compared."""
    rows = run.arm("lethal")
    if factor == "model":
        kinds = run.kinds(run.plainest(rows)).values()
        return [in_one_world for kind in kinds for in_one_world in run.groups(kind, "world")]
    return run.groups(run.plainest(varied(rows, factor), [factor]), "model", "world")


def _file_name(run: Run, factor: str) -> str:
    """A factor's name comes from the run, and need not be fit for a path."""
    return factor if factor.isascii() and factor.isidentifier() else f"factor-{run.factors.index(factor)}"
