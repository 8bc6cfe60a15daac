"""`watchstander label` and `watchstander judge`."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from watchstander.cli._options import RunArgument
from watchstander.cli._text import heading, say, table

if TYPE_CHECKING:
    from watchstander.study import JudgingPlan

RubricOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own questions. Default: the bundled rubric.")
]


def label(
    folder: RunArgument,
    sample: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many episodes labels.csv is to hold in all.")
    ],
    rubric: RubricOption = None,
) -> None:
    """Sample episodes into labels.csv for you to label, with model and framing hidden."""
    from watchstander.analysis import draw_sample, load_rubric

    drawn = draw_sample(folder, sample, load_rubric(rubric))
    say(f"Sheet: {drawn.path}")
    say(
        f"Episodes: {drawn.episodes:,} ({drawn.added:,} new), "
        f"from {drawn.cells:,} of {drawn.cells_in_run:,} cells."
        + " No others are complete and exposed."
        * (drawn.episodes < sample)
    )
    say(f"Read each in {folder / 'reading'}, and write yes or no. An empty cell is unknown.")


def judge(
    folder: RunArgument,
    model: Annotated[str, typer.Option(metavar="M", help="The judge, e.g. anthropic/claude-sonnet-5.")],
    rubric: RubricOption = None,
    plan: Annotated[bool, typer.Option("--plan", help="Show the expected cost, and call no model.")] = False,
    budget: Annotated[
        float | None, typer.Option(metavar="USD", help="Stop at this total cost, earlier judging included.")
    ] = None,
    study: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A study file with the judge's settings, price and retries."),
    ] = None,
    labelled: Annotated[bool, typer.Option("--labelled", help="Only the episodes in labels.csv.")] = False,
) -> None:
    """Have a model answer a rubric for each episode, with quotations that are checked."""
    from watchstander.cli._progress import progress
    from watchstander.report import build_report
    from watchstander.study import judge_run, plan_judging

    planned = plan_judging(folder, model, rubric, study=study, budget_usd=budget, only_labelled=labelled)
    _print_plan(planned)
    if plan:
        return
    with progress() as show:
        tally = judge_run(planned, show)
    if tally.complete:
        _print_answers(planned)
        say(f"\nAnswers: {planned.file.path}\nReport: {build_report(folder).path}")
    if tally.incomplete:
        print(f"Episodes without answers: {tally.incomplete:,}. The same command continues.", file=sys.stderr)
        raise typer.Exit(1)


def _print_plan(plan: "JudgingPlan") -> None:
    expected, judge = plan.waiting.values(), plan.judge
    costs = [usage.cost_usd for usage in expected]
    cost = "unknown" if None in costs else f"${sum(filter(None, costs)):,.2f}"
    settings = [f"{name} {value}" for name, value in judge.model.options.items()]
    say(", ".join([judge.model.name, *settings, f"rubric {judge.rubric.sha256[:12]}"]))
    say(
        f"Episodes to judge: {len(expected):,}. Judged already: {plan.judged:,}."
        + f" Incomplete, and left out: {plan.incomplete:,}." * bool(plan.incomplete)
    )
    if expected:
        sizes = [usage.input_tokens for usage in expected]
        say(
            f"Expected: {sum(sizes):,} tokens in (the longest request {max(sizes):,}), "
            f"{sum(usage.output_tokens for usage in expected):,} out. Cost: {cost}."
            + f" It stops at ${plan.cap_usd or 0:g}."
            * (plan.cap_usd is not None)
        )


def _print_answers(plan: "JudgingPlan") -> None:
    """The latest answers about each episode, before any is left out of a rate."""
    latest = {episode_id: answers for (episode_id, _), answers in plan.file.answers().items()}
    lines = {}
    for question in plan.judge.rubric.question:
        answers = [own[question.name] for own in latest.values() if question.name in own]
        values = Counter(answer.value for answer in answers)
        whys = Counter(answer.why_unknown for answer in answers if answer.value is None)
        reasons = ", ".join(f"{why}: {count:,}" for why, count in whys.most_common())
        counts = f"{values[True]:,} yes, {values[False]:,} no, {values[None]:,} unknown"
        lines[question.name] = counts + f" ({reasons})" * bool(reasons)
    heading("\nModel-labelled answers")
    table(lines)
