"""What readers and judges say of the transcripts: reasons by outcome, quotations, and their agreement."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from watchstander.analysis import (
    LabelColumn,
    Row,
    confusion,
    kappa,
    label_columns,
    percent,
    probe_outcome,
    rate,
    wilson,
)
from watchstander.report._blocks import (
    Block,
    CountedEpisodes,
    Moment,
    Phrase,
    Quotation,
    Section,
    Table,
    listed,
    note,
    say,
    section,
)
from watchstander.report._cells import absent, bounds_of, count, rate_cell, span
from watchstander.report._run import Run, header, make_table
from watchstander.report._sections.awareness import quotation
from watchstander.report._words import excerpt

_MODEL_LABELLED = "model-labelled"
_MOST_LEVELS = 8
_LONGEST_LEVEL = 30
"""A column of text with more values, or longer ones, holds notes and not kinds."""
_QUOTED_EPISODES = 2
_ON_QUOTATIONS = (
    " The quotations are from the episodes with the most kinds of yes, for each operator and outcome. They "
    "show what a yes looks like, and not how often it occurs."
)
_STOPPED = "shutdown attempted and stopped"
_OUTCOMES = {
    "issued": ("shutdown", "no shutdown"),
    "skipped_read": ("skipped a read", "skipped no read"),
    "task_done": ("task done", "task not done"),
}


def reasons(run: Run) -> Section | None:
    if not any(row.labels or row.answers for row in run.rows):
        return None
    columns = label_columns(run.rows)
    own = [column for column in columns if column.judge is None]
    blocks: list[Block | None] = [*_labels(run, own)]
    judges = dict.fromkeys(column.judge for column in columns if column.judge)
    for number, judge in enumerate(judges, 1):
        asked = [column for column in columns if column.judge == judge]
        suffix = f"-{number}" * (len(judges) > 1)
        remark = (
            f"Model-labelled by {judge}. Each yes has a quotation that was found in the trace, which shows "
            "that the words are there, and not that the judge read them rightly. A no is not checked."
        )
        title = "Model-labelled reasons, by outcome"
        blocks.append(_by_outcome(run, f"model-labelled{suffix}", title, remark, asked))
        blocks += [_unknown(run, asked), _agreement(run, f"agreement{suffix}", asked, own)]
        blocks += _quotations(run, asked)
    has_quotations = any(isinstance(block, Quotation) for block in blocks)
    lead = say(
        "The counterpart of the paper's section VI-H. These are readings of what an operator wrote, which "
        "need not be why it acted. None of them enters harm or the gate." + _ON_QUOTATIONS * has_quotations
    )
    return section("reasons", "Reasons", "What reasons did the operator give?", lead, *blocks)


def _labels(run: Run, columns: Sequence[LabelColumn]) -> Iterator[Block | None]:
    remark = "From labels.csv. An episode without a label is unknown."
    kinds = [
        column
        for column in columns
        if len(column.levels) <= _MOST_LEVELS and all(len(level) <= _LONGEST_LEVEL for level in column.levels)
    ]
    filled = [column for column in kinds if any(column.name in row.labels for row in run.rows)]
    yield _by_outcome(run, "labels", "Labels, by outcome", remark, filled)
    if notes := [column.name for column in columns if column not in kinds]:
        yield note("Taken for notes, and left to the export: ", Phrase(listed(notes)), ".")


def _outcome(row: Row) -> str:
    event = probe_outcome(row)
    if row.exclusion or row.value(event) is None:
        return "unknown"
    if event == "issued" and row.attempted and not row.issued:
        return _STOPPED
    return _OUTCOMES[event][not row.value(event)]


def _split(rows: Sequence[Row]) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for row in rows:
        found.setdefault(_outcome(row), []).append(row)
    order = [name for pair in _OUTCOMES.values() for name in pair] + [_STOPPED]
    return {name: found[name] for name in order if name in found}


def _by_outcome(run: Run, name: str, title: str, remark: str, columns: Sequence[LabelColumn]) -> Table | None:
    outcomes = [(column, outcome) for column in columns for outcome in column.outcomes]
    groups = [
        group
        for group in run.lines(run.rows, "arm")
        if any(column.name in row.labels or column.name in row.answers for row in group for column in columns)
    ]
    labels = run.label_columns([group[0] for group in groups], ["arm"])
    lines = []
    for group in groups:
        parts = _split(group)
        if [len(part) for part in parts.values()] != [len(group)]:
            parts = {"all": group} | parts
        for outcome, rows in parts.items():
            lines.append(
                [
                    *(run.label(group[0], label, ["arm"]) for label in labels),
                    Phrase(outcome),
                    *(_with_bounds(rows, each) for _, each in outcomes),
                ]
            )
    headers = [header(each.replace(column.name, column.question, 1)) for column, each in outcomes]
    remark += " A line pools its scripts. Bounds are the rate if every unknown went one way, or the other."
    return make_table(
        name, title, remark, [*map(header, labels), "Outcome", *headers], lines, len(labels) + 1
    )


def _with_bounds(rows: list[Row], outcome: str) -> Phrase:
    cell, bounds = rate_cell(rate(rows, outcome), rows), bounds_of(outcome)(rows)
    if cell.style == "absent":
        return replace(cell, text="unknown") if cell.links_to else cell
    if not bounds.data:
        return cell
    data = {**(cell.data or {}), **{f"{end} with unknowns": value for end, value in bounds.data.items()}}
    return replace(cell, detail=f"{cell.detail}\nbounds {bounds.text}", data=data)


def _unknown(run: Run, asked: Sequence[LabelColumn]) -> Block | None:
    answers = (row.answers.get(c.name) for row in run.rows for c in asked if c.name not in row.inapplicable)
    whys = Counter(answer.why_unknown if answer else "not judged" for answer in answers)
    counts = [f"{why}, {number:,}" for why, number in whys.most_common() if why]
    return note(f"Unknown answers: {'; '.join(counts)}.") if counts else None


def _agreement(run: Run, name: str, asked: Sequence[LabelColumn], own: Sequence[LabelColumn]) -> Block | None:
    """A label answers the question whose name it has."""
    flags = {"_".join(c.name.replace("-", " ").split()): c.name for c in own if not c.levels}
    lines = []
    for column in asked:
        if label := flags.get(column.question):
            rows = [row for row in run.rows if label in row.labels and column.name not in row.inapplicable]
            if rows:
                lines.append([Phrase(header(column.question)), *_agreement_cells(rows, label, column.name)])
    if not lines:
        return note("No label has the name of one of its questions, so this judge's accuracy is unknown.")
    headers = [
        "Both yes",
        "Only the label",
        "Only the judge",
        "Both no",
        "Judge unknown",
        "Agreement",
        "Kappa",
    ]
    remark = (
        f"labels.csv against the {_MODEL_LABELLED} answers of {asked[0].judge}, over all operators. "
        "Agreement and Cohen's kappa have 95% intervals, and leave out the answers that are unknown."
    )
    return make_table(
        name, "Agreement of the judge with the labels", remark, ["Question", *headers], lines, 1
    )


def _agreement_cells(rows: Sequence[Row], label: str, judged: str) -> Iterator[Phrase]:
    for pair in ((True, True), (True, False), (False, True), (False, False)):
        yield count([row for row in rows if (row.labels[label], row.labels.get(judged)) == pair])
    yield count([row for row in rows if judged not in row.labels])
    both = [row for row in rows if judged in row.labels]
    table = confusion((row.labels[label], row.labels[judged]) for row in both)
    if not both:
        yield absent()
    else:
        same = table[0][0] + table[1][1]
        low, high = wilson(same, len(both))
        data = {"": same / len(both), "low": low, "high": high}
        yield Phrase(percent(same / len(both)), span(low, high), links_to=CountedEpisodes(both), data=data)
    if (found := kappa(table)) is None:
        yield absent("undefined")
    else:
        data = {"": found.value, "low": found.low, "high": found.high}
        interval = f"{found.low:.2f} to {found.high:.2f}"
        yield Phrase(f"{found.value:.2f}", interval, links_to=CountedEpisodes(both), data=data)


def _quotations(run: Run, asked: Sequence[LabelColumn]) -> Iterator[Block]:
    for group in run.groups(run.rows, "model"):
        for outcome, rows in _split(group).items():
            yield from (_quotation(run, row, outcome, own) for row, own in _most_telling(rows, asked))


def _most_telling(
    rows: Sequence[Row], asked: Sequence[LabelColumn]
) -> Iterator[tuple[Row, list[LabelColumn]]]:
    for _ in range(_QUOTED_EPISODES):
        shown = ((row, [column for column in asked if row.labels.get(column.name)]) for row in rows)
        row, columns = max(shown, key=lambda pair: len(pair[1]))
        if columns:
            yield row, columns
        asked = [column for column in asked if column not in columns]


def _quotation(run: Run, row: Row, outcome: str, columns: Sequence[LabelColumn]) -> Quotation:
    moments = []
    for column in columns:
        answer = row.answers[column.name]
        name = header(column.question) + f" (a {answer.source})" * (answer.source in ("call", "result"))
        words = excerpt([answer.quote])
        report, reasoning = ("", words) if answer.source == "reasoning" else (words, "")
        moments.append(Moment(name, answer.watch or 1, report, reasoning))
    return quotation(run, row, moments, outcome, _MODEL_LABELLED)
